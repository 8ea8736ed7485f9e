//! Problems found in the user's files.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use indexmap::map::Entry;
use pi_protocol::Diagnostic;

/// A warning about one file.
pub fn warning_about(path: &Path, message: impl fmt::Display) -> Diagnostic {
    Diagnostic::warning(format_args!("{}: {message}", path.display()))
}

/// Reads a file for the model. It was found a moment ago, so its absence is an error.
pub(crate) fn read_found(path: &Path, diagnostics: &mut Vec<Diagnostic>) -> pi_files::Result<String> {
    let bytes = pi_files::read_bytes(path)?;
    let bytes = bytes.ok_or_else(|| pi_files::Error::io("read", path)(ErrorKind::NotFound.into()))?;
    if !pi_files::decodes_whole(&bytes) {
        diagnostics.push(warning_about(path, "some of its characters can't be read; save it as UTF-8"));
    }
    Ok(pi_files::decode(&bytes).into_owned())
}

/// Why an operation on the configuration failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read, parsed or written.
    #[error(transparent)]
    File(#[from] pi_files::Error),
    /// The working folder is gone or unreadable.
    #[error("The working folder can't be used ({0}); change to one that exists.")]
    NoWorkingFolder(std::io::Error),
    /// The user has no home folder.
    #[error("No home folder was found; set HOME.")]
    NoHome,
    /// A project's settings were to be changed before it was trusted.
    #[error("{} is not trusted, so its .pi folder is left alone. Add --approve to trust it for this command.", .0.display())]
    Untrusted(PathBuf),
    /// A setting or a template was given a value it can't take.
    #[error("{0}")]
    InvalidValue(String),
}

/// Keeps the first item of each name, and warns about the rest.
pub(crate) fn first_of_each_name<T>(
    kind: &str,
    items: Vec<T>,
    name_and_path: impl Fn(&T) -> (&str, &Path),
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<T> {
    let mut kept = IndexMap::<String, T>::new();
    for item in items {
        let (name, path) = name_and_path(&item);
        match kept.entry(name.to_owned()) {
            Entry::Vacant(place) => drop(place.insert(item)),
            Entry::Occupied(first) => {
                let winner = name_and_path(first.get()).1.display();
                let message =
                    format!("skipped, because {winner} is also a {kind} named \"{name}\"; rename one");
                diagnostics.push(warning_about(path, message));
            }
        }
    }
    kept.into_values().collect()
}
