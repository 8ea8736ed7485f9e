//! Granting, asking and revoking, and the `pi ext` commands, through the real binary.

mod asking;
mod commands;
mod configured;
mod ext;
mod lifetime;
mod links;
mod offers;

use pi_tests::{World, component};

/// Installs the guard, which requires `conversation` and may ask for `env:GUARD_NAME`, as a loose file.
fn with_guard(world: &World) {
    world.write("~/.pi/agent/extensions/gate.wasm", std::fs::read(component("probe_guard")).unwrap());
}

/// The standard output of a command that succeeds.
fn output(world: &World, arguments: &[&str]) -> String {
    world.pi(arguments).run().success().stdout
}
