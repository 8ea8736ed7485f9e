//! Packages from npm, git and local folders.
