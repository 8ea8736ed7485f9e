//! Files to look into a fault with. They are written to the agent folder, and sent nowhere.

use std::env::consts::{ARCH, OS};

use pi_files::Access;
use pi_protocol::client::Error;
use pi_protocol::json;

use crate::app::App;
use crate::text::format;

const REPORTED_ERRORS: usize = 10;

impl App {
    pub(super) fn write_debug_log(&mut self, _: &str) {
        let rows: String = self.terminal.rows().iter().map(|row| json::to_string(row) + "\n").collect();
        let head = format!("{}\n## Rows on the screen\n\n{rows}\n## Messages\n\n", self.describe_setup());
        let messages = self.client.messages();
        self.write_report(
            "pi-debug.log",
            "It holds the whole conversation, so read it before you share it.",
            move || messages.iter().fold(head, |text, message| text + &json::to_string(message) + "\n"),
        );
    }

    pub(super) fn write_bug_report(&mut self, description: &str) {
        let mut errors: Vec<_> = self.transcript.errors().rev().take(REPORTED_ERRORS).collect();
        errors.reverse();
        let errors: String =
            errors.into_iter().map(|error| format!("- {}\n", format::excerpt(error))).collect();
        let text = format!(
            "## What happened\n\n{description}\n\n{}\n## Latest errors\n\n{errors}",
            self.describe_setup()
        );
        self.write_report("pi-bug.md", "Nothing was sent. Read it, and paste it into an issue.", || text);
    }

    fn describe_setup(&self) -> String {
        let (columns, rows) = self.terminal.size();
        let variable = |name| std::env::var(name).unwrap_or_default();
        let state = &self.footer.state;
        let model = state
            .model
            .as_ref()
            .map_or("none".into(), |model| format!("{} through {}", model.key(), model.api));
        let facts = [
            format!("pi-wasm {} on {OS} {ARCH}, at {}", pi_protocol::VERSION, pi_protocol::now_iso()),
            format!(
                "Terminal: {} {}, {columns}x{rows}, {:?}",
                variable("TERM"),
                variable("TERM_PROGRAM"),
                self.terminal.mode()
            ),
            format!("{:?}", self.context.capabilities),
            format!("Model: {model}, thinking {}", state.thinking_level),
        ];
        let extensions = self.client.extensions().into_iter().map(|status| {
            format!("Extension {}: {}; granted [{}]", status.name, status.state, status.grants.join(", "))
        });
        facts
            .into_iter()
            .chain(extensions)
            .fold("## Setup\n\n".into(), |text, fact| format!("{text}- {fact}\n"))
    }

    fn write_report(
        &mut self,
        name: &str,
        advice: &'static str,
        text: impl FnOnce() -> String + Send + 'static,
    ) {
        let path = self.client.agent_dir().join(name);
        let news = format!("Wrote {}. {advice}", format::home_path(&path));
        self.spawn_blocking(
            move |_| pi_files::write_atomic(&path, text().as_bytes(), Access::Private).map_err(Error::new),
            |app, result| app.on_success(result, |app, ()| app.inform(news)),
        );
    }
}
