//! Kills, full disks and long runs, with the real binary. `docs/reliability.md` says how to run them at full size.

mod full_disk;
mod kills;
mod sign_in;
#[cfg(target_os = "linux")]
mod soak;

use pi_tests::{Output, Value, World, json};

const SETTINGS: &str = "~/.pi/agent/settings.json";
const LOCK: &str = "~/.pi/agent/packages-lock.json";

/// `quick`, unless `PI_TEST_ENDURANCE` is `full`.
fn size(quick: usize, full: usize) -> usize {
    if std::env::var("PI_TEST_ENDURANCE").is_ok_and(|size| size == "full") { full } else { quick }
}

/// The lines that are whole JSON.
fn records(text: &str) -> impl Iterator<Item = Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok())
}

/// Asserts that each message that a run in JSON mode reported is in this session file.
#[track_caller]
fn assert_saved(world: &World, session: &str, run: &Output) {
    let file = std::fs::read(world.path(session)).unwrap_or_default();
    let saved: Vec<_> = records(&String::from_utf8_lossy(&file)).map(|mut it| it["message"].take()).collect();
    for event in records(&run.stdout).filter(|event| event["type"] == "message_end") {
        assert!(saved.contains(&event["message"]), "{session} lacks {event}");
    }
}

/// A package whose templates, `/kit` among them, all expand to its version.
fn kit(version: &str) -> Vec<(String, String)> {
    let templates =
        ["a", "b", "kit", "y", "z"].map(|name| (format!("prompts/{name}.md"), version.to_owned()));
    let manifest = json!({"name": "kit", "version": version});
    templates.into_iter().chain([("package.json".into(), manifest.to_string())]).collect()
}

/// The version of [`kit`] that a start finds, which must be whole and must need no download.
#[track_caller]
fn loaded_kit(world: &World) -> Option<String> {
    let output = world.pi(["--offline", "--no-session", "-p", "/a", "/z", "/kit"]).run().success();
    assert_eq!(output.stderr, "");
    let prompts = world.model().last().texts("user");
    let version = prompts.last().filter(|last| *last != "/kit")?;
    assert_eq!(prompts, [version.as_str(); 3]);
    Some(version.clone())
}
