//! JSON files with comments and trailing commas, read and edited in place.

use std::path::Path;

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstObject, CstRootNode},
    errors::{ParseError, ParseErrorKind},
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Access, Error, Lock, Result, read_text, text::read_to_rewrite, write_atomic};

/// The parser's own limit.
const MAX_NESTING: usize = 512;
/// Up to here a float holds every whole number.
const MAX_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Reads a JSON file. One that is missing, or holds only comments, is `None`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_text(path)?.map_or(Ok(None), |text| parse_json(&text, path))
}

/// Parses the text of the JSON file at `path`. An error gives the line, or the key whose value is wrong.
pub fn parse_json<T: DeserializeOwned>(text: &str, path: &Path) -> Result<Option<T>> {
    let mut value: Value =
        jsonc_parser::parse_to_serde_value(text, &DIALECT).map_err(|error| unparsable(path, &error))?;
    make_whole_numbers_integers(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| Error::invalid(path, error))
}

fn unparsable(path: &Path, error: &ParseError) -> Error {
    if matches!(error.kind(), ParseErrorKind::NestingDepthExceeded) {
        let line = error.line_display();
        return Error::invalid(path, format!("line {line} nests past the limit of {MAX_NESTING} levels"));
    }
    Error::invalid(path, error)
}

/// To JavaScript, and so to pi, `8000.0` and `8e3` are 8000.
fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(keys) => keys.values_mut().for_each(make_whole_numbers_integers),
        _ => {
            if let Some(whole) = value.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < MAX_EXACT) {
                *value = (whole as i64).into();
            }
        }
    }
}

/// Changes the object in a JSON file under pi's lock. Comments, layout and untouched keys stay as they are,
/// and a file that doesn't parse is never overwritten.
pub fn update_json<T>(
    path: &Path,
    access: Access,
    change: impl FnOnce(&mut Map<String, Value>) -> T,
) -> Result<T> {
    update_json_locked(&Lock::acquire(path, Lock::STALE)?, path, access, change)
}

/// [`update_json`], for a caller that already holds the file's lock.
pub fn update_json_locked<T>(
    _lock: &Lock,
    path: &Path,
    access: Access,
    change: impl FnOnce(&mut Map<String, Value>) -> T,
) -> Result<T> {
    let text = read_to_rewrite(path)?;
    let old: Map<String, Value> = parse_json(&text, path)?.unwrap_or_default();
    let mut new = old.clone();
    let outcome = change(&mut new);
    if new != old {
        let root = CstRootNode::parse(&text, &DIALECT).map_err(|error| Error::invalid(path, error))?;
        edit_object(&root.object_value_or_set(), &old, &new);
        write_atomic(path, root.to_string().as_bytes(), access)?;
    }
    Ok(outcome)
}

fn edit_object(node: &CstObject, old: &Map<String, Value>, new: &Map<String, Value>) {
    for key in old.keys().filter(|&key| !new.contains_key(key)) {
        while let Some(property) = node.get(key) {
            property.remove();
        }
    }
    for (key, value) in new.iter().filter(|&(key, value)| old.get(key) != Some(value)) {
        // Where a key is repeated, the last one counts.
        let mut properties = node.properties().into_iter().rev();
        let Some(property) = properties
            .find(|it| it.name().is_some_and(|name| name.decoded_value().is_ok_and(|name| name == *key)))
        else {
            node.append(key, input(value));
            continue;
        };
        match (old.get(key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => {
                edit_object(&property.object_value_or_set(), old, new)
            }
            (Some(Value::Array(old)), Value::Array(new)) => {
                edit_array(&property.array_value_or_set(), old, new)
            }
            _ => property.set_value(input(value)),
        }
    }
}

/// Replaces only the stretch between the common start and the common end.
fn edit_array(node: &CstArray, old: &[Value], new: &[Value]) {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    node.elements().drain(start..old.len() - end).for_each(|element| element.remove());
    for (index, value) in new[..new.len() - end].iter().enumerate().skip(start) {
        node.insert(index, input(value));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(keys) => {
            CstInputValue::Object(keys.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    fn edited(text: &str, change: impl FnOnce(&mut Map<String, Value>)) -> (Result<()>, String) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        fs::write(&path, text).unwrap();
        (update_json(&path, Access::Usual, change), fs::read_to_string(&path).unwrap())
    }

    #[test]
    fn an_edit_keeps_comments_and_other_keys() {
        let text = "{\n  // mine\n  \"odd\": 1.50,\n  \"list\": [\n    \"a\", // first\n    \"b\"\n  ]\n}\n";
        let (_, text) = edited(text, |keys| keys["list"] = json!(["a", "c"]));
        assert_eq!(
            text,
            "{\n  // mine\n  \"odd\": 1.50,\n  \"list\": [\n    \"a\", // first\n    \"c\"\n  ]\n}\n"
        );
    }

    #[test]
    fn the_last_of_a_repeated_key_is_changed() {
        assert_eq!(edited(r#"{"a": 1, "a": 2}"#, |keys| keys["a"] = json!(3)).1, r#"{"a": 1, "a": 3}"#);
    }

    #[test]
    fn a_file_that_does_not_parse_is_left_alone() {
        let (result, text) = edited("{\"theme\": ", |keys| drop(keys.insert("a".into(), json!(1))));
        let message = result.unwrap_err().to_string();
        assert!(message.contains("settings.json") && message.contains("line 1"), "{message}");
        assert_eq!(text, "{\"theme\": ");
    }

    #[test]
    fn runaway_nesting_is_an_error() {
        assert!(parse_json::<Value>(&"[".repeat(100_000), Path::new("deep.json")).is_err());
    }

    #[test]
    fn concurrent_edits_all_land() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("settings.json");
        std::thread::scope(|scope| {
            for n in 0..6 {
                scope.spawn(move || {
                    update_json(path, Access::Usual, |keys| keys.insert(n.to_string(), json!(n))).unwrap()
                });
            }
        });
        assert_eq!(read_json::<Map<String, Value>>(path).unwrap().unwrap().len(), 6);
    }
}
