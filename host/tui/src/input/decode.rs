//! Turns the terminal's bytes into keys, pastes, mouse events and replies.
//!
//! crossterm's reader won't do: extension views need each key's bytes, and a paste whose end marker
//! is lost must time out.

use std::time::Duration;

use super::{Button, Code, Input, Key, Modifiers, Mouse, MouseKind};

/// The longest paste, in bytes.
pub const PASTE_LIMIT: usize = 16 << 20;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const PASTE_TIMEOUT: Duration = Duration::from_secs(2);
const SEQUENCE_TIMEOUT: Duration = Duration::from_millis(500);
const SEQUENCE_LIMIT: usize = 4096;
const ESC: u8 = 0x1b;

/// Decodes a stream that may be split anywhere.
pub struct Decoder {
    pending: Vec<u8>,
    paste: Option<Vec<u8>>,
    escape_timeout: Duration,
}

/// How many bytes a complete unit took, and its meaning if it has one for us.
type Unit = Option<(usize, Option<Input>)>;

impl Decoder {
    /// A lone ESC is the Escape key once nothing has followed it for `escape_timeout`.
    pub fn new(escape_timeout: Duration) -> Self {
        Self { pending: Vec::new(), paste: None, escape_timeout }
    }

    /// How long to wait for the rest of an unfinished unit before calling [`Self::flush`].
    pub fn patience(&self) -> Option<Duration> {
        match self.pending[..] {
            _ if self.paste.is_some() => Some(PASTE_TIMEOUT),
            [] => None,
            [ESC] | [ESC, ESC] | [ESC, b']'] => Some(self.escape_timeout),
            _ => Some(SEQUENCE_TIMEOUT),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Input> {
        self.pending.extend_from_slice(bytes);
        let mut inputs = Vec::new();
        let mut rest = &self.pending[..];
        while !rest.is_empty() {
            if let Some(paste) = &mut self.paste {
                let end = memchr::memmem::find(rest, PASTE_END);
                // The last bytes may be the start of the end marker.
                let length = end.unwrap_or(rest.len().saturating_sub(PASTE_END.len()));
                if paste.len() <= PASTE_LIMIT {
                    paste.extend_from_slice(&rest[..length]);
                }
                rest = &rest[length..];
                if end.is_none() {
                    break;
                }
                rest = &rest[PASTE_END.len()..];
                inputs.extend(self.paste.take().map(pasted));
            } else if let Some(after) = rest.strip_prefix(PASTE_START) {
                self.paste = Some(Vec::new());
                rest = after;
            } else if let Some((length, input)) = unit(rest) {
                inputs.extend(input);
                rest = &rest[length..];
            } else {
                break;
            }
        }
        let used = self.pending.len() - rest.len();
        self.pending.drain(..used);
        inputs
    }

    /// Takes what has arrived as complete.
    pub fn flush(&mut self) -> Vec<Input> {
        let pending = std::mem::take(&mut self.pending);
        if let Some(paste) = self.paste.take() {
            return vec![pasted([paste, pending].concat())];
        }
        let escape = || key_input(Code::Escape.into(), &[ESC]);
        match pending[..] {
            [ESC] => vec![escape()],
            [ESC, ESC] => vec![escape(), escape()],
            [ESC, byte @ ..=0x7f] => vec![key_input(with_alt(plain_key(byte.into())), &pending)],
            _ => Vec::new(),
        }
    }
}

fn pasted(bytes: Vec<u8>) -> Input {
    if bytes.len() > PASTE_LIMIT {
        return Input::PasteTooLong;
    }
    Input::Paste(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

fn key_input(key: Key, bytes: &[u8]) -> Input {
    Input::Key(key, String::from_utf8_lossy(bytes).into_owned())
}

fn with_alt(key: Key) -> Key {
    Key::new(key.code, key.modifiers.and(Modifiers::ALT))
}

/// The first unit of `bytes`, or nothing while it is incomplete.
fn unit(bytes: &[u8]) -> Unit {
    match bytes {
        [] | [ESC] | [ESC, ESC] | [ESC, b'O' | b']'] | [ESC, b'[', b'['] => None,
        // The Linux console's F1 to F5.
        [ESC, b'[', b'[', last @ b'A'..=b'E', ..] => {
            Some((4, Some(key_input(Code::Function(last - b'A' + 1).into(), &bytes[..4]))))
        }
        [ESC, b'[', ..] => control_sequence(bytes),
        [ESC, b'O', last, ..] => {
            Some((3, letter_code(*last).map(|code| key_input(code.into(), &bytes[..3]))))
        }
        [ESC, b']', b'0'..=b'9', ..] => system_reply(bytes),
        [ESC, ESC, ..] if !matches!(bytes, [_, _, b'[' | b'O', ..]) => {
            Some((1, Some(key_input(Code::Escape.into(), &[ESC]))))
        }
        [ESC, rest @ ..] => match unit(rest)? {
            (length, Some(Input::Key(key, _))) => {
                Some((length + 1, Some(key_input(with_alt(key), &bytes[..=length]))))
            }
            _ => Some((1, Some(key_input(Code::Escape.into(), &[ESC])))),
        },
        _ => character(bytes),
    }
}

fn character(bytes: &[u8]) -> Unit {
    let start = &bytes[..bytes.len().min(4)];
    match start.utf8_chunks().next()?.valid().chars().next() {
        Some(character) => {
            let length = character.len_utf8();
            Some((length, Some(key_input(plain_key(character), &bytes[..length]))))
        }
        None => Some((std::str::from_utf8(start).err()?.error_len()?, None)),
    }
}

fn plain_key(character: char) -> Key {
    let control = |character| Key::new(Code::Char(character), Modifiers::CTRL);
    match character {
        '\r' => Code::Enter.into(),
        '\t' => Code::Tab.into(),
        '\x1b' => Code::Escape.into(),
        '\x7f' | '\x08' => Code::Backspace.into(),
        '\0' => control(' '),
        '\x1f' => control('-'),
        '\x01'..='\x1e' => control(char::from(character as u8 + b'@').to_ascii_lowercase()),
        _ => Code::Char(character).into(),
    }
}

fn letter_code(letter: u8) -> Option<Code> {
    Some(match letter {
        b'A' => Code::Up,
        b'B' => Code::Down,
        b'C' => Code::Right,
        b'D' => Code::Left,
        b'E' => Code::Clear,
        b'F' => Code::End,
        b'H' => Code::Home,
        b'M' => Code::Enter,
        b'P'..=b'S' => Code::Function(letter - b'P' + 1),
        _ => return None,
    })
}

fn numbered_code(number: u32) -> Option<Code> {
    Some(match number {
        1 | 7 => Code::Home,
        2 => Code::Insert,
        3 => Code::Delete,
        4 | 8 => Code::End,
        5 => Code::PageUp,
        6 => Code::PageDown,
        11..=15 => Code::Function(number as u8 - 10),
        17..=21 => Code::Function(number as u8 - 11),
        23 | 24 => Code::Function(number as u8 - 12),
        _ => return None,
    })
}

/// A key of the Kitty protocol or of xterm's modifyOtherKeys.
fn unicode_code(number: u32) -> Option<Code> {
    use Code::{Delete, Down, End, Home, Insert, Left, PageDown, PageUp, Right, Up};
    const KEYPAD: u32 = 57399;
    const KEYPAD_MOTION: u32 = 57417;
    match number {
        KEYPAD..KEYPAD_MOTION => {
            "0123456789./*-+\r=,".chars().nth((number - KEYPAD) as usize).map(|key| plain_key(key).code)
        }
        KEYPAD_MOTION..=63743 => [Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete]
            .get((number - KEYPAD_MOTION) as usize)
            .copied(),
        57344..KEYPAD => None,
        _ => char::from_u32(number)
            .map(|key| if key.is_control() { plain_key(key).code } else { Code::Char(key) }),
    }
}

fn control_sequence(bytes: &[u8]) -> Unit {
    let Some(length) = bytes[2..].iter().position(|byte| !(0x20..0x40).contains(byte)) else {
        return (bytes.len() > SEQUENCE_LIMIT).then_some((bytes.len(), None));
    };
    let (body, last) = (String::from_utf8_lossy(&bytes[2..2 + length]), bytes[2 + length]);
    if !(0x40..0x7f).contains(&last) {
        return Some((2 + length, None));
    }
    let input = if let Some(body) = body.strip_prefix('<') {
        mouse(&Parameters(body), last).map(Input::Mouse)
    } else if body.starts_with("?997;") {
        Some(Input::AppearanceChanged)
    } else {
        sequence_key(&Parameters(&body), last).map(|key| key_input(key, &bytes[..3 + length]))
    };
    Some((3 + length, input))
}

/// The `1:2;3` of a control sequence.
struct Parameters<'a>(&'a str);

impl Parameters<'_> {
    fn get(&self, index: usize, part: usize) -> Option<u32> {
        self.0.split(';').nth(index)?.split(':').nth(part)?.parse().ok()
    }
}

fn sequence_key(parameters: &Parameters<'_>, last: u8) -> Option<Key> {
    const RELEASE: u32 = 3;
    if parameters.0.starts_with(['?', '>']) || parameters.get(1, 1) == Some(RELEASE) {
        return None;
    }
    let modifiers = Modifiers::from_parameter(parameters.get(1, 0).unwrap_or(1));
    let code = match (last, parameters.get(0, 0)) {
        (b'Z', _) => return Some(Key::new(Code::Tab, modifiers.and(Modifiers::SHIFT))),
        // On a non-Latin layout, shortcuts go by the key's place on the keyboard.
        (b'u', Some(number @ 0x80..)) if modifiers.has(Modifiers::CTRL.and(Modifiers::ALT)) => {
            unicode_code(parameters.get(0, 2).unwrap_or(number))
        }
        (b'u', Some(number)) => unicode_code(number),
        (b'~', Some(27)) => unicode_code(parameters.get(2, 0)?),
        (b'~', Some(number)) => numbered_code(number),
        _ => letter_code(last),
    };
    Some(Key::new(code?, modifiers))
}

fn mouse(parameters: &Parameters<'_>, last: u8) -> Option<Mouse> {
    const MODIFIER_BITS: u32 = 0b11100;
    const DRAG_BIT: u32 = 32;
    let code = parameters.get(0, 0)?;
    let button = match code & !(MODIFIER_BITS | DRAG_BIT) {
        0 => Button::Left,
        1 => Button::Middle,
        2 => Button::Right,
        _ => Button::None,
    };
    let kind = match (code & !MODIFIER_BITS, last) {
        (0..3, b'M') => MouseKind::Press,
        (0..3, b'm') => MouseKind::Release,
        (32..35, b'M') => MouseKind::Drag,
        (64, b'M') => MouseKind::WheelUp,
        (65, b'M') => MouseKind::WheelDown,
        _ => return None,
    };
    let modifiers = Modifiers::from_parameter(((code & MODIFIER_BITS) >> 2) + 1);
    let cell = |index| Some(parameters.get(index, 0)?.saturating_sub(1) as usize);
    Some(Mouse { kind, column: cell(1)?, row: cell(2)?, button, modifiers })
}

/// An OSC reply, of which only the background colour matters.
fn system_reply(bytes: &[u8]) -> Unit {
    let Some(end) = bytes.iter().skip(2).position(u8::is_ascii_control).map(|length| length + 2) else {
        return (bytes.len() > SEQUENCE_LIMIT).then_some((bytes.len(), None));
    };
    let length = match bytes[end..] {
        [ESC] => return None,
        [ESC, b'\\', ..] => end + 2,
        [0x07, ..] => end + 1,
        _ => end,
    };
    let reply = String::from_utf8_lossy(&bytes[2..end]);
    let status = reply.starts_with("7501;?").then_some(Input::StatusWanted);
    Some((length, status.or_else(|| background(&reply).map(Input::Background))))
}

fn background(reply: &str) -> Option<[u8; 3]> {
    let channel = |digits: &str| u8::from_str_radix(digits.repeat(2).get(..2)?, 16).ok();
    let mut channels = reply.strip_prefix("11;rgb")?.split_once(':')?.1.split('/').map(channel);
    Some([channels.next()??, channels.next()??, channels.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decodes `bytes` whole and a byte at a time, which must agree.
    fn decode(bytes: &[u8]) -> Vec<Input> {
        let run = |size: usize| {
            let mut decoder = Decoder::new(Duration::ZERO);
            let inputs: Vec<_> = bytes.chunks(size).flat_map(|chunk| decoder.feed(chunk)).collect();
            [inputs, decoder.flush()].concat()
        };
        assert_eq!(run(1), run(bytes.len()));
        run(1)
    }

    #[test]
    fn every_encoding_of_a_key_gives_its_name_and_bytes() {
        let cases = [
            ("\x1b[D", "left"),
            ("\x1bOA", "up"),
            ("\x1b[1;5C", "ctrl+right"),
            ("\x1b\x1b[A", "alt+up"),
            ("\x1b[13;2u", "shift+enter"),
            ("\x1b[27;2;13~", "shift+enter"),
            ("\x1b[27;6;80~", "ctrl+shift+p"),
            ("\x1b[1089::99;5u", "ctrl+c"),
            ("\x1b[99;69u", "ctrl+c"),
            ("\x1b[57414u", "enter"),
            ("\x1b\r", "alt+enter"),
            ("\x1b[Z", "shift+tab"),
            ("\x1b[15~", "f5"),
            ("\x1b\x1d", "ctrl+alt+]"),
            ("\x1f", "ctrl+-"),
            ("\n", "ctrl+j"),
            ("L", "shift+l"),
            ("😀", "😀"),
            ("\x1b", "escape"),
        ];
        for (bytes, name) in cases {
            let key = Key::parse(name).unwrap();
            assert_eq!(key.to_string(), name);
            assert_eq!(decode(bytes.as_bytes()), [Input::Key(key, bytes.into())], "{name}");
        }
    }

    #[test]
    fn replies_and_broken_bytes_type_nothing() {
        assert_eq!(decode(b"\x1b[?62;c\x1b[I\xff\x1b[97;1:3u\x1b]4;1;x\x07"), []);
        assert_eq!(decode(b"\x1b]11;rgb:ffff/8080/0000\x1b\\"), [Input::Background([255, 128, 0])]);
    }

    #[test]
    fn a_paste_is_one_input_even_without_its_end_marker() {
        let paste = [Input::Paste("a\nb\tc\n".into())];
        assert_eq!(decode(b"\x1b[200~a\r\nb\tc\r\x1b[201~"), paste);
        assert_eq!(decode(b"\x1b[200~a\r\nb\tc\r"), paste);
    }

    #[test]
    fn a_paste_past_the_limit_is_refused() {
        let bytes = [PASTE_START, &vec![b'x'; PASTE_LIMIT + 1], PASTE_END].concat();
        assert_eq!(Decoder::new(Duration::ZERO).feed(&bytes), [Input::PasteTooLong]);
    }
}
