//! Measures extensions that were built from the templates: `extension-cost FOLDER…` prints a table row for each.

use std::{
    env, fs,
    path::Path,
    time::{Duration, Instant},
};

use pi_tests::{Pi, Reply, World, json};

const LAPS: usize = 15;
/// Tool calls in one reply. Their cost is the run's, less that of a run with one call.
const CALLS: u32 = 1000;

fn main() -> std::io::Result<()> {
    println!("| Extension | First load | Load | Call |\n|---|---|---|---|");
    for folder in env::args().skip(1) {
        println!("| {folder} | {} |", measure(&fs::canonicalize(&folder)?));
    }
    Ok(())
}

fn measure(folder: &Path) -> String {
    let mut world = World::answering(|request| match request.prompt().parse::<u32>() {
        Ok(count) if request.tool_results().is_empty() => {
            let ada = || json!({"name": "Ada"});
            (1..count).fold(Reply::call("greet", ada()), |reply, _| reply.and_call("greet", ada()))
        }
        _ => Reply::text("Done."),
    });
    world.set_env("XDG_CACHE_HOME", world.path("~/cache"));
    let call = world.pi(["ext", "call"]).arg(folder).args(["greet", r#"{"name": "Ada"}"#]);
    let (first_load, load) = (time(&call), best(&call));

    let run = |calls: u32| best(&world.pi(["--no-session", "-p", &calls.to_string()]).extension(folder));
    let (one, many) = (run(1), run(1 + CALLS));
    assert_eq!(world.model().last().last_result().as_deref(), Some("Hello, Ada!"));
    format!("{first_load:.1?} | {load:.1?} | {:.0?}", many.saturating_sub(one) / CALLS)
}

fn best(pi: &Pi) -> Duration {
    (0..LAPS).map(|_| time(pi)).min().unwrap_or_default()
}

fn time(pi: &Pi) -> Duration {
    let start = Instant::now();
    let output = pi.command().output().expect("pi");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    start.elapsed()
}
