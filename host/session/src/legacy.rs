//! Brings files of format versions 1 and 2, and files saved again as UTF-16, to the current form.

use std::{io, path::Path};

use indexmap::IndexMap;
use pi_protocol::json;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    Error, Result, envelope,
    error::failed_to,
    header::{self, Start},
    source::Source,
};

/// A JSON object whose values keep their spelling, so that changing one field disturbs no other.
pub struct Fields(IndexMap<String, Box<RawValue>>);

impl Fields {
    pub fn of(line: &[u8]) -> Option<Self> {
        envelope::decode(line).ok().map(Self)
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.get())
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.into(), to_raw_value(&value).expect("plain values serialise"));
    }

    pub fn append_to(&self, out: &mut Vec<u8>) {
        json::append_line(out, &self.0);
    }
}

/// Reads `path` in the current format. The source is in memory if the file itself is not in that format.
pub fn load(path: &Path) -> Result<(Source, Start)> {
    let read = || -> io::Result<_> {
        let mut source = Source::open(path)?;
        if matches!(source.read(0..source.len().min(2))?[..], [0xFF, 0xFE] | [0xFE, 0xFF]) {
            source = pi_files::decode(&source.read(0..source.len())?).into_owned().into_bytes().into();
        }
        let Some(start) = header::read(&source)? else { return Ok(None) };
        if start.header.version >= Some(header::VERSION) {
            return Ok(Some((source, start)));
        }
        let source = upgrade(&source, &start)?;
        Ok(header::read(&source)?.map(|start| (source, start)))
    };
    read().map_err(failed_to("read the session", path))?.ok_or_else(|| Error::NoHeader(path.into()))
}

/// Keeps one line for each line, damaged ones as they are, so that line numbers still hold.
fn upgrade(source: &Source, start: &Start) -> io::Result<Source> {
    let mut out = Vec::with_capacity(source.len() as usize);
    let mut position = 0;
    let mut lines = source.lines_from(0);
    while let Some(line) = lines.next_line()? {
        let text = line.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line.bytes).trim_ascii();
        let Some(mut fields) = Fields::of(text) else {
            out.extend(source.read(line.range)?);
            continue;
        };
        if line.range.end == start.offset {
            fields.set("version", header::VERSION);
        } else if start.header.version < Some(2) {
            position += 1;
            link(&mut fields, position);
        }
        rename_hook_role(&mut fields);
        fields.append_to(&mut out);
    }
    Ok(out.into())
}

/// Version 1 is a list without ids, in which a compaction names an entry by position, the header being 0.
fn link(fields: &mut Fields, position: usize) {
    // Ids follow from positions, so two processes that upgrade one file at once agree.
    let id_at = |position: usize| (position > 0).then(|| format!("{position:08x}"));
    fields.set("id", id_at(position));
    fields.set("parentId", id_at(position - 1));
    let kept = fields.0.shift_remove("firstKeptEntryIndex").and_then(|index| index.get().parse().ok());
    if let Some(id) = kept.and_then(id_at) {
        fields.set("firstKeptEntryId", id);
    }
}

fn rename_hook_role(fields: &mut Fields) {
    if let Some(mut message) = fields.get("message").and_then(|message| Fields::of(message.as_bytes()))
        && message.get("role") == Some("\"hookMessage\"")
    {
        message.set("role", "custom");
        fields.set("message", &message.0);
    }
}
