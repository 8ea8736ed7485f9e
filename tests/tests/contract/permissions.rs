//! Granting, and the permissions that are a single word or a variable.

use pi_tests::{Reply, World, assert_contains, assert_lacks, component, json};

use crate::probe::{Probe, bash, chatty, last_result, replying, with_probe};

#[test]
fn each_service_names_the_permission_that_it_lacks() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    let steering = [
        "send",
        "wake",
        "prompt",
        "abort",
        "shut-down",
        "reload",
        "compact",
        "new-session",
        "fork",
        "navigate",
    ];
    for name in steering.into_iter().chain(["switch-session"]) {
        probe.needs(json!([format!("steer.{name}"), "x"]), "steer");
    }
    probe.needs(json!(["model.select", "scripted", "other"]), "steer");
    probe.needs(json!(["model.set-thinking", "low"]), "steer");
    for name in ["complete", "call-tool", "call-built-in", "run"] {
        probe.needs(json!([format!("agent.{name}"), "read", {}]), "agents");
    }
    for name in ["ui.header", "ui.footer", "ui.editor-text", "ui.set-theme"] {
        probe.needs(json!([name, "dark"]), "ui");
    }
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_variable_needs_its_own_grant() {
    let world = chatty();
    let mut probe = Probe(with_probe(&world, &["env:OPEN"]).env("OPEN", "yes").env("CLOSED", "secret").rpc());
    assert_eq!(probe.ok(json!(["env.var", "OPEN"])), "yes");
    assert_eq!(probe.ok(json!(["env.var", "HOME"])), json!(world.home()));
    probe.needs(json!(["env.var", "CLOSED"]), "env:CLOSED");
    assert_eq!(probe.ok(json!(["env.request", "env:OPEN"])), true);
    assert_eq!(probe.ok(json!(["env.request", "env:CLOSED"])), false);
    assert_eq!(probe.ok(json!(["env.vars"])).get("CLOSED"), None);
    assert_eq!(
        probe.ok(json!(["together", ["env.is-granted", "env:OPEN"], ["env.is-granted", "shell"]])),
        json!([{"ok": true}, {"ok": false}])
    );
}

#[test]
fn the_standard_library_finds_no_more_than_the_contract_gives() {
    let world = chatty();
    let file = world.write("a.txt", "secret text");
    let pi = with_probe(&world, &[])
        .args(["--model", "scripted/main", "--api-key", "secret-key"])
        .env("CLOSED", "secret value");
    assert_lacks!(Probe(pi.rpc()).ok(json!(["env.ambient", file])).to_string(), "secret");
}

#[test]
fn a_missing_required_permission_stops_before_the_first_request() {
    let world = chatty();
    let output = world.pi(["-p", "Go"]).extension(component("probe-guard")).run().failure();
    for part in ["probe-guard", "To judge tool calls", "--grant"] {
        assert_contains!(output.stderr, part);
    }
    assert!(world.model().requests().is_empty());
}

#[test]
fn an_optional_permission_is_refused_at_use_with_the_flag_to_add() {
    for (flag, expected) in
        [(&["--allow", "conversation"][..], "--allow env:GUARD_NAME"), (&["--grant"], "Ada")]
    {
        let world = replying(Reply::call("greet", json!({})));
        world
            .pi(["-p", "Go"])
            .extension(component("probe-guard"))
            .args(flag)
            .env("GUARD_NAME", "Ada")
            .run()
            .success();
        assert_contains!(last_result(&world).replace('\'', ""), expected);
    }
}

#[test]
fn the_terminal_asks_for_a_required_permission() {
    let world = replying(bash("touch forbidden"));
    let terminal = world.pi(["Go"]).extension(component("probe-guard")).terminal();
    terminal.wait_for("To judge tool calls");
    terminal.wait_for("Allow for this run");
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_grant_made_at_install_lasts_until_it_is_revoked() {
    let world = World::answering(|request| {
        request.last_result().map_or_else(|| bash("touch forbidden"), Reply::text)
    });
    let source = world.write("~/guard.wasm", std::fs::read(component("probe-guard")).unwrap());
    world.pi(["install", "--grant"]).arg(&source).run().success();
    assert_contains!(world.pi(["-p", "Go"]).run().success().stdout, "That word is not allowed.");
    assert_contains!(world.pi(["permissions"]).run().success().stdout, "conversation");

    world.pi(["permissions", "revoke"]).arg(&source).arg("conversation").run().success();
    assert_contains!(world.pi(["-p", "Go"]).run().failure().stderr, "pi permissions grant");
    world.pi(["permissions", "grant"]).arg(&source).arg("conversation").run().success();
    world.pi(["-p", "Go"]).run().success();
    assert!(!world.exists("forbidden"));
}

#[test]
fn allow_does_not_reach_installed_extensions() {
    let world = chatty();
    world.pi(["install"]).arg(component("probe")).run().success();
    let mut probe = Probe(world.pi(["--allow", "shell", "-e", "builtin:hello"]).rpc());
    probe.fails(json!(["process.run", "touch ran"]), "Denied");
    assert!(!world.exists("ran"));
}
