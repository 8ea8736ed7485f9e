//! The terminal interface, driven by typing into the real binary on a pseudo-terminal.

mod accounts;
#[cfg(target_os = "linux")]
mod clipboard;
mod commands;
mod conversation;
mod editor;
mod extensions;
mod reports;
mod robustness;
mod screens;
mod sessions;
mod slow_extensions;
mod themes;

use base64::prelude::{BASE64_STANDARD, Engine};
use pi_tests::{Pi, Reply, Terminal, Value, World, component, json};

const BOTH_MODES: [&str; 2] = ["fullscreen", "regular"];

/// A world whose model answers `Heard N: PROMPT`, where N counts the prompts it was sent.
fn echoing() -> World {
    World::answering(|request| {
        let first_line = request.prompt().lines().next().unwrap_or_default().to_owned();
        Reply::text(format!("Heard {}: {first_line}", request.texts("user").len()))
    })
}

/// Starts `pi` and waits for its footer.
#[track_caller]
fn open(pi: Pi) -> Terminal {
    let terminal = pi.terminal();
    terminal.wait_for("scripted/");
    terminal
}

#[track_caller]
fn start(world: &World) -> Terminal {
    open(world.pi([""; 0]))
}

/// Waits until the screen shows `text` and the agent has stopped.
#[track_caller]
fn settle(terminal: &Terminal, text: &str) -> String {
    terminal.wait_for(text);
    terminal.wait_until_gone("escape stops")
}

/// Sends a prompt to the echoing model and waits for the answer.
#[track_caller]
fn exchange(terminal: &Terminal, prompt: &str) -> String {
    terminal.submit(prompt);
    settle(terminal, &format!(": {prompt}"))
}

/// Waits until the editor holds exactly `text`.
#[track_caller]
fn wait_for_editor(terminal: &Terminal, text: &str) {
    terminal.wait_until(&format!("{text:?} in the editor"), |screen| {
        let rows: Vec<_> = screen.lines().collect();
        rows.rsplit(|row| row.starts_with("──")).nth(1).is_some_and(|editor| editor.join("\n") == text)
    });
}

fn with_probe(world: &World, permissions: &[&str], mode: &str) -> Terminal {
    let grants = permissions.iter().flat_map(|permission| ["--allow", permission]);
    let terminal = open(world.pi(["--tui-mode", mode]).args(grants).extension(component("probe")));
    run(&terminal, json!(["echo", "ready"]));
    terminal.wait_for(r#"{"ok":"ready"}"#);
    terminal
}

fn run(terminal: &Terminal, step: Value) {
    terminal.submit(&format!("/probe {step}"));
}

/// A PNG file of one pixel.
fn pixel() -> Vec<u8> {
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    BASE64_STANDARD.decode(PIXEL).unwrap()
}
