//! Why a module can't be loaded.

use std::path::PathBuf;

/// A failed import. The message is meant for the extension's user or author.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No file answers to the specifier.
    #[error("Cannot find module '{specifier}' imported from {}: {cause}", importer.display())]
    NotFound {
        /// What the import statement says.
        specifier: String,
        /// The file that holds the import.
        importer: PathBuf,
        /// What the resolver found wrong, and what to do.
        cause: String,
    },
    /// The specifier leads out of the package and its dependencies.
    #[error(
        "Cannot import '{specifier}': an extension may import only the files of its own package ({}) \
         and of the dependencies listed in its package.json",
        root.display()
    )]
    Outside {
        /// What the import statement says.
        specifier: String,
        /// The extension's own folder.
        root: PathBuf,
    },
    /// The file is neither code nor JSON, such as a native add-on.
    #[error("Cannot import {}: only TypeScript, JavaScript and JSON run in the sandbox", .0.display())]
    Unsupported(PathBuf),
    /// The file doesn't parse.
    #[error("{}:{line}:{column}: {message}", path.display())]
    Syntax {
        /// The file at fault.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// Counted from 1.
        column: usize,
        /// The parser's complaint.
        message: String,
    },
    /// The file can't be read or compiled.
    #[error("Cannot load {}: {cause}", path.display())]
    Unreadable {
        /// The file at fault.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
}

impl Error {
    pub(crate) fn unreadable(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::Unreadable { path: path.into(), cause: cause.to_string() }
    }
}
