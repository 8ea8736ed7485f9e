//! Kiro's binary formats: the event stream, and kiro-cli's SQLite file with its log.

use pi_sdk::prelude::*;
use pi_sdk::testing::FakeHost;

use crate::frames::Frames;
use crate::sqlite::Database;

/// A log starts with this.
const LOG_MAGIC: [u8; 3] = [0x37, 0x7f, 0x06];

/// Gives the input to each parser.
pub fn check(input: &[u8]) {
    event_stream(input);
    database(input);
}

/// A frame gives its own payload wherever it is cut, and nothing if one bit of it is wrong.
fn event_stream(input: &[u8]) {
    let Some((&header_bytes, content)) = input.split_first() else { return };
    let content = &content[..content.len().min(300)];
    let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [16 + content.len() as u32, header_bytes.into()].map(u32::to_be_bytes);
    let mut frame = sealed([&sealed(lengths.concat()), content].concat());

    let whole = payloads([&frame[..]]);
    assert!(whole.iter().all(|payload| payload[..] == content[header_bytes.into()..]));
    assert!(header_bytes > 0 || whole.len() == 1);
    assert_eq!(payloads(frame.repeat(2).chunks(1 + input.len() % 40)), [whole.clone(), whole].concat());
    let damaged = input.len() % frame.len();
    frame[damaged] ^= 1;
    assert!(payloads([&frame[..]]).is_empty());
}

/// The payloads up to the first error.
fn payloads<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Vec<u8>> {
    let (mut frames, mut payloads) = (Frames::default(), Vec::new());
    for piece in pieces {
        frames.push(piece);
        while let Ok(Some(frame)) = frames.take() {
            payloads.push(frame.payload);
        }
    }
    payloads
}

/// A database never yields more than it holds, as it would if pages were followed in a circle.
fn database(input: &[u8]) {
    let _host = FakeHost::new(|_| {});
    let log_start = input.windows(LOG_MAGIC.len()).position(|bytes| bytes == LOG_MAGIC);
    let (file, log) = input.split_at(log_start.unwrap_or(input.len()));
    fs::write("/data", file).unwrap();
    fs::write("/data-wal", log).unwrap();
    let rows = Database::open("/data".as_ref()).and_then(|database| database.rows("auth_kv"));
    for value in rows.iter().flatten().flatten() {
        assert!(value.chars().count() <= input.len());
    }
}
