//! JSON files that people edit. Comments and trailing commas are accepted, and survive a change.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::fs;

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

/// Reads a JSON file. One that is missing or empty is `None`; an error names the file and the line.
pub fn read<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<Option<T>> {
    let Some(text) = fs::optional(fs::read_to_string(&path))? else { return Ok(None) };
    jsonc_parser::parse_to_serde_value(&text, &DIALECT).with_context(|| invalid(path.as_ref()))
}

/// Replaces a JSON file that only the extension writes, such as a cache.
pub fn write(path: impl AsRef<Path>, value: &impl Serialize) -> Result<()> {
    fs::write(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Sets one nested key of a JSON file, under its lock, and leaves the rest as it is. `None` removes the key.
///
/// A file that doesn't parse is never overwritten.
pub async fn set(path: impl AsRef<Path>, keys: &[&str], value: impl Serialize) -> Result<()> {
    let (path, value) = (path.as_ref(), serde_json::to_value(value)?);
    let (key, parents) = keys.split_last().context("no key was given")?;
    let _lock = fs::lock(path).await?;
    let text = fs::optional(fs::read_to_string(path))?.unwrap_or_default();
    let root = CstRootNode::parse(&text, &DIALECT).with_context(|| invalid(path))?;

    let mut object =
        root.object_value_or_create().with_context(|| format!("{}: not an object", invalid(path)))?;
    for parent in parents {
        let child = object.object_value_or_create(parent);
        object = child.with_context(|| format!("{}: `{parent}` is not an object", invalid(path)))?;
    }
    match (object.get(key), value) {
        (None, Value::Null) => return Ok(()),
        (Some(property), Value::Null) => property.remove(),
        (Some(property), value) => property.set_value(input(value)),
        (None, value) => drop(object.append(key, input(value))),
    }
    fs::write(path, root.to_string())
}

fn invalid(path: &Path) -> String {
    format!("{} is invalid", path.display())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => items.into_iter().map(input).collect::<Vec<_>>().into(),
        Value::Object(keys) => {
            CstInputValue::Object(keys.into_iter().map(|(key, it)| (key, input(it))).collect())
        }
    }
}
