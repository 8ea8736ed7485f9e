//! The interface's own `/commands`.

mod accounts;
mod extensions;
mod models;
mod reports;
mod sessions;
mod settings;
mod workspace;

use super::App;
use super::work::Job;
use pi_protocol::client::{Client, Result};
use std::sync::Arc;

pub struct Command {
    pub name: &'static str,
    pub help: &'static str,
    /// Gets the text after the name.
    pub run: fn(&mut App, &str),
}

impl Command {
    /// Whether it lists or looks up something that extensions add to.
    pub fn needs_extensions(&self) -> bool {
        ["model", "thinking", "scoped-models", "login", "logout", "tools", "extensions", "hotkeys"]
            .contains(&self.name)
    }
}

const fn command(name: &'static str, run: fn(&mut App, &str), help: &'static str) -> Command {
    Command { name, help, run }
}

pub const ALL: &[Command] = &[
    command("model", App::select_model, "Choose a model"),
    command("thinking", App::select_thinking, "Choose how hard the model thinks"),
    command("new", App::new_session, "Start an empty session"),
    command("resume", App::resume, "Continue a saved session"),
    command("tree", App::open_tree, "Go to any point of this session"),
    command("fork", App::fork, "Start a new session from an earlier prompt"),
    command("compact", App::compact, "Summarise older messages; add words to say what matters"),
    command("settings", App::open_settings, "Change the theme and other preferences"),
    command("extensions", App::open_extensions, "See what extensions may do; revoke or restart"),
    command("tools", App::select_tools, "Switch the model's tools on and off"),
    command("scoped-models", App::select_scoped_models, "Choose the models that cycling visits"),
    command("login", App::login, "Sign in to a provider"),
    command("logout", App::logout, "Forget a saved credential"),
    command("name", App::name_session, "Name this session"),
    command("session", App::describe_session, "Show this session's file, size and cost"),
    command("clone", App::clone_session, "Carry on in a copy of this session"),
    command("import", App::import, "Continue the session in a JSONL file"),
    command("export", App::export, "Write this session as HTML, or as JSONL to a .jsonl path"),
    command("share", App::share, "Upload this session as a secret gist"),
    command("copy", App::copy_last_reply, "Copy the last reply"),
    command("trust", App::decide_trust, "Decide whether this folder's own configuration is used"),
    command("reload", App::reload, "Read settings, keys, themes, skills and extensions again"),
    command("hotkeys", App::list_hotkeys, "List the keys"),
    command("changelog", App::show_changelog, "Show what changed in each release"),
    command("bug", App::write_bug_report, "Write a bug report to a file; add words to say what happened"),
    command("debug", App::write_debug_log, "Write the screen and the conversation to pi-debug.log"),
    command("quit", |app, _| app.quit(), "Quit"),
];

pub fn find(name: &str) -> Option<&'static Command> {
    ALL.iter().find(|command| command.name == name)
}

impl App {
    /// Runs something slow under a spinner. Escape drops it.
    fn run_job<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &mut self,
        label: &'static str,
        work: impl FnOnce(Arc<dyn Client>) -> F,
        then: impl FnOnce(&mut App, T) + 'static,
    ) {
        if let Some(job) = &self.work.job {
            return self.flash(format!("{} is not done yet", job.label));
        }
        let abort = self.spawn(work, |app, result| {
            app.work.job = None;
            app.on_success(result, then);
        });
        self.work.job = Some(Job { label, abort: Some(abort) });
    }
}

#[test]
fn the_script_runtime_suggests_the_same_commands() {
    let glue = include_str!("../../../../../extensions/script-runtime/glue/pi/suggestions.ts");
    let listed = glue.split_once("const BUILT_IN_COMMANDS").and_then(|(_, rest)| rest.split('`').nth(1));
    assert_eq!(
        Vec::from_iter(listed.unwrap().split_whitespace()),
        Vec::from_iter(ALL.iter().map(|it| it.name))
    );
}
