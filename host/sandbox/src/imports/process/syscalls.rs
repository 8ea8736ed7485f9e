//! Closes, with seccomp, the ways out that Landlock leaves open to a confined program.
//!
//! Landlock knows nothing of sockets such as MPTCP and vsock, nor of the user's keyring, and only the newest kernels
//! let it judge UDP, or a Unix socket such as Docker's.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

/// io_uring makes sockets without the call that is filtered.
const REFUSED: [i64; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
/// Marks the calls of x86-64's second calling convention, which the check of the architecture lets through.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = 514;
/// `FS_IOC_SETFLAGS`, its 32-bit form and `FS_IOC_FSSETXATTR`, which work on a file that is open only for reading.
const SET_FILE_FLAGS: [i32; 3] = [0x4008_6602, 0x4004_6602, 0x401c_5820];
/// The bits that `SOCK_DGRAM` shares with `SOCK_RAW`, which a Unix socket takes for it.
const DATAGRAM_MASK: u64 = 0xe;

/// Which sockets a program may make.
#[derive(Clone, Copy)]
pub(super) struct Sockets {
    pub network: bool,
    /// Only where Landlock can keep them to the granted trees.
    pub unix: bool,
}

pub(super) fn architecture() -> Result<TargetArch, BackendError> {
    std::env::consts::ARCH.try_into()
}

/// Filters this thread, and all that it starts.
pub(super) fn restrict_this_thread(sockets: Sockets) -> seccompiler::Result<()> {
    seccompiler::apply_filter(&filter(sockets)?)
}

fn filter(Sockets { network, unix }: Sockets) -> Result<BpfProgram, BackendError> {
    let argument =
        |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    // Programs list the machine's addresses through netlink.
    let families = [
        (libc::AF_NETLINK, true),
        (libc::AF_INET, network),
        (libc::AF_INET6, network),
        (libc::AF_UNIX, unix),
    ];
    let allowed = families.into_iter().filter(|&(_, is_allowed)| is_allowed);
    let is_other =
        allowed.map(|(family, _)| argument(0, SeccompCmpOp::Ne, family)).collect::<Result<_, _>>()?;

    let mut refused = BTreeMap::from(REFUSED.map(|call| (call, Vec::new())));
    refused.insert(libc::SYS_socket, vec![SeccompRule::new(is_other)?]);
    if !unix {
        // One of a pair of datagram sockets can still send to any path.
        let is_datagram = argument(1, SeccompCmpOp::MaskedEq(DATAGRAM_MASK), libc::SOCK_DGRAM)?;
        refused.insert(libc::SYS_socketpair, vec![SeccompRule::new(vec![is_datagram])?]);
    }
    let sets_flags = |request| SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, request)?]);
    refused.insert(libc::SYS_ioctl, SET_FILE_FLAGS.map(sets_flags).into_iter().collect::<Result<_, _>>()?);
    let denied = SeccompAction::Errno(libc::EACCES as u32);
    SeccompFilter::new(with_x32(refused), SeccompAction::Allow, denied, architecture()?)?.try_into()
}

pub(super) fn with_x32(mut calls: BTreeMap<i64, Vec<SeccompRule>>) -> BTreeMap<i64, Vec<SeccompRule>> {
    if cfg!(target_arch = "x86_64") {
        let number = |call| if call == libc::SYS_ioctl { X32 | X32_IOCTL } else { X32 | call };
        calls.extend(calls.clone().into_iter().map(|(call, rules)| (number(call), rules)));
    }
    calls
}

#[cfg(test)]
mod tests {
    use std::{
        net::UdpSocket,
        os::unix::net::{UnixDatagram, UnixStream},
    };

    use super::*;

    /// Whether a thread under the filter can make a UDP socket, a Unix one, a pair for datagrams and one for a stream.
    fn can_make(sockets: Sockets) -> [bool; 4] {
        let attempt = move || {
            restrict_this_thread(sockets).unwrap();
            let udp = UdpSocket::bind("127.0.0.1:0").is_ok();
            [udp, UnixDatagram::unbound().is_ok(), UnixDatagram::pair().is_ok(), UnixStream::pair().is_ok()]
        };
        std::thread::spawn(attempt).join().unwrap()
    }

    #[test]
    fn sockets_are_closed_without_any_help_from_landlock() {
        assert_eq!(can_make(Sockets { network: false, unix: false }), [false, false, false, true]);
        assert_eq!(can_make(Sockets { network: true, unix: false }), [true, false, false, true]);
        assert_eq!(can_make(Sockets { network: false, unix: true }), [false, true, true, true]);
    }
}
