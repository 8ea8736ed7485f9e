//! Events, and the bus between extensions.

use pi_tests::{Reply, World, assert_contains, assert_lacks, component, json};

use crate::probe::{Probe, chatty, plan, print, replying, watch, with_probe};

const RUN: &[&str] = &[
    "session_start",
    "agent_start",
    "turn_start",
    "after_provider_response",
    "message_start",
    "message_update",
    "message_end",
    "tool_execution_start",
    "tool_execution_update",
    "tool_execution_end",
    "turn_end",
    "agent_end",
    "agent_settled",
    "session_shutdown",
];

fn talkative_reply() -> Reply {
    let step = json!(["in-turn", ["update", "private progress"], ["echo", "private result"]]);
    Reply::thinking("private thought")
        .and_text("private words")
        .and_call("probe", json!({"step": step}))
        .usage(120, 30)
}

#[test]
fn a_run_is_told_in_order_from_start_to_shutdown() {
    let world = replying(talkative_reply());
    watch(&world, RUN);
    let stderr = print(&world, &["conversation"]).stderr;
    let place = |event: &str| {
        stderr.find(&format!("probe {event} ")).unwrap_or_else(|| panic!("no {event}:\n{stderr}"))
    };
    let places: Vec<_> = RUN.iter().map(|event| (place(event), *event)).collect();
    // The prompt's own message events come before the provider's response.
    let ordered: Vec<_> =
        places.iter().filter(|(_, event)| !matches!(*event, "message_start" | "message_end")).collect();
    assert!(ordered.is_sorted(), "{ordered:?}");
    for text in ["private thought", "private words", "private progress", "private result"] {
        assert_contains!(stderr, text);
    }
}

#[test]
fn without_conversation_events_have_sizes_and_counts_but_no_text() {
    let world = replying(talkative_reply());
    watch(&world, RUN);
    let output = with_probe(&world, &[]).args(["-p", "private prompt"]).run().success();
    assert_lacks!(output.stderr, "private");
    assert_contains!(output.stderr, r#""type":"text_delta","contentIndex":1,"size":13"#);
    assert_contains!(output.stderr, r#""usage":{"input":120,"output":30"#);
    assert_contains!(output.stderr, r#""toolName":"probe""#);
}

#[test]
fn changes_of_model_thinking_and_name_are_told() {
    let world = chatty();
    watch(&world, &["model_select", "thinking_level_select", "session_info_changed"]);
    let mut probe = Probe::start(&world, &[]);
    probe.call(json!({"type": "set_model", "provider": "scripted", "modelId": "other"}));
    let event = probe.report("model_select");
    assert_eq!((&event["model"]["id"], &event["previousModel"]["id"]), (&json!("other"), &json!("main")));
    probe.call(json!({"type": "set_thinking_level", "level": "high"}));
    probe.wait_for_notice(r#"probe thinking_level_select {"level":"high""#);
    probe.call(json!({"type": "set_session_name", "name": "Named"}));
    assert_eq!(probe.report("session_info_changed"), json!({"name": "Named"}));
}

#[test]
fn dialogs_and_work_are_told() {
    let world = chatty();
    watch(&world, &["ui_prompt_start", "ui_prompt_end", "work_change"]);
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!(["ui.timed-confirm", "Quick", 1]));
    assert_eq!(probe.report("ui_prompt_start")["kind"], "confirm");
    assert_eq!(probe.report("ui_prompt_end")["kind"], "confirm");
    probe.ok(json!(["work.put", "a", false]));
    probe.report("work_change");
}

#[test]
fn the_bus_reaches_other_extensions_and_the_sender() {
    let world = chatty();
    watch(&world, &["bus:ping", "bus:pong"]);
    let mut probe = Probe(with_probe(&world, &[]).arg("--grant").extension(component("probe-guard")).rpc());
    probe.ok(json!(["bus.emit", "ping", 41]));
    assert_eq!(probe.report("bus:ping"), 41);
    assert_eq!(probe.report("bus:pong"), 42);
}

#[test]
fn a_failing_listener_is_reported_once_and_changes_nothing() {
    let world = replying(talkative_reply());
    plan(&world, json!({"events": {"turn_end": ["fail", "the listener broke"]}}));
    let output = print(&world, &[]);
    assert_eq!(output.stderr.matches("the listener broke").count(), 1, "{output}");
    assert_eq!(output.stdout, "Done.\n");
}

#[test]
fn ui_start_fires_only_with_a_ui_and_again_after_a_trap() {
    let world = replying(Reply::call("probe", json!({"step": ["fault.panic"]})));
    watch(&world, &["session_start", "ui_start"]);
    let mut probe = Probe::start(&world, &[]);
    assert_eq!(probe.report("ui_start"), json!({"reason": "startup"}));
    probe.prompt("Go");
    probe.ok(json!(["count"]));
    assert_eq!(probe.report("ui_start"), json!({"reason": "startup"}));

    let world = chatty();
    watch(&world, &["session_start", "ui_start"]);
    let stderr = print(&world, &[]).stderr;
    assert_contains!(stderr, "probe session_start");
    assert_lacks!(stderr, "ui_start");
}

#[test]
fn a_providers_own_events_are_told_in_order_with_their_data_only_under_conversation() {
    let world = World::answering(|_| Reply::text("alpha").and_text("beta"));
    watch(&world, &["provider_stream_event", "agent_end"]);
    let told = print(&world, &["conversation"]).stderr;
    let at = |text: &str| told.find(text).unwrap_or_else(|| panic!("no {text} in {told}"));
    assert!(at(r#""content":"alpha""#) < at(r#""content":"beta""#));
    let bare = print(&world, &[]).stderr;
    assert!(
        bare.contains(r#""api":"openai-completions","model":"main"}"#) && !bare.contains("alpha"),
        "{bare}"
    );
}

#[test]
fn overlapping_dialogs_are_one_wait_and_a_view_is_one_too() {
    let world = chatty();
    watch(&world, &["ui_prompt_start", "ui_prompt_end"]);
    let mut probe = Probe::start(&world, &["conversation"]);
    probe.begin(&json!(["together", ["ui.confirm", "First"], ["ui.confirm", "Second"]]));
    for _ in 0..2 {
        let dialog = probe.wait_for_ui("confirm");
        probe.answer(&dialog, json!({"confirmed": true}));
    }
    assert_eq!(probe.report("ui_prompt_end")["title"], "First");
    assert_eq!(probe.seen().iter().filter(|it| it.to_string().contains("probe ui_prompt_start")).count(), 1);

    let terminal = with_probe(&world, &[]).terminal();
    terminal.wait_for("main");
    terminal.submit(r#"/probe ["view.panel"]"#);
    terminal.wait_for(r#"ui_prompt_start {"kind":"custom"}"#);
    terminal.wait_for("holds <>");
    terminal.send(pi_tests::key::ENTER);
    terminal.wait_for(r#"ui_prompt_end {"kind":"custom"}"#);
}

#[test]
fn a_request_is_announced_only_to_those_who_wait_for_its_provider() {
    let world = chatty();
    watch(&world, &["provider_request:scripted", "provider_request:other"]);
    let stderr = print(&world, &[]).stderr;
    assert_contains!(stderr, "probe provider_request:scripted {}");
    assert_lacks!(stderr, "provider_request:other");
}

#[test]
fn a_prompt_that_arrives_during_a_reload_waits_for_it() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["steer"]);
    // The plan is for the reload, so the first instance must have read the settings by now.
    probe.ok(json!(["count"]));
    plan(&world, json!({"events": {"session_start": ["ui.confirm", "Go on?"]}}));
    probe.begin(&json!(["steer.reload"]));
    let dialog = probe.wait_for_ui("confirm");
    probe.send(json!({"type": "prompt", "id": "early", "message": "Hello"}));
    probe.call(json!({"type": "get_state"}));
    probe.answer(&dialog, json!({"confirmed": true}));
    assert_eq!(probe.wait_until("the response", |record| record["id"] == "early")["success"], true);
    probe.wait_for("agent_settled");
}
