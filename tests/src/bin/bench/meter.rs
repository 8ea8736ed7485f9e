//! Runs a program and records what it used.
//!
//! A child's peak memory starts from its parent's, so the parent is a small process that does nothing else.

use std::{
    fs,
    path::Path,
    process::{self, Command},
    time::{Instant, SystemTime},
};

use serde::{Deserialize, Serialize};
use wait4::Wait4;

pub const COMMAND: &str = "--meter";

/// What one lap took.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub started: SystemTime,
    /// The row's figure: the whole process's time, unless the row says otherwise.
    pub ms: f64,
    pub cpu_ms: f64,
    pub peak_mib: f64,
}

impl Sample {
    pub fn read(report: &Path) -> Self {
        serde_json::from_slice(&fs::read(report).expect("the meter's report")).expect("a sample")
    }

    /// The sample, timed from the launch to `moment`.
    pub fn until(self, moment: SystemTime) -> Self {
        Self { ms: moment.duration_since(self.started).unwrap_or_default().as_secs_f64() * 1e3, ..self }
    }
}

/// Takes the report's path, then the program and its arguments.
pub fn run(arguments: &[String]) -> std::io::Result<()> {
    let (started, clock) = (SystemTime::now(), Instant::now());
    let used = Command::new(&arguments[1]).args(&arguments[2..]).spawn()?.wait4()?;
    let sample = Sample {
        started,
        ms: clock.elapsed().as_secs_f64() * 1e3,
        cpu_ms: (used.rusage.utime + used.rusage.stime).as_secs_f64() * 1e3,
        peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20),
    };
    fs::write(&arguments[0], serde_json::to_vec(&sample)?)?;
    process::exit(used.status.code().unwrap_or(1))
}
