//! Themes: the built-in ones, pi's theme files, and the choice among them.

mod builtin;
mod color;
mod file;

use std::path::Path;

use pi_protocol::SourceInfo;
use pi_protocol::theme::{Appearance, Theme};

use crate::problems::first_of_each_name;
use crate::{Diagnostic, warning_about};

/// Every theme that can be chosen.
#[derive(Debug, Clone)]
pub struct Themes {
    /// `system` is always first.
    themes: Vec<Theme>,
}

impl Default for Themes {
    /// The built-in themes: `system`, `dark`, `light` and `high-contrast`.
    fn default() -> Self {
        Self { themes: builtin::all().into() }
    }
}

impl Themes {
    /// The built-in themes and these files. The first file of each name wins, over a built-in theme too.
    pub fn load(files: &[SourceInfo], diagnostics: &mut Vec<Diagnostic>) -> Self {
        let read_one =
            |file: &SourceInfo| read(Path::new(&file.path)).map_err(|problem| diagnostics.push(problem)).ok();
        let custom = files.iter().filter_map(read_one).collect();
        let custom: Vec<Theme> = first_of_each_name(
            "theme",
            custom,
            |theme: &Theme| (&theme.name, theme.path.as_deref().unwrap_or(Path::new(""))),
            diagnostics,
        );
        let Self { mut themes } = Self::default();
        themes.retain(|builtin| custom.iter().all(|theme| theme.name != builtin.name));
        themes.extend(custom);
        Self { themes }
    }

    /// Every theme, the built-in ones first.
    pub fn all(&self) -> &[Theme] {
        &self.themes
    }

    /// The theme with this name.
    pub fn get(&self, name: &str) -> Option<&Theme> {
        self.themes.iter().find(|theme| theme.name == name)
    }

    /// The theme for a `theme` setting or `--use-theme` value, which is a name or `LIGHT/DARK`, on a terminal
    /// of this appearance. An unknown name gives `system` and a warning.
    pub fn select(
        &self,
        choice: Option<&str>,
        terminal: Appearance,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Theme {
        let choice = choice.unwrap_or("system");
        let name = match (choice.split_once('/'), terminal) {
            (Some((light, _)), Appearance::Light) => light.trim(),
            (Some((_, dark)), Appearance::Dark) => dark.trim(),
            (None, _) => choice,
        };
        let mut theme = self.get(name).cloned().unwrap_or_else(|| {
            let names: Vec<&str> = self.themes.iter().map(|theme| theme.name.as_str()).collect();
            diagnostics.push(Diagnostic::warning(format!(
                "No theme is named \"{name}\". Choose from {}.",
                names.join(", ")
            )));
            self.themes[0].clone()
        });
        if theme.name == "system" {
            theme.appearance = terminal;
        }
        theme
    }
}

/// Reads one theme file, as a hot reload does.
pub fn read(path: &Path) -> Result<Theme, Diagnostic> {
    let written = pi_files::read_json::<file::ThemeFile>(path).map_err(Diagnostic::warning)?;
    let written = written.ok_or_else(|| warning_about(path, "the theme file is missing or empty"))?;
    written.resolve(path).map_err(|problem| warning_about(path, problem))
}
