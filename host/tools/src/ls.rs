//! The `ls` tool.

use std::{fs, io, path::Path};

use pi_protocol::{ToolContext, ToolOutput};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Options, Result,
    builtin::{Builtin, Description, count, in_background},
    error::failed_to,
    resolve_existing,
    truncate::Listing,
};

const DEFAULT_LIMIT: usize = 500;

pub struct Ls;

#[derive(Deserialize)]
pub struct Arguments {
    path: Option<String>,
    limit: Option<f64>,
}

impl Builtin for Ls {
    type Arguments = Arguments;

    fn describe() -> Description {
        Description {
            name: "ls",
            summary: "List a folder",
            text: "List what a folder holds, hidden files too, in alphabetical order. Folders end in '/'.",
            guidelines: &[],
            required: &[],
            properties: json!({
                "path": {"type": "string", "description": "The folder; the working folder if left out"},
                "limit": {"type": "number", "description": "The most names to return; 500 if left out"},
            }),
        }
    }

    async fn call(&self, arguments: Arguments, options: &Options, _: ToolContext) -> Result<ToolOutput> {
        let folder = resolve_existing(&arguments.path.unwrap_or_default(), &options.cwd);
        let limit = count(arguments.limit, DEFAULT_LIMIT);
        in_background(move || list(&folder, limit).map_err(failed_to("list", &folder))).await
    }
}

fn list(folder: &Path, limit: usize) -> io::Result<ToolOutput> {
    let mut names =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort_by_cached_key(|name| (name.to_string_lossy().to_lowercase(), name.clone()));
    let row =
        |name| format!("{}{}", Path::new(name).display(), if folder.join(name).is_dir() { "/" } else { "" });
    let mut listing = Listing { rows: names.iter().take(limit).map(row).collect(), ..Listing::default() };
    if names.len() > limit {
        listing.note_limit("entryLimitReached", limit);
    }
    Ok(listing.into_output("The folder is empty."))
}
