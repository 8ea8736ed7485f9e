//! The `grep` tool.

use std::{
    io,
    path::{Path, PathBuf},
};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::{DirEntry, WalkState, overrides::OverrideBuilder};
use parking_lot::Mutex;
use pi_protocol::{CancellationToken, ToolContext, ToolOutput};
use serde::Deserialize;
use serde_json::json;

use super::Walk;
use crate::{
    Error, Options, Result,
    builtin::{Builtin, Description, count, in_background},
    files, resolve_existing,
    truncate::{Listing, MAX_BYTES, MAX_LINES},
};

const DEFAULT_LIMIT: usize = 100;
const MAX_LINE_CHARS: usize = 500;
/// A file with a longer line than this is reported as unreadable.
const MAX_BUFFER_BYTES: usize = 128 << 20;

pub struct Grep;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    ignore_case: Option<bool>,
    literal: Option<bool>,
    context: Option<f64>,
    limit: Option<f64>,
}

impl Builtin for Grep {
    type Arguments = Arguments;

    fn describe() -> Description {
        Description {
            name: "grep",
            summary: "Search inside files, skipping what .gitignore excludes",
            text: "Search inside files, skipping binary ones and what .gitignore excludes. Each match is given as \
                   path:line: text, cut at 500 characters.",
            guidelines: &[],
            required: &["pattern"],
            properties: json!({
                "pattern": {"type": "string", "description": "A regular expression in ripgrep's syntax, matched within one line"},
                "path": {"type": "string", "description": "The folder or file to search; the working folder if left out"},
                "glob": {"type": "string", "description": "Search only files that match, such as '*.rs' or 'src/**/*.rs'"},
                "ignoreCase": {"type": "boolean", "description": "Whether upper and lower case are the same"},
                "literal": {"type": "boolean", "description": "Whether the pattern is plain text"},
                "context": {"type": "number", "description": "How many lines to show on each side of a match"},
                "limit": {"type": "number", "description": "The most matches to return; 100 if left out"},
            }),
        }
    }

    async fn call(
        &self,
        arguments: Arguments,
        options: &Options,
        context: ToolContext,
    ) -> Result<ToolOutput> {
        let root = resolve_existing(arguments.path.as_deref().unwrap_or_default(), &options.cwd);
        let cancel = context.cancel.clone();
        // The search notices an abort only between files, and one file can be huge.
        let search = in_background(move || grep(root, &arguments, &cancel));
        context.cancel.run_until_cancelled(search).await.ok_or(Error::Aborted)?
    }
}

/// A line of the result.
struct Row {
    number: u64,
    text: String,
    is_match: bool,
    is_cut: bool,
}

/// The rows found so far, in one file or in all.
#[derive(Default, Clone, Copy)]
struct Size {
    matches: usize,
    bytes: usize,
}

impl Size {
    /// One match past the limit proves that the limit left something out.
    fn is_enough(self, limit: usize) -> bool {
        self.matches > limit || self.bytes > MAX_BYTES
    }
}

fn grep(root: PathBuf, arguments: &Arguments, cancel: &CancellationToken) -> Result<ToolOutput> {
    let matcher = matcher(arguments)?;
    let walk = walk(root, arguments.glob.as_deref().unwrap_or_default())?;
    let limit = count(arguments.limit, DEFAULT_LIMIT);
    let context = (arguments.context.unwrap_or(0.0) as usize).min(MAX_LINES);
    // A file that was asked for by name is searched even if it looks binary.
    let binary = if walk.is_folder { BinaryDetection::quit(0) } else { BinaryDetection::convert(0) };
    let mut searchers = SearcherBuilder::new();
    searchers
        .heap_limit(Some(MAX_BUFFER_BYTES))
        .binary_detection(binary)
        .before_context(context)
        .after_context(context);

    let found = Mutex::new((Vec::new(), Size::default()));
    let unreadable = walk.run(cancel, || {
        let (mut searcher, matcher, found, walk) = (searchers.build(), matcher.clone(), &found, &walk);
        move |entry: &DirEntry| {
            if walk.is_folder && !entry.file_type().is_some_and(|kind| kind.is_file()) {
                return Ok(WalkState::Continue);
            }
            let mut hits = Hits { rows: Vec::new(), size: Size::default(), limit };
            let searched = searcher.search_path(&matcher, entry.path(), &mut hits);
            searched.map_err(|error| format!("{}: {error}", entry.path().display()))?;
            if hits.rows.is_empty() {
                return Ok(WalkState::Continue);
            }
            let (files, total) = &mut *found.lock();
            files.push((walk.shown(entry.path()).to_owned(), hits.rows));
            *total =
                Size { matches: total.matches + hits.size.matches, bytes: total.bytes + hits.size.bytes };
            Ok(if total.is_enough(limit) { WalkState::Quit } else { WalkState::Continue })
        }
    })?;

    let (mut files, total) = found.into_inner();
    files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let mut listing = list(&files, limit, context as u64);
    if total.matches > limit {
        listing.note_limit("matchLimitReached", limit);
    }
    unreadable.note_in(&mut listing);
    Ok(listing.into_output("No matches."))
}

fn matcher(arguments: &Arguments) -> Result<RegexMatcher> {
    RegexMatcherBuilder::new()
        .case_insensitive(arguments.ignore_case == Some(true))
        .fixed_strings(arguments.literal == Some(true))
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&arguments.pattern)
        .map_err(|error| {
            Error::Refused(format!(
                "The pattern can't be used: {error}\nFor plain text, set literal to true."
            ))
        })
}

fn walk(root: PathBuf, glob: &str) -> Result<Walk> {
    let mut walk = Walk::new(root, ".rgignore")?;
    if !walk.is_folder {
        files::open(&walk.root)?;
    }
    // In these globs a leading `/` stands for the root, and `./` for nothing.
    let (negation, glob) = glob.split_at(usize::from(glob.starts_with('!')));
    let glob = glob
        .strip_prefix("./")
        .map_or_else(|| format!("{negation}{glob}"), |rest| format!("{negation}/{rest}"));
    let only = OverrideBuilder::new(&walk.root).add(&glob).and_then(|globs| globs.build());
    walk.builder.overrides(only.map_err(|error| Error::Refused(format!("The glob is not valid: {error}")))?);
    Ok(walk)
}

/// The first `limit` matches, with the context that follows the last of them.
fn list(files: &[(PathBuf, Vec<Row>)], limit: usize, context: u64) -> Listing {
    let mut listing = Listing::default();
    let mut matches = 0;
    let mut is_any_cut = false;
    for (path, rows) in files {
        let mut last_match = None;
        for row in rows {
            let is_match = row.is_match && matches < limit;
            if matches == limit && last_match.is_none_or(|last| row.number > last + context) {
                break;
            }
            if is_match {
                (matches, last_match) = (matches + 1, Some(row.number));
            }
            is_any_cut |= row.is_cut;
            listing.rows.push(format_row(path, row, if is_match { ':' } else { '-' }));
        }
    }
    if is_any_cut {
        listing
            .notes
            .push(format!("Lines longer than {MAX_LINE_CHARS} characters are cut; read shows them whole"));
        listing.details.insert("linesTruncated".into(), true.into());
    }
    listing
}

fn format_row(path: &Path, row: &Row, mark: char) -> String {
    format!("{}{mark}{}{mark} {}{}", path.display(), row.number, row.text, if row.is_cut { "…" } else { "" })
}

/// Collects the rows of one file.
struct Hits {
    rows: Vec<Row>,
    size: Size,
    limit: usize,
}

impl Hits {
    fn add(&mut self, number: Option<u64>, line: &[u8], is_match: bool) -> io::Result<bool> {
        let start =
            String::from_utf8_lossy(&line[..line.len().min((MAX_LINE_CHARS + 2) * char::MAX_LEN_UTF8)]);
        let line = start.trim_end_matches(['\r', '\n']);
        let text: String = line.chars().take(MAX_LINE_CHARS).collect();
        self.size.matches += usize::from(is_match);
        self.size.bytes += text.len() + 2;
        self.rows.push(Row {
            number: number.unwrap_or_default(),
            is_cut: text.len() < line.len(),
            text,
            is_match,
        });
        Ok(!self.size.is_enough(self.limit))
    }
}

impl Sink for Hits {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.add(found.line_number(), found.bytes(), true)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        self.add(near.line_number(), near.bytes(), false)
    }
}
