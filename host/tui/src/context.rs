//! Everything besides its own state that decides how a view looks.

use std::path::PathBuf;

use pi_protocol::theme::{self, Appearance, Theme, Token};
use ratatui::style::{Color, Modifier, Style};

use crate::Look;
use crate::input::{Action, Keymap};
use crate::settings::Settings;
use crate::terminal::Capabilities;
use crate::text::Line;

/// The theme, keys and settings in force.
#[derive(Clone)]
pub struct Context {
    /// Already reduced to the terminal's colours.
    pub theme: Theme,
    pub keymap: Keymap,
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub cwd: PathBuf,
    /// Whether tool output and summaries are unfolded.
    pub expanded: bool,
    pub hidden_thinking_label: Option<String>,
}

impl Context {
    /// The context for `look`, and what is wrong with its key bindings.
    pub fn new(look: &Look) -> (Self, Vec<String>) {
        let settings = Settings::read(&look.settings);
        let capabilities = Capabilities::detect(&settings.terminal);
        let (keymap, warnings) = Keymap::new(&look.keybindings);
        let theme = look.theme.for_mode(capabilities.colors);
        let context = Self {
            theme,
            keymap,
            settings,
            capabilities,
            cwd: PathBuf::new(),
            expanded: false,
            hidden_thinking_label: None,
        };
        (context, warnings)
    }

    pub fn color(&self, token: Token) -> Option<Color> {
        match self.theme.color(token) {
            theme::Color::Default => None,
            theme::Color::Indexed(index) => Some(Color::Indexed(index)),
            theme::Color::Rgb(red, green, blue) => Some(Color::Rgb(red, green, blue)),
        }
    }

    /// Text in a token's colour. Secondary text that has none is faint instead.
    pub fn fg(&self, token: Token) -> Style {
        use Token::*;
        match (self.color(token), token) {
            (Some(color), _) => Style::new().fg(color),
            (
                None,
                Muted | Dim | ThinkingText | BorderMuted | MdLinkUrl | SyntaxComment | ToolDiffContext,
            ) => Style::new().add_modifier(Modifier::DIM),
            (None, _) => Style::new(),
        }
    }

    pub fn bold(&self, token: Token) -> Style {
        self.fg(token).add_modifier(Modifier::BOLD)
    }

    pub fn line(&self, text: impl Into<String>, token: Token) -> Line {
        Line::styled(text, self.fg(token))
    }

    /// Lines that an extension drew, with nothing left of their escapes but colours.
    pub fn extension_lines(&self, lines: &[String]) -> Vec<Line> {
        lines.iter().flat_map(|line| crate::text::from_ansi(line, self.fg(Token::Text))).collect()
    }

    /// `key what · key what`.
    pub fn hints<'a>(&self, hints: impl IntoIterator<Item = (Action, &'a str)>) -> Line {
        let mut line = Line::default();
        for (action, what) in hints.into_iter().filter(|(action, _)| !self.keymap.keys(*action).is_empty()) {
            if !line.spans.is_empty() {
                line.push(" · ", self.fg(Token::Dim));
            }
            line.push(self.keymap.name(action), self.fg(Token::Muted));
            // No-break spaces keep a hint on one row.
            line.push(format!(" {what}").replace(' ', "\u{a0}"), self.fg(Token::Dim));
        }
        line
    }

    /// A horizontal rule, with `label` set into it.
    pub fn rule(&self, label: Line, style: Style, width: usize) -> Line {
        let start = match label.width() {
            0 => Line::default(),
            _ => Line::styled("── ", style).then(label.truncated(width.saturating_sub(5))).with(" ", style),
        };
        let rest = width.saturating_sub(start.width());
        start.with("─".repeat(rest), style)
    }
}

/// Whether the terminal is light or dark: by its reported background, else by `COLORFGBG`.
pub fn appearance(background: Option<[u8; 3]>) -> Appearance {
    let is_light = match background.map(|rgb| rgb.map(f32::from)) {
        Some([red, green, blue]) => 0.299 * red + 0.587 * green + 0.114 * blue > 128.0,
        None => std::env::var("COLORFGBG")
            .is_ok_and(|colors| matches!(colors.rsplit(';').next(), Some("7" | "15"))),
    };
    if is_light { Appearance::Light } else { Appearance::Dark }
}

/// Gives the `system` theme panels and greys that suit the terminal's real background.
pub fn fit_to_background(theme: &Theme, background: [u8; 3]) -> Theme {
    const BLUE: [u8; 3] = [70, 140, 230];
    let ink = if theme.appearance == Appearance::Light { [0; 3] } else { [255; 3] };
    let mix = |tint: [u8; 3], share: f32| {
        let channel = |index: usize| {
            (f32::from(background[index]) * (1.0 - share) + f32::from(tint[index]) * share) as u8
        };
        theme::Color::Rgb(channel(0), channel(1), channel(2))
    };
    Theme::new(theme.name.clone(), theme.appearance, |token| match token {
        Token::UserMessageBg => mix(BLUE, 0.18),
        Token::SelectedBg => mix(BLUE, 0.25),
        Token::CustomMessageBg => mix([160, 100, 220], 0.14),
        Token::ToolPendingBg => mix(ink, 0.06),
        Token::ToolSuccessBg => mix([70, 180, 120], 0.10),
        Token::ToolErrorBg => mix([230, 70, 70], 0.14),
        Token::Muted | Token::ToolOutput | Token::ThinkingText | Token::ToolDiffContext => mix(ink, 0.68),
        Token::Dim | Token::SyntaxComment | Token::MdLinkUrl => mix(ink, 0.55),
        _ => theme.color(token),
    })
}
