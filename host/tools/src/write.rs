//! The `write` tool.

use pi_protocol::{ToolContext, ToolOutput};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Error, Options, Result,
    builtin::{Builtin, Description, in_background},
    error::refuse,
    files, paths,
};

pub struct Write;

#[derive(Deserialize)]
pub struct Arguments {
    path: String,
    content: String,
}

impl Builtin for Write {
    type Arguments = Arguments;

    fn describe() -> Description {
        Description {
            name: "write",
            summary: "Create a file, or replace all of one",
            text: "Save text as a file, replacing whatever it held. Missing folders are created.",
            guidelines: &["Keep write for new files and full rewrites; change part of a file with edit."],
            required: &["path", "content"],
            properties: json!({
                "path": {"type": "string", "description": "The file, absolute or relative to the working folder"},
                "content": {"type": "string", "description": "Everything that the file should hold"},
            }),
        }
    }

    async fn call(
        &self,
        arguments: Arguments,
        options: &Options,
        context: ToolContext,
    ) -> Result<ToolOutput> {
        let Arguments { path: typed, content } = arguments;
        if typed.ends_with('/') {
            refuse!("Can't write {typed}: that names a folder. Add the name of the file.");
        }
        let path = paths::resolve(&typed, &options.cwd);
        let turn = context.cancel.run_until_cancelled(files::TURNS.write()).await.ok_or(Error::Aborted)?;
        in_background(move || {
            let _turn = turn;
            let is_legacy = || pi_files::read_bytes(&path).ok().flatten().is_some_and(|old| !pi_files::decodes_whole(&old));
            if content.contains(char::REPLACEMENT_CHARACTER) && path.is_file() && is_legacy() {
                refuse!(
                    "{typed} is not UTF-8, and writing \u{fffd} would destroy the characters that it stands for. \
                     Use edit, or convert the file with iconv first."
                );
            }
            files::save(&path, content.as_bytes())?;
            Ok(ToolOutput::text(format!("Wrote {} bytes to {typed}.", content.len())))
        })
        .await
    }
}
