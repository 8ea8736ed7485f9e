//! AWS's event-stream framing: two lengths, a checksum, headers, a payload and another checksum.

use pi_sdk::prelude::*;

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
const MAX_FRAME_BYTES: usize = 64 << 20;
const DAMAGED: &str = "Kiro's reply is damaged";

pub struct Frame {
    /// The type of an exception or an error; `None` for an event.
    pub failure: Option<String>,
    pub payload: Vec<u8>,
}

#[derive(Default)]
pub struct Frames {
    buffer: Vec<u8>,
    taken: usize,
}

impl Frames {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.taken));
        self.buffer.extend(bytes);
    }

    /// Whether part of a frame has come.
    pub fn is_midway(&self) -> bool {
        self.taken < self.buffer.len()
    }

    /// The next frame, if all of it has come.
    pub fn take(&mut self) -> Result<Option<Frame>> {
        let rest = &self.buffer[self.taken..];
        let Some(prelude) = rest.get(..PRELUDE_BYTES) else { return Ok(None) };
        let lengths = checked(prelude)?;
        let (total, headers) = (number(&lengths[..4]), number(&lengths[4..]));
        ensure!((PRELUDE_BYTES + CHECKSUM_BYTES..=MAX_FRAME_BYTES).contains(&total), DAMAGED);
        let Some(frame) = rest.get(..total) else { return Ok(None) };
        let (headers, payload) =
            checked(frame)?[PRELUDE_BYTES..].split_at_checked(headers).context(DAMAGED)?;
        let frame = Frame { failure: failure(headers).context(DAMAGED)?, payload: payload.to_vec() };
        self.taken += total;
        Ok(Some(frame))
    }
}

/// What comes before the closing checksum, if that matches.
fn checked(bytes: &[u8]) -> Result<&[u8]> {
    let (content, checksum) = bytes.split_last_chunk().context(DAMAGED)?;
    ensure!(crc32fast::hash(content) == u32::from_be_bytes(*checksum), DAMAGED);
    Ok(content)
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// The outer `None` means that the headers are malformed.
fn failure(mut headers: &[u8]) -> Option<Option<String>> {
    while let Some(&length) = headers.split_off_first() {
        let name = headers.split_off(..usize::from(length))?;
        let length = match headers.split_off_first()? {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            6 | 7 => number(headers.split_off(..2)?),
            9 => 16,
            _ => return None,
        };
        let value = headers.split_off(..length)?;
        if name == b":exception-type" || name == b":error-code" {
            return Some(Some(String::from_utf8_lossy(value).into_owned()));
        }
    }
    Some(None)
}
