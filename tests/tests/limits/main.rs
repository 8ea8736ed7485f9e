//! Input past a limit of `docs/limits.md` is refused by name, under a cap on memory and processor time.
//!
//! Further limits on archives, components and extensions are tried in `packages`, `sandbox` and `contract`.

mod configuration;
mod files;
mod packages;
mod replies;

use pi_tests::{Pi, Reply, Value, World, binary};

const MIB: usize = 1 << 20;

/// A run that the system ends at 768 MiB of data or a minute of processor time. Load counts toward neither.
fn capped(world: &World, arguments: &[&str]) -> Pi {
    let script = r#"ulimit -d 786432 && ulimit -t 60 && exec "$0" "$@""#;
    world.program("sh").args(["-c", script]).arg(binary()).args(arguments)
}

/// What a run that must fail says.
#[track_caller]
fn refusal(world: &World, arguments: &[&str]) -> String {
    capped(world, arguments).run().exits_with(1).stderr
}

/// What the model reads after one call, in a world that `prepare` has filled.
#[track_caller]
fn result_of(call: Reply, prepare: impl FnOnce(&World)) -> String {
    let world = World::scripted([call, Reply::text("Done.")]);
    prepare(&world);
    capped(&world, &["--no-session", "-p", "Go"]).run().success();
    world.model().last().last_result().expect("a result")
}

/// A file of this size that takes no room on the disk.
fn sparse(world: &World, path: &str, start: &[u8], size: usize) {
    let file = std::fs::File::options().write(true).open(world.write(path, start)).unwrap();
    file.set_len(size as u64).unwrap();
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

/// A list of just over a million values.
fn too_many_values() -> Value {
    vec![0; 1_000_001].into()
}
