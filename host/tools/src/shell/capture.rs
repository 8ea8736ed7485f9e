//! A command's output in bounded memory: its end as text, and all of it in a file once it is too long to show.

use std::io::{self, Write};

use encoding_rs::{Decoder, UTF_8};
use tempfile::NamedTempFile;

use crate::truncate::{self, MAX_BYTES, MAX_LINES, Truncation, count_line_feeds};

/// How much of the end is held, for programs that read a result's structured form.
const HELD_BYTES: usize = 1 << 20;
const MAX_FILE_BYTES: u64 = 4 << 30;

pub struct Capture {
    decoder: Decoder,
    end: String,
    text_bytes: usize,
    line_feeds: usize,
    raw_bytes: u64,
    whole: Whole,
}

/// Where the output is kept as the command wrote it.
enum Whole {
    Memory(Vec<u8>),
    File(NamedTempFile),
    Lost(io::Error),
}

impl Default for Capture {
    fn default() -> Self {
        let decoder = UTF_8.new_decoder_without_bom_handling();
        Self {
            decoder,
            end: String::new(),
            text_bytes: 0,
            line_feeds: 0,
            raw_bytes: 0,
            whole: Whole::Memory(Vec::new()),
        }
    }
}

impl Capture {
    /// Adds output, and returns it as text. A character that is not complete yet comes with the next bytes.
    pub fn push(&mut self, bytes: &[u8]) -> &str {
        self.add(bytes, false)
    }

    pub fn finish(&mut self) {
        self.add(&[], true);
    }

    fn add(&mut self, bytes: &[u8], is_last: bool) -> &str {
        if self.end.len() > 2 * HELD_BYTES {
            self.end.drain(..self.end.floor_char_boundary(self.end.len() - HELD_BYTES));
        }
        let mut text =
            String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(bytes, &mut text, is_last);
        // Some servers refuse a request with a zero character in it.
        if text.contains('\0') {
            text = text.replace('\0', "\u{fffd}");
        }
        self.end += &text;
        self.text_bytes += text.len();
        self.line_feeds += count_line_feeds(bytes);
        if let Err(error) = self.keep(bytes) {
            // Part of the output would pass for all of it, so the file goes.
            if let Whole::File(file) = &mut self.whole {
                file.disable_cleanup(false);
            }
            self.whole = Whole::Lost(error);
        }
        &self.end[self.end.len() - text.len()..]
    }

    fn keep(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.raw_bytes += bytes.len() as u64;
        let is_too_long = self.lines() > MAX_LINES || self.text_bytes > MAX_BYTES;
        match &mut self.whole {
            Whole::Memory(earlier) if is_too_long => {
                let mut file = tempfile::Builder::new().prefix("pi-bash-").suffix(".log").tempfile()?;
                file.write_all(&[earlier, bytes].concat())?;
                file.disable_cleanup(true);
                self.whole = Whole::File(file);
            }
            Whole::Memory(earlier) => earlier.extend(bytes),
            Whole::File(_) if self.raw_bytes > MAX_FILE_BYTES => {
                return Err(io::Error::other(format!(
                    "it is over the limit of {} GiB",
                    MAX_FILE_BYTES >> 30
                )));
            }
            Whole::File(file) => file.write_all(bytes)?,
            Whole::Lost(_) => {}
        }
        Ok(())
    }

    fn lines(&self) -> usize {
        self.line_feeds + usize::from(!self.end.is_empty() && !self.end.ends_with('\n'))
    }

    /// What a model is shown.
    pub fn tail(&self) -> Truncation {
        let tail = truncate::tail(self.last(2 * MAX_BYTES), MAX_LINES, MAX_BYTES);
        Truncation { total_lines: self.lines(), total_bytes: self.text_bytes, ..tail }
    }

    /// What a program is given, and whether that is less than all.
    pub fn held(&self) -> (&str, bool) {
        (self.last(HELD_BYTES), self.text_bytes > HELD_BYTES)
    }

    fn last(&self, bytes: usize) -> &str {
        &self.end[self.end.ceil_char_boundary(self.end.len().saturating_sub(bytes))..]
    }

    pub fn full_output_path(&self) -> Option<String> {
        if let Whole::File(file) = &self.whole { Some(file.path().to_string_lossy().into()) } else { None }
    }

    pub fn full_output_error(&self) -> Option<String> {
        if let Whole::Lost(error) = &self.whole { Some(error.to_string()) } else { None }
    }
}
