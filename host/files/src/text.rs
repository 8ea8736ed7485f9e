//! Reading text files.

use std::{
    borrow::Cow,
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use crate::{Error, Result};

/// The largest configuration, skill or template file.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// Decodes UTF-8, or UTF-16 that has a byte order mark. For reading only: bad bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Whether [`decode`] loses nothing. Text in a legacy encoding would lose all but its ASCII.
pub fn decodes_whole(bytes: &[u8]) -> bool {
    !encoding_rs::UTF_8.decode(bytes).2
}

/// Reads and decodes a file, or returns `None` if there is none.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read_bytes(path)?.map(|bytes| decode(&bytes).into_owned()))
}

/// Reads a file that will be saved again, which bytes that can't be decoded would not survive.
pub(crate) fn read_to_rewrite(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read_bytes(path)?.unwrap_or_default()) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::invalid(path, "it is not saved as UTF-8, so a change would damage its other text")),
    }
}

/// Reads a file, or returns `None` if there is none.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let file = match File::open(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        opened => opened.map_err(Error::io("read", path))?,
    };
    let mut bytes = Vec::with_capacity(8 << 10);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::invalid(path, format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(Some(bytes))
}
