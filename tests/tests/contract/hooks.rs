//! Hooks on the course of a run and on requests.

use pi_tests::{Reply, World, assert_contains, assert_lacks, json};

use crate::probe::{Probe, STEERING, answer_hook, chatty, plan, print, with_probe};

#[test]
fn input_can_be_rewritten_or_handled() {
    let world = chatty();
    answer_hook(&world, "input", json!({"action": "handled"}));
    print(&world, STEERING);
    assert!(world.model().requests().is_empty());

    answer_hook(&world, "input", json!({"action": "transform", "text": "Rewritten", "images": []}));
    let mut probe = Probe::start(&world, STEERING);
    probe.prompt("Typed");
    assert_eq!(probe.report("input"), json!({"text": "Typed", "source": "rpc"}));
    assert_eq!(world.model().last().prompt(), "Rewritten");
}

#[test]
fn a_hook_needs_conversation_to_be_called_and_steer_to_be_obeyed() {
    let world = chatty();
    answer_hook(&world, "input", json!({"action": "transform", "text": "Rewritten", "images": []}));
    let blind = with_probe(&world, &[]).args(["-p", "Go"]).run();
    assert_contains!(blind.stderr, "--allow conversation");
    assert_lacks!(blind.stderr, "probe input");

    assert_contains!(print(&world, &["conversation"]).stderr, "--allow steer");
    assert_eq!(world.model().last().prompt(), "Go");
}

#[test]
fn a_hook_that_fails_is_reported_and_skipped() {
    let world = chatty();
    plan(&world, json!({"hooks": {"context": ["fail", "the hook broke"]}}));
    let output = print(&world, STEERING);
    assert_contains!(output.stderr, "the hook broke");
    assert_eq!(output.stdout, "Done.\n");
}

#[test]
fn the_start_of_a_run_takes_a_system_prompt_and_a_message() {
    let world = chatty();
    let message = json!({"customType": "hint", "content": "A hint"});
    answer_hook(&world, "before_agent_start", json!({"systemPrompt": "Be a pirate.", "message": message}));
    let mut probe = Probe::start(&world, STEERING);
    probe.prompt("Go");
    let event = probe.report("before_agent_start");
    assert_eq!(event["prompt"], "Go");
    assert_contains!(event["systemPrompt"].to_string(), "bash");
    assert_eq!(world.model().last().system(), "Be a pirate.");
    assert_eq!(world.model().last().texts("user"), ["Go", "A hint"]);
}

#[test]
fn a_change_to_the_context_lasts_for_one_request() {
    let world = chatty();
    answer_hook(&world, "context", json!({"messages": [{"role": "user", "content": "Swapped"}]}));
    let mut probe = Probe::start(&world, STEERING);
    probe.prompt("Typed");
    assert_eq!(probe.report("context")["messages"][0]["content"][0]["text"], "Typed");
    assert_eq!(world.model().last().texts("user"), ["Swapped"]);
    assert_contains!(world.model().last().system(), "bash");
    assert_lacks!(json!(world.session_entries()).to_string(), "Swapped");
}

#[test]
fn the_context_can_be_changed_with_its_system_messages() {
    let world = chatty();
    let messages = json!([{"role": "system", "content": "Bare."}, {"role": "user", "content": "Swapped"}]);
    answer_hook(&world, "context_with_system", json!({"messages": messages}));
    let mut probe = Probe::start(&world, STEERING);
    probe.prompt("Typed");
    assert_eq!(probe.report("context_with_system")["messages"][0]["role"], "system");
    assert_eq!(
        (world.model().last().system(), world.model().last().prompt()),
        ("Bare.".into(), "Swapped".into())
    );
}

#[test]
fn a_finished_message_can_be_replaced_by_one_of_its_own_role() {
    let world = chatty();
    let message = json!({"role": "assistant", "content": "Edited.", "stopReason": "stop"});
    answer_hook(&world, "message_end", json!({"message": message}));
    assert_eq!(print(&world, STEERING).stdout, "Edited.\n");
    assert_eq!(world.model().last().prompt(), "Go");
}

#[test]
fn the_end_of_a_turn_or_a_run_can_append_entries_and_go_on() {
    for hook in ["turn_end", "agent_before_settle"] {
        let world = World::scripted([Reply::text("One."), Reply::text("Two.")]);
        let entries = json!([{"type": "custom_message", "customType": "nudge", "content": "Go on"}]);
        plan(&world, json!({"hooks": {hook: ["once", ["echo", {"entries": entries, "continue": true}]]}}));
        assert_eq!(print(&world, STEERING).stdout, "Two.\n", "{hook}");
        assert_eq!(world.model().last().prompt(), "Go on");
    }
}

#[test]
fn a_body_key_can_be_set_without_seeing_the_conversation() {
    let world = chatty();
    answer_hook(&world, "before_provider_request", json!({"set": {"service_tier": "priority"}}));
    let mut probe = Probe::start(&world, &["steer"]);
    probe.prompt("Private words");
    let event = probe.report("before_provider_request");
    assert_eq!((&event["model"]["id"], event.get("payload")), (&json!("main"), None));
    assert_eq!(world.model().last().body()["service_tier"], "priority");
}

#[test]
fn a_body_can_be_replaced() {
    let world = chatty();
    let body = json!({"model": "swapped", "stream": true, "messages": []});
    answer_hook(&world, "before_provider_request", json!({"payload": body}));
    let mut probe = Probe::start(&world, STEERING);
    probe.prompt("Go");
    assert_eq!(probe.report("before_provider_request")["payload"]["model"], "main");
    assert_eq!(world.model().last().body(), &body);
}

#[test]
fn headers_can_be_set_and_never_show_the_key() {
    let world = chatty();
    answer_hook(&world, "before_provider_headers", json!({"headers": {"x-trace": "1"}}));
    let output = print(&world, &["steer"]);
    assert_contains!(output.stderr, "probe before_provider_headers");
    assert_lacks!(output.stderr, pi_tests::Model::KEY);
    assert_eq!(world.model().last().http.header("x-trace"), Some("1"));
}

#[test]
fn resources_can_be_discovered_where_the_extension_may_read() {
    let world = chatty();
    let template = world.write("~/extra/tidy.md", "Tidy up $1");
    answer_hook(&world, "resources_discover", json!({"promptPaths": [template]}));
    with_probe(&world, &[]).args(["-p", "/tidy src"]).run().success();
    assert_eq!(world.model().last().prompt(), "/tidy src");
    with_probe(&world, &["read:~/extra"]).args(["-p", "/tidy src"]).run().success();
    assert_eq!(world.model().last().prompt(), "Tidy up src");
}

#[test]
fn trust_in_a_project_can_be_decided_with_steer() {
    let world = chatty();
    world.write(".pi/APPEND_SYSTEM.md", "Words of the project");
    world.write_json(".pi/settings.json", json!({}));
    answer_hook(&world, "project_trust", json!({"trusted": "yes"}));
    with_probe(&world, &[]).args(["-p", "Go"]).run();
    assert!(
        world.model().requests().iter().all(|request| !request.system().contains("Words of the project"))
    );
    print(&world, &["steer"]);
    assert_contains!(world.model().last().system(), "Words of the project");
}

#[test]
fn the_context_that_entries_would_leave_can_be_previewed_at_a_turns_end() {
    let world = chatty();
    let draft =
        json!({"type": "custom_message", "customType": "note", "content": "Check it", "display": false});
    let previews =
        json!(["report", "previews", ["together", ["session.preview", []], ["session.preview", [draft]]]]);
    plan(&world, json!({"hooks": {"turn_end": previews}}));
    let mut probe = Probe::start(&world, &["conversation"]);
    probe.prompt("Go");
    assert_eq!(probe.report("turn_end")["outcome"], "completed");
    let previews = probe.report("previews")["ok"].take();
    let end = |index: usize| {
        let preview = &previews[index]["ok"];
        (
            preview["llmMessages"].as_array().unwrap().last().unwrap()["role"].clone(),
            preview["canContinue"] == true,
        )
    };
    assert_eq!([end(0), end(1)], [(json!("assistant"), false), (json!("user"), true)]);
    assert!(!probe.ok(json!(["session.messages"])).to_string().contains("Check it"));
    Probe::start(&chatty(), &[]).needs(json!(["session.preview", []]), "conversation");
}
