//! A resolved theme: one colour for each of pi's tokens. Reading theme files belongs to `pi-config`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

macro_rules! tokens {
    ($($variant:ident = $name:literal,)*) => {
        /// A role in the interface that a theme gives a colour.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Token {
            $(#[doc = concat!("`", $name, "` in a theme file.")] $variant,)*
        }

        impl Token {
            /// Every token.
            pub const ALL: &[Token] = &[$(Token::$variant,)*];

            /// The token's key in a theme file.
            pub fn name(self) -> &'static str {
                match self {
                    $(Token::$variant => $name,)*
                }
            }

            /// The token with this key.
            pub fn from_name(name: &str) -> Option<Token> {
                match name {
                    $($name => Some(Token::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

tokens! {
    Accent = "accent",
    Border = "border",
    BorderAccent = "borderAccent",
    BorderMuted = "borderMuted",
    Success = "success",
    Error = "error",
    Warning = "warning",
    Muted = "muted",
    Dim = "dim",
    Text = "text",
    ThinkingText = "thinkingText",
    SelectedBg = "selectedBg",
    ScrollbarTrack = "scrollbarTrack",
    ScrollbarThumb = "scrollbarThumb",
    SearchMatchBg = "searchMatchBg",
    SearchMatchText = "searchMatchText",
    UserMessageBg = "userMessageBg",
    UserMessageText = "userMessageText",
    CustomMessageBg = "customMessageBg",
    CustomMessageText = "customMessageText",
    CustomMessageLabel = "customMessageLabel",
    ToolPendingBg = "toolPendingBg",
    ToolSuccessBg = "toolSuccessBg",
    ToolErrorBg = "toolErrorBg",
    ToolTitle = "toolTitle",
    ToolOutput = "toolOutput",
    MdHeading = "mdHeading",
    MdLink = "mdLink",
    MdLinkUrl = "mdLinkUrl",
    MdCode = "mdCode",
    MdCodeBlock = "mdCodeBlock",
    MdCodeBlockBorder = "mdCodeBlockBorder",
    MdQuote = "mdQuote",
    MdQuoteBorder = "mdQuoteBorder",
    MdHr = "mdHr",
    MdListBullet = "mdListBullet",
    ToolDiffAdded = "toolDiffAdded",
    ToolDiffRemoved = "toolDiffRemoved",
    ToolDiffContext = "toolDiffContext",
    SyntaxComment = "syntaxComment",
    SyntaxKeyword = "syntaxKeyword",
    SyntaxFunction = "syntaxFunction",
    SyntaxVariable = "syntaxVariable",
    SyntaxString = "syntaxString",
    SyntaxNumber = "syntaxNumber",
    SyntaxType = "syntaxType",
    SyntaxOperator = "syntaxOperator",
    SyntaxPunctuation = "syntaxPunctuation",
    ThinkingOff = "thinkingOff",
    ThinkingMinimal = "thinkingMinimal",
    ThinkingLow = "thinkingLow",
    ThinkingMedium = "thinkingMedium",
    ThinkingHigh = "thinkingHigh",
    ThinkingXhigh = "thinkingXhigh",
    ThinkingMax = "thinkingMax",
    BashMode = "bashMode",
}

impl Token {
    /// Whether the token colours a background.
    pub fn is_background(self) -> bool {
        self.name().ends_with("Bg")
    }
}

/// A colour as a terminal takes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Color {
    /// The terminal's own foreground or background.
    #[default]
    Default,
    /// An entry of the 256-colour palette.
    Indexed(u8),
    /// Red, green and blue in sRGB.
    Rgb(u8, u8, u8),
}

/// How many colours the terminal shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum ColorMode {
    /// 24 bits.
    #[default]
    TrueColor,
    /// The 256-colour palette.
    Indexed,
    /// None, as under `NO_COLOR`.
    Plain,
}

/// The channel values of the palette's 6x6x6 cube, which starts at index 16.
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

impl Color {
    /// The nearest colour that a terminal in `mode` shows.
    pub fn for_mode(self, mode: ColorMode) -> Color {
        match (mode, self) {
            (ColorMode::Plain, _) => Color::Default,
            (ColorMode::Indexed, Color::Rgb(red, green, blue)) => {
                Color::Indexed(nearest_index([red, green, blue]))
            }
            _ => self,
        }
    }

    /// Red, green and blue, or `None` for the terminal's default. The first 16 indices get the VGA values.
    pub fn rgb(self) -> Option<[u8; 3]> {
        match self {
            Color::Default => None,
            Color::Indexed(index) => Some(palette_rgb(index)),
            Color::Rgb(red, green, blue) => Some([red, green, blue]),
        }
    }

    /// `#rrggbb`, or `None` for the terminal's default.
    pub fn hex(self) -> Option<String> {
        self.rgb().map(|[red, green, blue]| format!("#{red:02x}{green:02x}{blue:02x}"))
    }

    /// The escape sequence that makes this the text colour.
    pub fn fg_escape(self) -> String {
        self.escape(3)
    }

    /// The escape sequence that makes this the background.
    pub fn bg_escape(self) -> String {
        self.escape(4)
    }

    fn escape(self, layer: u8) -> String {
        match self {
            Color::Default => format!("\x1b[{layer}9m"),
            Color::Indexed(index) => format!("\x1b[{layer}8;5;{index}m"),
            Color::Rgb(red, green, blue) => format!("\x1b[{layer}8;2;{red};{green};{blue}m"),
        }
    }
}

fn palette_rgb(index: u8) -> [u8; 3] {
    match index {
        7 => [192; 3],
        8 => [128; 3],
        0..16 => [1, 2, 4].map(|bit| (index & bit).min(1) * if index < 8 { 128 } else { 255 }),
        16..232 => [36, 6, 1].map(|step| CUBE_LEVELS[usize::from((index - 16) / step % 6)]),
        232.. => [8 + (index - 232) * 10; 3],
    }
}

fn nearest_index(rgb: [u8; 3]) -> u8 {
    let distance = |index: &u8| -> u32 {
        palette_rgb(*index).iter().zip(rgb).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    // The first 16 entries are the user's own, so their values are unknown.
    (16..=255).min_by_key(distance).unwrap_or(16)
}

/// The background a theme is made for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Appearance {
    /// Light text on a dark background.
    #[default]
    Dark,
    /// Dark text on a light background.
    Light,
}

/// Backgrounds for the HTML export. One that is absent is derived from `userMessageBg`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct ExportColors {
    /// The page.
    pub page_bg: Option<Color>,
    /// Cards.
    pub card_bg: Option<Color>,
    /// The system prompt and notices.
    pub info_bg: Option<Color>,
}

/// A theme with every variable and fallback resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Theme {
    /// Its name in settings.
    pub name: String,
    /// The background it is made for.
    pub appearance: Appearance,
    /// The file it came from; `None` for a built-in theme.
    pub path: Option<PathBuf>,
    /// Colours for the HTML export.
    pub export: ExportColors,
    colors: [Color; Token::ALL.len()],
}

impl Theme {
    /// A theme that takes each token's colour from `color_of`.
    pub fn new(
        name: impl Into<String>,
        appearance: Appearance,
        mut color_of: impl FnMut(Token) -> Color,
    ) -> Self {
        let colors = std::array::from_fn(|index| color_of(Token::ALL[index]));
        Self { name: name.into(), appearance, path: None, export: ExportColors::default(), colors }
    }

    /// The colour of a token.
    pub fn color(&self, token: Token) -> Color {
        self.colors[token as usize]
    }

    /// The escape sequence that switches a token on: the background for a `…Bg` token, else the text colour.
    pub fn escape(&self, token: Token) -> String {
        let color = self.color(token);
        if token.is_background() { color.bg_escape() } else { color.fg_escape() }
    }

    /// This theme with every colour reduced to what a terminal in `mode` shows.
    pub fn for_mode(&self, mode: ColorMode) -> Theme {
        Theme { colors: self.colors.map(|color| color.for_mode(mode)), ..self.clone() }
    }
}

impl Default for Theme {
    /// The terminal's own colours for every token.
    fn default() -> Self {
        Theme::new("plain", Appearance::Dark, |_| Color::Default)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_follow_the_token_and_the_mode() {
        let theme = Theme::new("red", Appearance::Dark, |_| Color::Rgb(250, 0, 0));
        assert_eq!(theme.escape(Token::Accent), "\x1b[38;2;250;0;0m");
        assert_eq!(theme.for_mode(ColorMode::Indexed).escape(Token::SelectedBg), "\x1b[48;5;196m");
        assert_eq!(theme.for_mode(ColorMode::Plain).escape(Token::Accent), "\x1b[39m");
    }

    #[test]
    fn every_fixed_palette_entry_is_its_own_nearest() {
        for index in 16..=255 {
            assert_eq!(nearest_index(palette_rgb(index)), index);
        }
    }
}
