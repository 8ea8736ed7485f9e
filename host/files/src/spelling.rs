//! Keys as people type them.

use serde_json::{Map, Value};

/// Gives its `known` spelling to each key that differs from one only in case, in `_` or `-`, or in a final `s`,
/// as `baseURL` does from `baseUrl`. A key that is also there as it should be spelt is left alone.
pub fn respell_keys(object: &mut Map<String, Value>, known: &[&str]) {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        let stem = key.strip_suffix('s').unwrap_or(key);
        stem.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    for &proper in known {
        if !object.contains_key(proper)
            && let Some(typed) = object.keys().find(|key| letters(key).eq(letters(proper))).cloned()
            && let Some(value) = object.shift_remove(&typed)
        {
            object.insert(proper.to_owned(), value);
        }
    }
}
