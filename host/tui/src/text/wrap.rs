//! Where a line breaks.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::grapheme_width;

/// Splits one line into byte ranges that each fit `width` and together cover it.
///
/// Rows break after a space or before a wide character, and inside a word only when it is longer than
/// a row. The space at a break stays on its row, even past the edge.
pub fn row_ranges(text: &str, width: usize) -> Vec<Range<usize>> {
    let width = width.max(1);
    let mut rows = Vec::new();
    let (mut start, mut used) = (0, 0);
    // The last place to break on this row, and the columns before it.
    let mut opportunity = None;
    let (mut after_space, mut has_word) = (false, false);
    for (offset, grapheme) in text.grapheme_indices(true) {
        let columns = grapheme_width(grapheme);
        let is_space = grapheme == " ";
        if has_word && !is_space && (after_space || columns > 1) {
            opportunity = Some((offset, used));
        }
        let limit = if is_space { width + 1 } else { width };
        while used + columns > limit && offset > start {
            let (end, before) = opportunity.take().filter(|_| !is_space).unwrap_or((offset, used));
            rows.push(start..end);
            (start, used, has_word) = (end, used - before, end < offset);
        }
        used += columns;
        after_space = is_space;
        has_word |= !is_space;
    }
    rows.push(start..text.len());
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str, width: usize) -> Vec<&str> {
        row_ranges(text, width).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn breaks_between_words_and_inside_long_ones() {
        assert_eq!(rows("one two three", 7), ["one two ", "three"]);
        assert_eq!(rows("a bcdefgh", 4), ["a ", "bcde", "fgh"]);
        assert_eq!(rows("  abcdef", 4), ["  ab", "cdef"]);
    }

    #[test]
    fn never_splits_a_grapheme() {
        assert_eq!(rows("漢字e\u{301}👨‍👩‍👧", 3), ["漢", "字e\u{301}", "👨‍👩‍👧"]);
        assert_eq!(rows("漢字", 1), ["漢", "字"]);
    }
}
