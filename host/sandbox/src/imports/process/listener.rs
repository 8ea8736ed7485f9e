//! System calls that the kernel hands to pi to answer (`seccomp_unotify(2)`).

#![expect(unsafe_code, reason = "no library in the tree wraps seccomp's listener")]

use std::{
    io,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
};

use rustix::event::{PollFd, PollFlags, poll};
use seccompiler::BpfProgram;

pub(super) struct Listener(OwnedFd);

/// A call whose thread waits for the answer.
pub(super) struct Request {
    id: u64,
    pub thread: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

impl Listener {
    /// Filters this thread, and all that it starts. The calls that `filter` would trace come to the listener.
    pub fn install(mut filter: BpfProgram) -> io::Result<Self> {
        // seccompiler has no name for the action.
        let returns = filter.iter_mut().filter(|step| u32::from(step.code) == libc::BPF_RET | libc::BPF_K);
        for step in returns.filter(|step| step.k == libc::SECCOMP_RET_TRACE) {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr().cast() };
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` describes `filter`, which outlives the call, and a success returns a new descriptor.
        unsafe {
            match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(Self(OwnedFd::from_raw_fd(descriptor as i32))),
            }
        }
    }

    /// Waits for a call. `None` once no process is left under the filter.
    pub fn next(&self) -> Option<Request> {
        loop {
            let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut watched, None)).ok()?;
            if !watched[0].revents().contains(PollFlags::IN) {
                return None;
            }
            // SAFETY: it holds only integers, and the kernel wants them zero.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            match self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) {
                Ok(()) => {
                    let (number, arguments) = (call.data.nr.into(), call.data.args);
                    return Some(Request { id: call.id, thread: call.pid, number, arguments });
                }
                // A signal has ended the call, or this wait.
                Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => {}
                Err(_) => return None,
            }
        }
    }

    /// Fails if the caller has gone, so that what was read under its number may be another process's.
    pub fn check_waiting(&self, request: &Request) -> io::Result<()> {
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { request.id })
    }

    pub fn answer(&self, request: &Request, outcome: io::Result<()>) {
        let error = outcome.err().map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EFAULT));
        let mut answer = libc::seccomp_notif_resp { id: request.id, val: 0, error, flags: 0 };
        // It fails only if the caller has gone.
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
    }

    fn control<T>(&self, operation: libc::Ioctl, argument: &mut T) -> io::Result<()> {
        // SAFETY: each caller above passes the type that its operation reads or writes.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), operation, std::ptr::from_mut(argument)) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}
