//! Reads and sets one top-level switch of a front matter, and leaves every other byte alone.

use std::ops::Range;

enum Place {
    /// The key's value, without the space or comment around it.
    Value(Range<usize>),
    /// The key is missing, and the closing line starts here.
    End(usize),
}

fn locate(text: &str, key: &str) -> Option<Place> {
    let mut lines = text.split_inclusive('\n');
    let mut at = lines.next().filter(|line| line.trim_end() == "---")?.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Some(Place::End(at));
        }
        if let Some((name, rest)) = line.split_once(':')
            && name.trim_end().trim_matches(['"', '\'']) == key
        {
            let value = rest.split('#').next().unwrap_or_default().trim_end();
            let end = at + name.len() + 1 + value.len();
            return Some(Place::Value(end - value.trim_start().len()..end));
        }
        at += line.len();
    }
    None
}

pub fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    match locate(text, key)? {
        Place::Value(range) => Some(&text[range]),
        Place::End(_) => None,
    }
}

/// `None` if the text has no front matter.
pub fn set(text: &str, key: &str, value: bool) -> Option<String> {
    let mut changed = text.to_owned();
    match locate(text, key)? {
        Place::Value(range) if range.is_empty() => changed.insert_str(range.start, &format!(" {value}")),
        Place::Value(range) => changed.replace_range(range, &value.to_string()),
        Place::End(at) => {
            let line_end = if text[..at].ends_with("\r\n") { "\r\n" } else { "\n" };
            changed.insert_str(at, &format!("{key}: {value}{line_end}"));
        }
    }
    Some(changed)
}
