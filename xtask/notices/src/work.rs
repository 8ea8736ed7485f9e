//! One piece of other people's work, and finding its licence texts.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use spdx::{Expression, ParseMode};

/// How the names of files with licence terms start.
const LICENCE_FILES: [&str; 6] = ["licence", "license", "unlicense", "copying", "copyright", "notice"];
/// Folders with other packages, or with files that are not built in.
const SKIPPED_FOLDERS: [&str; 5] = ["node_modules", "tests", "test", "benches", "examples"];
const SOURCE_EXTENSIONS: [&str; 4] = ["rs", "js", "ts", "py"];

/// Something in the binary.
pub struct Work {
    /// Its name, version and licence.
    pub label: String,
    pub texts: Vec<String>,
}

impl Work {
    /// A package with the texts that it ships, those of the libraries inside it included.
    pub fn package(name: &str, licence: Option<&str>, authors: &str, folder: &Path) -> Result<Self> {
        let texts = licence_texts(folder).with_context(|| format!("cannot search {}", folder.display()))?;
        if texts.is_empty() {
            return Self::standard(name, licence.with_context(|| format!("{name} has no licence"))?, authors);
        }
        Ok(Self { label: format!("{name}: {}", licence.unwrap_or("see the text")), texts })
    }

    /// A work with the standard texts of an SPDX expression.
    pub fn standard(name: &str, licence: &str, authors: &str) -> Result<Self> {
        let unknown = || format!("{name} has the unknown licence {licence}");
        let expression = Expression::parse_mode(licence, ParseMode::LAX).ok().with_context(unknown)?;
        let mut texts = Vec::new();
        for term in expression.requirements().map(|term| &term.req) {
            texts.push(term.license.id().with_context(unknown)?.text().to_owned());
            texts.extend(term.addition.as_ref().and_then(|it| it.id()).map(|it| it.text().to_owned()));
        }
        let authors = if authors.is_empty() { "its contributors" } else { authors };
        Ok(Self { label: format!("{name}: {licence}, by {authors}"), texts })
    }
}

fn licence_texts(folder: &Path) -> Result<Vec<String>> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_path(Path::cmp);
    walk.filter_entry(|entry| SKIPPED_FOLDERS.iter().all(|name| entry.file_name() != *name));
    let mut texts = Vec::new();
    for entry in walk.build() {
        let path = entry?.into_path();
        if is_licence_file(&path) {
            texts.push(String::from_utf8_lossy(&fs::read(path)?).into_owned());
        }
    }
    Ok(texts)
}

fn is_licence_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_source = SOURCE_EXTENSIONS.iter().any(|source| path.extension() == Some(source.as_ref()));
    LICENCE_FILES.iter().any(|start| name.starts_with(start)) && !is_source && path.is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_gives_its_own_texts_or_else_the_standard_ones() -> Result<()> {
        let sh = xshell::Shell::new()?;
        let scratch = sh.create_temp_dir()?;
        let package = |licence| Work::package("kit 1.0.0", licence, "Its maker", scratch.path());
        assert!(package(None).is_err() && package(Some("Homemade")).is_err());
        let standard = package(Some("Apache-2.0 WITH LLVM-exception OR MIT"))?;
        assert!(standard.label.ends_with("by Its maker") && standard.texts.len() == 3);

        for path in ["LICENSE-MIT", "vendored/COPYING", "src/license.rs", "node_modules/other/LICENSE"] {
            sh.write_file(scratch.path().join(path), path)?;
        }
        assert_eq!(package(Some("MIT"))?.texts, ["LICENSE-MIT", "vendored/COPYING"]);
        Ok(())
    }
}
