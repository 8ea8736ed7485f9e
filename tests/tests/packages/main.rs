//! Packages, settings, trust, skills and templates, through the real binary.

mod configuration;
mod dependencies;
mod git;
mod git_transports;
mod local;
mod npm;
mod permissions;
mod real_registry;
mod resources;
mod safety;

use pi_tests::{Reply, Value, World, json};

const SETTINGS: &str = "~/.pi/agent/settings.json";
const LOCK: &str = "~/.pi/agent/packages-lock.json";
const NODE_MODULES: &str = "~/.pi/agent/npm/node_modules";

/// A world whose model says "ok" to everything.
fn world() -> World {
    World::answering(|_| Reply::text("ok"))
}

/// A package whose template `/version` expands to its name and version.
fn package(manifest: Value) -> Vec<(&'static str, String)> {
    let label = format!("{} {}", manifest["name"].as_str().unwrap(), manifest["version"].as_str().unwrap());
    vec![("package.json", manifest.to_string()), ("prompts/version.md", label)]
}

fn kit(version: &str) -> Vec<(&'static str, String)> {
    package(json!({"name": "kit", "version": version}))
}

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\n---\nSteps of {name}\n")
}

fn write_all(world: &World, folder: &str, files: Vec<(&str, String)>) {
    for (path, content) in files {
        world.write(format!("{folder}/{path}"), content);
    }
}

/// What the model is sent for a prompt.
#[track_caller]
fn sent(world: &World, prompt: &str, flags: &[&str]) -> String {
    world.pi(flags).args(["-p", prompt]).run().success();
    world.model().last().prompt()
}

/// The skills that the model is told about.
#[track_caller]
fn listed_skills(world: &World, flags: &[&str]) -> Vec<String> {
    sent(world, "hi", flags);
    let system = world.model().last().system();
    system.split("<name>").skip(1).map(|rest| rest.split("</name>").next().unwrap().to_owned()).collect()
}

fn listed_packages(world: &World) -> Value {
    world.read_json(SETTINGS)["packages"].clone()
}

/// The names in a folder, sorted; none if it doesn't exist.
fn names_in(world: &World, folder: &str) -> Vec<String> {
    let entries = world.path(folder).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
