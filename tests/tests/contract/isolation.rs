//! An extension that misbehaves costs only its own call.

use pi_tests::{Gate, Reply, Response, Server, Value, World, assert_contains, assert_lacks, json};

use crate::probe::{Probe, bash, call, chatty, last_result, plan, print, replying, with_probe};

/// Runs a faulty step between two counts, checks that a fresh instance took over, and returns what the model read.
fn survive(step: Value) -> String {
    let replies = [call(json!(["count"])), call(step), call(json!(["count"])), Reply::text("Done.")];
    let world = World::scripted(replies);
    assert_eq!(print(&world, &[]).stdout, "Done.\n");
    let [before, fault, after] = world.model().last().tool_results().try_into().expect("three results");
    assert_eq!([before, after], ["1", "1"], "{fault}");
    assert_contains!(fault, "probe");
    fault
}

#[test]
fn a_panic_is_reported_with_its_message() {
    assert_contains!(survive(json!(["fault.panic"])), "the probe was told to panic");
}

#[test]
fn a_spinning_tool_is_stopped() {
    assert_contains!(survive(json!(["fault.spin"])), "without a pause");
}

#[test]
fn endless_recursion_is_stopped() {
    assert_contains!(survive(json!(["fault.recurse"])), "crashed");
}

#[test]
fn memory_is_bounded() {
    assert_contains!(survive(json!(["fault.hoard"])), "512 MiB");
}

#[test]
fn leaked_handles_meet_a_limit() {
    let world = replying(call(json!(["fault.leak"])));
    assert_eq!(print(&world, &[]).stdout, "Done.\n");
    assert_contains!(last_result(&world), "512");
}

#[test]
fn printing_is_bounded_and_stays_out_of_the_json_stream() {
    let world = replying(call(json!(["fault.print", 20_000])));
    let output = with_probe(&world, &[]).args(["--mode", "json", "Go"]).run().success();
    assert_eq!(output.json_lines().last().map(|event| &event["type"]), Some(&json!("agent_settled")));
    assert_lacks!(output.stdout, "xxxxxxxx");
    assert_contains!(output.stderr, "xxxxxxxx");
    assert!(output.stderr.len() < 2 << 20, "{} bytes", output.stderr.len());
}

#[test]
fn a_flood_of_updates_is_merged_and_the_last_one_stands() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!(["fault.statuses", 20_000]));
    probe.wait_until("the last status", |record| record["statusText"] == "status 20000");
    let shown = probe.seen().iter().filter(|record| record["method"] == "setStatus").count();
    assert!(shown < 10_000, "{shown} updates were sent");
}

#[test]
fn a_tool_that_ignores_cancellation_loses_its_instance() {
    let world = replying(call(json!(["in-turn", ["count"], ["update", "deaf"], ["fault.ignore-cancel"]])));
    let mut probe = Probe::start(&world, &[]);
    probe.submit("Go");
    probe.wait_for("tool_execution_update");
    probe.call(json!({"type": "abort"}));
    probe.wait_for("agent_settled");
    probe.wait_until("the fault", |record| record.to_string().contains("ignored a cancellation"));
    assert_eq!(probe.ok(json!(["count"])), 1);
}

#[test]
fn calls_into_one_extension_overlap() {
    let reply =
        (0..16).fold(Reply::empty(), |reply, _| reply.and_call("probe", json!({"step": ["meet", 16]})));
    let world = replying(reply);
    print(&world, &[]);
    assert_eq!(world.model().last().tool_results(), ["null"; 16]);
}

#[test]
fn a_trap_fails_a_tool_beside_it_and_the_session_start_is_repeated() {
    let after_meeting = |step: Value| json!({"step": ["in-turn", ["meet", 2], step]});
    let waiting = Reply::call("probe", after_meeting(json!(["sleep", 3_600_000])));
    let world = replying(waiting.and_call("probe", after_meeting(json!(["fault.panic"]))));
    plan(&world, json!({"events": {"session_start": ["echo", null]}}));
    let mut probe = Probe::start(&world, &[]);
    probe.prompt("Go");
    let [bystander, cause] = world.model().last().tool_results().try_into().expect("two results");
    assert_contains!(bystander, "may be partly done");
    assert_contains!(cause, "crashed");
    assert_lacks!(cause, "may be partly done");
    probe.ok(json!(["count"]));
    assert_eq!(probe.report("session_start"), probe.report("session_start"));
}

/// A step that waits for ever in the first instance, and returns in the next.
fn stuck_until_restarted() -> Value {
    let stuck = json!([
        "in-turn",
        ["fs.write", "tried", "yes"],
        ["report", "stuck", ["echo", 1]],
        ["sleep", 3_600_000]
    ]);
    json!(["if", ["fs.read", "tried"], "no", stuck, ["echo", null]])
}

#[test]
fn a_guard_and_an_idempotent_tool_are_asked_again_after_anothers_trap() {
    let guard = json!({"hooks": {"tool_call": stuck_until_restarted()}});
    let options = json!({"look": {"annotations": {"idempotentHint": true}}});
    let tool = json!({"tools": {"look": stuck_until_restarted()}, "options": options});
    for (name, offers, result) in [("bash", guard, "fine\n"), ("look", tool, "gave null")] {
        let world = replying(Reply::call(name, json!({"command": "echo fine"})));
        world.write("tried", "no");
        plan(&world, offers);
        let mut probe = Probe::start(&world, &["conversation", "write:."]);
        probe.submit("Go");
        probe.report("stuck");
        probe.begin(&json!(["fault.panic"]));
        probe.wait_for("agent_settled");
        assert_contains!(last_result(&world), result);
    }
}

#[test]
fn a_trap_in_the_background_is_reported_although_the_guard_beside_it_is_asked_again() {
    let world = replying(bash("echo fine"));
    world.write("tried", "no");
    plan(&world, json!({"hooks": {"tool_call": stuck_until_restarted()}}));
    let mut probe = Probe::start(&world, &["conversation", "write:."]);
    probe.submit("Go");
    probe.report("stuck");
    probe.ok(json!(["spawn", ["in-turn", ["meet", 2], ["fault.spin"]]]));
    probe.begin(&json!(["spawn", ["meet", 2]]));
    probe.wait_until("the fault", |record| record.to_string().contains("without a pause"));
    probe.wait_for("agent_settled");
    assert_eq!(last_result(&world), "fine\n");
}

#[test]
fn a_tool_that_ignores_cancellation_leaves_the_calls_beside_it_to_finish() {
    let world = replying(call(json!(["in-turn", ["update", "deaf"], ["fault.ignore-cancel"]])));
    let mut probe = Probe::start(&world, &[]);
    probe.begin(&json!(["ui.confirm", "Still here?"]));
    let dialog = probe.wait_for_ui("confirm");
    probe.submit("Go");
    probe.wait_for("tool_execution_update");
    probe.call(json!({"type": "abort"}));
    assert_contains!(probe.wait_for("tool_execution_end").to_string(), "ignored a cancellation");
    probe.answer(&dialog, json!({"confirmed": true}));
    assert_eq!(probe.report("outcome"), json!({"ok": true}));
    assert_contains!(probe.wait_for("extension_error").to_string(), "ignored a cancellation");
}

#[test]
fn a_hook_may_trigger_its_own_extension() {
    let world = replying(bash("true"));
    let nested = json!(["report", "nested", ["agent.call-tool", "probe", {"step": ["echo", "inner"]}]]);
    plan(&world, json!({"hooks": {"tool_call": ["once", nested]}}));
    let output = print(&world, &["conversation", "agents"]);
    assert_contains!(output.stderr, r#"probe nested {"ok":{"content":[{"type":"text","text":"\"inner\""}]"#);
    assert_eq!(output.stderr.matches("probe tool_call").count(), 2);
}

#[test]
fn a_listener_that_spins_is_stopped_by_name_and_the_run_goes_on() {
    let world = chatty();
    plan(&world, json!({"events": {"agent_start": ["fault.spin"]}}));
    let output = print(&world, &[]);
    assert_eq!(output.stdout, "Done.\n");
    assert!(
        output.stderr.lines().any(|line| line.contains("probe") && line.contains("without a pause")),
        "{output}"
    );
}

#[test]
fn a_background_panic_is_reported_and_the_reply_completes() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Half ").stall(&gate).and_text("and half.")]);
    let mut probe = Probe::start(&world, &[]);
    probe.submit("Go");
    gate.wait_until_reached();
    probe.ok(json!(["spawn", ["in-turn", ["sleep", 200], ["fault.panic"]]]));
    probe.wait_until("the fault", |record| record.to_string().contains("the probe was told to panic"));
    gate.open();
    assert_contains!(probe.wait_for("turn_end").to_string(), "Half and half.");
}

#[test]
fn a_timer_does_not_keep_print_mode_open() {
    let world = chatty();
    plan(&world, json!({"start": ["spawn", ["fault.tick"]]}));
    assert_eq!(print(&world, &[]).stdout, "Done.\n");
}

#[test]
fn background_work_ends_with_its_instance_on_reload() {
    let gate = Gate::new();
    let response = Response::text("start").stall(&gate);
    let (world, server) = (chatty(), Server::start(move |_| response.clone()));
    plan(&world, json!({"events": {"session_start": ["echo", null]}}));
    let mut probe = Probe::start(&world, &["steer", &format!("net:{}", server.url())]);
    probe.ok(json!(["spawn", ["http.get", server.url()]]));
    gate.wait_until_reached();
    probe.ok(json!(["in-turn", ["count"], ["steer.reload"]]));
    probe.wait_for_notice(r#"probe session_start {"reason":"reload"}"#);
    gate.wait_until_abandoned();
    assert_eq!(probe.ok(json!(["count"])), 1);
}
