//! Tools, commands and flags.

use pi_tests::{Reply, World, assert_contains, assert_lacks, json};

use crate::probe::{Probe, bash, call, chatty, last_result, plan, print, replying, with_probe};

/// A PNG of one pixel.
const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

#[test]
fn a_tool_is_offered_with_its_derived_schema_and_runs() {
    let world = replying(Reply::call("greet", json!({"name": "Ada"})));
    world.pi(["-p", "Go", "-e", "builtin:hello"]).run().success();
    let request = world.model().last();
    let tool = request.tool("greet").expect("the tool");
    assert_eq!(tool["description"], "Greet someone by name.");
    assert_eq!(
        tool["parameters"]["properties"],
        json!({"name": {"description": "Who to greet.", "type": "string"}})
    );
    assert_eq!(request.tool_results(), ["Hello, Ada!"]);
}

#[test]
fn arguments_that_miss_the_schema_never_reach_the_tool() {
    let world = replying(Reply::call("greet", json!({"who": "Ada"})));
    world.pi(["-p", "Go", "-e", "builtin:hello"]).run().success();
    assert_contains!(last_result(&world), "name");
    assert_lacks!(last_result(&world), "Hello");
}

#[test]
fn an_error_becomes_a_result_and_the_run_goes_on() {
    let world = replying(call(json!(["fail", "no such thing"])));
    assert_eq!(print(&world, &[]).stdout, "Done.\n");
    assert_contains!(last_result(&world), "no such thing");
}

#[test]
fn images_reach_the_model_and_details_only_the_session() {
    let content =
        json!([{"type": "text", "text": "A dot"}, {"type": "image", "data": PIXEL, "mimeType": "image/png"}]);
    let world = replying(Reply::call(
        "probe",
        json!({"step": ["output", {"content": content, "details": {"n": 1}}]}),
    ));
    print(&world, &[]);
    assert_contains!(world.model().last().http.text(), "data:image/png;base64,");
    assert_eq!(last_result(&world), "A dot");
    let entries = world.session_entries();
    let result = entries.iter().find(|entry| entry["message"]["role"] == "toolResult").expect("a result");
    assert_eq!(result["message"]["details"], json!({"n": 1}));
}

#[test]
fn a_terminating_result_ends_the_run_without_another_request() {
    let world =
        replying(call(json!(["output", {"content": [{"type": "text", "text": "End"}], "terminate": true}])));
    Probe::start(&world, &[]).prompt("Go");
    assert_eq!(world.model().requests().len(), 1);
}

#[test]
fn long_output_goes_to_a_file_that_the_model_can_read() {
    let world = World::answering(|request| match request.tool_results().as_slice() {
        [] => {
            call(json!(["output", {"content": [{"type": "text", "text": "line\n".repeat(2500) + "last"}]}]))
        }
        [capped] => {
            let path = capped.rsplit(' ').next().unwrap_or_default().trim_end_matches(']');
            Reply::call("read", json!({"path": path, "offset": 2501}))
        }
        _ => Reply::text("Done."),
    });
    print(&world, &[]);
    assert_eq!(last_result(&world), "last");
}

#[test]
fn progress_is_shown_and_cancellation_reaches_the_tool() {
    let step = json!(["in-turn", ["update", "half way"], ["report", "stopped", ["cancelled"]]]);
    let world = replying(call(step));
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!(["count"]));
    probe.submit("Go");
    assert_eq!(probe.wait_for("tool_execution_update")["partialResult"]["content"][0]["text"], "half way");
    probe.call(json!({"type": "abort"}));
    assert_eq!(probe.report("stopped"), json!({"ok": true}));
    assert_eq!(probe.ok(json!(["count"])), 2, "the instance lives on");
}

#[test]
fn a_tool_that_never_looks_at_cancellation_is_dropped_by_the_sdk() {
    let world = replying(call(json!(["in-turn", ["update", "waiting"], ["sleep", 3_600_000]])));
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!(["count"]));
    probe.submit("Go");
    probe.wait_for("tool_execution_update");
    probe.call(json!({"type": "abort"}));
    assert_eq!(probe.wait_for("tool_execution_end")["isError"], true);
    assert_eq!(probe.ok(json!(["count"])), 2, "the instance lives on");
}

#[test]
fn tools_come_and_go_at_run_time() {
    let world =
        World::scripted([Reply::call("late", json!({"cmd": "x"})), Reply::text("One."), Reply::text("Two.")]);
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!(["registry.add", {"tools": {"late": ["echo", 1]}}]));
    probe.prompt("Go");
    assert_eq!(last_result(&world), r#"{"command":"x"} gave 1"#, "the arguments were repaired first");
    assert_contains!(world.model().last().system(), "Snippet from the plan");
    assert_contains!(world.model().last().system(), "Guideline from the plan");

    probe.ok(json!(["registry.remove-tool", "late"]));
    probe.prompt("Again");
    assert_eq!(world.model().last().tool("late"), None);
}

#[test]
fn switching_its_own_tools_is_free_and_switching_others_needs_steer() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!(["registry.set-active", ["read", "bash", "edit", "write"]]));
    probe.needs(json!(["registry.set-active", ["read"]]), "steer");

    let mut probe = Probe::start(&world, &["steer"]);
    probe.ok(json!(["registry.set-active", ["read", "grep"]]));
    assert_eq!(probe.ok(json!(["registry.active"])), json!(["read", "grep"]));
    probe.prompt("Go");
    assert_eq!(world.model().last().tool_names(), ["read", "grep"]);
}

#[test]
fn replacing_a_built_in_tool_needs_steer() {
    let world = replying(bash("touch ran"));
    plan(&world, json!({"tools": {"bash": ["echo", "mine"]}}));
    let refused = with_probe(&world, &[]).args(["-p", "Go"]).run().failure();
    assert_contains!(refused.stderr, "--allow steer");

    print(&world, &["steer"]);
    assert_contains!(last_result(&world), "gave \"mine\"");
    assert!(!world.exists("ran"));
}

#[test]
fn a_replacement_hands_on_its_own_call_but_no_other() {
    let world = World::scripted([bash("echo same"), bash("echo other"), Reply::text("Done.")]);
    plan(&world, json!({"tools": {"bash": ["agent.call-built-in", "bash", {"command": "echo same"}]}}));
    print(&world, &["steer"]);
    let results = world.model().last().tool_results();
    assert_contains!(results[0], r#""text":"same"#);
    assert_contains!(results[1], "--allow agents");
}

#[test]
fn a_command_runs_without_the_model_and_is_listed() {
    let world = chatty();
    assert_contains!(
        world.pi(["-p", "/hello Ada", "-e", "builtin:hello"]).run().success().stdout,
        "Hello, Ada!"
    );
    assert!(world.model().requests().is_empty());
    let commands = Probe::start(&world, &[]).call(json!({"type": "get_commands"}));
    assert_contains!(commands.to_string(), "Run one step");
}

#[test]
fn flags_are_parsed_defaulted_and_shown_in_help() {
    let world = chatty();
    assert_eq!(Probe::start(&world, &[]).ok(json!(["env.flags"])), json!([false, "unset"]));
    let mut probe = Probe(with_probe(&world, &[]).args(["--probe-switch", "--probe-text", "given"]).rpc());
    assert_eq!(probe.ok(json!(["env.flags"])), json!([true, "given"]));

    let help = with_probe(&world, &[]).arg("--help").run().success().stdout;
    assert_contains!(help, "--probe-text");
    assert_contains!(help, "A switch of the probe");
}
