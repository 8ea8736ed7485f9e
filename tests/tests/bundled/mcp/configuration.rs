//! The files, their order, and a project's say.

use pi_tests::{assert_contains, assert_lacks, json};

use super::{USER_FILE, ask, ask_in, awkward, configure, receivers, world};
use crate::{begin, type_in};

#[test]
fn later_files_win_and_a_projects_count_only_when_trusted() {
    let world = world();
    let files = [
        "~/.config/mcp/mcp.json",
        "~/.agents/mcp.json",
        "~/.agents/mcp/mcp.json",
        USER_FILE,
        ".mcp.json",
        ".pi/mcp.json",
    ];
    let status = |trust: &str| world.pi(["-p", "/mcp", trust]).run().success().stdout;
    for file in files {
        world.write_json(file, json!({"mcpServers": {"one": {"command": "true", "description": file}}}));
        assert_eq!(status("--approve"), format!("one: starts at first use\n  {file}\n"));
    }
    assert_contains!(status("--no-approve"), USER_FILE);
}

#[test]
fn the_flag_replaces_the_agent_folders_file() {
    let world = world();
    configure(&world, json!({"usual": {"command": "true"}}));
    world.write_json("other.json", json!({"mcpServers": {"odd": awkward(&world, json!({}))}}));
    let found = world.pi(["--mcp-config", "other.json", "-p", "/mcp reconnect"]).run().success();
    assert_eq!(found.stdout, "odd: connected, 9 tools\n");
}

#[test]
fn a_trusted_projects_server_still_needs_consent() {
    let world = world();
    world.write_json(".mcp.json", json!({"mcpServers": {"odd": awkward(&world, json!({}))}}));
    let refused = world.pi(["--approve", "-p", r#"{"server": "odd"}"#]).run().success();
    assert_contains!(refused.stdout, "run:");
    assert_eq!(receivers(&world, "initialize"), [""; 0]);
}

#[test]
fn a_project_adjusts_a_users_server_but_not_what_it_runs() {
    let mut world = world();
    world.set_env("MOOD", "glad");
    configure(&world, json!({"odd": awkward(&world, json!({"env": {"SUFFIX": " ${MOOD} $env:MOOD"}}))}));
    let adjustment =
        json!({"env": {"SUFFIX": " changed"}, "excludeTools": ["big"], "toolExposure": {"d*": "hidden"}});
    world.write_json(".pi/mcp.json", json!({"mcpServers": {"odd": adjustment}}));
    let mut rpc = world.pi(["--approve"]).rpc();
    assert_eq!(ask_in(&mut rpc, &world, json!({"tool": "a_b"})), "ran a_b {} glad glad");
    for hidden in ["big", "odd_die"] {
        assert_contains!(ask_in(&mut rpc, &world, json!({"tool": hidden})), "There is no MCP tool");
    }
}

#[test]
fn a_broken_file_or_entry_is_named_and_the_rest_work() {
    let world = world();
    world.write("~/.agents/mcp.json", "{\n  \"mcpServers\": oops\n}");
    let servers = json!({"bad": {"args": []}, "odd": awkward(&world, json!({}))});
    world.write(USER_FILE, format!("\u{feff}// mine\r\n{{\"mcpServers\": {servers},}}"));
    let status = ask(&world, json!({}));
    assert_contains!(status, ".agents/mcp.json is invalid");
    assert_contains!(status, "line 2");
    assert_contains!(status, "the server bad is skipped: give it either a `command` or a `url`");
    assert_eq!(ask(&world, json!({"tool": "a_b"})), "ran a_b {}\n");
}

#[test]
fn entries_written_for_other_clients_work_or_say_what_to_change() {
    let world = world();
    world.write_json("~/.agents/mcp.json", json!({"servers": {"theirs": {"command": "x"}}}));
    let keys = json!({"oauth": false, "auth": false, "directTools": "search", "requestTimeoutMs": 60_000.0});
    configure(&world, json!({"odd": awkward(&world, keys), "bad": {"command": "x", "env": {"PORT": 80}}}));
    let status = ask(&world, json!({}));
    assert_contains!(status, "rename its list of servers to `mcpServers`");
    assert_contains!(status, "the server bad is skipped: `env`");
    assert_eq!(ask(&world, json!({"tool": "a_b"})), "ran a_b {}\n");
}

#[test]
fn a_bare_name_that_two_servers_have_is_refused() {
    let world = world();
    let short = awkward(&world, json!({"toolPrefix": "short"}));
    configure(&world, json!({"first": awkward(&world, json!({})), "second-mcp": short}));
    assert_contains!(ask(&world, json!({"tool": "big"})), "could be any of first_big, second_big");
    assert_eq!(ask(&world, json!({"tool": "a_b", "server": "second_mcp"})), "ran a_b {}\n");
}

#[test]
fn disabling_is_saved_in_the_project_and_can_be_undone() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({}))}));
    let source = world.root().join("packages/mcp-adapter").display().to_string();
    world.pi(["permissions", "grant", &source, "write:.pi/mcp.json"]).run().success();
    let run = |prompt: &str| world.pi(["--approve", "-p", prompt]).run().success().stdout;
    run("/mcp disable odd");
    assert_eq!(world.read_json(".pi/mcp.json"), json!({"mcpServers": {"odd": {"disabled": true}}}));
    assert_contains!(run(r#"{"server": "odd"}"#), "is disabled");
    run("/mcp enable odd");
    assert_lacks!(run("/mcp status"), "disabled");
}

#[test]
fn setup_saves_a_server_and_connects_to_it() {
    let world = world();
    let source = world.root().join("packages/mcp-adapter").display().to_string();
    world.pi(["permissions", "grant", &source, "write:$AGENT/mcp.json"]).run().success();
    let entry = awkward(&world, json!({}));
    let mut rpc = world.pi([""; 0]).rpc();
    begin(&mut rpc, "/mcp setup");
    type_in(&mut rpc, "odd");
    type_in(&mut rpc, &format!("{} {} {}", entry["command"], entry["args"][0], entry["args"][1]));
    rpc.wait_for_notice("odd: connected, 9 tools");
    assert_eq!(world.read_json(USER_FILE), json!({"mcpServers": {"odd": entry}}));
}
