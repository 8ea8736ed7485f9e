//! A command line from the user's configuration.

use std::fmt;

/// The argument of `run:`: one program with its arguments, as the configuration writes them.
///
/// Leading `NAME=VALUE` words record the variables set for it, so that changing them asks again.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CommandLine(Vec<String>);

impl CommandLine {
    pub(crate) fn new(words: Vec<String>) -> Self {
        Self(words)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        shlex::split(text).filter(|words| !words.is_empty()).map(Self).ok_or("a quote is not closed")
    }

    /// Whether running `program` with `args` is this command, once its variables and `~` are expanded.
    pub fn matches(&self, program: &str, args: &[String]) -> bool {
        let mut words = self.0.iter().skip_while(|word| is_assignment(word));
        let mut actual = std::iter::once(program).chain(args.iter().map(String::as_str));
        actual.all(|actual| words.next().is_some_and(|word| could_expand_to(word, actual)))
            && words.next().is_none()
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = shlex::Quoter::new().allow_nul(true).join(self.0.iter().map(String::as_str));
        f.write_str(&quoted.map_err(|_| fmt::Error)?)
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && name.chars().all(is_name_character))
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn could_expand_to(word: &str, actual: &str) -> bool {
    let first = split_variable(word).map(|(before, ..)| before);
    let mut last = word;
    while let Some((.., after)) = split_variable(last) {
        last = after;
    }
    match (word.strip_prefix('~'), first) {
        (None, None) => word == actual,
        (None, Some(first)) => actual.strip_prefix(first).is_some_and(|rest| rest.ends_with(last)),
        (Some(rest), None) => actual.ends_with(rest),
        (Some(_), Some(_)) => actual.ends_with(last),
    }
}

/// Splits `text` around its first `${NAME}` or `$env:NAME`: what is before, the name, what is after.
pub(crate) fn split_variable(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('$').find_map(|(at, _)| {
        let (before, rest) = text.split_at(at);
        let (name, after) = match rest.strip_prefix("${") {
            Some(braced) => braced.split_once('}')?,
            None => {
                let bare = rest.strip_prefix("$env:")?;
                bare.split_at(bare.find(|character| !is_name_character(character)).unwrap_or(bare.len()))
            }
        };
        (!name.is_empty() && name.chars().all(is_name_character)).then_some((before, name, after))
    })
}
