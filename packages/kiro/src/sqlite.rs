//! Reads the rows of one table of an SQLite file (<https://www.sqlite.org/fileformat.html>).
//!
//! SQLite itself needs shared memory, and the right to write, to open a database that has a write-ahead log.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use pi_sdk::prelude::*;

const DAMAGED: &str = "it is damaged, or is being written";
const FILE_HEADER: usize = 100;
const LOG_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;
const INTERIOR_PAGE: u8 = 5;
const LEAF_PAGE: u8 = 13;
const MAX_ROW_BYTES: usize = 16 << 20;

pub struct Database {
    path: PathBuf,
    page_size: usize,
    /// The part of a page that isn't reserved.
    usable: usize,
    /// Committed pages that are only in the log.
    logged: HashMap<usize, Vec<u8>>,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let header = fs::read_at(path, 0, FILE_HEADER as u64)?;
        ensure!(
            header.len() == FILE_HEADER && header.starts_with(b"SQLite format 3\0"),
            "it is not an SQLite database"
        );
        let page_size = Some(number(&header, 16, 2)?).filter(|size| *size != 1).unwrap_or(65536);
        ensure!(page_size >= 512, DAMAGED);
        let log = fs::optional(fs::read(format!("{}-wal", path.display())))?.unwrap_or_default();
        let logged = committed_pages(&log, page_size)?;
        Ok(Self { path: path.to_owned(), page_size, usable: page_size - usize::from(header[20]), logged })
    }

    /// Each row, with its values as text.
    pub fn rows(&self, table: &str) -> Result<Vec<Vec<String>>> {
        let root = self.rows_under(1)?.into_iter().find_map(|row| match &row[..] {
            [kind, name, _, root, ..] if kind == "table" && name == table => root.parse().ok(),
            _ => None,
        });
        root.map_or(Ok(Vec::new()), |root| self.rows_under(root))
    }

    fn page(&self, page: usize) -> Result<Vec<u8>> {
        if let Some(logged) = self.logged.get(&page) {
            return Ok(logged.clone());
        }
        let size = self.page_size as u64;
        fs::read_at(&self.path, page.checked_sub(1).context(DAMAGED)? as u64 * size, size)
    }

    fn rows_under(&self, root: usize) -> Result<Vec<Vec<String>>> {
        let (mut rows, mut unread, mut seen) = (Vec::new(), vec![root], HashSet::new());
        while let Some(next) = unread.pop() {
            ensure!(seen.insert(next), DAMAGED);
            let (page, start) = (self.page(next)?, if next == 1 { FILE_HEADER } else { 0 });
            let cells = |header: usize| -> Result<Vec<usize>> {
                (0..number(&page, start + 3, 2)?)
                    .map(|cell| number(&page, start + header + 2 * cell, 2))
                    .collect()
            };
            match page.get(start) {
                Some(&INTERIOR_PAGE) => {
                    for pointer in cells(12)?.into_iter().chain([start + 8]) {
                        unread.push(number(&page, pointer, 4)?);
                    }
                }
                Some(&LEAF_PAGE) => {
                    for cell in cells(8)? {
                        rows.push(values(&self.payload(page.get(cell..).context(DAMAGED)?)?)?);
                    }
                }
                _ => bail!(DAMAGED),
            }
        }
        Ok(rows)
    }

    /// A cell's record, with the part of it that is on overflow pages.
    fn payload(&self, mut cell: &[u8]) -> Result<Vec<u8>> {
        let (size, _row_id) = (usize::try_from(varint(&mut cell)?)?, varint(&mut cell)?);
        ensure!(size <= MAX_ROW_BYTES, "a row has more than {} MiB", MAX_ROW_BYTES >> 20);
        let (most, least) = (self.usable - 35, (self.usable - 12) * 32 / 255 - 23);
        if size <= most {
            return Ok(slice(cell, 0, size)?.to_vec());
        }
        let local =
            Some(least + (size - least) % (self.usable - 4)).filter(|it| *it <= most).unwrap_or(least);
        let (mut payload, mut next) = (slice(cell, 0, local)?.to_vec(), number(cell, local, 4)?);
        while payload.len() < size {
            let page = self.page(next)?;
            payload.extend(slice(&page, 4, (size - payload.len()).min(self.usable - 4))?);
            next = number(&page, 0, 4)?;
        }
        Ok(payload)
    }
}

/// A frame whose salt differs from the log's is left over from before the last checkpoint.
fn committed_pages(log: &[u8], page_size: usize) -> Result<HashMap<usize, Vec<u8>>> {
    let (mut committed, mut open) = (HashMap::new(), Vec::new());
    let Some((header, frames)) = log.split_at_checked(LOG_HEADER) else { return Ok(committed) };
    for frame in frames.chunks_exact(FRAME_HEADER + page_size).take_while(|it| it[8..16] == header[16..24]) {
        open.push((number(frame, 0, 4)?, frame[FRAME_HEADER..].to_vec()));
        if number(frame, 4, 4)? != 0 {
            committed.extend(open.drain(..));
        }
    }
    Ok(committed)
}

/// Text, blobs and small whole numbers as text, and anything else as nothing.
fn values(record: &[u8]) -> Result<Vec<String>> {
    let mut rest = record;
    let mut at = usize::try_from(varint(&mut rest)?)?;
    let mut kinds = record.get(record.len() - rest.len()..at).context(DAMAGED)?;
    let mut values = Vec::new();
    while !kinds.is_empty() {
        let kind = usize::try_from(varint(&mut kinds)?)?;
        let length =
            [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0].get(kind).copied().unwrap_or_else(|| (kind - 12) / 2);
        let bytes = slice(record, at, length)?;
        values.push(match kind {
            1..=4 => number(bytes, 0, length)?.to_string(),
            12.. => String::from_utf8_lossy(bytes).into_owned(),
            _ => String::new(),
        });
        at += length;
    }
    Ok(values)
}

fn slice(bytes: &[u8], at: usize, length: usize) -> Result<&[u8]> {
    bytes.get(at..).and_then(|rest| rest.get(..length)).context(DAMAGED)
}

fn number(bytes: &[u8], at: usize, length: usize) -> Result<usize> {
    Ok(slice(bytes, at, length)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first().context(DAMAGED)?;
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Ok(value << 8 | u64::from(*bytes.split_off_first().context(DAMAGED)?))
}
