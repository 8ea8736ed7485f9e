//! From a path that a guest names to the very file that the policy judged.
//!
//! A path is first resolved to one without links, and judged. It is then opened a name at a time, following no
//! link, so that one which appears in between makes the operation fail instead of leading elsewhere.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    path::{Component, Path, PathBuf},
};

use cap_std::fs::{Dir, Metadata};
use pi_policy::{Access, Action, Permission, Policy};
use rustix::fs::{CWD, Mode, OFlags, openat, symlinkat};

use crate::{
    imports::{Error, Result},
    run::{Context, Wait},
};

/// The system's own limits on a chain of links and on a path.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4_096;

const PROGRAM_FOLDERS: &[&str] =
    &["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/opt/homebrew/bin"];

/// Passing through a folder needs no right to list it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

/// What a path is wanted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// Learning what it is. That is free for programs, and for the folders above a granted tree or the project.
    Inspect,
    /// Learning only where it leads. That is also free for a guard, which is told so of every tool call.
    Resolve,
    Read,
    Write,
    /// Like writing, but also allowed for the folders above a tree that may be written.
    CreateFolder,
    Move,
}

/// What to do when the last name of a path is a link.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Last {
    Follow,
    Keep,
}

/// A path without links that the extension may use.
pub(crate) struct Place {
    pub path: PathBuf,
}

/// Where an absolute path really is, with every link followed. Its last parts need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::from("/");
    let mut ahead: Vec<OsString> = names(path).rev().collect();
    let mut links = 0;
    while let Some(name) = ahead.pop() {
        if name == ".." {
            real.pop();
            continue;
        }
        real.push(name);
        // Past the limit the link stays in the path, and opening it fails.
        if let Some(target) = fs::read_link(&real).ok().filter(|_| links < MAX_LINKS) {
            links += 1;
            real.pop();
            if target.has_root() {
                real = PathBuf::from("/");
            }
            ahead.extend(names(&target).rev());
        }
    }
    real
}

fn names(path: &Path) -> impl DoubleEndedIterator<Item = OsString> {
    let named = path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    named.map(|part| part.as_os_str().to_owned())
}

impl Place {
    /// Resolves and judges an absolute path, for an import that blocks the instance.
    pub async fn locate(context: &Context, path: &Path, purpose: Use, last: Last) -> Result<Self> {
        Self::locate_as(context, Wait::Frozen, path, purpose, last).await
    }

    pub async fn locate_as(
        context: &Context,
        wait: Wait,
        path: &Path,
        purpose: Use,
        last: Last,
    ) -> Result<Self> {
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return Err(Error::invalid(format!("a path is longer than {MAX_PATH_BYTES} bytes")));
        }
        create_own_folder(context, path);
        let is_program = matches!(purpose, Use::Inspect | Use::Resolve) && is_in_program_folder(path);
        let path = match (last, path.parent(), path.file_name()) {
            (Last::Keep, Some(parent), Some(name)) => real_path(parent).join(name),
            _ => real_path(path),
        };
        let policy = context.policy();
        let action = match purpose {
            Use::Resolve if policy.holds(&Permission::Conversation) => None,
            Use::Inspect | Use::Resolve if is_program || may_inspect(&policy, &path) => None,
            Use::CreateFolder if policy.leads_to_tree(&path, Access::Write) => None,
            Use::Inspect | Use::Resolve | Use::Read => Some(Action::Read(&path)),
            Use::Write | Use::CreateFolder => Some(Action::Write(&path)),
            Use::Move => Some(Action::Move(&path)),
        };
        if let Some(action) = action {
            context.authorize_as(wait, &action).await?;
        }
        Ok(Self { path })
    }

    /// The folder that holds it.
    pub fn folder(&self) -> io::Result<Dir> {
        let flags = PASS_THROUGH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut folder = openat(CWD, "/", flags, Mode::empty())?;
        for name in names(self.path.parent().unwrap_or(&self.path)) {
            folder = openat(&folder, name, flags, Mode::empty())?;
        }
        Ok(Dir::from_std_file(folder.into()))
    }

    /// Its name in [`Self::folder`].
    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or(OsStr::new("."))
    }

    /// Opens a file or a folder. A pipe or a device, which could block or never end, is refused.
    pub fn open(&self, flags: OFlags) -> io::Result<fs::File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = fs::File::from(openat(self.folder()?, self.name(), flags, Mode::from_raw_mode(0o666))?);
        let kind = file.metadata()?.file_type();
        if !kind.is_file() && !kind.is_dir() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        Ok(file)
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.folder()?.symlink_metadata(self.name())
    }

    pub fn create_folder(&self) -> io::Result<()> {
        self.folder()?.create_dir(self.name())
    }

    pub fn rename_to(&self, target: &Self) -> io::Result<()> {
        self.folder()?.rename(self.name(), &target.folder()?, target.name())
    }

    pub fn read_link(&self) -> io::Result<String> {
        Ok(self.folder()?.read_link_contents(self.name())?.to_string_lossy().into_owned())
    }

    pub fn create_link(&self, target: &str) -> io::Result<()> {
        Ok(symlinkat(target, self.folder()?, self.name())?)
    }
}

/// Whether the extension may learn what a real path is, with no question asked.
pub(super) fn may_inspect(policy: &Policy, path: &Path) -> bool {
    policy.allows(&Action::Read(path))
        || policy.leads_to_tree(path, Access::Read)
        || real_path(&policy.places().project).starts_with(path)
}

/// Looking for a program is how an extension finds out what to ask for, so that needs no grant.
fn is_in_program_folder(path: &Path) -> bool {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = std::env::split_paths(&search_path).chain(PROGRAM_FOLDERS.iter().map(PathBuf::from));
    path.file_name().is_some() && folders.any(|folder| path.parent() == Some(&folder))
}

/// An extension's data and temporary folders come into being when it first names something in them.
fn create_own_folder(context: &Context, path: &Path) {
    let folders = &context.link.setup.folders;
    for own in [&folders.data, &folders.temp] {
        if path.starts_with(own) && !own.is_dir() {
            // If this fails, so does the operation that follows, with the cause.
            let _ = pi_files::create_private_dir(own);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn scratch() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("inside")).unwrap();
        fs::create_dir_all(root.join("outside/deep")).unwrap();
        (folder, root)
    }

    #[test]
    fn links_are_followed_even_to_what_does_not_exist() {
        let (_folder, root) = scratch();
        symlink("../outside/deep", root.join("inside/door")).unwrap();
        symlink(root.join("outside/new"), root.join("inside/dangling")).unwrap();

        assert_eq!(real_path(&root.join("inside/door/a/b")), root.join("outside/deep/a/b"));
        assert_eq!(real_path(&root.join("inside/door/../x")), root.join("outside/x"));
        assert_eq!(real_path(&root.join("inside/missing/../door")), root.join("outside/deep"));
        assert_eq!(real_path(&root.join("inside/dangling")), root.join("outside/new"));
    }

    #[test]
    fn a_link_that_appears_after_the_decision_is_not_followed() {
        let (_folder, root) = scratch();
        fs::write(root.join("outside/secret"), "s").unwrap();
        let [through_folder, at_end] =
            ["inside/later/secret", "inside/last"].map(|path| Place { path: real_path(&root.join(path)) });
        symlink(root.join("outside"), root.join("inside/later")).unwrap();
        symlink(root.join("outside/secret"), root.join("inside/last")).unwrap();

        assert!(through_folder.open(OFlags::RDONLY).is_err());
        assert!(at_end.open(OFlags::RDONLY).is_err());
    }

    #[test]
    fn a_loop_of_links_is_an_error() {
        let (_folder, root) = scratch();
        symlink("loop", root.join("loop")).unwrap();
        assert!(Place { path: real_path(&root.join("loop/file")) }.open(OFlags::RDONLY).is_err());
    }
}
