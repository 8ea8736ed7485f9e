//! Keeps a confined program from changing the mode, owner or times of a file that it may not write.
//!
//! Landlock doesn't judge those, seccomp can't read a path, and `git` or `tar` can't do without them. So pi
//! takes each such call, opens the file, judges it, and makes the change itself on that very file.

use std::{
    collections::BTreeMap,
    ffi::{CStr, OsStr},
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::FileExt},
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, CWD, Gid, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, Uid, openat},
    io::Errno,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{
    listener::{Listener, Request},
    syscalls::{architecture, with_x32},
};

/// These have one number on every architecture, and are too new for libc.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const FILE_SETATTR: i64 = 469;

const CARRIED_OUT: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];
/// Programs do without extended attributes, as on a file system that has none, and no longer use the others.
const UNSUPPORTED: &[i64] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
    FILE_SETATTR,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

const WORKING_FOLDER: u64 = libc::AT_FDCWD as u64;
const THE_DESCRIPTOR: u64 = libc::AT_EMPTY_PATH as u64;

/// Names that would mean pi's own descriptors here. glibc uses the first when it must not follow a link.
const OWN_NAMES: [(&str, &str); 6] = [
    ("/proc/self", ""),
    ("/proc/thread-self", ""),
    ("/dev/fd", "fd"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
];

enum Change {
    Mode(u64),
    Owner(u64, u64),
    /// The address of the two times, or 0 for now.
    Times(u64),
}

/// Answers for the programs that one thread has started.
pub(super) struct Steward {
    /// Absent where these calls are all refused.
    listener: Option<Listener>,
    writable: Vec<PathBuf>,
}

/// Filters this thread, and all that it starts. Their calls wait until the steward is at work.
pub(super) fn restrict_this_thread(writable: Vec<PathBuf>) -> io::Result<Steward> {
    let listener = match Listener::install(filter(SeccompAction::Trace(0))?) {
        // A thread can have one listener, and a container or WSL may have taken the place.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
            seccompiler::apply_filter(&filter(SeccompAction::Errno(libc::EPERM as u32))?)
                .map_err(io::Error::other)?;
            None
        }
        listener => Some(listener?),
    };
    Ok(Steward { listener, writable })
}

fn filter(action: SeccompAction) -> io::Result<BpfProgram> {
    let calls = BTreeMap::from_iter(CARRIED_OUT.iter().chain(UNSUPPORTED).map(|&call| (call, Vec::new())));
    let compile =
        || SeccompFilter::new(with_x32(calls), SeccompAction::Allow, action, architecture()?)?.try_into();
    compile().map_err(io::Error::other)
}

impl Steward {
    /// Works on a thread of its own until the programs have ended. Call it from a thread that is not confined.
    pub fn start(self) -> io::Result<()> {
        let Self { listener: Some(listener), writable } = self else { return Ok(()) };
        let work = move || {
            while let Some(request) = listener.next() {
                listener.answer(&request, carry_out(&listener, &request, &writable));
            }
        };
        std::thread::Builder::new().name("steward".into()).spawn(work).map(drop)
    }
}

fn carry_out(listener: &Listener, request: &Request, writable: &[PathBuf]) -> io::Result<()> {
    let (change, target) = decode(request).ok_or(Errno::NOTSUP)?;
    let caller = Caller(format!("/proc/{}", request.thread).into());
    let file = caller.open(target)?;
    let own_link = format!("/proc/self/fd/{}", file.as_raw_fd());
    let path = fs::read_link(&own_link)?;
    let is_harmless = matches!(change, Change::Times(_)) && path == Path::new("/dev/null");
    if !is_harmless && !writable.iter().any(|tree| path.starts_with(tree)) {
        return Err(Errno::PERM.into());
    }
    listener.check_waiting(request)?;
    let given = |id: u64| Some(id as u32).filter(|&id| id != u32::MAX);
    Ok(match change {
        Change::Mode(mode) => rustix::fs::chmod(own_link, Mode::from_bits_truncate(mode as u32)),
        Change::Owner(user, group) => {
            let (user, group) = (given(user).map(Uid::from_raw), given(group).map(Gid::from_raw));
            rustix::fs::chownat(file, "", user, group, AtFlags::EMPTY_PATH)
        }
        Change::Times(address) => {
            rustix::fs::utimensat(file, "", &caller.times(address)?, AtFlags::EMPTY_PATH)
        }
    }?)
}

/// The change, and its file as `fchownat` would name it: a folder, the address of a path, and flags.
fn decode(request: &Request) -> Option<(Change, [u64; 3])> {
    let [first, second, third, fourth, fifth, _] = request.arguments;
    Some(match request.number {
        libc::SYS_fchmod => (Change::Mode(second), [first, 0, THE_DESCRIPTOR]),
        libc::SYS_fchmodat => (Change::Mode(third), [first, second, 0]),
        FCHMODAT2 => (Change::Mode(third), [first, second, fourth]),
        libc::SYS_fchown => (Change::Owner(second, third), [first, 0, THE_DESCRIPTOR]),
        libc::SYS_fchownat => (Change::Owner(third, fourth), [first, second, fifth]),
        libc::SYS_utimensat if second == 0 => (Change::Times(third), [first, 0, THE_DESCRIPTOR]),
        libc::SYS_utimensat => (Change::Times(third), [first, second, fourth]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (Change::Mode(second), [WORKING_FOLDER, first, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (Change::Owner(second, third), [WORKING_FOLDER, first, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => {
            (Change::Owner(second, third), [WORKING_FOLDER, first, libc::AT_SYMLINK_NOFOLLOW as u64])
        }
        _ => return None,
    })
}

/// The calling thread's folder in `/proc`.
struct Caller(PathBuf);

impl Caller {
    fn open(&self, [folder, address, flags]: [u64; 3]) -> io::Result<OwnedFd> {
        let only_name = OFlags::PATH | OFlags::CLOEXEC;
        let start = if folder as i32 == WORKING_FOLDER as i32 {
            "cwd".into()
        } else {
            format!("fd/{}", folder as i32)
        };
        let path = if address == 0 { PathBuf::new() } else { self.path(address)? };
        if path.as_os_str().is_empty() {
            let link = (flags & THE_DESCRIPTOR != 0).then(|| self.0.join(start)).ok_or(Errno::NOENT)?;
            return Ok(openat(CWD, link, only_name, Mode::empty())?);
        }
        let own = OWN_NAMES
            .iter()
            .find_map(|(name, own)| Some(self.0.join(own).join(path.strip_prefix(name).ok()?)));
        let path = own.map_or_else(|| self.0.join(start).join(&path), |own| own.components().collect());
        let last =
            if flags & libc::AT_SYMLINK_NOFOLLOW as u64 == 0 { OFlags::empty() } else { OFlags::NOFOLLOW };
        Ok(openat(CWD, path, only_name | last, Mode::empty())?)
    }

    fn path(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = File::open(self.0.join("mem"))?.read_at(&mut bytes, address)?;
        let text = CStr::from_bytes_until_nul(&bytes[..length]).map_err(|_| Errno::NAMETOOLONG)?;
        Ok(Path::new(OsStr::from_bytes(text.to_bytes())).into())
    }

    fn times(&self, address: u64) -> io::Result<Timestamps> {
        let mut words = [0, UTIME_NOW, 0, UTIME_NOW].map(i64::to_ne_bytes);
        if address != 0 {
            File::open(self.0.join("mem"))?.read_exact_at(words.as_flattened_mut(), address)?;
        }
        let [access, modification] = [0, 2].map(|at| Timespec {
            tv_sec: i64::from_ne_bytes(words[at]),
            tv_nsec: i64::from_ne_bytes(words[at + 1]),
        });
        Ok(Timestamps { last_access: access, last_modification: modification })
    }
}
