//! Reads shell text as bash would, and lists what it would run. Nothing here decides what is dangerous.

mod options;
mod walk;
mod word;
mod wrappers;

use std::path::{Path, PathBuf};

pub use options::Options;
pub use word::Word;

/// All that a piece of shell text would do.
#[derive(Debug, Default)]
pub struct Script {
    /// Every simple command, however deeply it is nested.
    pub commands: Vec<Command>,
    /// Each pipeline of several commands, normalised.
    pub pipelines: Vec<String>,
    /// Redirections, and values of variables, which may name files.
    pub files: Vec<FileUse>,
    /// The parts whose effect can't be known.
    pub doubts: Vec<Finding>,
}

/// A program and its arguments, with quoting removed.
#[derive(Clone, Debug)]
pub struct Command {
    /// The base name of the program.
    pub program: String,
    pub arguments: Vec<Word>,
    /// What it reads from standard input.
    pub input: Input,
    pub cwd: PathBuf,
    /// Whether it does nothing but run a command that is listed too, as `nice` does.
    pub is_wrapper: bool,
}

/// Where standard input comes from.
#[derive(Clone, Debug, Default)]
pub enum Input {
    /// A file, or nothing.
    #[default]
    File,
    /// Text that is spelled out, as in a here-document.
    Text(Word),
    /// The output of another program.
    Computed,
}

/// What is done to a file.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Access {
    Read,
    Write,
    Delete,
}

/// One access to one file.
#[derive(Clone, Debug)]
pub struct FileUse {
    pub access: Access,
    /// Absolute, with `..` and links unresolved.
    pub path: PathBuf,
    /// Whether the shell will expand wildcards in it.
    pub is_glob: bool,
    /// Whether the content of every file below it is read too.
    pub is_searched: bool,
}

impl FileUse {
    pub fn new(access: Access, word: &Word, cwd: &Path) -> Self {
        Self { access, path: cwd.join(&word.text), is_glob: word.is_glob, is_searched: false }
    }
}

/// A reason to stop and ask.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The command or path at fault.
    pub part: String,
    /// What is wrong with it, to follow "it".
    pub reason: String,
    /// Whether the rule that found it has `autoReject`.
    pub auto_reject: bool,
}

impl Finding {
    pub fn new(part: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { part: part.into(), reason: reason.into(), auto_reject: false }
    }
}

impl Command {
    /// The command on one line, as users' patterns see it.
    pub fn text(&self) -> String {
        let arguments = self.arguments.iter().map(|word| word.text.as_str());
        std::iter::once(self.program.as_str()).chain(arguments).collect::<Vec<_>>().join(" ")
    }
}

/// Lists what `text` would do if a shell ran it in `cwd`.
pub fn read(text: &str, cwd: &Path, home: &Path) -> Script {
    let mut walker = walk::Walker::new(cwd, home);
    walker.script(text, &Input::File);
    walker.found
}
