//! Local servers that behave badly, and the life of their processes.

use pi_tests::{Reply, World, assert_contains, assert_lacks, eventually, json, key};

use super::{USER_FILE, ask, ask_in, awkward, configure, receivers, world};
use crate::{install, is_running};

#[test]
fn a_server_starts_at_first_use_and_later_searches_need_none() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({}))}));
    assert_eq!(ask(&world, json!({})), "odd: starts at first use\n");
    assert_eq!(receivers(&world, "initialize"), [""; 0]);
    for _ in 0..2 {
        assert_contains!(ask(&world, json!({"search": "ECHO back"})), "odd_echo-back (server odd)");
    }
    assert_eq!(ask(&world, json!({"instructions": "odd"})), "Be gentle.\n");
    let page = json!({"search": "^odd_(big|die|hang)$", "regex": true, "includeSchemas": false, "limit": 1, "offset": 1});
    assert_eq!(ask(&world, page), "Tools that match: 3\n\nodd_die\nFor more, search again with offset 2.\n");
    assert_eq!(receivers(&world, "initialize").len(), 1);
}

#[test]
fn the_proxy_tool_stays_small() {
    let world = world();
    assert_contains!(ask(&world, json!({"search": "anything"})), "No MCP server is configured");
    let declaration = world.model().last().tool("mcp").expect("the tool").to_string();
    assert!(declaration.len() < 1000, "{} bytes: {declaration}", declaration.len());
}

#[test]
fn odd_names_on_two_pages_become_distinct_legal_direct_tools() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({"directTools": true}))}));
    ask(&world, json!({"server": "odd"}));
    world.pi(["-p", "hi"]).run().success();
    let request = world.model().last();
    let names: Vec<_> = request.tool_names().into_iter().filter(|name| name.starts_with("odd_")).collect();
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), 9, "{names:?}");
    for name in &names {
        assert!(name.len() <= 64 && !name.contains('.'), "{name}");
        assert_contains!(request.tool(name).expect("a tool").to_string(), r#""type":"object""#);
    }
    let source = world.root().join("packages/mcp-adapter").display().to_string();
    let run = |name: &str| crate::call_tool(&world, &source, name, json!({})).success().stdout;
    assert_eq!(run("odd_a_b"), "ran a_b {}\n");
    assert_eq!(run(names.iter().find(|name| name.starts_with("odd_a_b_")).expect("a.b")), "ran a.b {}\n");
}

#[test]
fn huge_output_is_cut_and_a_dead_server_restarts() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({}))}));
    let mut rpc = world.pi([""; 0]).rpc();
    let big = ask_in(&mut rpc, &world, json!({"tool": "big"}));
    let rest = big.rsplit(' ').next().expect("a path").trim_end_matches(']');
    assert!(big.len() <= 50 * 1024);
    assert_eq!(world.read(rest).len(), 2_000_000);

    let death = ask_in(&mut rpc, &world, json!({"tool": "odd_die"}));
    assert_contains!(death, "exited with code 3");
    assert_contains!(death, "out of cheese");
    let echo = ask_in(&mut rpc, &world, json!({"tool": "echo_back", "args": r#"{"n": 1}"#}));
    assert_eq!(echo, r#"ran echo-back {"n":1}"#);
    assert_eq!(receivers(&world, "initialize").len(), 2);
}

#[test]
fn images_pass_through_and_new_tools_are_noticed() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({}))}));
    let mut rpc = world.pi([""; 0]).rpc();
    let events = rpc.prompt(&json!({"tool": "picture"}).to_string());
    let end = events.iter().find(|event| event["type"] == "tool_execution_end").expect("a result");
    assert_eq!(end["result"]["content"][0]["mimeType"], "image/png");
    ask_in(&mut rpc, &world, json!({"tool": "grow"}));
    assert_contains!(ask_in(&mut rpc, &world, json!({"server": "odd"})), "odd_grown");
}

#[test]
fn mute_and_missing_servers_hold_up_no_prompt_and_outlive_no_pi() {
    let world = world();
    let mut mute = awkward(&world, json!({"lifecycle": "eager", "requestTimeoutMs": 3_600_000}));
    mute["args"].as_array_mut().expect("arguments").push("mute".into());
    configure(&world, json!({"mute": mute, "gone": {"command": "no-such-program", "lifecycle": "eager"}}));
    let mut rpc = world.pi([""; 0]).rpc();
    rpc.wait_for_notice("no-such-program");
    eventually("the mute server to start", || receivers(&world, "initialize").len() == 1);
    rpc.prompt("hi");
    rpc.close().success();
    eventually("the mute server to end", || !is_running(&receivers(&world, "initialize")[0]));
}

#[test]
fn a_server_that_never_greets_times_out_and_hides_no_other() {
    let world = world();
    let mute = json!({"command": "sleep", "args": ["600"], "requestTimeoutMs": 200});
    configure(&world, json!({"mute": mute, "odd": awkward(&world, json!({}))}));
    let found = ask(&world, json!({"search": "picture"}));
    assert_contains!(found, "odd_picture");
    assert_contains!(found, "mute: it did not answer initialize within 200ms");
}

#[test]
fn aborting_a_call_tells_the_server_and_keeps_it() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({}))}));
    let mut rpc = world.pi([""; 0]).rpc();
    rpc.submit(&json!({"tool": "hang"}).to_string());
    eventually("the call to arrive", || receivers(&world, "tools/call").len() == 1);
    rpc.call(json!({"type": "abort"}));
    eventually("the cancellation", || receivers(&world, "notifications/cancelled").len() == 1);
    assert_eq!(ask_in(&mut rpc, &world, json!({"tool": "a_b"})), "ran a_b {}");
    assert_eq!(receivers(&world, "initialize").len(), 1);
}

#[test]
fn an_idle_server_stops_and_starts_again() {
    let world = world();
    let servers = json!({"odd": awkward(&world, json!({}))});
    world.write_json(USER_FILE, json!({"settings": {"idleTimeout": 0.005}, "mcpServers": servers}));
    let mut rpc = world.pi([""; 0]).rpc();
    for round in 0..2 {
        assert_eq!(ask_in(&mut rpc, &world, json!({"tool": "a_b"})), "ran a_b {}");
        eventually("the server to stop", || !is_running(&receivers(&world, "tools/call")[round]));
    }
}

#[test]
fn a_tool_that_needs_approval_asks_or_is_denied() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({"approveTools": ["echo*"]}))}));
    assert_contains!(ask(&world, json!({"tool": "echo_back"})), "needs the user's approval");
    let mut rpc = world.pi([""; 0]).rpc();
    for (confirmed, calls) in [(false, 0), (true, 1)] {
        rpc.submit(&json!({"tool": "echo_back"}).to_string());
        let dialog = rpc.wait_for_ui("confirm");
        rpc.answer(&dialog, json!({"confirmed": confirmed}));
        rpc.wait_for("agent_settled");
        assert_eq!(receivers(&world, "tools/call").len(), calls);
    }
}

#[test]
fn guards_see_the_real_server_and_tool_even_with_a_cold_cache() {
    let world = World::scripted([
        Reply::call("mcp", json!({"tool": "echo_back", "args": "{}"})),
        Reply::text("Done."),
    ]);
    install(&world, "mcp-adapter");
    configure(&world, json!({"odd": awkward(&world, json!({}))}));
    let guard = "export default (pi) => pi.on('tool_call', ({input}) => ({block: true, reason: JSON.stringify(input)}));";
    world.pi(["-p", "go", "--grant"]).extension(world.write("~/guard.ts", guard)).run().success();
    assert_contains!(
        world.model().last().tool_results()[0],
        r#"{"tool":"echo-back","args":{},"server":"odd"}"#
    );
    assert_lacks!(world.read("~/log"), "tools/call");
}

#[test]
fn the_panel_connects_a_server_and_the_footer_counts_it() {
    let world = world();
    configure(&world, json!({"odd": awkward(&world, json!({}))}));
    let terminal = world.pi([""; 0]).terminal();
    terminal.wait_for("main");
    terminal.submit("/mcp ");
    terminal.wait_for("odd: starts at first use");
    terminal.send(key::ENTER);
    terminal.wait_for("reconnect");
    terminal.send(key::ENTER);
    terminal.wait_for("odd_picture");
    terminal.wait_for("MCP 1/1");
}
