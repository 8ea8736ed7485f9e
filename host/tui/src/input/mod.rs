//! What the terminal sends: its decoding, and the keys' meanings.

mod decode;
mod key;
mod keymap;

pub use decode::{Decoder, PASTE_LIMIT};
pub use key::{Code, Key, Modifiers};
pub use keymap::{Action, Keymap};

/// One thing that the terminal reported.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A key, and the bytes it came as.
    Key(Key, String),
    /// Pasted text, with LF line ends.
    Paste(String),
    /// A paste longer than [`PASTE_LIMIT`], which was dropped.
    PasteTooLong,
    Mouse(Mouse),
    /// The terminal's background colour.
    Background([u8; 3]),
    /// The terminal wants reports of the program's status.
    StatusWanted,
    /// The terminal switched between light and dark.
    AppearanceChanged,
}

/// A mouse event at a cell, counted from zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mouse {
    pub kind: MouseKind,
    pub column: usize,
    pub row: usize,
    pub button: Button,
    pub modifiers: Modifiers,
}

/// The button that a mouse event is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Button {
    Left,
    Middle,
    Right,
    None,
}

/// What a button or the wheel did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MouseKind {
    Press,
    Drag,
    Release,
    WheelUp,
    WheelDown,
}

impl Input {
    /// A key or a paste as an extension gets it.
    pub fn for_extension(&self) -> pi_protocol::ui::Key {
        let (name, raw) = match self {
            Self::Key(key, raw) => (
                key.character().filter(|typed| *typed != ' ').map_or(key.to_string(), String::from),
                raw.clone(),
            ),
            Self::Paste(text) => ("paste".into(), format!("\x1b[200~{}\x1b[201~", crate::text::plain(text))),
            _ => Default::default(),
        };
        pi_protocol::ui::Key { name, raw }
    }

    /// Whether it only adds or removes text at the cursor, or moves that by one.
    pub fn is_typing(&self, keymap: &Keymap) -> bool {
        let edits = [Action::DeleteBackward, Action::CursorLeft, Action::CursorRight];
        match self {
            Self::Key(key, _) => key.character().is_some() || keymap.find(*key, edits).is_some(),
            other => matches!(other, Self::Paste(_)),
        }
    }

    /// The keys and pastes in bytes that an extension handed back.
    pub fn decode(raw: &str) -> Vec<Self> {
        let mut decoder = Decoder::new(std::time::Duration::ZERO);
        let inputs = [decoder.feed(raw.as_bytes()), decoder.flush()].concat();
        inputs.into_iter().filter(|input| matches!(input, Self::Key(..) | Self::Paste(_))).collect()
    }
}
