//! pi's theme files.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use pi_protocol::theme::{Appearance, Color, ExportColors, Theme, Token};
use serde::Deserialize;

use super::color;

/// Longer chains of variables are taken for a loop.
const MAX_VARIABLE_HOPS: usize = 64;

#[derive(Deserialize)]
pub(super) struct ThemeFile {
    name: String,
    appearance: Option<Appearance>,
    #[serde(default)]
    vars: HashMap<String, Written>,
    colors: IndexMap<String, Written>,
    #[serde(default)]
    export: HashMap<String, Written>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a colour: a string, or a palette index from 0 to 255")]
enum Written {
    Index(u8),
    Text(String),
}

impl ThemeFile {
    /// The theme, or what is wrong with the file.
    pub fn resolve(&self, path: &Path) -> Result<Theme, String> {
        if self.name.is_empty() || self.name == "system" || self.name.contains('/') {
            return Err(format!("\"{}\" can't name a theme: avoid \"system\" and slashes", self.name));
        }
        if let Some(unknown) = self.colors.keys().find(|key| Token::from_name(key).is_none()) {
            return Err(format!(
                "colors.{unknown} is not a theme colour; colours of your own go in \"vars\""
            ));
        }
        let mut colors = HashMap::new();
        let mut missing = Vec::new();
        for &token in Token::ALL {
            match self.colors.get(token.name()).or_else(|| self.colors.get(fallback(token)?.name())) {
                Some(written) => drop(colors.insert(token, self.color(token.name(), written)?)),
                None if fallback(token).is_none() => missing.push(token.name()),
                None => {}
            }
        }
        if !missing.is_empty() {
            return Err(format!("\"colors\" lacks {}", missing.join(", ")));
        }
        let appearance = self.appearance.unwrap_or_else(|| guess_appearance(&colors));
        let mut theme = Theme::new(&self.name, appearance, |token| colors[&token]);
        let export = |key| self.export.get(key).map(|written| self.color(key, written)).transpose();
        theme.export = ExportColors {
            page_bg: export("pageBg")?,
            card_bg: export("cardBg")?,
            info_bg: export("infoBg")?,
        };
        theme.path = Some(path.to_owned());
        Ok(theme)
    }

    fn color<'a>(&'a self, key: &str, mut written: &'a Written) -> Result<Color, String> {
        for _ in 0..MAX_VARIABLE_HOPS {
            let text = match written {
                Written::Index(index) => return Ok(Color::Indexed(*index)),
                Written::Text(text) => text,
            };
            if let Some(color) = color::parse(text) {
                return Ok(color);
            }
            written = (self.vars.get(text))
                .ok_or_else(|| format!("{key}: \"{text}\" is neither a colour nor a name in \"vars\""))?;
        }
        Err(format!("{key}: its variables refer to each other in a loop"))
    }
}

fn fallback(token: Token) -> Option<Token> {
    match token {
        Token::ScrollbarTrack => Some(Token::Muted),
        Token::ScrollbarThumb | Token::SearchMatchText => Some(Token::Text),
        Token::SearchMatchBg => Some(Token::SelectedBg),
        Token::ThinkingMax => Some(Token::ThinkingXhigh),
        _ => None,
    }
}

fn guess_appearance(colors: &HashMap<Token, Color>) -> Appearance {
    let is_light = |token| color::lightness(colors[&token]).map(|lightness| lightness > 0.5);
    match is_light(Token::UserMessageBg).or_else(|| Some(!is_light(Token::Text)?)) {
        Some(true) => Appearance::Light,
        _ => Appearance::Dark,
    }
}
