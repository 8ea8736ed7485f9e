//! Coloured text from extensions.

use ansi_to_tui::IntoText;
use ratatui::style::{Color, Style};

use super::{Line, Span};

/// Only the host draws double lines, around its own prompts. Extensions get single ones.
fn single_line(character: char) -> char {
    const SINGLE: &str = "─│┌┌┌┐┐┐└└└┘┘┘├├├┤┤┤┬┬┬┴┴┴┼┼┼";
    match character {
        '═'..='╬' => SINGLE.chars().nth(character as usize - '═' as usize).unwrap_or(' '),
        _ => character,
    }
}

/// The lines of `text` with its colours. Every other escape sequence is dropped.
pub fn from_ansi(text: &str, base: Style) -> Vec<Line> {
    let coloured: String = pi_protocol::text::coloured(text).chars().map(single_line).collect();
    let parsed =
        coloured.as_bytes().into_text().unwrap_or_else(|_| super::plain(&coloured).into_owned().into());
    let span = |span: ratatui::text::Span<'_>| {
        // A reset goes back to the surrounding colours, not to the terminal's.
        let own = |color: Option<Color>| color.filter(|color| *color != Color::Reset);
        let style = Style { fg: own(span.style.fg), bg: own(span.style.bg), ..span.style };
        Span::new(span.content, base.patch(style))
    };
    let mut lines: Vec<_> = parsed
        .into_iter()
        .map(|line| Line { spans: line.into_iter().map(span).collect(), ..Line::default() })
        .collect();
    if lines.is_empty() {
        lines.push(Line::default());
    }
    lines
}
