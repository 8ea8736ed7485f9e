//! Ports for programs that can't pick their own.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

use parking_lot::Mutex;

/// Below the ports that the system hands out by itself, so no connection and no `bind` to port 0 can take one.
const PORTS: Range<u16> = 21_000..32_000;

/// A loopback TCP port that nothing listens on, and that no other test gets while this process lives.
pub fn reserved_port() -> u16 {
    // The UDP port of the same number is the lock, which holds across processes and goes with this one.
    static LOCKS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    let reserve = |port| {
        let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        LOCKS.lock().push(lock);
        Some(port)
    };
    // Starting at a place of its own keeps a process off the ports that the one before has just closed.
    let start = std::process::id() as usize % PORTS.len();
    PORTS.cycle().skip(start).take(PORTS.len()).find_map(reserve).expect("a free port")
}
