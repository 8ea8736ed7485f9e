//! The diff that the `edit` tool saves with its result, in colour.

use std::time::Duration;

use pi_protocol::theme::Token;
use similar::{ChangeTag, TextDiff};

use crate::context::Context;
use crate::markdown::Highlighter;
use crate::text::Line;

/// Lines that share less than this are shown as wholly different.
const LEAST_LIKENESS: f32 = 0.5;

/// `+12 text`: a sign, a padded line number and the text.
struct Row<'a> {
    sign: char,
    gutter: &'a str,
    text: &'a str,
}

fn parse(line: &str) -> Row<'_> {
    let sign = line.chars().next().unwrap_or(' ');
    let number = line.strip_prefix(['+', '-']).unwrap_or(line).trim_start_matches(' ');
    let rest = number.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let text = rest.strip_prefix(' ').unwrap_or(rest);
    Row { sign, gutter: &line[..line.len() - text.len()], text }
}

/// `+3 −1`.
pub fn totals(diff: &str, context: &Context) -> Line {
    let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count();
    context
        .line(format!("+{}", count('+')), Token::ToolDiffAdded)
        .then(context.line(format!(" −{}", count('-')), Token::ToolDiffRemoved))
}

pub fn render(diff: &str, path: &str, context: &Context, width: usize) -> Vec<Line> {
    let rows: Vec<_> = diff.lines().map(parse).collect();
    let runs: Vec<_> = rows.chunk_by(|a, b| a.sign == b.sign).collect();
    let mut highlighter = Highlighter::for_path(path);
    let mut lines = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let (token, other, other_sign) = match run[0].sign {
            '-' => (Token::ToolDiffRemoved, runs.get(index + 1), '+'),
            '+' => (Token::ToolDiffAdded, runs.get(index.wrapping_sub(1)), '-'),
            _ => (Token::ToolDiffContext, None, ' '),
        };
        // Lines are compared word by word where as many were added as removed.
        let other = other.filter(|other| other[0].sign == other_sign && other.len() == run.len());
        for (position, row) in run.iter().enumerate() {
            if row.gutter.trim().is_empty() {
                // A gap: what follows doesn't go on from here.
                highlighter = Highlighter::for_path(path);
            }
            let highlighted = (row.sign != '-').then(|| highlighter.line(row.text, token, context));
            let text = match (highlighted.filter(|_| token == Token::ToolDiffContext), other) {
                (Some(line), _) => line,
                (None, Some(other)) => changed_words(other[position].text, row.text, token, context),
                (None, None) => context.line(row.text, token),
            };
            let gutter = context.line(row.gutter, token);
            let indent = Line::spaces(gutter.width());
            let wrapped = text.wrap(width.saturating_sub(gutter.width()));
            lines.extend(wrapped.into_iter().map(|line| match line.continues {
                true => line.behind(&indent),
                false => line.behind(&gutter),
            }));
        }
    }
    lines
}

/// `text`, with the words that `other` lacks picked out.
fn changed_words(other: &str, text: &str, token: Token, context: &Context) -> Line {
    use unicode_segmentation::UnicodeSegmentation;
    let words = |text| -> Vec<&str> {
        str::split_word_bounds(text).flat_map(|word| word.split_inclusive(['.', ':'])).collect()
    };
    let (before, after) = (words(other), words(text));
    let diff = TextDiff::configure().timeout(Duration::from_millis(20)).diff_slices(&before, &after);
    if diff.ratio() < LEAST_LIKENESS {
        return context.line(text, token);
    }
    let mut line = Line::default();
    for change in diff.iter_all_changes() {
        match change.tag() {
            ChangeTag::Equal => line.push(change.value(), context.fg(token)),
            ChangeTag::Insert => line.push(change.value(), context.fg(token).reversed()),
            ChangeTag::Delete => {}
        }
    }
    line
}
