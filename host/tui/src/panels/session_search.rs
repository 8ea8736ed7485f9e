//! Finding sessions by what was said in them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::task::{self, Poll};

use pi_protocol::client::SessionList;
use regex::{Regex, RegexBuilder};
use tokio::sync::mpsc;

/// Patterns that must all be found, whatever the case.
#[derive(Clone)]
pub struct Query(Vec<Regex>);

impl Query {
    /// Reads `words "and a phrase"`, or `re:` and a regular expression.
    pub fn parse(text: &str) -> Result<Self, regex::Error> {
        let patterns = match text.trim().strip_prefix("re:") {
            Some(pattern) => vec![pattern.trim().to_owned()],
            None => {
                text.split('"').enumerate().flat_map(|(index, part)| patterns(part, index % 2 == 1)).collect()
            }
        };
        let compile =
            |pattern: &String| RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).build();
        patterns.iter().filter(|pattern| !pattern.is_empty()).map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_in(&self, texts: &[&str]) -> bool {
        self.0.iter().all(|pattern| texts.iter().any(|text| pattern.is_match(text)))
    }
}

fn patterns(text: &str, is_phrase: bool) -> Vec<String> {
    let words: Vec<_> = text.split_whitespace().map(regex::escape).collect();
    if is_phrase { vec![words.join(r"\s+")] } else { words }
}

/// A session as a search sees it.
pub struct Searchable {
    path: PathBuf,
    /// What is known without reading the file.
    pub summary: String,
    /// Read at the first search, and kept for the next.
    dialogue: OnceLock<String>,
}

impl Searchable {
    pub fn new(path: PathBuf, summary: String) -> Arc<Self> {
        Arc::new(Self { path, summary, dialogue: OnceLock::new() })
    }
}

/// A search through whole files, on another thread. Dropping it stops it.
pub struct DeepSearch(mpsc::UnboundedReceiver<usize>);

impl DeepSearch {
    /// Each of `sessions` comes with the number to report it by.
    pub fn start(query: Query, sessions: Vec<(usize, Arc<Searchable>)>, list: Arc<dyn SessionList>) -> Self {
        let (found, receiver) = mpsc::unbounded_channel();
        tokio::task::spawn_blocking(move || {
            for (number, session) in sessions.into_iter().take_while(|_| !found.is_closed()) {
                let dialogue = session.dialogue.get_or_init(|| list.dialogue(&session.path));
                if query.is_in(&[&session.summary, dialogue]) {
                    found.send(number).ok();
                }
            }
        });
        Self(receiver)
    }

    /// The next matches; none once it has ended.
    pub fn poll(&mut self, waker: &mut task::Context<'_>) -> Poll<Vec<usize>> {
        let mut found = Vec::new();
        self.0.poll_recv_many(waker, &mut found, usize::MAX).map(|_| found)
    }
}
