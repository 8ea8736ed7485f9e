//! Ending on a signal, even while the main thread is stuck on a write.

use std::{io, process, thread, time::Duration};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
};
use tokio::sync::oneshot;

/// How long an orderly shutdown may take.
const GRACE: Duration = Duration::from_secs(5);

/// Resolves to the exit status for the first signal. A second one, or the end of the grace period and of
/// any token renewal, exits at once.
pub fn watch() -> io::Result<impl Future<Output = u8>> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let (arrived, arrival) = oneshot::channel();
    thread::spawn(move || {
        let mut statuses = signals.forever().map(|signal| 128 + signal);
        let Some(status) = statuses.next() else { return };
        let _ = arrived.send(status as u8);
        let exit = move || {
            pi_tools::kill_running_commands();
            process::exit(status)
        };
        thread::spawn(move || {
            thread::sleep(GRACE);
            pi_providers::wait_for_renewals();
            exit()
        });
        statuses.next();
        exit()
    });
    Ok(async { arrival.await.unwrap_or(1) })
}
