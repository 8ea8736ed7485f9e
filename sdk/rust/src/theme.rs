//! Styling text in the user's colours.

use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::Result;

use crate::bindings::host;
use crate::json::promised;

/// The theme's common colours. Any other token, such as `mdLink`, can be given as a string.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the tokens are those of a theme file")]
pub enum Color {
    Accent,
    Border,
    Success,
    Warning,
    Error,
    Muted,
    Dim,
    Text,
    ToolTitle,
    ToolOutput,
}

impl AsRef<str> for Color {
    fn as_ref(&self) -> &str {
        match self {
            Self::Accent => "accent",
            Self::Border => "border",
            Self::Success => "success",
            Self::Warning => "warning",
            Self::Error => "error",
            Self::Muted => "muted",
            Self::Dim => "dim",
            Self::Text => "text",
            Self::ToolTitle => "toolTitle",
            Self::ToolOutput => "toolOutput",
        }
    }
}

shapes! {
    /// A theme. With colour off or no terminal, its methods return the text as it is.
    pub struct Theme {
        pub name: String,
        /// The escape sequence that starts each foreground token.
        pub fg: BTreeMap<String, String>,
        /// The escape sequence that starts each background token.
        pub bg: BTreeMap<String, String>,
    }

    /// A theme that can be switched to.
    pub struct ThemeInfo { pub name: String, pub path: Option<String>, }
}

impl Theme {
    /// The theme in use. Fetch it once for each drawing, not for each word.
    pub fn current() -> Self {
        host::ui::theme(None).map(|theme| promised(&theme)).unwrap_or_default()
    }

    /// The theme of this name.
    pub fn named(name: &str) -> Option<Self> {
        host::ui::theme(Some(name)).map(|theme| promised(&theme))
    }

    /// Whether the user's screen takes colour.
    pub fn has_color(&self) -> bool {
        self.fg.values().any(|code| !code.is_empty())
    }

    /// Text in a colour of the theme.
    pub fn fg(&self, color: impl AsRef<str>, text: impl Display) -> String {
        self.styled(self.fg.get(color.as_ref()).map_or("", String::as_str), text, "\x1b[39m")
    }

    /// Text on a background of the theme, such as `selectedBg`.
    pub fn bg(&self, color: impl AsRef<str>, text: impl Display) -> String {
        self.styled(self.bg.get(color.as_ref()).map_or("", String::as_str), text, "\x1b[49m")
    }

    /// Text in an exact colour.
    pub fn rgb(&self, [red, green, blue]: [u8; 3], text: impl Display) -> String {
        self.styled(&format!("\x1b[38;2;{red};{green};{blue}m"), text, "\x1b[39m")
    }

    /// Bold text.
    pub fn bold(&self, text: impl Display) -> String {
        self.styled("\x1b[1m", text, "\x1b[22m")
    }

    /// Italic text.
    pub fn italic(&self, text: impl Display) -> String {
        self.styled("\x1b[3m", text, "\x1b[23m")
    }

    /// Underlined text.
    pub fn underline(&self, text: impl Display) -> String {
        self.styled("\x1b[4m", text, "\x1b[24m")
    }

    /// Text with its foreground and background swapped.
    pub fn inverse(&self, text: impl Display) -> String {
        self.styled("\x1b[7m", text, "\x1b[27m")
    }

    fn styled(&self, start: &str, text: impl Display, end: &str) -> String {
        if start.is_empty() || !self.has_color() { text.to_string() } else { format!("{start}{text}{end}") }
    }
}

/// The themes that pi knows.
pub fn all() -> Vec<ThemeInfo> {
    promised(&host::ui::themes())
}

/// Switches to another theme. Needs `ui`.
pub fn set(name: &str) -> Result<()> {
    Ok(host::ui::set_theme(name)?)
}
