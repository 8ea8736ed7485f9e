//! The newest output of one stream.

use std::collections::VecDeque;

use pi_sdk::text;

const KEPT_BYTES: usize = 256 * 1024;
const SHOWN_BYTES: usize = 24 * 1024;
const SHOWN_LINES: usize = 80;

#[derive(Default)]
pub struct Tail {
    kept: VecDeque<u8>,
    total: u64,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.kept.extend(bytes);
        self.kept.drain(..self.kept.len().saturating_sub(KEPT_BYTES));
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    /// How many bytes the stream has had.
    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn kept(&mut self) -> &[u8] {
        self.kept.make_contiguous()
    }

    /// Its last lines as plain text, and whether there was more before them.
    pub fn end(&mut self) -> (String, bool) {
        let kept = self.kept();
        let start = kept.len().saturating_sub(SHOWN_BYTES);
        let text = text::plain(&String::from_utf8_lossy(&kept[start..]));
        let text = text.trim_end();
        let first_line = text.rmatch_indices('\n').nth(SHOWN_LINES - 1).map_or(0, |(at, _)| at + 1);
        (text[first_line..].to_owned(), start > 0 || first_line > 0)
    }
}
