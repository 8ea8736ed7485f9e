//! Appends to a session's file, and copes with a full disk and with other writers.

use std::{
    fs::File,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use pi_protocol::{Entry, SessionHeader, json};

use crate::{
    envelope::{Envelope, Kind},
    header, platform,
    source::Source,
};

/// Another process may add this much without a fork, if all it did was name the session.
const MAX_RENAME_BYTES: u64 = 16 << 10;

pub struct Journal {
    pub path: PathBuf,
    /// The file as this process last left it. `None` until there is one.
    saved: Option<Source>,
    /// Where the entries begin in `saved`.
    entries_offset: u64,
    ends_mid_line: bool,
    /// Lines not yet written.
    held: Vec<u8>,
}

pub enum Written {
    Done,
    /// Nothing was written, because another process has changed, replaced or removed the file.
    Conflict,
}

impl Journal {
    /// For a file that is missing or empty.
    pub fn new(path: PathBuf) -> Self {
        Self { path, saved: None, entries_offset: 0, ends_mid_line: false, held: Vec::new() }
    }

    pub fn resume(path: PathBuf, saved: Source, entries_offset: u64) -> io::Result<Self> {
        Ok(Self {
            ends_mid_line: saved.ends_mid_line()?,
            saved: Some(saved),
            entries_offset,
            ..Self::new(path)
        })
    }

    pub fn has_file(&self) -> bool {
        self.saved.is_some()
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn hold(&mut self, entry: &Entry) {
        json::append_line(&mut self.held, entry);
    }

    /// Writes the held lines in one call. After an error the file is as it was, and they are still held.
    pub fn write(&mut self, header: &SessionHeader) -> io::Result<Written> {
        let is_new = self.saved.is_none();
        if is_new {
            platform::create_folder_of(&self.path)?;
        }
        // Opening by name each time is what notices a file that was replaced or removed.
        let file = match platform::private_file().read(true).append(true).create(is_new).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !is_new => return Ok(Written::Conflict),
            opened => Arc::new(opened?),
        };
        // Closing the file releases the lock. Where there are no locks, the length check alone has to do.
        let _ = file.lock();
        let Some(length) = self.length_if_unchanged(&file)? else { return Ok(Written::Conflict) };
        let lead = match (is_new, self.ends_mid_line) {
            (true, _) => header::line(header),
            (false, true) => b"\n".into(),
            (false, false) => Vec::new(),
        };
        let bytes = if lead.is_empty() { &self.held } else { &[&lead[..], &self.held].concat() };
        if let Err(error) = (&*file).write_all(bytes) {
            let _ = file.set_len(length);
            return Err(error);
        }
        let _ = file.unlock();
        self.saved = Some(Source::File { file, length: length + bytes.len() as u64 });
        if is_new {
            self.entries_offset = lead.len() as u64;
        }
        self.ends_mid_line = false;
        self.held.clear();
        Ok(Written::Done)
    }

    fn length_if_unchanged(&self, current: &Arc<File>) -> io::Result<Option<u64>> {
        let metadata = current.metadata()?;
        let is_unchanged = match &self.saved {
            Some(Source::File { file, length }) => {
                platform::is_same_file(&file.metadata()?, &metadata)
                    && match metadata.len().checked_sub(*length) {
                        Some(0) => true,
                        Some(..=MAX_RENAME_BYTES) => only_renames(
                            &Source::File { file: current.clone(), length: metadata.len() },
                            *length,
                        )?,
                        _ => false,
                    }
            }
            _ => metadata.len() == 0,
        };
        Ok(is_unchanged.then_some(metadata.len()))
    }

    /// Moves to a new file that holds what this process knows, and nothing that another one added.
    pub fn fork(&mut self, header: &SessionHeader) -> io::Result<()> {
        let path = header::path_in(self.path.parent().unwrap_or(Path::new("")), header);
        let header = header::line(header);
        let saved = write_new(&path, |out| {
            out.write_all(&header)?;
            self.saved.iter().try_for_each(|saved| saved.copy_from(self.entries_offset, out))?;
            out.write_all(&self.held)
        })?;
        *self = Self::resume(path, saved, header.len() as u64)?;
        Ok(())
    }
}

fn only_renames(source: &Source, offset: u64) -> io::Result<bool> {
    let added = source.read(offset..source.len())?;
    let is_rename = |line| Envelope::of(line).is_some_and(|envelope| envelope.kind == Kind::SessionInfo);
    Ok(added.ends_with(b"\n")
        && added.split(|&byte| byte == b'\n').all(|line| line.is_empty() || is_rename(line)))
}

/// Creates a private file that appears under its name only once it is whole, and never replaces another.
pub fn write_new(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Source> {
    platform::create_folder_of(path)?;
    let mut draft =
        io::BufWriter::new(tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("")))?);
    fill(&mut draft)?;
    let file = draft.into_inner()?.persist_noclobber(path)?;
    Ok(Source::File { length: file.metadata()?.len(), file: Arc::new(file) })
}
