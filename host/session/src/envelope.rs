//! Reads a line's type, id and parent without decoding the rest of it.

use std::borrow::Cow;

use pi_protocol::json;
use serde::{Deserialize, de::DeserializeOwned};

/// The entry types that are looked for without decoding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Message,
    ModelChange,
    ThinkingLevelChange,
    Compaction,
    Custom,
    Label,
    SessionInfo,
    Other,
}

impl Kind {
    pub fn named(name: &[u8]) -> Self {
        match name {
            b"message" => Self::Message,
            b"model_change" => Self::ModelChange,
            b"thinking_level_change" => Self::ThinkingLevelChange,
            b"compaction" => Self::Compaction,
            b"custom" => Self::Custom,
            b"label" => Self::Label,
            b"session_info" => Self::SessionInfo,
            _ => Self::Other,
        }
    }
}

/// A line's place in the tree.
#[derive(Debug, PartialEq)]
pub struct Envelope<'a> {
    pub kind: Kind,
    pub id: Cow<'a, [u8]>,
    pub parent: Option<Cow<'a, [u8]>>,
}

impl<'a> Envelope<'a> {
    /// Works on a line that was cut short too, as long as these fields come first.
    pub fn of(line: &'a [u8]) -> Option<Self> {
        Self::from_leading_fields(line).or_else(|| Self::from_whole_line(line))
    }

    /// Most lines start with a few plain strings, so the cost doesn't depend on the size of the message.
    fn from_leading_fields(line: &'a [u8]) -> Option<Self> {
        let mut rest = after(line, b"{")?;
        let (mut kind, mut id, mut parent) = (None, None, None);
        loop {
            let key = plain_string(&mut rest)?;
            rest = after(rest, b":")?;
            let value = match after(rest, b"null") {
                Some(tail) => {
                    rest = tail;
                    None
                }
                None => Some(plain_string(&mut rest)?),
            };
            match key {
                b"type" => kind = value,
                b"id" => id = value,
                b"parentId" => parent = Some(value),
                _ => {}
            }
            if let (Some(kind), Some(id), Some(parent)) = (kind, id, parent) {
                return Some(Self { kind: Kind::named(kind), id: id.into(), parent: parent.map(Cow::from) });
            }
            rest = after(rest, b",")?;
        }
    }

    fn from_whole_line(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            r#type: String,
            id: String,
            parent_id: Option<String>,
        }
        let fields: Fields = decode(line).ok()?;
        let envelope = Self {
            kind: Kind::named(fields.r#type.as_bytes()),
            id: fields.id.into_bytes().into(),
            parent: fields.parent_id.map(|id| id.into_bytes().into()),
        };
        (fields.r#type != "session").then_some(envelope)
    }
}

/// Decodes a line. Bytes that are not UTF-8 become U+FFFD, as they do in pi.
pub fn decode<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<T> {
    json::from_slice(line).or_else(|error| match String::from_utf8_lossy(line) {
        Cow::Owned(mended) => json::from_slice(mended.as_bytes()),
        Cow::Borrowed(_) => Err(error),
    })
}

fn after<'a>(text: &'a [u8], token: &[u8]) -> Option<&'a [u8]> {
    text.trim_ascii_start().strip_prefix(token)
}

/// Takes an ASCII string that has no escapes from the front of `text`.
fn plain_string<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let inside = after(text, b"\"")?;
    let (string, rest) =
        inside.split_at(inside.iter().position(|byte| matches!(byte, b'"' | b'\\' | 0x80..))?);
    *text = rest.strip_prefix(b"\"")?;
    Some(string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_spacing_and_escapes_make_no_difference() {
        let expected = Envelope { kind: Kind::Custom, id: b"a".into(), parent: Some(b"b".into()) };
        for line in [
            r#"{"type":"custom","id":"a","parentId":"b","data":{"cut sh"#,
            r#"{ "id": "a", "parentId": "b", "timestamp": "", "type": "custom" }"#,
            r#"{"type":"custom","data":{"id":"x","parentId":null},"id":"a","parentId":"b"}"#,
            r#"{"type":"custom","id":"\u0061","parentId":"b"}"#,
        ] {
            assert_eq!(Envelope::of(line.as_bytes()).as_ref(), Some(&expected), "{line}");
        }
    }
}
