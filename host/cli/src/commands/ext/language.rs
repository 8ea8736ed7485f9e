//! The languages that have a template, and the files that the binary carries for each.

use std::{borrow::Cow, fs, path::Path};

use anyhow::Context;
use clap::ValueEnum;

/// The folder of a project that holds the contract and the SDK, laid out as in pi's own checkout.
pub const KIT: &str = "pi";
/// The project's name in the templates' text.
const PLACEHOLDER: &str = "my-extension";
/// The line that ties the Rust SDK to pi's own checkout.
const WORKSPACE_LINE: &str = "workspace = \"../../extensions\"\n";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Language {
    Rust,
    Python,
    Go,
    C,
    #[value(alias = "ts")]
    Typescript,
}

impl Language {
    /// The language of the project in a folder.
    pub fn of(folder: &Path) -> anyhow::Result<Self> {
        let all = Self::value_variants();
        all.iter().copied().find(|language| folder.join(language.marker()).is_file()).with_context(|| {
            let markers: Vec<_> = all.iter().map(|language| language.marker()).collect();
            let (folder, markers) = (folder.display(), markers.join(", "));
            format!("{folder} has none of {markers}. Start a project with: pi ext new NAME --lang LANGUAGE")
        })
    }

    fn marker(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Go => "go.mod",
            Self::C => "compile_flags.txt",
            Self::Typescript => "tsconfig.json",
        }
    }

    fn folder_name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Go => "go",
            Self::C => "c",
            Self::Typescript => "typescript",
        }
    }

    /// Writes the template into `project`.
    pub fn write_template(self, project: &Path, name: &str) -> anyhow::Result<()> {
        let source = format!("sdk/templates/{}/", self.folder_name());
        embedded(&source)
            .try_for_each(|(path, text)| write(&project.join(path), &text.replace(PLACEHOLDER, name)))
    }

    /// Writes the contract and the SDK into `project`, unless it has them. TypeScript needs neither.
    pub fn write_kit(self, project: &Path) -> anyhow::Result<()> {
        let kit = project.join(KIT);
        if self == Self::Typescript || kit.exists() {
            return Ok(());
        }
        let sdk = format!("sdk/{}/", self.folder_name());
        for (source, target) in [("wit/", "wit"), (&sdk, &sdk)] {
            for (path, text) in embedded(source) {
                write(&kit.join(target).join(path), &text.replace(WORKSPACE_LINE, ""))?;
            }
        }
        Ok(())
    }
}

/// The files below a folder of the checkout, by their paths within it.
fn embedded(folder: &str) -> impl Iterator<Item = (&'static str, Cow<'static, str>)> {
    let files = pi_bundle::AUTHORING_KIT.iter();
    files.filter_map(move |file| Some((file.path.strip_prefix(folder)?, String::from_utf8_lossy(file.bytes))))
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("Cannot write {}", path.display()))
}
