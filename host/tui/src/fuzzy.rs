//! Fuzzy matching for pickers and completion.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// The indices of the texts that match every word of `query`: the best first and, among equals, the
/// shortest. An empty query keeps them all in order.
pub fn rank<T: AsRef<str>>(query: &str, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
    let texts = Vec::from_iter(texts);
    let mut scored = scores(query, &texts);
    if !query.trim().is_empty() {
        scored.sort_by_key(|(index, score)| (Reverse(*score), texts[*index].as_ref().len()));
    }
    scored.into_iter().map(|(index, _)| index).collect()
}

/// The index and score of each text that matches every word of `query`, in order.
pub fn scores<T: AsRef<str>>(query: &str, texts: impl IntoIterator<Item = T>) -> Vec<(usize, u32)> {
    matching(query, AtomKind::Fuzzy, texts)
}

/// The indices of the texts that hold every word of `query`, in order.
pub fn containing<T: AsRef<str>>(query: &str, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
    matching(query, AtomKind::Substring, texts).into_iter().map(|(index, _)| index).collect()
}

fn matching<T: AsRef<str>>(
    query: &str,
    kind: AtomKind,
    texts: impl IntoIterator<Item = T>,
) -> Vec<(usize, u32)> {
    if query.trim().is_empty() {
        return texts.into_iter().enumerate().map(|(index, _)| (index, 0)).collect();
    }
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
    let score = |(index, text): (usize, T)| {
        Some((index, pattern.score(Utf32Str::new(text.as_ref(), &mut buffer), &mut matcher)?))
    };
    texts.into_iter().enumerate().filter_map(score).collect()
}
