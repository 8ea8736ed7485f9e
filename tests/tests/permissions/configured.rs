//! Permissions that follow the user's configuration.

use pi_tests::{Output, Response, Server, Value, World, assert_contains, component, json};

use crate::output;

fn probe_path() -> String {
    component("probe").to_string_lossy().into_owned()
}

pub fn probe(world: &World, step: Value) -> Output {
    world.pi(["ext", "call", &probe_path(), "probe", &json!({ "step": step }).to_string()]).run()
}

pub fn grant(world: &World, permissions: &[&str]) {
    output(world, &[&["permissions", "grant", &probe_path()], permissions].concat());
}

fn granted(permission: &str) -> World {
    let world = World::new();
    grant(&world, &[permission]);
    world
}

#[test]
fn an_address_in_the_settings_is_reached_only_if_the_user_put_it_there() {
    let [mine, theirs] = ["mine", "theirs"].map(|body| Server::start(move |_| Response::text(body)));
    let world = granted("urls:settings#probeSaved");
    world.settings(json!({"probeSaved": mine.url()}));
    assert_contains!(probe(&world, json!(["http.get", mine.url()])).success().stdout, "mine");

    probe(&world, json!(["env.set-setting", "probeSaved", theirs.url()])).success();
    assert_contains!(probe(&world, json!(["http.get", theirs.url()])).failure().stdout, "--allow net:");
    assert!(theirs.requests().is_empty());
}

#[test]
fn a_configured_program_runs_unconfined_and_only_as_written() {
    let world = granted("servers:$AGENT/mcp.json#mcpServers");
    let notes = world.write("~/notes.txt", "remember");
    world.write_json(
        "~/.pi/agent/mcp.json",
        json!({"mcpServers": {"a": {"command": "cat", "args": [notes]}}}),
    );
    assert_contains!(probe(&world, json!(["process.run", ["cat", notes]])).success().stdout, "remember");
    assert_contains!(
        probe(&world, json!(["process.run", ["cat", "other"]])).failure().stdout,
        "may not run cat"
    );
}

#[test]
fn an_address_that_was_saved_before_anything_followed_it_is_still_asked_for() {
    let (world, server) = (World::new(), Server::start(|_| Response::text("reached")));
    probe(&world, json!(["env.set-setting", "probeSaved", {"servers": [{"url": server.url()}]}])).success();
    grant(&world, &["urls:settings#probeSaved.servers"]);
    assert_contains!(probe(&world, json!(["http.get", server.url()])).failure().stdout, "--allow net:");
    assert!(server.requests().is_empty());
}
