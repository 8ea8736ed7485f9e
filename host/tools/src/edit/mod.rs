//! The `edit` tool.

mod diff;
mod document;
mod replace;
mod view;

use std::path::Path;

use pi_protocol::{ToolContext, ToolOutput};
use serde::Deserialize;
use serde_json::{Value, json};

use self::document::Document;
pub use self::{
    diff::{Details as EditDetails, between as diff},
    replace::{Problem as EditProblem, Replacement, apply as apply_edits},
};
use crate::{
    Error, Options, Result,
    builtin::{Builtin, Description, in_background},
    error::refuse,
    files, resolve_existing,
};

const MAX_FILE_BYTES: u64 = 256 << 20;

pub struct Edit;

#[derive(Deserialize)]
pub struct Arguments {
    path: String,
    edits: Vec<Replacement>,
}

impl Builtin for Edit {
    type Arguments = Arguments;

    fn describe() -> Description {
        Description {
            name: "edit",
            summary: "Replace exact pieces of text in a file, several in one call",
            text: "Replace pieces of text in one file. Each oldText must occur exactly once in the file as it is \
                   before the call, and no two may overlap. If any edit fails, none is made.",
            guidelines: &[
                "Put all the changes to one file in one edit call.",
                "Copy oldText exactly, and only as much of it as makes it unique.",
            ],
            required: &["path", "edits"],
            properties: json!({
                "path": {"type": "string", "description": "The file, absolute or relative to the working folder"},
                "edits": {
                    "type": "array",
                    "description": "The replacements, in any order",
                    "items": {
                        "type": "object",
                        "required": ["oldText", "newText"],
                        "properties": {
                            "oldText": {"type": "string", "description": "The text to replace, white space included"},
                            "newText": {"type": "string", "description": "What takes its place"},
                        },
                    },
                },
            }),
        }
    }

    /// Models also send `edits` as a string of JSON, as one object, or as a pair beside `path`.
    fn mend(mut arguments: Value) -> Value {
        let Some(fields) = arguments.as_object_mut() else { return arguments };
        if let Some(edits) = fields.get_mut("edits") {
            if let Some(parsed) = edits.as_str().and_then(|text| serde_json::from_str(text).ok()) {
                *edits = parsed;
            }
            if edits.is_object() {
                *edits = json!([edits.take()]);
            }
        }
        if ["oldText", "newText"].iter().all(|&key| fields.get(key).is_some_and(Value::is_string)) {
            let pair =
                json!({"oldText": fields.shift_remove("oldText"), "newText": fields.shift_remove("newText")});
            match fields.get_mut("edits") {
                Some(Value::Array(edits)) => edits.push(pair),
                _ => drop(fields.insert("edits".into(), json!([pair]))),
            }
        }
        arguments
    }

    async fn call(
        &self,
        arguments: Arguments,
        options: &Options,
        context: ToolContext,
    ) -> Result<ToolOutput> {
        let turn = context.cancel.run_until_cancelled(files::TURNS.write()).await.ok_or(Error::Aborted)?;
        let path = resolve_existing(&arguments.path, &options.cwd);
        in_background(move || {
            let _turn = turn;
            edit(&path, &arguments)
        })
        .await
    }
}

fn edit(path: &Path, Arguments { path: typed, edits }: &Arguments) -> Result<ToolOutput> {
    let Some(old) = Document::decode(files::read_all(path, MAX_FILE_BYTES)?) else {
        refuse!(
            "{typed} was not changed. It starts as UTF-16 but is not valid UTF-16, so saving would damage it."
        );
    };
    let new = match replace::apply(&old.text, edits) {
        Ok(new) => new,
        Err(problem) => refuse!("{typed} was not changed. {problem}"),
    };
    if edits.iter().any(|edit| !edit.new_text.is_ascii()) && old.is_in_legacy_encoding() {
        refuse!(
            "{typed} was not changed. It is not UTF-8, so new text beyond ASCII would mix two encodings. \
             Keep newText to ASCII, or convert the file with iconv."
        );
    }
    let details = diff::between(typed, &old.text, &new);
    files::save(path, &old.encode_like(&new))?;
    let text = match edits.len() {
        1 => format!("Made 1 replacement in {typed}."),
        count => format!("Made {count} replacements in {typed}."),
    };
    Ok(ToolOutput { details: Some(json!(details)), ..ToolOutput::text(text) })
}
