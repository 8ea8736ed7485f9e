//! Cuts output down to what a model is sent: whole lines where possible, and never part of a character.

use pi_protocol::{JsonObject, ToolOutput};
use serde::Serialize;
use serde_json::json;

/// The most lines in a tool result.
pub const MAX_LINES: usize = 2000;

/// The most bytes in a tool result.
pub const MAX_BYTES: usize = 50 * 1024;

/// JavaScript's largest exact integer, which pi reports as the limit when only bytes count.
const ANY_NUMBER_OF_LINES: usize = (1 << 53) - 1;

/// What was kept of a text. It serialises to pi's `details.truncation`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are pi's")]
pub struct Truncation {
    pub content: String,
    pub truncated: bool,
    pub truncated_by: Option<Limit>,
    pub total_lines: usize,
    pub total_bytes: usize,
    pub output_lines: usize,
    pub output_bytes: usize,
    /// Whether a tail starts in the middle of a line.
    pub last_line_partial: bool,
    /// Whether a head is empty because not even one line fits.
    pub first_line_exceeds_limit: bool,
    pub max_lines: usize,
    pub max_bytes: usize,
}

/// The limit that was reached first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    /// Too many lines.
    Lines,
    /// Too many bytes.
    Bytes,
}

impl Truncation {
    fn of(text: &str, max_lines: usize, max_bytes: usize, cut: impl FnOnce(&str) -> (&str, usize)) -> Self {
        let total_lines = count_lines(text);
        let truncated = total_lines > max_lines || text.len() > max_bytes;
        let (content, output_lines) =
            if truncated { cut(text.strip_suffix('\n').unwrap_or(text)) } else { (text, total_lines) };
        Self {
            content: content.into(),
            truncated,
            truncated_by: truncated.then_some(if output_lines == max_lines {
                Limit::Lines
            } else {
                Limit::Bytes
            }),
            total_lines,
            total_bytes: text.len(),
            output_lines,
            output_bytes: content.len(),
            last_line_partial: false,
            first_line_exceeds_limit: truncated && output_lines == 0,
            max_lines,
            max_bytes,
        }
    }
}

/// Keeps the first lines of `text` that fit.
pub fn head(text: &str, max_lines: usize, max_bytes: usize) -> Truncation {
    Truncation::of(text, max_lines, max_bytes, |text| {
        let (lines, bytes) = fitting(text.split('\n'), max_lines, max_bytes);
        (&text[..bytes], lines)
    })
}

/// Keeps the last lines of `text` that fit. If those are blank or none, it keeps the end of a longer line.
pub fn tail(text: &str, max_lines: usize, max_bytes: usize) -> Truncation {
    let mut is_partial = false;
    let truncation = Truncation::of(text, max_lines, max_bytes, |text| {
        let (lines, bytes) = fitting(text.rsplit('\n'), max_lines, max_bytes);
        let whole_lines = &text[text.len() - bytes..];
        let with_part = &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..];
        is_partial = lines < max_lines && whole_lines.trim().is_empty() && !with_part.trim().is_empty();
        if is_partial { (with_part, lines + 1) } else { (whole_lines, lines) }
    });
    Truncation { last_line_partial: is_partial, ..truncation }
}

/// How many of `lines` fit, and their size with a line feed between each two.
fn fitting<'a>(lines: impl Iterator<Item = &'a str>, max_lines: usize, max_bytes: usize) -> (usize, usize) {
    let (mut count, mut bytes) = (0, 0);
    for line in lines.take(max_lines) {
        let with_line = bytes + usize::from(count > 0) + line.len();
        if with_line > max_bytes {
            break;
        }
        (count, bytes) = (count + 1, with_line);
    }
    (count, bytes)
}

pub(crate) fn count_line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

fn count_lines(text: &str) -> usize {
    count_line_feeds(text.as_bytes()) + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

/// A size as tool results spell it, such as `50.0KB`.
pub fn format_size(bytes: u64) -> String {
    match bytes {
        ..0x400 => format!("{bytes}B"),
        0x400..0x10_0000 => format!("{:.1}KB", bytes as f64 / 1024.0),
        _ => format!("{:.1}MB", bytes as f64 / 1024.0 / 1024.0),
    }
}

/// The result of `grep`, `find` or `ls`: rows, and notes on what was left out.
#[derive(Default)]
pub(crate) struct Listing {
    pub rows: Vec<String>,
    pub notes: Vec<String>,
    pub details: JsonObject,
}

impl Listing {
    /// Notes that there are more than `limit` results, under pi's `key` for that.
    pub fn note_limit(&mut self, key: &str, limit: usize) {
        let more = limit.saturating_mul(2);
        self.notes
            .push(format!("Stopped at the limit of {limit}. Narrow the request, or ask for limit={more}"));
        self.details.insert(key.into(), limit.into());
    }

    pub fn into_output(mut self, if_empty: &str) -> ToolOutput {
        let kept = head(&self.rows.join("\n"), ANY_NUMBER_OF_LINES, MAX_BYTES);
        if kept.truncated {
            self.notes.push(format!("Cut at {}", format_size(MAX_BYTES as u64)));
            self.details.insert("truncation".into(), json!(kept));
        }
        let mut text = if self.rows.is_empty() { if_empty.into() } else { kept.content };
        if !self.notes.is_empty() {
            text += &format!("\n\n[{}.]", self.notes.join(". "));
        }
        ToolOutput {
            details: (!self.details.is_empty()).then(|| self.details.into()),
            ..ToolOutput::text(text)
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_last_line_feed_is_not_another_line() {
        assert!(!head("a\nb\n", 2, 99).truncated);
        assert_eq!(head("a\nb\nc\n", 2, 99).content, "a\nb");
        assert_eq!(tail("a\nb\nc\n", 2, 99).content, "b\nc");
    }

    #[test]
    fn a_line_that_is_too_long_is_dropped_from_a_head_and_cut_in_a_tail() {
        assert!(head("日日日\nb", 9, 8).first_line_exceeds_limit);
        let kept = tail("a\n日日日\n\n", 9, 8);
        assert_eq!((kept.content.as_str(), kept.last_line_partial, kept.output_lines), ("日日\n", true, 2));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_kept_is_an_end_of_the_text_and_fits(text in "[a日 \n]{0,40}", lines in 1..6_usize, bytes in 0..30_usize) {
            let (start, end) = (head(&text, lines, bytes), tail(&text, lines, bytes));
            prop_assert!(text.starts_with(&start.content));
            prop_assert!(text.ends_with(&end.content) || text.ends_with(&(end.content.clone() + "\n")));
            for kept in [start, end] {
                prop_assert!(kept.content.len() <= bytes && count_lines(&kept.content) <= lines);
                prop_assert_eq!(kept.truncated, kept.content != text);
            }
        }
    }
}
