//! JSON as models and their servers really write it.

use std::borrow::Cow;

use pi_protocol::{JsonObject, json};
use serde_json::Value;

/// Decodes the inside of a JSON string. Servers written in JavaScript may cut between the halves of a
/// surrogate pair, so a high half at the end waits in `held` for the next piece.
pub(crate) fn unescape<'a>(escaped: &'a str, held: &mut String) -> Cow<'a, str> {
    if held.is_empty() && !escaped.contains('\\') {
        return escaped.into();
    }
    let mut literal = format!("\"{}{escaped}", std::mem::take(held));
    if let Some((before, last)) =
        literal.len().checked_sub(r"\ud83d".len()).and_then(|at| literal.split_at_checked(at))
    {
        let unit = last.strip_prefix(r"\u").and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let backslash_is_escaped = before.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        if matches!(unit, Some(0xD800..=0xDBFF)) && !backslash_is_escaped {
            *held = literal.split_off(before.len());
        }
    }
    literal.push('"');
    json::from_slice::<String>(literal.as_bytes()).unwrap_or_else(|_| escaped.to_owned()).into()
}

/// A call's whole arguments. Text that stops early is an error, never a shorter object.
pub(crate) fn parse_arguments(text: &str) -> serde_json::Result<JsonObject> {
    if text.trim().is_empty() {
        return Ok(JsonObject::new());
    }
    let value = json::from_bounded_slice(text.as_bytes())
        .or_else(|error| json::from_bounded_slice(mend_strings(text).as_bytes()).map_err(|_| error))?;
    match value {
        Value::Null => Ok(JsonObject::new()),
        Value::String(encoded_twice) => json::from_bounded_slice(encoded_twice.as_bytes()),
        other => serde_json::from_value(other),
    }
}

/// Escapes what models leave bare inside strings: control characters, and backslashes as in `\d`.
fn mend_strings(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    let mut in_string = false;
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        match character {
            '\\' if in_string => {
                let is_escape = match rest.as_str().as_bytes() {
                    [b'u', digits @ ..] => {
                        digits.get(..4).is_some_and(|four| four.iter().all(u8::is_ascii_hexdigit))
                    }
                    [next, ..] => br#""\/bfnrt"#.contains(next),
                    [] => false,
                };
                mended.push('\\');
                mended.extend(if is_escape { rest.next() } else { Some('\\') });
            }
            '\0'..' ' if in_string => mended += &format!("\\u{:04x}", u32::from(character)),
            _ => {
                in_string ^= character == '"';
                mended.push(character);
            }
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pair_of_surrogates_may_span_pieces() {
        let mut held = String::new();
        let pieces = [r"a\ud83d", r"\ude00 \\ud83d", r"\ud83d", "b"].map(|piece| unescape(piece, &mut held));
        assert_eq!(pieces.concat(), "a😀 \\ud83d\u{fffd}b");
    }

    #[test]
    fn bare_line_feeds_and_backslashes_are_read_as_meant() {
        let parsed = parse_arguments("{\"a\": \"x\ny\",\n\"b\": \"\\d\\\" C:\\users\"}").unwrap();
        assert_eq!(Value::from(parsed), json!({"a": "x\ny", "b": "\\d\" C:\\users"}));
    }

    #[test]
    fn arguments_that_are_no_whole_object_are_refused() {
        for text in [r#"{"path":"a","content":"hal"#, "[1]", "7", "{}{}"] {
            assert!(parse_arguments(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn mending_leaves_valid_json_as_it_is(key in any::<String>(), text in "(?s).*") {
            let valid = json!({key: [text]}).to_string();
            prop_assert_eq!(mend_strings(&valid), valid);
        }
    }
}
