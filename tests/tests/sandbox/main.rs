//! Loading and caching components, and extensions that block or use plain WASI, through the real binary.

mod blocking;
mod cache;
mod loading;
mod standard_files;

use std::path::{Path, PathBuf};

use pi_tests::{Pi, Reply, Value, World, component, json};

/// A world whose model takes each prompt for a list of steps, calls the tool `plain` with one after another,
/// and then says "Done.".
fn world() -> World {
    World::answering(|request| {
        let steps: Vec<Value> = serde_json::from_str(&request.prompt()).expect("a list of steps");
        match steps.get(request.tool_results().len()) {
            Some(step) => Reply::call("plain", json!({ "step": step })),
            None => Reply::text("Done."),
        }
    })
}

fn plain() -> PathBuf {
    component("probe-plain")
}

fn pi(world: &World, extension: &Path, permissions: &[&str], steps: Value) -> Pi {
    let flags = permissions.iter().flat_map(|permission| ["--allow", permission]);
    world.pi(["--no-session", "-p", &steps.to_string()]).extension(extension).args(flags)
}

/// What each step returned.
fn results(world: &World, extension: &Path, permissions: &[&str], steps: Value) -> Vec<String> {
    pi(world, extension, permissions, steps).run().success();
    world.model().last().tool_results()
}

/// The plain component, with one text replaced by another of the same length throughout.
fn patched(from: &str, to: &str) -> Vec<u8> {
    let mut bytes = std::fs::read(plain()).expect("the component");
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(from.as_bytes())).collect();
    assert!(!places.is_empty(), "the component doesn't hold {from:?}");
    for at in places {
        bytes[at..at + from.len()].copy_from_slice(to.as_bytes());
    }
    bytes
}
