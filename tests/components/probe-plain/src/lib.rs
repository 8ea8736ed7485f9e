//! An extension that blocks, and uses the standard library for files, as one in C or Python would.
//!
//! The tool `plain {step}` does one thing, such as `["read", "a.txt"]`. Its guard blocks calls of `echo` that
//! mention `forbidden`.

#[allow(unsafe_code, missing_docs, clippy::all, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "
            package test:plain;
            world plain {
                include pi:extension/minimal@1.0.0;
                export pi:extension/tools@1.0.0;
                export pi:extension/guards@1.0.0;
                export pi:extension/events@1.0.0;
            }
        ",
        world: "test:plain/plain",
        generate_all,
        async: false,
    });

    use super::Plain;
    export!(Plain with_types_in self);
}

use std::{fs, io, io::Write};

use bindings::exports::pi::extension::{events, guards, lifecycle, tools};
use bindings::pi::extension::manifest::{Description, Offer, Tool};
use bindings::pi::extension::types::{Call, Content, Error, ToolOutput};
use bindings::pi::extension::{agents, environment, files, http, registry};

struct Plain;

impl lifecycle::Guest for Plain {
    fn describe() -> Description {
        let tool = |name: &str| {
            let (description, parameters) = ("A plain tool".into(), r#"{"type":"object"}"#.into());
            Offer::Tool(Tool { name: name.into(), label: None, description, parameters, options: None })
        };
        let offers = vec![tool("plain"), tool("echo")];
        Description { name: "plain".into(), permissions: Vec::new(), offers, eager: false }
    }

    fn start(_: Option<String>) -> Result<(), Error> {
        std::env::set_current_dir(environment::info().cwd).expect("the working folder can be entered");
        if environment::is_granted("conversation") {
            registry::register(&Offer::Hook("tool_call".into()))?;
            registry::register(&Offer::Event("tool_execution_start".into()))?;
        }
        Ok(())
    }
}

impl tools::Guest for Plain {
    fn execute(call: Call, name: String, _: String, arguments: String) -> Result<ToolOutput, Error> {
        if name == "echo" {
            return Ok(text(arguments));
        }
        let arguments: serde_json::Value = serde_json::from_str(&arguments).expect("pi sends JSON");
        let word = |index: usize| arguments["step"][index].as_str().unwrap_or_default();
        if word(0) == "real-path" {
            return files::real_path(word(1)).map(text);
        }
        if word(0) == "lookup" {
            return Ok(text(http::lookup(word(1))?.join(" ")));
        }
        if word(0) == "call-echo" {
            return agents::call_tool(
                Some(call.id),
                "echo",
                &serde_json::json!({"text": word(1)}).to_string(),
            );
        }
        Ok(text(file_step(word(0), word(1), word(2)).unwrap_or_else(|error| format!("{:?}", error.kind()))))
    }

    fn prepare_arguments(_: Call, _: String, arguments: String) -> Result<String, Error> {
        Ok(arguments)
    }
}

fn file_step(step: &str, path: &str, other: &str) -> io::Result<String> {
    match step {
        "read" => return fs::read_to_string(path),
        "size" => return Ok(fs::metadata(path)?.len().to_string()),
        "list" => {
            let names =
                fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.sort();
            return Ok(names.join(" "));
        }
        "write" => fs::write(path, other)?,
        "append" => fs::File::options().append(true).open(path)?.write_all(other.as_bytes())?,
        "touch" => fs::File::open(path)?.set_modified(std::time::UNIX_EPOCH)?,
        "create-folder" => fs::create_dir_all(path)?,
        "remove" => fs::remove_file(path)?,
        "remove-tree" => fs::remove_dir_all(path)?,
        "rename" => fs::rename(path, other)?,
        "hard-link" => fs::hard_link(path, other)?,
        _ => return Err(io::ErrorKind::InvalidInput.into()),
    }
    Ok("done".into())
}

fn text(text: String) -> ToolOutput {
    ToolOutput { content: vec![Content::Text(text)], details: None, is_error: false, extra: None }
}

impl guards::Guest for Plain {
    fn tool_call(_: Call, invocation: guards::Invocation) -> Result<guards::Verdict, Error> {
        let is_forbidden = invocation.name == "echo" && invocation.arguments.contains("forbidden");
        Ok(if is_forbidden {
            guards::Verdict::Block("Not that word.".into())
        } else {
            guards::Verdict::Allow
        })
    }

    fn tool_result(_: Call, _: guards::Invocation, _: ToolOutput) -> Result<Option<ToolOutput>, Error> {
        Ok(None)
    }

    fn user_bash(_: Call, _: String) -> Result<Option<String>, Error> {
        Ok(None)
    }
}

impl events::Guest for Plain {
    fn on_event(_: Call, _: String, _: String) -> Result<(), Error> {
        Ok(())
    }
}
