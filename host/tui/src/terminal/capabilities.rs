//! What the terminal can show, judged from the environment: asking it would hold up the start.

use pi_protocol::theme::ColorMode;
use ratatui_image::picker::ProtocolType;

use crate::settings::{Detection, TerminalSettings};

/// What frames may contain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities {
    pub colors: ColorMode,
    pub hyperlinks: bool,
    pub images: Option<ProtocolType>,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default().to_lowercase()
}

pub fn is_remote() -> bool {
    ["SSH_CONNECTION", "SSH_TTY", "MOSH_CONNECTION"].iter().any(|name| !variable(name).is_empty())
}

impl Capabilities {
    pub fn detect(settings: &TerminalSettings) -> Self {
        Self::from_variables(settings, variable)
    }

    fn from_variables(settings: &TerminalSettings, variable: impl Fn(&str) -> String) -> Self {
        let is_set = |name| !variable(name).is_empty();
        let (term, program) = (variable("TERM"), variable("TERM_PROGRAM"));
        let is_one_of =
            |names: &[&str]| names.iter().any(|name| term.contains(name) || program.contains(name));
        let multiplexed = is_set("TMUX") || is_one_of(&["tmux", "screen"]);
        let images = match () {
            () if multiplexed => None,
            () if is_one_of(&["kitty", "ghostty"]) || is_set("KITTY_WINDOW_ID") => Some(ProtocolType::Kitty),
            () if is_one_of(&["iterm", "wezterm", "warp"]) => Some(ProtocolType::Iterm2),
            () => None,
        };
        let is_modern = images.is_some()
            || !multiplexed
                && (is_one_of(&["vscode", "alacritty", "foot", "zed"])
                    || is_set("WT_SESSION")
                    || is_set("VTE_VERSION"));
        let claims_true_color = term.ends_with("-direct")
            || !term.starts_with("screen") && matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit");

        // A setting wins over a variable, and both over detection.
        let choice = |setting: &Detection, name| match setting {
            Detection::Switch(on) => u8::from(*on).to_string(),
            Detection::Named(value) if value != "auto" => value.clone(),
            Detection::Named(_) => variable(name),
        };
        let switch = |setting, name, detected| match choice(setting, name).as_str() {
            "1" => true,
            "0" => false,
            _ => detected,
        };
        Self {
            colors: match switch(&settings.true_color, "PI_TRUE_COLOR", is_modern || claims_true_color) {
                _ if is_set("NO_COLOR") || term == "dumb" => ColorMode::Plain,
                true => ColorMode::TrueColor,
                false => ColorMode::Indexed,
            },
            hyperlinks: switch(&settings.hyperlinks, "PI_HYPERLINKS", is_modern),
            images: match choice(&settings.images, "PI_IMAGE_PROTOCOL").as_str() {
                _ if !settings.show_images => None,
                "kitty" => Some(ProtocolType::Kitty),
                "iterm2" => Some(ProtocolType::Iterm2),
                "none" | "0" => None,
                _ => images,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(
        settings: &TerminalSettings,
        variables: &[(&str, &str)],
    ) -> (ColorMode, bool, Option<ProtocolType>) {
        let found = Capabilities::from_variables(settings, |name| {
            variables
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| (*value).into())
                .unwrap_or_default()
        });
        (found.colors, found.hyperlinks, found.images)
    }

    #[test]
    fn a_multiplexer_hides_what_the_outer_terminal_can_do() {
        let settings = TerminalSettings::default();
        let kitty = ("KITTY_WINDOW_ID", "1");
        assert_eq!(detect(&settings, &[kitty]), (ColorMode::TrueColor, true, Some(ProtocolType::Kitty)));
        assert_eq!(detect(&settings, &[kitty, ("TMUX", "x")]), (ColorMode::Indexed, false, None));
    }

    #[test]
    fn settings_win_over_variables() {
        let settings =
            TerminalSettings { hyperlinks: Detection::Switch(false), ..TerminalSettings::default() };
        let variables = [("PI_HYPERLINKS", "1"), ("PI_TRUE_COLOR", "1"), ("PI_IMAGE_PROTOCOL", "iterm2")];
        assert_eq!(detect(&settings, &variables), (ColorMode::TrueColor, false, Some(ProtocolType::Iterm2)));
    }
}
