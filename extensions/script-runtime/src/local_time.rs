//! Gives `Date` the user's time zone, which WASI doesn't have.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::bindings::pi::extension::clock;

/// No import may be called while the snapshot is made.
static FOLLOWS_HOST: AtomicBool = AtomicBool::new(false);

pub fn follow_host() {
    FOLLOWS_HOST.store(true, Ordering::Relaxed);
}

/// The start of wasi-libc's `struct tm`.
#[repr(C)]
struct BrokenDownTime {
    calendar: [c_int; 9],
    seconds_ahead_of_utc: c_int,
}

/// Takes the place of wasi-libc's function. Its one caller is QuickJS, which reads only the offset.
#[unsafe(no_mangle)]
extern "C" fn localtime_r<'a>(seconds: &i64, time: &'a mut BrokenDownTime) -> &'a mut BrokenDownTime {
    let follows_host = FOLLOWS_HOST.load(Ordering::Relaxed);
    time.seconds_ahead_of_utc =
        if follows_host { clock::utc_offset(seconds.saturating_mul(1000)) } else { 0 };
    time
}
