//! Fuzzy matching for pickers and completion.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// The indices of the texts that match every word of `query`: the best first and, among equals, the
/// shortest. An empty query keeps them all in order.
pub fn rank<T: AsRef<str>>(query: &str, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
    matching(query, AtomKind::Fuzzy, texts)
}

/// The indices of the texts that hold every word of `query`, in order.
pub fn containing<T: AsRef<str>>(query: &str, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut indices = matching(query, AtomKind::Substring, texts);
    indices.sort_unstable();
    indices
}

fn matching<T: AsRef<str>>(query: &str, kind: AtomKind, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
    if query.trim().is_empty() {
        return (0..texts.into_iter().count()).collect();
    }
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
    let score = |(index, text): (usize, T)| {
        let score = pattern.score(Utf32Str::new(text.as_ref(), &mut buffer), &mut matcher)?;
        Some((std::cmp::Reverse(score), text.as_ref().len(), index))
    };
    let mut scored: Vec<_> = texts.into_iter().enumerate().filter_map(score).collect();
    scored.sort_unstable();
    scored.into_iter().map(|(.., index)| index).collect()
}
