//! The `find` tool.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::{DirEntry, WalkState};
use parking_lot::Mutex;
use pi_protocol::{CancellationToken, ToolContext, ToolOutput};
use serde::Deserialize;
use serde_json::json;

use super::Walk;
use crate::{
    Error, Options, Result,
    builtin::{Builtin, Description, count, in_background},
    error::refuse,
    resolve_existing,
    truncate::Listing,
};

const DEFAULT_LIMIT: usize = 1000;

pub struct Find;

#[derive(Deserialize)]
pub struct Arguments {
    pattern: String,
    path: Option<String>,
    limit: Option<f64>,
}

impl Builtin for Find {
    type Arguments = Arguments;

    fn describe() -> Description {
        Description {
            name: "find",
            summary: "Find files by name, skipping what .gitignore excludes",
            text: "Find files and folders whose names match a glob, skipping what .gitignore excludes. \
                   Paths are given from the folder searched.",
            guidelines: &[],
            required: &["pattern"],
            properties: json!({
                "pattern": {
                    "type": "string",
                    "description": "A glob. '*.rs' matches names at any depth; one with a '/', such as 'src/**/*.rs', \
                                    matches paths from the folder searched",
                },
                "path": {"type": "string", "description": "The folder to search; the working folder if left out"},
                "limit": {"type": "number", "description": "The most paths to return; 1000 if left out"},
            }),
        }
    }

    async fn call(
        &self,
        arguments: Arguments,
        options: &Options,
        context: ToolContext,
    ) -> Result<ToolOutput> {
        let root = resolve_existing(&arguments.path.unwrap_or_default(), &options.cwd);
        let limit = count(arguments.limit, DEFAULT_LIMIT);
        in_background(move || find(root, &arguments.pattern, limit, &context.cancel)).await
    }
}

fn find(root: PathBuf, pattern: &str, limit: usize, cancel: &CancellationToken) -> Result<ToolOutput> {
    let walk = Walk::new(root, ".fdignore")?;
    if !walk.is_folder {
        refuse!("Can't search {}: it is not a folder.", walk.root.display());
    }
    let glob = GlobBuilder::new(if pattern.is_empty() { "*" } else { pattern.trim_start_matches("./") })
        .literal_separator(true)
        .case_insensitive(!pattern.chars().any(char::is_uppercase))
        .build()
        .map_err(|error| Error::Refused(format!("The pattern is not a valid glob: {error}")))?;
    let (is_absolute, is_path) = (pattern.starts_with('/'), pattern.contains('/'));
    let found = Mutex::new(Vec::new());
    let unreadable = walk.run(cancel, || {
        let (matcher, walk, found) = (glob.compile_matcher(), &walk, &found);
        move |entry: &DirEntry| {
            let subject = match (is_absolute, is_path) {
                (true, _) => entry.path(),
                (false, true) => walk.shown(entry.path()),
                (false, false) => Path::new(entry.file_name()),
            };
            if entry.depth() == 0 || !matcher.is_match(subject) {
                return Ok(WalkState::Continue);
            }
            let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
            let row = format!("{}{slash}", walk.shown(entry.path()).display());
            let mut found = found.lock();
            found.push(row);
            Ok(if found.len() > limit { WalkState::Quit } else { WalkState::Continue })
        }
    })?;
    let mut listing = Listing { rows: found.into_inner(), ..Listing::default() };
    listing.rows.sort_unstable();
    if listing.rows.len() > limit {
        listing.rows.truncate(limit);
        listing.note_limit("resultLimitReached", limit);
    }
    unreadable.note_in(&mut listing);
    Ok(listing.into_output("No files match."))
}
