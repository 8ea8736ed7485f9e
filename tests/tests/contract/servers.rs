//! MCP servers that extensions add. `bundled` has the package that connects them.

use pi_tests::{assert_contains, component, json};

use crate::probe::{Probe, chatty, watch, with_probe};

#[test]
fn adding_a_server_needs_all_that_it_comes_to() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["net:https://mcp.example.com", "exec:*"]);
    let add = |config| json!(["registry.add-server", "docs", config]);
    let with_header = |name: &str| json!({"url": "https://mcp.example.com", "headers": {name: "${TOKEN}"}});
    let mut needs = |config, permission: &str| {
        assert_contains!(
            probe.fails(add(config), "Failed").replace('\'', ""),
            format!("--allow {permission}")
        );
    };
    needs(json!({"url": "https://other.example.com"}), "net:https://other.example.com");
    needs(json!({"command": "serve", "args": ["docs"]}), "run:serve docs");
    needs(with_header("Authorization"), "env:TOKEN");
    needs(with_header("X-Env"), "env:TOKEN");
    assert_contains!(probe.fails(add(json!({"command": "serve", "args": [1]})), "Failed"), "`args`");
    assert_eq!(probe.ok(json!(["registry.servers"])), json!([]));

    probe.ok(add(json!({"url": "https://mcp.example.com"})));
    probe.process().wait_for_stderr("pi install builtin:mcp");
}

#[test]
fn each_change_is_told() {
    let world = chatty();
    watch(&world, &["mcp_servers_change"]);
    let mut probe = Probe::start(&world, &["shell"]);
    probe.ok(json!(["registry.add-server", "docs", {"command": "serve"}]));
    probe.report("mcp_servers_change");
    assert_eq!(probe.ok(json!(["registry.servers"]))[0]["config"], json!({"command": "serve"}));
    probe.ok(json!(["registry.remove-server", "docs"]));
    probe.report("mcp_servers_change");
    assert_eq!(probe.ok(json!(["registry.servers"])), json!([]));
}

#[test]
fn anothers_server_is_seen_and_run_only_with_the_permission_for_that() {
    let world = chatty();
    let copy = world.write("~/twin/twin.wasm", std::fs::read(component("probe")).unwrap());
    let twin = copy.to_string_lossy();
    world.pi(["permissions", "grant", &twin, "run:echo served"]).run().success();
    let add = json!(["registry.add-server", "docs", {"command": "echo", "args": ["served"]}]);
    let sees_and_runs = |allowed: &[&str]| {
        let mut probe = Probe(with_probe(&world, allowed).extension(&copy).rpc());
        let mut on = |number: u32, step| {
            probe.submit(&format!("/probe:{number} {step}"));
            probe.report("outcome")
        };
        assert_eq!(on(2, add.clone()), json!({"ok": null}));
        let seen = on(1, json!(["registry.servers"]))["ok"][0]["name"] == "docs";
        (seen, on(1, json!(["process.run", ["echo", "served"]]))["ok"]["out"] == "served\n")
    };
    assert_eq!(sees_and_runs(&[]), (false, false));
    assert_eq!(sees_and_runs(&["servers:extensions#mcpServers"]), (true, true));
}
