//! What a provider reports, in one shape for all of them.

use pi_sdk::prelude::*;

pub const SESSION: &str = "S";
pub const WEEK: &str = "W";
pub const MONTH: &str = "M";
pub const CREDITS: &str = "C";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub plan: Option<String>,
    pub limits: Vec<Limit>,
    /// Extra spend or credits, in words.
    pub note: Option<String>,
}

/// One bar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// One of the letters above, or a model's name.
    pub label: String,
    /// How much is used, of 100.
    pub percent: f64,
    /// In milliseconds since 1970.
    pub resets_at: Option<u64>,
}

impl Limit {
    /// `None` without a figure: a limit that wasn't reported is not one that is unused.
    pub fn new(label: &str, percent: Option<f64>, resets_at: Option<u64>) -> Option<Self> {
        let percent = percent.filter(|percent| percent.is_finite())?.max(0.0);
        Some(Self { label: label.to_owned(), percent, resets_at })
    }
}

impl FromIterator<Option<Limit>> for Usage {
    fn from_iter<I: IntoIterator<Item = Option<Limit>>>(limits: I) -> Self {
        Self { limits: limits.into_iter().flatten().collect(), ..Self::default() }
    }
}

/// The instant that is this many seconds away.
pub fn in_seconds(seconds: f64) -> u64 {
    time::now_ms().saturating_add((seconds * 1000.0) as u64)
}

/// The instant of an ISO 8601 time.
pub fn at_iso(text: &str) -> Option<u64> {
    text.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok()
}
