//! The first line of a session file, and the names that follow from it.

use std::{
    io,
    path::{Path, PathBuf},
};

use pi_protocol::{SessionHeader, json, now_iso};
use serde::Deserialize;
use uuid::Uuid;

use crate::{Error, Result, envelope, source::Source};

pub const VERSION: u32 = 3;
const MAX_ID_LENGTH: usize = 200;

/// Choices for a new session.
#[derive(Debug, Clone, Default)]
pub struct NewSession {
    /// Its id, in place of a fresh UUID.
    pub id: Option<String>,
    /// The file of the session that it came from.
    pub parent: Option<String>,
}

/// Checks that `id` can be part of a file name.
pub fn check_id(id: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    let is_valid = id.len() <= MAX_ID_LENGTH
        && id.starts_with(is_plain)
        && id.ends_with(is_plain)
        && id.chars().all(|c| is_plain(c) || "-_.".contains(c));
    if is_valid { Ok(()) } else { Err(Error::InvalidId(id.into())) }
}

/// A header with a fresh id.
pub fn fresh(cwd: &Path, parent: Option<&Path>) -> SessionHeader {
    SessionHeader {
        version: Some(VERSION),
        id: Uuid::now_v7().to_string(),
        timestamp: now_iso(),
        cwd: cwd.to_string_lossy().into(),
        parent_session: parent.map(|path| path.to_string_lossy().into()),
    }
}

impl NewSession {
    pub(crate) fn header(self, cwd: &Path) -> Result<SessionHeader> {
        self.id.as_deref().map(check_id).transpose()?;
        let header = fresh(cwd, None);
        Ok(SessionHeader { id: self.id.unwrap_or(header.id), parent_session: self.parent, ..header })
    }
}

pub fn path_in(folder: &Path, header: &SessionHeader) -> PathBuf {
    folder.join(format!("{}_{}.jsonl", header.timestamp.replace([':', '.'], "-"), header.id))
}

pub fn line(header: &SessionHeader) -> Vec<u8> {
    let mut line = Vec::new();
    json::append_line(&mut line, header);
    line
}

/// A header, and where the entries after it begin.
pub struct Start {
    pub header: SessionHeader,
    pub offset: u64,
    /// The header's line number.
    pub line: u32,
}

/// `None` if the first line that holds anything is not a header.
pub fn read(source: &Source) -> io::Result<Option<Start>> {
    #[derive(Deserialize)]
    struct Tag {
        r#type: String,
    }
    let mut lines = source.lines_from(0);
    let mut number = 0;
    while let Some(line) = lines.next_line()? {
        number += 1;
        let text = line.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line.bytes).trim_ascii();
        if !text.is_empty() || line.is_too_long() {
            let is_header = envelope::decode::<Tag>(text).is_ok_and(|tag| tag.r#type == "session");
            let header = envelope::decode(text).ok().filter(|_| is_header);
            return Ok(header.map(|header| Start { header, offset: line.range.end, line: number }));
        }
    }
    Ok(None)
}
