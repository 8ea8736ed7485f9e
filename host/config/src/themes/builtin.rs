//! The themes that need no file.

use pi_protocol::theme::{Appearance, Color, Theme, Token};

/// The few colours that every token is drawn from.
struct Palette {
    text: Color,
    muted: Color,
    dim: Color,
    line: Color,
    red: Color,
    orange: Color,
    yellow: Color,
    green: Color,
    cyan: Color,
    blue: Color,
    violet: Color,
    selection: Color,
    panel: Color,
    success_panel: Color,
    error_panel: Color,
}

const fn rgb(value: u32) -> Color {
    let [_, red, green, blue] = value.to_be_bytes();
    Color::Rgb(red, green, blue)
}

/// The terminal's own sixteen colours, which suit its background whatever that is.
const SYSTEM: Palette = Palette {
    text: Color::Default,
    muted: Color::Indexed(244),
    dim: Color::Indexed(243),
    line: Color::Indexed(243),
    red: Color::Indexed(1),
    orange: Color::Indexed(3),
    yellow: Color::Indexed(3),
    green: Color::Indexed(2),
    cyan: Color::Indexed(6),
    blue: Color::Indexed(4),
    violet: Color::Indexed(5),
    selection: Color::Default,
    panel: Color::Default,
    success_panel: Color::Default,
    error_panel: Color::Default,
};

const DARK: Palette = Palette {
    text: rgb(0xdde1e8),
    muted: rgb(0xa3abb9),
    dim: rgb(0x8f98a7),
    line: rgb(0x555e6e),
    red: rgb(0xf4838a),
    orange: rgb(0xf0a672),
    yellow: rgb(0xe6c672),
    green: rgb(0x8fd095),
    cyan: rgb(0x6fcfd0),
    blue: rgb(0x82b3f5),
    violet: rgb(0xc3a2f2),
    selection: rgb(0x333c4d),
    panel: rgb(0x252a34),
    success_panel: rgb(0x202d27),
    error_panel: rgb(0x372528),
};

const LIGHT: Palette = Palette {
    text: rgb(0x21262e),
    muted: rgb(0x505866),
    dim: rgb(0x616977),
    line: rgb(0xaab1bd),
    red: rgb(0xb42332),
    orange: rgb(0xa04a0c),
    yellow: rgb(0x7d5e00),
    green: rgb(0x1f6f33),
    cyan: rgb(0x096c73),
    blue: rgb(0x1d5bbd),
    violet: rgb(0x7440b8),
    selection: rgb(0xd8e2f3),
    panel: rgb(0xeef0f4),
    success_panel: rgb(0xe9f4eb),
    error_panel: rgb(0xfbebec),
};

const HIGH_CONTRAST: Palette = Palette {
    text: rgb(0xffffff),
    muted: rgb(0xe4e4e4),
    dim: rgb(0xd0d0d0),
    line: rgb(0xffffff),
    red: rgb(0xff9d9d),
    orange: rgb(0xffc266),
    yellow: rgb(0xffff55),
    green: rgb(0x66ff88),
    cyan: rgb(0x55ffff),
    blue: rgb(0x9cccff),
    violet: rgb(0xf0b0ff),
    selection: rgb(0x003a80),
    panel: rgb(0x121212),
    success_panel: rgb(0x001c08),
    error_panel: rgb(0x2a0000),
};

/// `system`, `dark`, `light` and `high-contrast`, in that order.
pub(super) fn all() -> [Theme; 4] {
    [
        ("system", Appearance::Dark, SYSTEM),
        ("dark", Appearance::Dark, DARK),
        ("light", Appearance::Light, LIGHT),
        ("high-contrast", Appearance::Dark, HIGH_CONTRAST),
    ]
    .map(|(name, appearance, palette)| Theme::new(name, appearance, |token| palette.color(token)))
}

impl Palette {
    fn color(&self, token: Token) -> Color {
        use Token::*;
        match token {
            Text | UserMessageText | CustomMessageText | ToolTitle | MdCodeBlock | SearchMatchText
            | SyntaxVariable | SyntaxOperator => self.text,
            Muted | ThinkingText | ToolOutput | MdQuote | ToolDiffContext | SyntaxPunctuation
            | ScrollbarThumb => self.muted,
            Dim | MdLinkUrl | SyntaxComment | ThinkingMinimal => self.dim,
            BorderMuted | MdCodeBlockBorder | MdQuoteBorder | MdHr | ScrollbarTrack | ThinkingOff => {
                self.line
            }
            Error | ToolDiffRemoved | ThinkingMax => self.red,
            SyntaxNumber | ThinkingXhigh => self.orange,
            Warning | MdHeading | SyntaxType => self.yellow,
            Success | ToolDiffAdded | SyntaxString | BashMode => self.green,
            Accent | BorderAccent | MdCode | MdListBullet | ThinkingLow => self.cyan,
            Border | MdLink | SyntaxFunction | ThinkingMedium => self.blue,
            CustomMessageLabel | SyntaxKeyword | ThinkingHigh => self.violet,
            SelectedBg | SearchMatchBg => self.selection,
            UserMessageBg | CustomMessageBg | ToolPendingBg => self.panel,
            ToolSuccessBg => self.success_panel,
            ToolErrorBg => self.error_panel,
        }
    }
}

#[cfg(test)]
mod tests {
    use palette::Srgb;
    use palette::color_difference::Wcag21RelativeContrast;

    use super::*;

    #[test]
    fn text_meets_wcag_contrast_on_every_panel() {
        let srgb = |color: Color| Srgb::from(color.rgb().unwrap()).into_format::<f64>();
        for (palette, least) in [(DARK, 4.5), (LIGHT, 4.5), (HIGH_CONTRAST, 7.0)] {
            let Palette { text, muted, dim, red, orange, yellow, green, cyan, blue, violet, .. } = palette;
            for ink in [text, muted, dim, red, orange, yellow, green, cyan, blue, violet] {
                for panel in [palette.panel, palette.success_panel, palette.error_panel] {
                    assert!(srgb(ink).relative_contrast(srgb(panel)) >= least, "{ink:?} on {panel:?}");
                }
            }
        }
    }
}
