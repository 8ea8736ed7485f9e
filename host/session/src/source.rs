//! The bytes of a session, read by position or a line at a time.

use std::{
    fs::File,
    io::{self, Write},
    ops::Range,
    path::Path,
    sync::Arc,
};

use crate::platform;

/// The longest line that is read.
pub const MAX_LINE_BYTES: usize = 128 << 20;

/// Reads start small, as most readers want only the first lines, and grow to a size that stays in the CPU's cache.
const FIRST_READ: usize = 4 << 10;
const FULL_READ: usize = 256 << 10;

/// A session's bytes as they were at one moment. Files only grow, so those bytes stay valid.
#[derive(Clone)]
pub enum Source {
    File { file: Arc<File>, length: u64 },
    Memory(Arc<Vec<u8>>),
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = platform::open_at_once(path)?;
        // The lock keeps the length from ending inside another process's append. Not every file system has locks.
        let _ = file.lock_shared();
        let metadata = file.metadata()?;
        let _ = file.unlock();
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Self::File { file: Arc::new(file), length: metadata.len() })
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_into(&mut bytes, range.start)?;
        Ok(bytes)
    }

    fn read_into(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::File { file, .. } => platform::read_exact_at(file, buffer, offset)?,
            Self::Memory(bytes) => buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]),
        }
        Ok(())
    }

    /// Writes everything from `start` on to `out`, ending with a line feed.
    pub fn copy_from(&self, start: u64, out: &mut dyn Write) -> io::Result<()> {
        for offset in (start..self.len()).step_by(FULL_READ) {
            out.write_all(&self.read(offset..self.len().min(offset + FULL_READ as u64))?)?;
        }
        if start < self.len() && self.ends_mid_line()? {
            out.write_all(b"\n")?;
        }
        Ok(())
    }

    pub fn ends_mid_line(&self) -> io::Result<bool> {
        Ok(self.len() > 0 && self.read(self.len() - 1..self.len())? != b"\n")
    }

    pub fn lines_from(&self, offset: u64) -> Lines<'_> {
        Lines { source: self, buffer: Vec::new(), unread: 0..0, offset, loaded_to: offset }
    }
}

impl From<Vec<u8>> for Source {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Memory(Arc::new(bytes))
    }
}

/// Splits on line feeds only, holding one line at a time.
pub struct Lines<'a> {
    source: &'a Source,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// Where the next line starts.
    offset: u64,
    loaded_to: u64,
}

pub struct Line<'a> {
    /// Where it is in the source, with its line end.
    pub range: Range<u64>,
    /// Empty if it is too long.
    pub bytes: &'a [u8],
}

impl Line<'_> {
    pub fn is_too_long(&self) -> bool {
        self.range.end - self.range.start > MAX_LINE_BYTES as u64
    }
}

impl Lines<'_> {
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        let mut searched = 0;
        let mut dropped = 0;
        let length = loop {
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[self.unread.clone()][searched..]) {
                break searched + at + 1;
            }
            if dropped > 0 || self.unread.len() > MAX_LINE_BYTES {
                dropped += self.unread.len() as u64;
                self.unread = 0..0;
            }
            searched = self.unread.len();
            if !self.load_more()? {
                break searched;
            }
        };
        let range = self.offset..self.offset + dropped + length as u64;
        let mut line = Line { range, bytes: &self.buffer[self.unread.start..][..length] };
        if line.is_too_long() {
            line.bytes = &[];
        }
        self.unread.start += length;
        self.offset = line.range.end;
        Ok((!line.range.is_empty()).then_some(line))
    }

    fn load_more(&mut self) -> io::Result<bool> {
        let wanted = self.buffer.len().clamp(FIRST_READ, FULL_READ);
        let count = self.source.len().saturating_sub(self.loaded_to).min(wanted as u64) as usize;
        let kept = self.unread.len();
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
        }
        if self.buffer.len() < kept + count {
            self.buffer.resize(kept + count, 0);
        }
        self.source.read_into(&mut self.buffer[kept..kept + count], self.loaded_to)?;
        self.loaded_to += count as u64;
        self.unread = 0..kept + count;
        Ok(count > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_any_length_come_back_whole() {
        let lines =
            [1, FIRST_READ - 1, FIRST_READ, 3, 2 * FULL_READ + 7, 1, 90].map(|n| "x".repeat(n - 1) + "\n");
        let source = Source::from((lines.concat() + "end").into_bytes());
        let mut reader = source.lines_from(0);
        for expected in lines.iter().map(String::as_str).chain(["end"]) {
            let line = reader.next_line().unwrap().unwrap();
            assert_eq!(line.bytes, expected.as_bytes());
            assert_eq!(source.read(line.range).unwrap(), expected.as_bytes());
        }
        assert!(reader.next_line().unwrap().is_none());
    }
}
