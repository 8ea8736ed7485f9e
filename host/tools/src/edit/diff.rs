//! What an edit changed, in the two forms that pi's renderers and clients read.

use std::{fmt::Write, ops::Range, time::Duration};

use serde::Serialize;
use similar::{ChangeTag, DiffOp, TextDiff};

use super::view::View;

const CONTEXT_LINES: usize = 4;
/// After this the diff is still correct, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// The `details` of an edit's result.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    /// For people: a sign, a line number and the text on each line.
    pub diff: String,
    /// A unified diff.
    pub patch: String,
    /// In the new text, counting from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_changed_line: Option<usize>,
}

/// Compares two versions of the file `path`, with all line ends read as line feeds.
pub fn between(path: &str, old: &[u8], new: &[u8]) -> Details {
    let (old, new) = (View::exact(old).text, View::exact(new).text);
    let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
    let changes = TextDiff::configure().timeout(PATIENCE).diff_lines(&*old, &*new);
    let width = old.split('\n').count().max(new.split('\n').count()).to_string().len();
    let gap = format!(" {:width$} ...", "");

    let mut rows = Vec::new();
    let mut patch = format!("--- {path}\n+++ {path}\n");
    let mut shown_to = 0;
    for hunk in changes.grouped_ops(CONTEXT_LINES) {
        let (old_lines, new_lines) = (span(&hunk, DiffOp::old_range), span(&hunk, DiffOp::new_range));
        if old_lines.start > shown_to {
            rows.push(gap.clone());
        }
        shown_to = old_lines.end;
        let _ = writeln!(patch, "@@ -{} +{} @@", hunk_range(old_lines), hunk_range(new_lines));
        for change in hunk.iter().flat_map(|operation| changes.iter_changes(operation)) {
            let (sign, index) = match change.tag() {
                ChangeTag::Equal => (' ', change.old_index()),
                ChangeTag::Delete => ('-', change.old_index()),
                ChangeTag::Insert => ('+', change.new_index()),
            };
            let line = change.value().trim_end_matches('\n');
            rows.push(format!("{sign}{:width$} {line}", index.unwrap_or_default() + 1));
            let _ = writeln!(patch, "{sign}{line}");
            if change.missing_newline() {
                patch += "\\ No newline at end of file\n";
            }
        }
    }
    if shown_to < changes.old_len() {
        rows.push(gap);
    }
    let first_change = changes.ops().iter().find(|operation| !matches!(operation, DiffOp::Equal { .. }));
    Details {
        diff: rows.join("\n"),
        patch,
        first_changed_line: first_change.map(|change| change.new_range().start + 1),
    }
}

fn span(hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>) -> Range<usize> {
    hunk.first().map_or(0, |first| side(first).start)..hunk.last().map_or(0, |last| side(last).end)
}

/// An empty range is named by the line before it.
fn hunk_range(lines: Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_comes_with_four_lines_on_each_side() {
        let old: String = (1..=12).map(|n| format!("l{n}\r\n")).collect();
        let expected = Details {
            diff: "    ...\n  2 l2\n  3 l3\n  4 l4\n  5 l5\n- 6 l6\n+ 6 x\n  7 l7\n  8 l8\n  9 l9\n 10 l10\n    ...".into(),
            patch: "--- f\n+++ f\n@@ -2,9 +2,9 @@\n l2\n l3\n l4\n l5\n-l6\n+x\n l7\n l8\n l9\n l10\n".into(),
            first_changed_line: Some(6),
        };
        assert_eq!(between("f", old.as_bytes(), old.replace("l6", "x").as_bytes()), expected);
    }

    #[test]
    fn a_patch_marks_a_missing_last_line_feed_and_an_emptied_file() {
        assert_eq!(
            between("f", b"a", b"").patch,
            "--- f\n+++ f\n@@ -1,1 +0,0 @@\n-a\n\\ No newline at end of file\n"
        );
    }
}
