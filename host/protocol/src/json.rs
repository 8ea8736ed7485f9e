//! JSON as JavaScript reads and writes it: lone surrogates on the way in, number spelling on the way out.

use std::{borrow::Cow, io};

use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::ser::{Formatter, Serializer};

/// Parses JSON in which a string may hold half a surrogate pair, which becomes U+FFFD.
pub fn from_slice<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|error| match mend_surrogates(json) {
        Cow::Owned(mended) => serde_json::from_slice(&mended),
        Cow::Borrowed(_) => Err(error),
    })
}

/// Refuses JSON from outside that holds over a million values. Parsed, `0,` takes fifty times its size.
pub fn check_value_count(json: &[u8]) -> serde_json::Result<()> {
    const MAX_VALUES: usize = 1_000_000;
    if json.len() <= MAX_VALUES {
        return Ok(());
    }
    let (mut values, mut in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
        if values > MAX_VALUES {
            return Err(serde::de::Error::custom("it is over the limit of a million JSON values"));
        }
    }
    Ok(())
}

/// [`from_slice`], after [`check_value_count`].
pub fn from_bounded_slice<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    check_value_count(json)?;
    from_slice(json)
}

/// Replaces each `\uXXXX` escape that is half a surrogate pair with `\ufffd`. Offsets don't move.
pub fn mend_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    const ESCAPE: usize = r"\ud83d".len();
    let unit_at = |at: usize| {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + ESCAPE), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            Some(0xD800..=0xDFFF) => {
                mended.to_mut()[at..at + ESCAPE].copy_from_slice(br"\ufffd");
                ESCAPE
            }
            _ => 2,
        };
    }
    mended
}

/// Appends `value` to `out` as compact JSON, with whole floats spelled `3` and not `3.0`.
pub fn append<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    value
        .serialize(&mut Serializer::with_formatter(out, JavaScriptNumbers))
        .expect("protocol types have string keys, and a Vec takes every write");
}

/// [`append`], followed by a line feed.
pub fn append_line<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    append(out, value);
    out.push(b'\n');
}

/// [`append`], into a new string.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> String {
    let mut out = Vec::new();
    append(&mut out, value);
    String::from_utf8(out).expect("JSON is UTF-8")
}

/// For `deserialize_with`: `null` counts as the default value.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

struct JavaScriptNumbers;

impl Formatter for JavaScriptNumbers {
    fn write_f64<W: io::Write + ?Sized>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        match value.abs() {
            0.0 => out.write_all(b"0"),
            1e-6..1e21 => write!(out, "{value}"),
            ..1e-6 => write!(out, "{value:e}"),
            _ => out.write_all(format!("{value:e}").replace('e', "e+").as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_surrogates_become_replacement_characters() {
        let text: String = from_slice(br#""\ud83d\ude00 \ud83d x \ude00 \\ud83d""#).unwrap();
        assert_eq!(text, "😀 \u{fffd} x \u{fffd} \\ud83d");
    }

    #[test]
    fn numbers_are_spelled_as_javascript_spells_them() {
        let numbers = [0.0, -0.0, 3.0, 0.000003, 1.5e-7, 1e21, -2.5];
        assert_eq!(to_string(&numbers), "[0,0,3,0.000003,1.5e-7,1e+21,-2.5]");
    }
}
