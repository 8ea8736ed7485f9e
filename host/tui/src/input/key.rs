//! Keys, and their names in `keybindings.json`.

use std::fmt;

/// Modifier keys, as the bits that terminals report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers(u8);

impl Modifiers {
    pub const NONE: Self = Self(0);
    pub const SHIFT: Self = Self(1);
    pub const ALT: Self = Self(2);
    pub const CTRL: Self = Self(4);
    pub const SUPER: Self = Self(8);
    const NAMES: [(Self, &str); 4] =
        [(Self::CTRL, "ctrl"), (Self::SHIFT, "shift"), (Self::ALT, "alt"), (Self::SUPER, "super")];

    /// From the parameter of an escape sequence. Caps Lock and Num Lock don't count.
    pub(super) fn from_parameter(parameter: u32) -> Self {
        Self((parameter.saturating_sub(1) & 0b1111) as u8)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A key without its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Char(char),
    Function(u8),
    Escape,
    Enter,
    Tab,
    Backspace,
    Delete,
    Insert,
    Clear,
    Home,
    End,
    PageUp,
    PageDown,
    Up,
    Down,
    Left,
    Right,
}

const CODE_NAMES: [(Code, &str); 18] = [
    (Code::Escape, "escape"),
    (Code::Escape, "esc"),
    (Code::Enter, "enter"),
    (Code::Enter, "return"),
    (Code::Tab, "tab"),
    (Code::Char(' '), "space"),
    (Code::Backspace, "backspace"),
    (Code::Delete, "delete"),
    (Code::Insert, "insert"),
    (Code::Clear, "clear"),
    (Code::Home, "home"),
    (Code::End, "end"),
    (Code::PageUp, "pageUp"),
    (Code::PageDown, "pageDown"),
    (Code::Up, "up"),
    (Code::Down, "down"),
    (Code::Left, "left"),
    (Code::Right, "right"),
];

/// A key press. A capital ASCII letter is Shift and the small one, however the terminal sent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub code: Code,
    pub modifiers: Modifiers,
}

impl Key {
    pub fn new(code: Code, modifiers: Modifiers) -> Self {
        match code {
            Code::Char(letter @ 'A'..='Z') => Self {
                code: Code::Char(letter.to_ascii_lowercase()),
                modifiers: modifiers.and(Modifiers::SHIFT),
            },
            _ => Self { code, modifiers },
        }
    }

    /// Reads a name such as `ctrl+shift+p` or `ctrl++`.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let (mut rest, mut modifiers) = (name.as_str(), Modifiers::NONE);
        while let Some((prefix, tail)) = rest.split_once('+').filter(|_| rest != "+") {
            modifiers = modifiers.and(Modifiers::NAMES.iter().find(|(_, name)| *name == prefix)?.0);
            rest = tail;
        }
        let named = CODE_NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(rest));
        let code = match (named, rest.parse()) {
            (Some((code, _)), _) => *code,
            (None, Ok(character)) => Code::Char(character),
            (None, Err(_)) => Code::Function(
                rest.strip_prefix('f')?.parse().ok().filter(|number| (1..=12).contains(number))?,
            ),
        };
        Some(Self { code, modifiers })
    }

    /// The character that the key types.
    pub fn character(self) -> Option<char> {
        match (self.code, self.modifiers) {
            (Code::Char(character), Modifiers::NONE) => Some(character),
            (Code::Char(character), Modifiers::SHIFT) => Some(character.to_ascii_uppercase()),
            _ => None,
        }
    }
}

impl From<Code> for Key {
    fn from(code: Code) -> Self {
        Self::new(code, Modifiers::NONE)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (_, name) in Modifiers::NAMES.iter().filter(|(modifier, _)| self.modifiers.has(*modifier)) {
            write!(formatter, "{name}+")?;
        }
        match (CODE_NAMES.iter().find(|(code, _)| *code == self.code), self.code) {
            (Some((_, name)), _) => formatter.write_str(name),
            (None, Code::Char(character)) => write!(formatter, "{character}"),
            (None, Code::Function(number)) => write!(formatter, "f{number}"),
            (None, code) => write!(formatter, "{code:?}"),
        }
    }
}
