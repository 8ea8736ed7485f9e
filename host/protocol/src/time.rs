//! The two spellings of time in pi's formats.

use jiff::Timestamp;

/// Unix time in milliseconds, as messages carry it.
pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// ISO 8601 with milliseconds, as session entries carry it.
pub fn now_iso() -> String {
    format!("{:.3}", Timestamp::now())
}

/// Converts an entry's time to a message's.
pub fn iso_to_ms(iso: &str) -> Option<i64> {
    iso.parse().ok().map(Timestamp::as_millisecond)
}
