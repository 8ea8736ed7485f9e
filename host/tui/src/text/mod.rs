//! Styled lines, which every view produces and both screens draw.

mod ansi;
pub mod format;
mod wrap;

use std::ops::Range;
use std::sync::Arc;

use ratatui::buffer::CellWidth;
use ratatui::style::{Color, Style};
use unicode_segmentation::UnicodeSegmentation;

pub use ansi::from_ansi;
pub use pi_protocol::text::plain;
pub use wrap::row_ranges;

use crate::picture::PictureRow;

const TAB: &str = "    ";

/// Columns that one grapheme takes.
pub fn grapheme_width(grapheme: &str) -> usize {
    match grapheme {
        "\t" => TAB.len(),
        _ if grapheme.starts_with(char::is_control) => 0,
        _ => grapheme.cell_width().into(),
    }
}

/// Columns that a line of text takes.
pub fn width(text: &str) -> usize {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.len();
    }
    text.graphemes(true).map(grapheme_width).sum()
}

/// The offset of the grapheme drawn at `column`, or the length of a shorter text.
pub fn offset_at_column(text: &str, column: usize) -> usize {
    let mut used = 0;
    for (offset, grapheme) in text.grapheme_indices(true) {
        used += grapheme_width(grapheme);
        if used > column {
            return offset;
        }
    }
    text.len()
}

/// Plain text in one style, wrapped to `width`.
pub fn paragraph(text: &str, style: Style, width: usize) -> Vec<Line> {
    plain(text).lines().flat_map(|line| Line::styled(line, style).wrap(width)).collect()
}

/// A run of printable text in one style.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    text: String,
    pub style: Style,
    pub link: Option<Arc<str>>,
}

impl Span {
    /// Keeps only what is printable, so no text can carry an escape sequence to the screen.
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        let mut text = text.into();
        if text.contains(char::is_control) {
            text = plain(&text).replace('\t', TAB).replace(char::is_control, " ");
        }
        Self { text, style, link: None }
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// One row of the screen, or one line of text before wrapping.
#[derive(Clone, Default, PartialEq)]
pub struct Line {
    pub spans: Vec<Span>,
    /// Fills the whole row.
    pub background: Option<Color>,
    /// Leading columns that are decoration, which a selection leaves out.
    pub margin: usize,
    /// The row goes on from the one above, so a selection joins them.
    pub continues: bool,
    pub picture: Option<PictureRow>,
}

impl Line {
    pub fn styled(text: impl Into<String>, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub fn with(mut self, text: impl Into<String>, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn push(&mut self, text: impl Into<String>, style: Style) {
        self.spans.push(Span::new(text, style));
    }

    pub fn then(mut self, rest: Line) -> Self {
        self.spans.extend(rest.spans);
        self
    }

    pub fn on(mut self, background: Option<Color>) -> Self {
        self.background = self.background.or(background);
        self
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| width(&span.text)).sum()
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(Span::text).collect()
    }

    /// Puts text in front that belongs to the content, such as a list's bullet.
    pub fn prefixed(mut self, prefix: &Line) -> Self {
        if self.continues || self.margin > 0 {
            self.margin += prefix.width();
        }
        self.spans.splice(0..0, prefix.spans.iter().cloned());
        self
    }

    /// Puts decoration in front.
    pub fn behind(mut self, gutter: &Line) -> Self {
        self.margin += gutter.width();
        self.spans.splice(0..0, gutter.spans.iter().cloned());
        self
    }

    pub fn indented(self, columns: usize) -> Self {
        self.behind(&Line::spaces(columns))
    }

    pub fn spaces(columns: usize) -> Self {
        Self::styled(" ".repeat(columns), Style::new())
    }

    /// Fills the line with spaces up to `width`.
    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.then(Line::spaces(missing))
    }

    /// Puts plain text in at a column.
    pub fn insert(&mut self, column: usize, text: &str) {
        let padded = self.clone().padded(column);
        let whole = padded.text();
        let at = offset_at_column(&whole, column);
        self.spans =
            [padded.slice(0..at), vec![Span::new(text, Style::new())], padded.slice(at..whole.len())]
                .concat();
    }

    /// Cuts the line to `width`, marking the cut.
    pub fn truncated(mut self, width: usize) -> Self {
        if self.width() > width {
            let text = self.text();
            // A wrapped row keeps the space at its break past the edge.
            let loses_text = self::width(text.trim_end_matches(' ')) > width;
            self.spans = self.slice(0..offset_at_column(&text, width.saturating_sub(loses_text.into())));
            if loses_text && width > 0 {
                self.push("…", self.spans.last().map(|span| span.style).unwrap_or_default());
            }
        }
        self
    }

    /// This line on the left and `right` at the far edge. The left one gives way.
    pub fn spread(self, right: Line, width: usize) -> Self {
        let right = right.truncated(width * 2 / 3);
        let room = width - right.width();
        let gap = if room == width { 0 } else { 2 };
        self.truncated(room.saturating_sub(gap)).padded(room).then(right)
    }

    /// Like [`Self::spread`] for a note that matters less than the line, and goes when room is short.
    pub fn noted(self, note: Line, width: usize) -> Self {
        let fits = note.width() * 3 <= width || self.width() + note.width() + 2 <= width;
        self.spread(if fits { note } else { Line::default() }, width)
    }

    /// Breaks the line into rows of at most `width` columns.
    pub fn wrap(self, width: usize) -> Vec<Line> {
        if self.width() <= width {
            return vec![self];
        }
        let row = |(index, range)| Line {
            spans: self.slice(range),
            background: self.background,
            continues: index > 0,
            ..Line::default()
        };
        row_ranges(&self.text(), width).into_iter().enumerate().map(row).collect()
    }

    fn slice(&self, range: Range<usize>) -> Vec<Span> {
        let mut start = 0;
        let mut spans = Vec::new();
        for span in &self.spans {
            let end = start + span.text.len();
            if start < range.end && range.start < end {
                let text = span.text[range.start.max(start) - start..range.end.min(end) - start].to_owned();
                spans.push(Span { text, style: span.style, link: span.link.clone() });
            }
            start = end;
        }
        spans
    }
}

/// Puts `lead` before the first row and as many spaces before the others.
pub fn hang(rows: Vec<Line>, lead: &Line) -> Vec<Line> {
    let indent = Line::spaces(lead.width());
    let place = |(index, row): (usize, Line)| row.prefixed(if index == 0 { lead } else { &indent });
    rows.into_iter().enumerate().map(place).collect()
}

/// Rows and, when they take text, where the cursor is in them.
#[derive(Default)]
pub struct Block {
    pub lines: Vec<Line>,
    /// Column and row.
    pub cursor: Option<(usize, usize)>,
}

impl Block {
    pub fn push(&mut self, line: Line) {
        self.lines.push(line);
    }

    pub fn extend(&mut self, lines: impl IntoIterator<Item = Line>) {
        self.lines.extend(lines);
    }

    /// Adds `other` below, and takes over its cursor.
    pub fn append(&mut self, other: Block) {
        self.cursor = other.cursor.map(|(column, row)| (column, row + self.lines.len())).or(self.cursor);
        self.lines.extend(other.lines);
    }

    pub fn behind(self, gutter: &Line) -> Self {
        Self {
            lines: self.lines.into_iter().map(|line| line.behind(gutter)).collect(),
            cursor: self.cursor.map(|(column, row)| (column + gutter.width(), row)),
        }
    }

    /// Keeps `height` rows: the last ones, unless that would lose the cursor.
    pub fn clip(&mut self, height: usize) {
        let excess = self.lines.len().saturating_sub(height);
        let top = self.cursor.map_or(excess, |(_, row)| row.min(excess));
        self.lines.drain(..top);
        self.lines.truncate(height);
        self.cursor = self.cursor.map(|(column, row)| (column, row - top));
    }
}

impl From<Vec<Line>> for Block {
    fn from(lines: Vec<Line>) -> Self {
        Self { lines, cursor: None }
    }
}
