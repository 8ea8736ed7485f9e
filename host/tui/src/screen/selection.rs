//! Text selected with the mouse.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::text::{self, Line};
use crate::transcript::{Position, Transcript};

/// A row and a column.
pub type Point = (Position, usize);

/// The cells from where the button went down to where the pointer is, both included.
#[derive(Clone, Copy)]
pub struct Selection {
    pub anchor: Point,
    pub head: Point,
}

impl Selection {
    /// The run of non-blank text at a point, without the punctuation around it.
    pub fn word((at, column): Point, line: &Line) -> Self {
        let text = line.text();
        let is_edge = |character: char| character.is_whitespace() || "\"'`()[]{}<>,;│".contains(character);
        let offset = text::offset_at_column(&text, column);
        let start = text[..offset].trim_end_matches(|character| !is_edge(character)).len();
        let end = text[offset..].find(is_edge).map_or(text.len(), |length| offset + length);
        let word = text[start..end].trim_end_matches(['.', ':']);
        let first = text::width(&text[..start]);
        Self { anchor: (at, first), head: (at, first + text::width(word).saturating_sub(1)) }
    }

    pub fn row(at: Position) -> Self {
        Self { anchor: (at, 0), head: (at, usize::MAX - 1) }
    }

    /// The columns of `line` that are selected.
    pub fn columns(&self, at: Position, line: &Line) -> Range<usize> {
        let (first, last) = (self.anchor.min(self.head), self.anchor.max(self.head));
        if at < first.0 || at > last.0 {
            return 0..0;
        }
        let start = if at == first.0 { first.1 } else { 0 };
        let end = if at == last.0 { last.1 + 1 } else { usize::MAX };
        start.max(line.margin)..end.min(line.width())
    }

    /// The text without margins, and with wrapped rows joined again.
    pub fn text(&self, transcript: &mut Transcript) -> String {
        let (mut at, last) = (self.anchor.min(self.head).0, self.anchor.max(self.head).0);
        let mut selected = String::new();
        while at <= last && at < transcript.end() {
            let line = transcript.row(at);
            if !line.continues && !selected.is_empty() {
                selected.push('\n');
            }
            let (columns, mut column) = (self.columns(at, &line), 0);
            for grapheme in line.text().graphemes(true) {
                let end = column + text::grapheme_width(grapheme);
                if end > columns.start && column < columns.end {
                    selected.push_str(grapheme);
                }
                column = end;
            }
            at = transcript.below(at, 1);
        }
        selected
    }
}
