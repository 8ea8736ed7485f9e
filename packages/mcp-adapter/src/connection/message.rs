//! Reads what a server sends, which is not always the valid JSON-RPC that it should be.

use std::fmt;

use pi_sdk::prelude::*;
use serde::de::IgnoredAny;

const PARSE_ERROR: i64 = -32700;

/// A JSON-RPC error.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Refusal {
    code: i64,
    message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (code {})", self.message, self.code)
    }
}

impl std::error::Error for Refusal {}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Incoming {
    pub id: Option<Value>,
    pub method: Option<String>,
    pub params: Value,
    pub result: Value,
    pub error: Option<Refusal>,
}

/// Enough of a message to tell whose answer it is, however deep or odd the rest.
#[derive(Deserialize)]
struct Envelope {
    id: Value,
    method: Option<IgnoredAny>,
}

/// One message, or the several of a batch. Banners and other noise give none.
pub fn parse(bytes: &[u8]) -> Vec<Incoming> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let read = |text: &str| match text.starts_with('[') {
        true => serde_json::from_str(text),
        false => serde_json::from_str(text).map(|message| vec![message]),
    };
    read(text).or_else(|_| read(&without_half_pairs(text))).unwrap_or_else(|error| {
        // Dropping an answer would leave its request to wait for the timeout.
        let Ok(Envelope { id, method: None }) = serde_json::from_str(text) else { return Vec::new() };
        let error = Refusal { code: PARSE_ERROR, message: format!("its answer can't be read: {error}") };
        vec![Incoming { id: Some(id), error: Some(error), ..Incoming::default() }]
    })
}

/// A JavaScript server that cuts a text short may cut an emoji, and sends the half as an escape.
fn without_half_pairs(json: &str) -> String {
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let mut units = Vec::new();
        while let Some((unit, after)) = split_escape(rest) {
            units.push(unit);
            rest = after;
        }
        if units.is_empty() {
            let (escape, after) = rest.split_at(rest.ceil_char_boundary(2));
            mended += escape;
            rest = after;
        }
        mended.extend(String::from_utf16_lossy(&units).encode_utf16().map(|unit| format!("\\u{unit:04x}")));
    }
    mended + rest
}

fn split_escape(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.strip_prefix("\\u")?.split_at_checked(4)?;
    Some((u16::from_str_radix(digits, 16).ok()?, rest))
}

/// The number of one of our requests, which some servers send back as text.
pub fn request_number(id: &Value) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_halves_of_pairs_are_replaced() {
        let messages = parse(br#"[{"result": "\ud83d\ude00\ud83d \\ud83d \ude00\"\n"}]"#);
        assert_eq!(messages[0].result, "😀\u{fffd} \\ud83d \u{fffd}\"\n");
    }
}
