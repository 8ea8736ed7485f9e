//! Tool call ids that the next API accepts and that stay distinct.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

/// What an API accepts as a call's id.
#[derive(Clone, Copy)]
pub(crate) enum IdRule {
    /// Letters, digits, `_` and `-`, up to this many.
    UpTo(usize),
    /// Exactly nine letters and digits, as Mistral wants.
    Nine,
}

impl IdRule {
    fn accepts(self, id: &str) -> bool {
        match self {
            Self::UpTo(limit) => (1..=limit).contains(&id.len()) && id.chars().all(is_plain),
            Self::Nine => id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()),
        }
    }
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// `id` if it is legal and free, or else one derived from it. The same history always gives the same
/// ids, so a cached prompt stays valid.
pub(crate) fn legal_id(id: &str, rule: IdRule, is_taken: impl Fn(&str) -> bool, position: usize) -> String {
    let mut candidate = id.to_owned();
    let mut seed = format!("{position}:{id}");
    while !rule.accepts(&candidate) || is_taken(&candidate) {
        seed = Sha256::digest(&seed)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        candidate = match rule {
            IdRule::UpTo(_) => format!("call_{seed}"),
            IdRule::Nine => seed[..9].to_owned(),
        };
    }
    candidate
}

/// The ids given out so far: those of the cached part of a history, and those after it.
pub(crate) struct TakenIds<'a> {
    pub earlier: &'a HashSet<String>,
    pub new: HashSet<String>,
}

impl TakenIds<'_> {
    pub fn contains(&self, id: &str) -> bool {
        self.earlier.contains(id) || self.new.contains(id)
    }
}
