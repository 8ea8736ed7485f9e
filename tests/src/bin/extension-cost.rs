//! Builds each language's template, measures it, and prints the table of `docs/languages/README.md`.

#[path = "../../tests/languages/toolchains.rs"]
mod toolchains;

use std::{
    env, fs,
    time::{Duration, Instant},
};

use pi_tests::{Pi, Reply, World, json};

/// Each with the file that its build makes.
const LANGUAGES: [(&str, &str); 5] = [
    ("Rust", "demo.wasm"),
    ("TypeScript", "dist/index.js"),
    ("Python", "demo.wasm"),
    ("Go", "demo.wasm"),
    ("C", "demo.wasm"),
];
const LAPS: usize = 15;
/// Tool calls in one reply. Their cost is the run's, less that of a run with one call.
const CALLS: u32 = 1000;

/// Arguments, if there are any, choose among the languages.
fn main() -> std::io::Result<()> {
    let chosen: Vec<_> = env::args().skip(1).collect();
    println!("| Language | Size | First load | Load | Call |\n|---|---|---|---|---|");
    for (language, built) in LANGUAGES {
        if chosen.is_empty() || chosen.iter().any(|name| name.eq_ignore_ascii_case(language)) {
            let mut world = with_template(&language.to_lowercase());
            let size = size(fs::metadata(world.path("demo").join(built))?.len());
            world.set_env("XDG_CACHE_HOME", world.path("~/empty-cache"));
            println!("| {language} | {size} | {} |", measure(&world));
        }
    }
    Ok(())
}

/// A world with the template built in `demo`, and a model that calls `greet` as often as the prompt says.
fn with_template(language: &str) -> World {
    let world = World::answering(|request| match request.prompt().parse::<u32>() {
        Ok(count) if request.tool_results().is_empty() => {
            let ada = || json!({"name": "Ada"});
            (1..count).fold(Reply::call("greet", ada()), |reply, _| reply.and_call("greet", ada()))
        }
        _ => Reply::text("Done."),
    });
    toolchains::new_project(&world, "demo", language);
    toolchains::with_toolchains(&world, world.pi(["ext", "build", "demo"])).run().success();
    world
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} KB", bytes.div_ceil(1000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

fn measure(world: &World) -> String {
    let call = world.pi(["ext", "call", "./demo", "greet", r#"{"name": "Ada"}"#]);
    let (first_load, load) = (time(&call).as_secs_f64(), best(&call).as_secs_f64() * 1e3);

    let run = |calls: u32| best(&world.pi(["--no-session", "-p", &calls.to_string()]).extension("./demo"));
    let (one, many) = (run(1), run(1 + CALLS));
    assert_eq!(world.model().last().last_result().as_deref(), Some("Hello, Ada!"));
    format!("{first_load:.2} s | {load:.1} ms | {} µs", (many.saturating_sub(one) / CALLS).as_micros())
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
