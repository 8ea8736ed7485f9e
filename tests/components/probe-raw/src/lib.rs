//! An extension made with only `wit/` and stock wit-bindgen, as a toolchain without async would make it.

#[allow(unsafe_code, missing_docs, clippy::all, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "
            package test:raw;
            world raw {
                include pi:extension/minimal@1.0.0;
                export pi:extension/tools@1.0.0;
                export pi:extension/events@1.0.0;
            }
        ",
        world: "test:raw/raw",
        generate_all,
        async: false,
    });

    use super::Raw;
    export!(Raw with_types_in self);
}

use bindings::exports::pi::extension::{events, lifecycle, tools};
use bindings::pi::extension::manifest::{Description, Offer, Tool};
use bindings::pi::extension::process::{self, Command, Owner, Program};
use bindings::pi::extension::types::{Call, Content, Error, ToolOutput};
use bindings::pi::extension::{bus, clock, ui};

struct Raw;

impl lifecycle::Guest for Raw {
    fn describe() -> Description {
        let tool = |name: &str| {
            let (name, description, parameters) =
                (name.into(), "A raw tool".into(), r#"{"type":"object"}"#.into());
            Offer::Tool(Tool { name, label: None, description, parameters, options: None })
        };
        let offers = vec![tool("raw_wait"), tool("raw_run"), Offer::Event("bus:raw".into())];
        Description { name: "raw".into(), permissions: Vec::new(), offers, eager: false }
    }

    fn start(_: Option<String>) -> Result<(), Error> {
        Ok(())
    }
}

impl tools::Guest for Raw {
    fn execute(_: Call, name: String, _: String, arguments: String) -> Result<ToolOutput, Error> {
        let text = if name == "raw_run" {
            let program = Program::Shell("printf ran".into());
            let command = Command {
                program,
                cwd: None,
                variables: Vec::new(),
                timeout_ms: None,
                owner: Owner::Instance,
            };
            String::from_utf8_lossy(&process::run_blocking(&command, &[])?.stdout).into_owned()
        } else if arguments.contains("blockedKind") {
            ui::set_working(&arguments);
            let ask = |title: &str| {
                ui::input(&ui::Dialog { title: title.into(), call: None, timeout_ms: None }, None)
            };
            format!("{:?}", [ask("First"), ask("Second")])
        } else {
            // An event for this very instance, which can't take it until the call returns.
            bus::emit("raw", "1");
            clock::set_alarm("later", Some(1));
            clock::sleep(20);
            format!("waited with {arguments}")
        };
        Ok(ToolOutput { content: vec![Content::Text(text)], details: None, is_error: false, extra: None })
    }

    fn prepare_arguments(_: Call, _: String, arguments: String) -> Result<String, Error> {
        Ok(arguments)
    }
}

impl events::Guest for Raw {
    fn on_event(_: Call, name: String, payload: String) -> Result<(), Error> {
        ui::notify(&format!("raw got {name} {payload}"), ui::Severity::Info);
        Ok(())
    }
}
