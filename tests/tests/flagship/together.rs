//! All three at once: a child meets defender while the footer shows usage.

use pi_tests::{Reply, Server, World, assert_contains, json, key};

use crate::{bash, is_child, pi_with, set_defender_mode, usage_bars, usage_server};

const ALL: &[&str] = &["defender", "subagents", "usage-bars"];

/// The model is served as `opencode-go`, whose usage needs only a cookie.
fn world() -> (World, Server) {
    let mut world = World::answering(|chat| match (is_child(chat), chat.last_result()) {
        (true, None) => bash("rm -r out"),
        (true, Some(result)) => Reply::text(result),
        (false, None) => Reply::call("subagent", json!({"agent": "worker", "task": "Tidy", "async": false})),
        (false, Some(_)) => Reply::text("The worker has reported."),
    });
    let server = usage_server(&mut world, usage_bars::figures);
    world.write_json(
        "~/.pi/agent/models.json",
        json!({"providers": {"opencode-go": world.model().provider()}}),
    );
    world.settings(json!({"defaultProvider": "opencode-go"}));
    world.set_env("OPENCODE_GO_WORKSPACE_ID", "w1");
    world.set_env("OPENCODE_GO_AUTH_COOKIE", "crumb");
    world.write("out/keep", "");
    set_defender_mode(&world, "patterns");
    (world, server)
}

fn assert_denied(world: &World, reason: &str) {
    assert_contains!(world.model().last().tool_results()[0], reason);
    assert!(world.exists("out/keep"));
}

#[test]
fn in_print_mode() {
    let (world, server) = world();
    pi_with(&world, ALL, &["-p", "Tidy"]).run().success();
    assert_denied(&world, "there is no UI to ask in");
    assert!(server.requests().is_empty());
}

#[test]
fn over_rpc() {
    let (world, _server) = world();
    let mut rpc = pi_with(&world, ALL, &[]).rpc();
    assert_contains!(rpc.wait_for_ui("setStatus")["statusText"].to_string(), "OpenCode Go");
    rpc.submit("Tidy");
    let dialog = rpc.wait_for_ui("select");
    assert_contains!(dialog["title"].to_string(), "for worker");
    assert_contains!(rpc.wait_for_ui("setWidget").to_string(), "Subagents: 1 active");
    rpc.answer(&dialog, json!({"cancelled": true}));
    rpc.wait_for("agent_settled");
    assert_denied(&world, "the user denied");
    rpc.submit("/subagents-fleet");
    rpc.wait_for_notice("worker · done");
}

#[test]
fn in_the_terminal() {
    let (world, _server) = world();
    let terminal = pi_with(&world, ALL, &[]).terminal();
    terminal.wait_for("OpenCode Go S ██░░░░░░ 25%");
    terminal.submit("Tidy");
    terminal.wait_for("Run this command for worker?");
    terminal.wait_for("worker · bash");
    terminal.send(key::ENTER);
    terminal.wait_for("The worker has reported.");
    assert_denied(&world, "the user denied");
    terminal.submit("/usage");
    terminal.wait_for("OpenCode Go ✓");
}
