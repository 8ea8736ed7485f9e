//! The clock. Unlike `std`'s, it lets other handlers run while one waits, and tests can move it.

use std::pin::pin;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use futures::future::{Either, select};

use crate::bindings::host;
use crate::{ErrorKind, HostError};

/// The time now.
pub fn now() -> SystemTime {
    host::now()
}

/// The time now, in milliseconds since 1970.
pub fn now_ms() -> u64 {
    milliseconds(now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

/// The time that has passed since `start`.
pub fn since(start: SystemTime) -> Duration {
    now().duration_since(start).unwrap_or_default()
}

/// The seconds by which local time is ahead of UTC at an instant, given in milliseconds since 1970.
pub fn utc_offset(instant: i64) -> i32 {
    host::clock::utc_offset(instant)
}

/// Waits.
pub async fn sleep(duration: Duration) {
    host::clock::sleep(milliseconds(duration)).await;
}

/// Drops `work` and fails with [`ErrorKind::TimedOut`] if it takes longer than `limit`.
pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T> {
    match select(pin!(work), pin!(sleep(limit))).await {
        Either::Left((value, _)) => Ok(value),
        Either::Right(_) => {
            Err(HostError::new(ErrorKind::TimedOut, format!("timed out after {limit:?}")).into())
        }
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
