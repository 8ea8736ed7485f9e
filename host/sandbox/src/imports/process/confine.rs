//! Confines a program to system folders and the extension's file grants, with Landlock and seccomp.

use std::{io, path::Path};

use pi_policy::Policy;

/// Whether this system can confine a program. Where it can't, `exec:` means full access.
pub fn can_confine() -> bool {
    system::is_supported()
}

/// Runs `spawn` on a thread that has given up its rights, so that the process inherits the loss.
pub(super) fn confined<T: Send>(
    policy: &Policy,
    program: &Path,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let restricted = || {
        let _runtime = runtime.enter();
        io::Result::Ok((system::restrict_this_thread(policy, program)?, spawn()?))
    };
    let outcome = std::thread::scope(|scope| scope.spawn(restricted).join());
    let (start_steward, child) = outcome.map_err(|_| io::Error::other("it could not be confined"))??;
    // Without the steward the calls that it would answer fail, which is safe.
    let _ = start_steward();
    Ok(child)
}

#[cfg(target_os = "linux")]
mod system {
    use std::{
        fs::File,
        io,
        path::{Path, PathBuf},
    };

    use landlock::{
        ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
        RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, path_beneath_rules,
    };
    use pi_policy::Policy;
    use rustix::fs::OFlags;

    use crate::imports::{
        Place,
        process::{
            attributes,
            reach::opened_trees,
            syscalls::{self, Sockets},
        },
    };

    /// Everything up to this version is used where the kernel has it.
    const NEWEST: ABI = ABI::V10;
    /// Before this version a confined program could still truncate any file.
    const OLDEST: ABI = ABI::V3;

    /// What programs need in order to run. The rest of `/proc` would show them pi's command line.
    const READABLE: &[&str] = &[
        "/bin",
        "/etc",
        "/lib",
        "/lib32",
        "/lib64",
        "/nix/store",
        "/sbin",
        "/usr",
        "/dev/random",
        "/dev/urandom",
        "/proc/cpuinfo",
        "/proc/meminfo",
        "/proc/stat",
        "/run/systemd/resolve",
        "/sys/devices/system/cpu",
    ];
    const WRITABLE: &[&str] = &["/dev/null", "/dev/zero"];

    pub fn is_supported() -> bool {
        can_handle(AccessFs::from_all(OLDEST)) && syscalls::architecture().is_ok()
    }

    fn can_handle(access: BitFlags<AccessFs>) -> bool {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(access).and_then(Ruleset::create).is_ok()
    }

    /// Returns what a thread that still has its rights must run next.
    pub fn restrict_this_thread(
        policy: &Policy,
        program: &Path,
    ) -> io::Result<impl FnOnce() -> io::Result<()> + use<>> {
        let opened = opened_trees(policy);
        if restrict(policy, program, &opened).map_err(io::Error::other)? == RulesetStatus::NotEnforced {
            return Err(io::Error::other("it could not be confined"));
        }
        let sockets = Sockets {
            network: policy.programs_get_network(),
            unix: can_handle(AccessFs::ResolveUnix.into()),
        };
        syscalls::restrict_this_thread(sockets).map_err(io::Error::other)?;
        let writable = opened.into_iter().filter(|(_, access)| *access == pi_policy::Access::Write);
        let steward = attributes::restrict_this_thread(writable.map(|(path, _)| path).collect())?;
        Ok(|| steward.start())
    }

    fn restrict(
        policy: &Policy,
        program: &Path,
        opened: &[(PathBuf, pi_policy::Access)],
    ) -> Result<RulesetStatus, RulesetError> {
        let read = AccessFs::from_read(NEWEST) & !AccessFs::ResolveUnix;
        let write =
            AccessFs::from_all(NEWEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
        let trees = |access| opened.iter().filter(move |(_, given)| *given == access).map(|(path, _)| path);
        let folders = policy.trees().iter().map(|tree| &tree.root).filter(|root| root.is_dir());

        let mut rules =
            Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?;
        if !policy.programs_get_network() {
            rules = rules.handle_access(AccessNet::from_all(NEWEST))?;
        }
        let rules = rules
            .create()?
            .add_rules(path_beneath_rules(READABLE.iter().map(Path::new).chain([program]), read))?
            .add_rules(path_beneath_rules(WRITABLE, write))?
            .add_rules(granted_rules(folders, AccessFs::ReadDir.into()))?
            .add_rules(granted_rules(trees(pi_policy::Access::Read), read))?
            .add_rules(granted_rules(trees(pi_policy::Access::Write), write))?;
        Ok(rules.restrict_self()?.ruleset)
    }

    /// Rules for paths that the policy judged. One that is or passes through a link gets none, since a rule would
    /// open the link's target.
    fn granted_rules<'a>(
        paths: impl Iterator<Item = &'a PathBuf>,
        access: BitFlags<AccessFs>,
    ) -> impl Iterator<Item = Result<PathBeneath<File>, RulesetError>> {
        paths.filter_map(move |path| {
            let file = Place { path: path.clone() }.open(OFlags::PATH).ok()?;
            let is_folder = file.metadata().ok()?.is_dir();
            let access = if is_folder { access } else { access & AccessFs::from_file(NEWEST) };
            Some(Ok(PathBeneath::new(file, access)))
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn is_supported() -> bool {
        false
    }

    pub fn restrict_this_thread(
        _: &pi_policy::Policy,
        _: &std::path::Path,
    ) -> std::io::Result<fn() -> std::io::Result<()>> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
