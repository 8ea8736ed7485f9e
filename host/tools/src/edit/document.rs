//! A file's text in a form that can be searched, and saved again byte for byte.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

pub struct Document {
    /// Without a byte order mark. UTF-16 has become UTF-8; any other bytes are as they were.
    pub text: Vec<u8>,
    /// The encoding that a byte order mark named.
    marked: Option<&'static Encoding>,
}

impl Document {
    /// `None` for UTF-16 that would not survive the round trip.
    pub fn decode(mut bytes: Vec<u8>) -> Option<Self> {
        let Some((encoding, mark_length)) = Encoding::for_bom(&bytes) else {
            return Some(Self { text: bytes, marked: None });
        };
        bytes.drain(..mark_length);
        if encoding == UTF_16LE || encoding == UTF_16BE {
            bytes = encoding.decode_without_bom_handling_and_without_replacement(&bytes)?.into_owned().into();
        }
        Some(Self { text: bytes, marked: Some(encoding) })
    }

    /// Whether it is in an encoding such as Latin-1 or Shift JIS, and not UTF-8 with a stray byte.
    pub fn is_in_legacy_encoding(&self) -> bool {
        let (mut invalid, mut beyond_ascii) = (0, 0);
        for chunk in self.text.utf8_chunks() {
            invalid += chunk.invalid().len();
            beyond_ascii += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        }
        invalid > beyond_ascii
    }

    /// The file content for `text`, with this document's encoding and mark.
    pub fn encode_like(&self, text: &[u8]) -> Vec<u8> {
        let Some(encoding) = self.marked else { return text.into() };
        let marked = ["\u{feff}".as_bytes(), text].concat();
        let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
            String::from_utf8_lossy(&marked).encode_utf16().flat_map(to_bytes).collect()
        };
        if encoding == UTF_16LE {
            utf16(u16::to_le_bytes)
        } else if encoding == UTF_16BE {
            utf16(u16::to_be_bytes)
        } else {
            marked
        }
    }
}
