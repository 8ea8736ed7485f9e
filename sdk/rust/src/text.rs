//! Measuring and fitting styled text, in terminal cells.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const ESCAPE: char = '\x1b';
const RESET: &str = "\x1b[0m";

/// Splits text into escape sequences and graphemes, each with its width.
fn pieces(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let length =
            if rest.starts_with(ESCAPE) { escape_length(rest) } else { rest.graphemes(true).next()?.len() };
        let (piece, after) = rest.split_at(length);
        rest = after;
        Some((piece, if piece.starts_with(char::is_control) { 0 } else { piece.width() }))
    })
}

fn escape_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let end = match bytes.get(1) {
        Some(b'[') => (2..bytes.len()).find(|&at| (b'@'..=b'~').contains(&bytes[at])),
        Some(b']' | b'_' | b'P') => {
            (2..bytes.len()).find(|&at| bytes[at] == 7 || bytes[at - 1..=at] == *b"\x1b\\")
        }
        _ => Some(0),
    };
    end.map_or(text.len(), |end| end + 1)
}

/// How many cells a line takes.
pub fn width(line: &str) -> usize {
    pieces(line).map(|(_, width)| width).sum()
}

/// Text without styles or control characters, with spaces for tabs. Line breaks stay.
pub fn plain(text: &str) -> String {
    let visible = pieces(text).map(|(piece, _)| match piece {
        "\t" => "    ",
        "\n" | "\r\n" => "\n",
        _ if piece.starts_with(char::is_control) => "",
        _ => piece,
    });
    visible.collect()
}

/// Cuts a line to at most `cells`, ending it with `…` if anything was lost. Styles are kept.
pub fn truncate(line: &str, cells: usize) -> String {
    if width(line) <= cells {
        return line.to_owned();
    }
    let (mut kept, mut used) = (String::new(), 0);
    for (piece, width) in pieces(line) {
        // Escape sequences after the cut stay, since they end the styles before it.
        if used + width < cells || piece.starts_with(ESCAPE) {
            kept += piece;
        } else if used < cells {
            kept.push('…');
        }
        used += width;
    }
    kept
}

/// Cuts or pads a line to exactly `cells`.
pub fn fit(line: &str, cells: usize) -> String {
    let line = truncate(line, cells);
    let padding = " ".repeat(cells.saturating_sub(width(&line)));
    line + &padding
}

/// Breaks text into lines of at most `cells`, between words where it can. Styles carry over to the next line.
pub fn wrap(text: &str, cells: usize) -> Vec<String> {
    let mut styles = String::new();
    let rows = text.lines().flat_map(|line| break_line(line, cells));
    rows.map(|row| {
        let mut line = format!("{styles}{row}");
        for (piece, _) in pieces(row).filter(|(piece, _)| piece.starts_with("\x1b[")) {
            carry(&mut styles, piece);
        }
        if !styles.is_empty() {
            line += RESET;
        }
        line
    })
    .collect()
}

/// Keeps the list of styles in force short: a sequence that is repeated counts only where it came last.
fn carry(styles: &mut String, sequence: &str) {
    *styles = if sequence == RESET { String::new() } else { styles.replace(sequence, "") + sequence };
}

fn break_line(line: &str, cells: usize) -> Vec<&str> {
    let mut rows = Vec::new();
    let (mut start, mut at, mut used) = (0, 0, 0);
    // Where the word being read began, and how much of the row was used by then.
    let mut word = None;
    for (piece, width) in pieces(line) {
        while piece != " " && width > 0 && used > 0 && used + width > cells {
            let (cut, before) = word.take().unwrap_or((at, used));
            rows.push(line[start..cut].trim_end_matches(' '));
            (start, used) = (cut, used - before);
        }
        at += piece.len();
        used += width;
        if piece == " " {
            word = Some((at, used));
        }
    }
    rows.push(line[start..].trim_end_matches(' '));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn width_counts_cells_and_skips_escape_sequences() {
        assert_eq!(width("\x1b[1m漢字\x1b[22m e\u{301}\x1b_pi:c\x07👨‍👩‍👧"), 8);
        assert_eq!(plain("\x1b]2;title\x07a\tb\r\n\x1b[31mc\x00\x1b["), "a    b\nc");
    }

    #[test]
    fn truncating_keeps_the_sequences_that_end_styles() {
        assert_eq!(truncate("\x1b[31mabcdef\x1b[39m", 4), "\x1b[31mabc…\x1b[39m");
        assert_eq!(truncate("abcd", 4), "abcd");
        assert_eq!(truncate("abcd", 0), "");
        assert_eq!(fit("漢字漢字", 4), "漢… ");
    }

    #[test]
    fn wrapping_prefers_spaces_and_carries_styles() {
        assert_eq!(wrap("one two three\n\nabcdefghij", 7), ["one two", "three", "", "abcdefg", "hij"]);
        assert_eq!(wrap("\x1b[1maa bb\x1b[0m", 2), ["\x1b[1maa\x1b[0m", "\x1b[1mbb\x1b[0m"]);
        assert_eq!(wrap("漢字", 1), ["漢", "字"]);
    }
}
