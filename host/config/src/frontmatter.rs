//! The YAML block at the top of a skill or prompt template.

use std::borrow::Cow;
use std::path::Path;

use serde_json::{Map, Value};

/// A Markdown file, split at the end of its front matter.
#[derive(Debug, PartialEq)]
pub struct Document {
    /// The front matter's keys.
    pub fields: Map<String, Value>,
    /// What follows it, with LF line ends.
    pub body: String,
}

impl Document {
    pub(crate) fn read(
        path: &Path,
        diagnostics: &mut Vec<crate::Diagnostic>,
    ) -> Result<Self, pi_files::Error> {
        Ok(Self::parse(&crate::problems::read_found(path, diagnostics)?))
    }

    /// Splits a text. One with no front matter is all body.
    pub fn parse(text: &str) -> Self {
        let text = with_line_feeds(text);
        match split(&text) {
            Some((yaml, body)) => {
                let fields = parse_mapping(yaml).unwrap_or_else(|| parse_entry_by_entry(yaml));
                Self { fields, body: body.trim().to_owned() }
            }
            None => Self { fields: Map::new(), body: text },
        }
    }

    /// A field as the text its author meant: YAML reads `404` as a number and `[file]` as a list.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        let text = as_text(self.fields.get(key)?)?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        match self.text(key)?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }
}

pub(crate) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        Value::Array(items) => {
            Some(format!("[{}]", items.iter().filter_map(as_text).collect::<Vec<_>>().join(", ")).into())
        }
        Value::Null | Value::Object(_) => None,
    }
}

fn split(text: &str) -> Option<(&str, &str)> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let (first, rest) = text.trim_start().split_once('\n')?;
    if !is_fence(first) {
        return None;
    }
    let mut offset = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) {
            return Some((&rest[..offset], &rest[offset + line.len()..]));
        }
        offset += line.len();
    }
    None
}

fn parse_mapping(yaml: &str) -> Option<Map<String, Value>> {
    serde_saphyr::from_str_with_options(yaml, serde_saphyr::options! { strict_booleans: true }).ok()
}

/// People write `description: Use when: tests fail`, which isn't YAML. Each top-level entry is parsed alone,
/// and one that fails is taken as the text after its first colon.
fn parse_entry_by_entry(yaml: &str) -> Map<String, Value> {
    let mut entries = Vec::<String>::new();
    for line in yaml.split_inclusive('\n').filter(|line| !line.starts_with('#')) {
        match entries.last_mut() {
            Some(entry) if line.starts_with([' ', '\t', '\n', '-']) => entry.push_str(line),
            _ => entries.push(line.to_owned()),
        }
    }
    let mut fields = Map::new();
    for entry in entries {
        if let Some(parsed) = parse_mapping(&entry) {
            fields.extend(parsed);
        } else if let Some((key, value)) = entry.split_once(':') {
            let lines: Vec<&str> = value.lines().map(str::trim).collect();
            fields.insert(key.trim().to_owned(), lines.join(" ").into());
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_read_as_their_author_meant() {
        for (yaml, expected) in [
            ("x: Use when: tests fail\ny: 1", "Use when: tests fail"),
            ("x: Use when: tests\n  fail", "Use when: tests fail"),
            ("x: >-\n  one <a>\n  two\ny: a: b", "one <a> two"),
            ("x: [focus]", "[focus]"),
            ("x: [from] [to]", "[from] [to]"),
            ("x: no", "no"),
            ("x: 404", "404"),
            ("x: first\nx: second", "second"),
        ] {
            let document = Document::parse(&format!("---\n{yaml}\n---\nbody"));
            assert_eq!(document.text("x").as_deref(), Some(expected), "{yaml}");
        }
    }

    #[test]
    fn only_the_first_closing_fence_ends_the_front_matter() {
        assert_eq!(Document::parse("---\r\nx: 1\r\n--- \r\na\r\n---\r\nb\r\n").body, "a\n---\nb");
        assert_eq!(Document::parse("---\nnever closed").body, "---\nnever closed");
        assert_eq!(Document::parse("---\n---\nbody").body, "body");
    }
}
