//! Where the cursor goes.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Editor, Last};
use crate::text;

/// The length of the first word of `graphemes`, with the blanks before it. Punctuation is a word too.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let is_wordy =
        |grapheme: &str| grapheme.starts_with(|first: char| first.is_alphanumeric() || first == '_');
    let (mut length, mut kind) = (0, None);
    for grapheme in graphemes {
        let this = (!grapheme.trim().is_empty()).then(|| is_wordy(grapheme));
        if length > 0 && grapheme == "\n" || kind.is_some() && this != kind {
            break;
        }
        length += grapheme.len();
        kind = this;
        if grapheme == "\n" {
            break;
        }
    }
    length
}

impl Editor {
    /// `offset`, or the far edge of the marker that it falls inside.
    fn outside_markers(&self, offset: usize) -> usize {
        match self.draft.markers().find(|(range, _)| range.start < offset && offset < range.end) {
            Some((range, _)) if offset < self.cursor => range.start,
            Some((range, _)) => range.end,
            None => offset,
        }
    }

    fn after_cursor(&self) -> &str {
        &self.text()[self.cursor..]
    }

    pub(super) fn previous(&self) -> usize {
        self.outside_markers(
            self.cursor - self.before_cursor().graphemes(true).next_back().map_or(0, str::len),
        )
    }

    pub(super) fn next(&self) -> usize {
        self.outside_markers(self.cursor + self.after_cursor().graphemes(true).next().map_or(0, str::len))
    }

    pub(super) fn word_start(&self) -> usize {
        self.outside_markers(self.cursor - word_length(self.before_cursor().graphemes(true).rev()))
    }

    pub(super) fn word_end(&self) -> usize {
        self.outside_markers(self.cursor + word_length(self.after_cursor().graphemes(true)))
    }

    pub(super) fn line_start(&self) -> usize {
        self.before_cursor().rfind('\n').map_or(0, |newline| newline + 1)
    }

    pub(super) fn line_end(&self) -> usize {
        self.after_cursor().find('\n').map_or(self.text().len(), |length| self.cursor + length)
    }

    pub(super) fn jump(&mut self, target: char, forward: bool) {
        let found = match forward {
            true => self.text()[self.next()..].find(target).map(|length| self.next() + length),
            false => self.before_cursor().rfind(target),
        };
        self.cursor = self.outside_markers(found.unwrap_or(self.cursor));
    }

    /// The byte range of each row, and the index of the one with the cursor.
    pub(super) fn rows(&self) -> (Vec<Range<usize>>, usize) {
        let width = self.size.map_or(usize::MAX / 2, |(columns, _)| columns);
        let (mut rows, mut start) = (Vec::new(), 0);
        for line in self.text().split('\n') {
            rows.extend(
                text::row_ranges(line, width).into_iter().map(|row| start + row.start..start + row.end),
            );
            start += line.len() + 1;
        }
        let current = rows.iter().rposition(|row| row.start <= self.cursor).unwrap_or(0);
        (rows, current)
    }

    /// Moves down by `distance` rows, and says whether there was a row to move to.
    pub(super) fn move_rows(&mut self, distance: isize, last: &Last) -> bool {
        let (rows, current) = self.rows();
        let target = current.saturating_add_signed(distance).min(rows.len() - 1);
        if target == current {
            return false;
        }
        let column = match last {
            Last::Vertical(column) => *column,
            _ => text::width(&self.text()[rows[current].start..self.cursor]),
        };
        let row = &self.text()[rows[target].clone()];
        // The end of a wrapped row is the start of the next.
        let wraps = rows.get(target + 1).is_some_and(|next| next.start == rows[target].end);
        let furthest = row.len() - row.graphemes(true).next_back().filter(|_| wraps).map_or(0, str::len);
        self.cursor =
            self.outside_markers(rows[target].start + text::offset_at_column(row, column).min(furthest));
        self.last = Last::Vertical(column);
        true
    }
}
