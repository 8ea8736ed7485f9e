//! The record of what extensions used, were refused and printed, which `pi ext log` shows.

use std::{
    fs::{self},
    io::{self, Write},
    path::{Path, PathBuf},
};

use pi_protocol::{json, now_iso, text};
use serde::{Deserialize, Serialize};

/// Past this size the file is set aside, in place of the one that was set aside before.
const FILE_BYTES: u64 = 4 << 20;
pub(crate) const LINE_BYTES: usize = 16 << 10;

/// What a line is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A permission was used. Each distinct use is recorded once in a run of pi.
    Used,
    /// An action was refused.
    Refused,
    /// The extension printed or logged this.
    Output,
    /// An instance trapped or passed a limit.
    Crash,
}

/// One record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    /// When, in ISO 8601.
    pub time: String,
    /// The extension's name.
    pub extension: String,
    /// What it is about.
    pub kind: Kind,
    /// What happened, without escape sequences.
    pub text: String,
}

/// Appends to the log, which all pi processes share.
#[derive(Debug)]
pub struct Log {
    path: PathBuf,
}

impl Log {
    /// The log of this agent folder. It lies beside the extensions' data, where none of them can reach it.
    pub fn new(agent: &Path) -> Self {
        Self { path: agent.join(pi_policy::DATA_FOLDER).join(".log.jsonl") }
    }

    /// Adds a line. A log that can't be written never stops an extension.
    pub fn write(&self, extension: &str, kind: Kind, text: &str) {
        let text = text::plain(&text[..text.floor_char_boundary(LINE_BYTES)]).into_owned();
        let mut line = Vec::new();
        json::append_line(&mut line, &LogLine { time: now_iso(), extension: extension.into(), kind, text });
        let _ = self.append(&line);
    }

    fn append(&self, line: &[u8]) -> io::Result<()> {
        let open = || crate::platform::private_file().append(true).create(true).open(&self.path);
        let mut file = open().or_else(|error| {
            pi_files::create_private_dir(self.path.parent().ok_or(error)?).map_err(io::Error::other)?;
            open()
        })?;
        file.write_all(line)?;
        if file.metadata()?.len() > FILE_BYTES {
            fs::rename(&self.path, self.older())?;
        }
        Ok(())
    }

    fn older(&self) -> PathBuf {
        self.path.with_extension("old.jsonl")
    }
}

/// Every line in the log of this agent folder, oldest first. Damaged lines are left out.
pub fn read(agent: &Path) -> Vec<LogLine> {
    let log = Log::new(agent);
    let files = [log.older(), log.path].map(|path| fs::read(path).unwrap_or_default());
    let lines = files.iter().flat_map(|file| file.split(|&byte| byte == b'\n'));
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_stays_bounded_and_keeps_the_newest_lines() {
        let agent = tempfile::tempdir().unwrap();
        let log = Log::new(agent.path());
        for _ in 0..3 * FILE_BYTES as usize / LINE_BYTES {
            log.write("noisy", Kind::Output, &"x".repeat(2 * LINE_BYTES));
        }
        log.write("quiet", Kind::Used, "read \x1b]2;title\x07a");

        let lines = read(agent.path());
        assert!(lines.len() <= 2 * FILE_BYTES as usize / LINE_BYTES + 1);
        assert_eq!(lines.last().map(|line| line.text.as_str()), Some("read a"));
    }
}
