//! Finds each old text and splices in the new. Bytes outside the matches are never touched.

use std::{cell::LazyCell, ops::Range};

use serde::Deserialize;

use super::view::View;
use crate::truncate::count_line_feeds;

/// How many of the places where an ambiguous text occurs are named.
const PLACES_NAMED: usize = 5;

/// One edit.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    /// What to find. It must occur exactly once.
    pub old_text: String,
    /// What takes its place.
    pub new_text: String,
}

/// Why nothing was changed. Edits are numbered from 0, as in the call.
#[derive(Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Problem {
    #[error("edits is empty; give at least one.")]
    NoEdits,
    #[error(
        "edits[{0}].oldText is empty. To insert, quote the text next to the place and repeat it in newText."
    )]
    Empty(usize),
    #[error(
        "edits[{0}].oldText was not found. Read the file again and copy the text exactly, white space included."
    )]
    NotFound(usize),
    #[error(
        "edits[{0}].oldText was not found. The \u{fffd} in it stands for bytes that are not UTF-8; \
         quote text that leaves those out."
    )]
    NotUtf8(usize),
    #[error(
        "edits[{0}].oldText occurs more than once, at lines {1:?}. Quote more of the text around it to make it unique."
    )]
    Ambiguous(usize, Vec<usize>),
    #[error("edits[{0}] and edits[{1}] overlap. Join them into one.")]
    Overlap(usize, usize),
    #[error("The new text is the same as the old.")]
    NoChange,
}

/// Makes all the edits, each matched against `text` as it is now, or none.
pub fn apply(text: &[u8], edits: &[Replacement]) -> Result<Vec<u8>, Problem> {
    if edits.is_empty() {
        return Err(Problem::NoEdits);
    }
    let mut places = locate(text, edits)?;
    places.sort_by_key(|(_, place)| place.start);
    if let Some([first, second]) = places.array_windows().find(|[first, second]| second.1.start < first.1.end)
    {
        return Err(Problem::Overlap(first.0.min(second.0), first.0.max(second.0)));
    }
    let mut new = Vec::with_capacity(text.len());
    let mut copied = 0;
    for (index, place) in places {
        join(&mut new, &text[copied..place.start]);
        let lines = View::exact(edits[index].new_text.as_bytes()).text;
        join(
            &mut new,
            &lines.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(line_end_near(text, place.start)),
        );
        copied = place.end;
    }
    join(&mut new, &text[copied..]);
    if new == text { Err(Problem::NoChange) } else { Ok(new) }
}

/// The place of each edit. Look-alike characters count only for a text that has no exact match.
fn locate(text: &[u8], edits: &[Replacement]) -> Result<Vec<(usize, Range<usize>)>, Problem> {
    let exact = View::exact(text);
    let loose = LazyCell::new(|| View::loose(text));
    let locate_one = |(index, edit): (usize, &Replacement)| {
        let old = edit.old_text.as_bytes();
        if old.is_empty() {
            return Err(Problem::Empty(index));
        }
        let mut places: Vec<_> = exact.find(&View::exact(old).text).take(PLACES_NAMED).collect();
        if places.is_empty() {
            places = loose.find(&View::loose(old).text).take(PLACES_NAMED).collect();
        }
        match &places[..] {
            [place] => Ok((index, place.clone())),
            [] if edit.old_text.contains('\u{fffd}') => Err(Problem::NotUtf8(index)),
            [] => Err(Problem::NotFound(index)),
            _ => Err(Problem::Ambiguous(
                index,
                places.iter().map(|place| count_line_feeds(&text[..place.start]) + 1).collect(),
            )),
        }
    };
    edits.iter().enumerate().map(locate_one).collect()
}

/// How the line at `offset` ends, or if it is the last, the one before.
fn line_end_near(text: &[u8], offset: usize) -> &'static [u8] {
    let next = memchr::memchr(b'\n', &text[offset..]).map(|distance| offset + distance);
    match next.or_else(|| memchr::memrchr(b'\n', text)) {
        Some(line_feed) if text[..line_feed].ends_with(b"\r") => b"\r\n",
        None if text.contains(&b'\r') => b"\r",
        _ => b"\n",
    }
}

/// A lone CR and an LF that meet at a seam are two line ends, and must not read as one.
fn join(text: &mut Vec<u8>, part: &[u8]) {
    if text.ends_with(b"\r") && part.starts_with(b"\n") {
        text.push(b'\n');
    }
    text.extend(part);
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn edited(text: &str, edits: &[(&str, &str)]) -> Result<String, Problem> {
        let edits: Vec<_> = edits
            .iter()
            .map(|&(old, new)| Replacement { old_text: old.into(), new_text: new.into() })
            .collect();
        apply(text.as_bytes(), &edits).map(|new| String::from_utf8(new).unwrap())
    }

    #[test]
    fn new_lines_end_like_their_neighbours_and_other_line_ends_stay() {
        let edit = [("a\nb", "x\ny\nz")];
        assert_eq!(edited("a\r\nb\r\nc", &edit).unwrap(), "x\r\ny\r\nz\r\nc");
        assert_eq!(edited("0\na\r\nb\nc\rd", &edit).unwrap(), "0\nx\r\ny\r\nz\nc\rd");
        assert_eq!(edited("a\rb\rc", &edit).unwrap(), "x\ry\rz\rc");
        assert_eq!(edited("a\nb\n", &[("a\r\nb", "x\r\ny")]).unwrap(), "x\ny\n");
    }

    #[test]
    fn each_refusal_names_the_edit() {
        assert_eq!(edited("a\nb\na", &[("b", "c"), ("a", "d")]), Err(Problem::Ambiguous(1, vec![1, 3])));
        assert_eq!(edited("a", &[("", "b")]), Err(Problem::Empty(0)));
        assert_eq!(edited("abc", &[("bc", "x"), ("ab", "y")]), Err(Problem::Overlap(0, 1)));
        assert_eq!(edited("abc", &[("a", "x"), ("z", "y")]), Err(Problem::NotFound(1)));
        assert_eq!(edited("abc", &[("b", "b")]), Err(Problem::NoChange));
        assert_eq!(edited("abc", &[]), Err(Problem::NoEdits));
    }

    #[test]
    fn occurrences_that_overlap_are_ambiguous() {
        assert_eq!(edited("aaa", &[("aa", "b")]), Err(Problem::Ambiguous(0, vec![1, 1])));
    }

    #[test]
    fn one_exact_match_beats_loose_ones() {
        assert_eq!(edited("say “a”\nsay \"a\"\n", &[("say \"a\"", "x")]).unwrap(), "say “a”\nx\n");
    }

    #[test]
    fn a_loose_match_changes_nothing_around_it_and_new_text_is_literal() {
        let text = "“keep”  \n‘x’ say “a” \r\nnow — ok  \n";
        assert_eq!(edited(text, &[("say \"a\"\nnow - ok", "$& $1")]).unwrap(), "“keep”  \n‘x’ $& $1  \n");
        assert_eq!(edited("cafe\u{301}\u{a0}x", &[("café x", "tea")]).unwrap(), "tea");
    }

    #[test]
    fn a_loose_match_never_takes_half_a_character() {
        assert_eq!(edited("café", &[("cafe", "x")]), Err(Problem::NotFound(0)));
        assert_eq!(edited("ﬁn", &[("in", "x")]), Err(Problem::NotFound(0)));
        assert_eq!(edited("™", &[("T", "x")]), Err(Problem::NotFound(0)));
        assert_eq!(edited("a…", &[("a.", "x")]), Err(Problem::NotFound(0)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_the_match_changes(before in "[a“é…日 \r\n]{0,12}", after in "[a”ﬁ \r\n]{0,12}", old in "<\"x\"\n?>") {
            let in_file = old.replace('"', "”").replace('\n', " \r\n");
            let new = edited(&format!("{before}{in_file}{after}"), &[(&old, "new")]);
            prop_assert_eq!(new, Ok(format!("{before}new{after}")));
        }

        #[test]
        fn any_edit_leaves_valid_text(text in "[a.“é…ﬁf \r\n]{0,8}", old in "[a.\"ef\u{301} \n]{1,3}") {
            if let Ok(new) = edited(&text, &[(&old, "#")]) {
                let (before, after) = new.split_once('#').unwrap();
                prop_assert!(text.starts_with(before) && text.ends_with(after));
            }
        }
    }
}
