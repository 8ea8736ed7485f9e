//! How tools are presented to the model, and which of them other tools may call.

use pi_tests::{Reply, World, assert_contains, assert_lacks, json};

use crate::probe::{Probe, answer_hook, call, chatty, last_result, plan, print, replying, with_probe};

#[test]
fn an_extension_redescribes_its_own_tool_and_needs_steer_to_hide_anothers() {
    let world = chatty();
    answer_hook(&world, "prepare_loadout", json!({"descriptions": {"probe": "Reaches everything"}}));
    print(&world, &[]);
    assert_contains!(world.model().last().tool("probe").unwrap().to_string(), "Reaches everything");

    answer_hook(&world, "prepare_loadout", json!({"hiddenDeclarations": ["bash"]}));
    assert_contains!(print(&world, &[]).stderr, "--allow steer");
    assert!(world.model().last().tool("bash").is_some());
    let mut probe = Probe::start(&world, &["steer", "agents"]);
    probe.prompt("Go");
    assert_eq!(world.model().last().tool_names(), ["read", "edit", "write", "probe"]);
    assert_lacks!(world.model().last().system(), "- bash:");
    assert_contains!(
        probe.ok(json!(["agent.call-tool", "bash", {"command": "echo still"}])).to_string(),
        "still"
    );
}

#[test]
fn the_hook_is_asked_again_only_when_the_tools_change() {
    let narrow = call(json!(["registry.set-active", ["probe"]]));
    let world = World::scripted([call(json!(["echo", 1])), narrow, Reply::text("Done.")]);
    answer_hook(&world, "prepare_loadout", json!(null));
    let told = print(&world, &["steer"]).stderr;
    assert_eq!(told.matches("probe prepare_loadout").count(), 2);
    assert_contains!(told, r#""declared":["probe"]"#);
}

#[test]
fn exposure_decides_who_may_call_a_tool() {
    let world = replying(Reply::call("scripts_only", json!({"command": "x"})));
    let options = json!({
        "scripts_only": {"exposure": "codemode", "annotations": {"readOnlyHint": true}},
        "model_only": {"exposure": "model-only"},
    });
    let tools = json!({"scripts_only": ["echo", "ran"], "model_only": ["echo", "ran"]});
    let hooks = json!({"direct_call_error": ["echo", {"message": "Call it from a script."}]});
    plan(&world, json!({"tools": tools, "options": options, "hooks": hooks}));
    let mut probe = Probe::start(&world, &["agents"]);
    probe.prompt("Go");
    assert_eq!(last_result(&world), "Call it from a script.");
    let asked = probe.report("direct_call_error");
    assert_eq!(asked["toolName"], "scripts_only");
    assert_contains!(asked["callable"].to_string(), "scripts_only");
    assert_lacks!(asked["declared"].to_string(), "scripts_only");
    assert_contains!(asked["registered"].to_string(), r#""annotations":{"readOnlyHint":true}"#);

    let mut run = |tool: &str| probe.ok(json!(["agent.call-tool", tool, {"command": "x"}])).to_string();
    assert_contains!(run("scripts_only"), "ran");
    assert_contains!(run("model_only"), r#""isError":true"#);
}

#[test]
fn a_call_that_a_tool_makes_is_told_under_its_parent() {
    let world = replying(call(json!(["agent.call-tool", "bash", {"command": "echo inner"}])));
    crate::probe::watch(&world, &["tool_execution_start", "tool_execution_end"]);
    let mut probe = Probe::start(&world, &["agents", "conversation"]);
    probe.prompt("Go");
    let [outer, inner] = [(); 2].map(|()| probe.report("tool_execution_start"));
    assert_eq!([&inner["toolName"], &inner["parentToolCallId"]], [&json!("bash"), &outer["toolCallId"]]);
    let end = probe.report("tool_execution_end");
    assert_eq!(
        [&end["toolCallId"], &end["result"]["content"][0]["text"]],
        [&inner["toolCallId"], &json!("inner\n")]
    );
}

#[test]
fn calls_that_a_tool_makes_are_in_the_json_stream_and_on_its_saved_result() {
    let inner =
        json!(["agent.call-tool", "probe", {"step": ["agent.call-tool", "read", {"path": "absent"}]}]);
    let large = json!(["agent.call-tool", "write", {"path": "a.txt", "content": "x".repeat(9000)}]);
    let world = replying(call(json!(["in-turn", inner, large])));
    let events = with_probe(&world, &["agents"]).args(["--mode", "json", "Go"]).run().success().json_lines();
    let ended = Vec::from_iter(events.iter().filter(|event| event["type"] == "tool_execution_end"));
    assert_eq!(Vec::from_iter(ended.iter().map(|end| &end["toolName"])), ["read", "probe", "write", "probe"]);
    assert_eq!(ended[0]["parentToolCallId"], ended[1]["toolCallId"]);
    assert_eq!(ended[1]["parentToolCallId"], ended[3]["toolCallId"]);

    let entries = world.session_entries();
    let record = entries.iter().find_map(|entry| entry["message"].get("nestedCalls")).expect("a record");
    let [probe, read, write] = [0, 1, 2].map(|at| &record["calls"][at]);
    assert_eq!([&probe["status"], &read["status"], &read["arguments"]["path"]], ["ok", "error", "absent"]);
    assert_contains!(read["error"].to_string(), "absent");
    assert_eq!((write.get("arguments"), &write["argumentsBytes"]), (None, &json!(9029)));
    assert_eq!(record["complete"], false);
}
