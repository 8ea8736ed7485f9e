//! Writes only the rows that changed since the last frame, as one synchronised update.
//!
//! Regular mode moves the cursor relatively, so it never has to ask the terminal where it is.

use std::fmt::Write;

use super::Frame;
use crate::TuiMode;

pub struct Painter {
    mode: TuiMode,
    /// What the terminal shows, from the first row that may still be redrawn.
    pub rows: Vec<String>,
    /// The row of `rows` that the terminal's cursor is on.
    at: usize,
    cursor: Option<(usize, usize, bool)>,
    /// Goes out at the start of the next frame.
    prelude: &'static str,
}

impl Painter {
    pub fn new(mode: TuiMode) -> Self {
        Self { mode, rows: Vec::new(), at: 0, cursor: None, prelude: "" }
    }

    /// The terminal may have moved or cut rows, so the next frame draws them all.
    pub fn invalidate(&mut self) {
        self.rows.iter_mut().for_each(String::clear);
    }

    pub fn clear(&mut self, scrollback_too: bool) {
        *self = Self::new(self.mode);
        if self.mode == TuiMode::Regular {
            self.prelude = if scrollback_too { "\x1b[H\x1b[2J\x1b[3J" } else { "\x1b[H\x1b[2J" };
        }
    }

    /// Removes the rows that have not been retired.
    pub fn erase(&mut self) -> String {
        let mut output = String::new();
        if self.mode == TuiMode::Regular {
            self.go_to(0, &mut output);
            output.push_str("\x1b[J");
        }
        self.rows.clear();
        output
    }

    pub fn paint(&mut self, frame: Frame) -> String {
        let mut output = String::from(std::mem::take(&mut self.prelude));
        for (index, row) in frame.rows.iter().enumerate() {
            if self.rows.get(index) != Some(row) {
                self.go_to(index, &mut output);
                output.push_str(row);
            }
        }
        if self.mode == TuiMode::Regular && frame.rows.len() < self.rows.len() {
            self.go_to(frame.rows.len(), &mut output);
            output.push_str("\x1b[J");
        }
        let cursor = frame.cursor.map(|(column, row)| (column, row, frame.show_cursor));
        if output.is_empty() && cursor == self.cursor && frame.retired == 0 {
            return output;
        }
        // Input methods open their window at the cursor, so it is placed even when hidden.
        let (column, row, visible) = cursor.unwrap_or((0, frame.rows.len().saturating_sub(1), false));
        self.go_to(row.max(frame.retired), &mut output);
        self.rows = frame.rows;
        self.rows.drain(..frame.retired);
        self.at -= frame.retired;
        self.cursor = cursor;
        let show = if visible { "\x1b[?25h" } else { "" };
        format!("\x1b[?2026h\x1b[?25l{output}\x1b[{}G{show}\x1b[?2026l", column + 1)
    }

    fn go_to(&mut self, row: usize, output: &mut String) {
        match self.mode {
            TuiMode::Fullscreen => write!(output, "\x1b[{}H", row + 1),
            TuiMode::Regular if row < self.at => write!(output, "\r\x1b[{}A", self.at - row),
            // Line feeds scroll at the bottom of the screen, which is how rows reach the scrollback.
            TuiMode::Regular => write!(output, "\r{}", "\n".repeat(row - self.at)),
        }
        .ok();
        self.at = row;
    }
}
