//! Makes text from a model, tool or extension safe to write to a terminal.

use std::borrow::Cow;

fn is_unsafe(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t'
}

/// Removes every escape sequence and control character but line feed and tab.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    anstream::adapter::strip_str(text).flat_map(str::chars).filter(|&c| !is_unsafe(c)).collect()
}

/// Like [`plain`], but keeps the sequences that set colour and style.
pub fn coloured(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in text.match_indices("\x1b[") {
        let rest = text[start + 2..].trim_start_matches(|c| matches!(c, '0'..='9' | ';' | ':'));
        if rest.starts_with('m') {
            let end = text.len() - rest.len() + 1;
            safe += &plain(&text[copied..start]);
            safe += &text[start..end];
            copied = end;
        }
    }
    safe += &plain(&text[copied..]);
    safe.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\x1b]2;title\x07\x1b[31mb\x1b[2J\r\u{9b}\x1b[0m\tc\n\x1b";

    #[test]
    fn plain_text_keeps_no_sequence() {
        assert_eq!(plain(HOSTILE), "ab\tc\n");
    }

    #[test]
    fn coloured_text_keeps_only_colours() {
        assert_eq!(coloured(HOSTILE), "a\x1b[31mb\x1b[0m\tc\n");
    }
}
