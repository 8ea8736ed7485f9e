//! Reads arguments as `getopt_long` does: clustered, long, abbreviated, in any order, up to `--`.

use super::Word;

/// A command's arguments, sorted into options and operands.
///
/// Lists of options are written without dashes, as in `"r R recursive"`. A single letter is a short option.
#[derive(Debug, Default)]
pub struct Options {
    given: Vec<Given>,
    pub operands: Vec<Word>,
}

#[derive(Debug)]
struct Given {
    name: String,
    is_long: bool,
    value: Option<Word>,
}

impl Given {
    fn is_one_of(&self, names: &str) -> bool {
        names.split_whitespace().any(|name| match self.is_long {
            true => name.len() > 1 && name.starts_with(&self.name),
            false => name == self.name,
        })
    }
}

impl Options {
    /// For a program that takes options anywhere. `valued` lists those that take a value.
    pub fn anywhere(arguments: &[Word], valued: &str) -> Self {
        Self::parse(arguments, valued, false)
    }

    /// For a program whose options end at its first operand, such as a subcommand.
    pub fn leading(arguments: &[Word], valued: &str) -> Self {
        Self::parse(arguments, valued, true)
    }

    fn parse(arguments: &[Word], valued: &str, ends_at_operand: bool) -> Self {
        let mut options = Self::default();
        let mut rest = arguments.iter();
        while let Some(word) = rest.next() {
            if word.text == "--" {
                break;
            } else if let Some(long) = word.text.strip_prefix("--") {
                let name = long.split('=').next().unwrap_or(long);
                let mut given = Given { name: name.to_owned(), is_long: true, value: None };
                if name.len() < long.len() {
                    given.value = Some(word.after(name.len() + "--=".len()));
                } else if given.is_one_of(valued) {
                    given.value = rest.next().cloned();
                }
                options.given.push(given);
            } else if word.text.len() > 1 && word.text.starts_with('-') {
                options.add_cluster(word, valued, &mut rest);
            } else {
                options.operands.push(word.clone());
                if ends_at_operand {
                    break;
                }
            }
        }
        options.operands.extend(rest.cloned());
        options
    }

    fn add_cluster(&mut self, word: &Word, valued: &str, rest: &mut std::slice::Iter<Word>) {
        for (at, letter) in word.text.char_indices().skip(1) {
            let given = self.given.push_mut(Given { name: letter.into(), is_long: false, value: None });
            if given.is_one_of(valued) {
                let attached = word.after(at + letter.len_utf8());
                given.value = if attached.text.is_empty() { rest.next().cloned() } else { Some(attached) };
                return;
            }
        }
    }

    /// Whether any of these options was given.
    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|given| given.is_one_of(names))
    }

    /// The values of these options.
    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        self.given.iter().filter(|given| given.is_one_of(names)).flat_map(|given| &given.value)
    }

    /// The values of all other options.
    pub fn values_except<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        self.given.iter().filter(|given| !given.is_one_of(names)).flat_map(|given| &given.value)
    }

    /// The first operand, and the arguments after it.
    pub fn subcommand(&self) -> (&str, &[Word]) {
        self.operands.split_first().map_or(("", &[]), |(name, rest)| (&name.text, rest))
    }
}
