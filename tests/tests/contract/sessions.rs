//! Reading and steering the session, and the hooks on it.

use pi_tests::{Gate, Reply, World, assert_contains, assert_lacks, json};

use crate::probe::{Probe, STEERING, answer_hook, call, chatty, plan, print, replying, watch};

/// Two exchanges, of which a compaction keeps only the last.
fn with_history(world: &World, allowed: &[&str]) -> Probe {
    world.settings(json!({"compaction": {"keepRecentTokens": 1}}));
    let mut probe = Probe::start(world, allowed);
    probe.prompt("First prompt");
    probe.prompt("Second prompt");
    probe
}

#[test]
fn without_conversation_an_extension_sees_only_its_own_entries() {
    let world = chatty();
    let mut probe = with_history(&world, &[]);
    probe.ok(json!(["session.append", {"mine": 1}]));
    let entries = probe.ok(json!(["session.entries"]));
    assert_eq!(entries.as_array().map(Vec::len), Some(1), "{entries}");
    assert_eq!(probe.ok(json!(["session.entry", entries[0]["id"]]))["data"], json!({"mine": 1}));
    let prompt = probe.first_entry("user");
    assert_eq!(probe.ok(json!(["session.entry", prompt])), json!(null));
    probe.needs(json!(["session.messages"]), "conversation");
    probe.needs(json!(["session.system-prompt"]), "conversation");
}

#[test]
fn with_conversation_it_reads_everything() {
    let world = chatty();
    let mut probe = with_history(&world, &["conversation"]);
    assert_contains!(probe.ok(json!(["session.branch"])).to_string(), "First prompt");
    assert_contains!(
        probe.ok(json!(["session.messages"])).to_string(),
        r#""First prompt","Done.","Second prompt""#
    );
    assert_eq!(probe.ok(json!(["session.system-prompt"])), world.model().last().system());
}

#[test]
fn entries_outlast_the_process_and_stay_from_the_model() {
    let world = chatty();
    let mut probe = with_history(&world, &[]);
    probe.ok(json!(["session.append", "kept data"]));
    probe.0.close().success();

    let mut probe = Probe(crate::probe::with_probe(&world, &[]).arg("-c").rpc());
    assert_eq!(probe.ok(json!(["session.last"])), "kept data");
    probe.prompt("Third");
    assert_lacks!(world.model().last().http.text(), "kept data");
}

#[test]
fn state_figures_names_and_labels_need_no_permission() {
    let world = chatty();
    let mut probe = with_history(&world, &[]);
    probe.ok(json!(["session.set-name", "Named"]));
    let state = probe.ok(json!(["session.state"]));
    assert_eq!((&state["sessionName"], &state["isIdle"]), (&json!("Named"), &json!(true)));
    assert_eq!(state["sessionFile"], json!(world.sessions()[0]));
    assert_eq!(probe.ok(json!(["session.usage"]))["contextWindow"], 128_000);

    probe.ok(json!(["session.append-usage", {"cost": {"total": 2.0}}]));
    let stats = probe.ok(json!(["session.stats"]));
    assert_eq!((&stats["userMessages"], &stats["tokens"]["input"]), (&json!(2), &json!(20)));
    assert!(stats["cost"].as_f64() > Some(2.0), "{stats}");

    let prompt = probe.first_entry("user");
    probe.ok(json!(["session.set-label", prompt, "start"]));
    assert!(
        world.session_entries().iter().any(|entry| entry["label"] == "start" && entry["targetId"] == prompt)
    );
}

#[test]
fn a_command_can_wait_for_the_run_to_end() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Slow").stall(&gate)]);
    let mut probe = Probe::start(&world, &[]);
    probe.submit("Go");
    gate.wait_until_reached();
    probe.begin(&json!([
        "in-turn",
        ["report", "before", ["session.state"]],
        ["session.wait-for-idle"],
        ["session.state"]
    ]));
    assert_eq!(probe.report("before")["ok"].get("isIdle"), None);
    gate.open();
    assert_eq!(probe.report("outcome")["ok"]["isIdle"], true);
}

#[test]
fn messages_wake_the_agent_only_when_asked_to() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["steer"]);
    probe.ok(json!(["steer.send", "Quiet note"]));
    probe.ok(json!(["steer.with-next-prompt", "Held note"]));
    probe.prompt("Typed");
    assert_eq!(world.model().request(0).texts("user"), ["Quiet note", "Typed", "Held note"]);

    probe.ok(json!(["steer.wake", "Wake up"]));
    assert_eq!(world.model().request(1).prompt(), "Wake up");
    probe.ok(json!(["steer.prompt", "As the user"]));
    assert_eq!(world.model().request(2).prompt(), "As the user");
}

#[test]
fn print_mode_stays_open_for_background_work() {
    let later = json!(["in-turn", ["sleep", 300], ["steer.wake", "Job done"], ["work.put", "a", false]]);
    let start = call(json!(["in-turn", ["work.put", "a", true], ["spawn", later]]));
    let world = World::answering(move |request| match request.prompt().as_str() {
        "Job done" => Reply::text("Seen."),
        _ if request.last_result().is_some() => Reply::text("Waiting."),
        _ => start.clone(),
    });
    assert_contains!(print(&world, &["steer"]).stdout, "Seen.");
}

#[test]
fn an_extension_can_abort_the_run_and_end_pi() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Slow").stall(&gate)]);
    let mut probe = Probe::start(&world, &["steer"]);
    probe.submit("Go");
    gate.wait_until_reached();
    probe.ok(json!(["steer.abort"]));
    gate.wait_until_abandoned();
    probe.begin(&json!(["steer.shut-down"]));
    probe.process().wait_for_exit().success();
}

#[test]
fn the_model_and_thinking_level_can_be_read_and_switched() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["steer"]);
    assert_eq!(probe.ok(json!(["model.available"])), json!(["scripted/main", "scripted/other"]));
    assert_lacks!(probe.ok(json!(["model.find", "scripted", "main"])).to_string(), pi_tests::Model::KEY);
    probe.ok(json!(["in-turn", ["model.select", "scripted", "other"], ["model.set-thinking", "low"]]));
    assert_eq!(probe.ok(json!(["model.current"])), "scripted/other");
    assert_eq!(probe.ok(json!(["model.thinking"])), "low");
    probe.prompt("Go");
    assert_eq!(world.model().last().model(), "other");
}

#[test]
fn sessions_can_be_started_switched_forked_and_walked() {
    let world = chatty();
    watch(&world, &["session_start", "session_shutdown", "session_tree"]);
    let mut probe = with_history(&world, STEERING);
    let (file, reply) =
        (probe.ok(json!(["session.state"]))["sessionFile"].take(), probe.first_entry("assistant"));
    let moves = [
        (json!(["steer.new-session"]), "new", false),
        (json!(["steer.switch-session", file]), "resume", true),
        (json!(["steer.fork", reply]), "fork", false),
    ];
    assert_eq!(probe.report("session_start")["reason"], "startup");
    for (step, reason, has_second) in moves {
        assert_eq!(probe.ok(step), true);
        assert_eq!(probe.report("session_shutdown")["reason"], reason);
        assert_eq!(probe.report("session_start")["reason"], reason);
        assert_eq!(probe.ok(json!(["session.messages"])).to_string().contains("Second"), has_second);
    }
    probe.prompt("Third prompt");
    assert_eq!(probe.ok(json!(["steer.navigate", reply])), true);
    assert_eq!(probe.report("session_tree")["newLeafId"], reply);
}

#[test]
fn hooks_can_cancel_a_switch_a_fork_a_move_and_a_compaction() {
    let world = chatty();
    let cancel = json!(["echo", {"cancel": true}]);
    let hooks =
        ["switch", "fork", "tree", "compact"].map(|what| (format!("session_before_{what}"), cancel.clone()));
    plan(&world, json!({"hooks": serde_json::Map::from_iter(hooks)}));
    let mut probe = with_history(&world, STEERING);
    let reply = probe.first_entry("assistant");
    assert_eq!(probe.ok(json!(["steer.new-session"])), false);
    assert_eq!(probe.report("session_before_switch")["reason"], "new");
    assert_eq!(probe.ok(json!(["steer.fork", reply])), false);
    assert_eq!(probe.report("session_before_fork"), json!({"entryId": reply, "position": "at"}));
    assert_eq!(probe.ok(json!(["steer.navigate", reply])), false);
    assert_eq!(probe.report("session_before_tree")["preparation"]["targetId"], reply);
    assert_eq!(probe.request(json!({"type": "compact"}))["success"], false);
    assert_eq!(world.model().requests().len(), 2);
}

#[test]
fn a_hook_can_supply_the_compaction() {
    let world = chatty();
    let mut probe = with_history(&world, STEERING);
    let compaction = json!({"summary": "My summary", "firstKeptEntryId": probe.first_entry("assistant"), "tokensBefore": 9});
    let hooks = json!({"session_before_compact": ["echo", {"compaction": compaction}]});
    probe.ok(json!(["registry.add", {"hooks": hooks, "events": {"session_compact": ["echo", null]}}]));
    assert_eq!(probe.ok(json!(["steer.compact", "Be brief"]))["summary"], "My summary");
    let event = probe.report("session_before_compact");
    assert_eq!((&event["reason"], &event["customInstructions"]), (&json!("manual"), &json!("Be brief")));
    assert_contains!(event["preparation"]["messagesToSummarize"].to_string(), "First prompt");
    assert_eq!(probe.report("session_compact")["fromExtension"], true);

    probe.prompt("Third");
    assert_contains!(world.model().request(2).http.text(), "My summary");
    assert_lacks!(world.model().request(2).http.text(), "First prompt");
}

#[test]
fn a_failed_compaction_is_told() {
    let world = replying(Reply::text("One."));
    watch(&world, &["session_compact_failed"]);
    let mut probe = with_history(&world, STEERING);
    probe.fails(json!(["steer.compact"]), "Failed");
    assert_contains!(probe.report("session_compact_failed")["errorMessage"].to_string(), "no reply left");
}

#[test]
fn a_hook_that_lacks_steer_cancels_nothing() {
    let world = chatty();
    answer_hook(&world, "session_before_compact", json!({"cancel": true}));
    with_history(&world, &["conversation"]).call(json!({"type": "compact"}));
}

#[test]
fn a_hook_can_supply_the_summary_of_a_branch() {
    let world = chatty();
    answer_hook(&world, "session_before_tree", json!({"summary": {"summary": "What was tried"}}));
    let mut probe = with_history(&world, STEERING);
    let reply = probe.first_entry("assistant");
    probe.ok(json!(["steer.navigate", reply, {"summarize": true}]));
    probe.prompt("Third");
    assert_contains!(world.model().request(2).http.text(), "What was tried");
}

#[test]
fn a_prompt_from_an_extension_expands_templates_only_when_asked_to() {
    let world = chatty();
    world.write("~/.pi/agent/prompts/tidy.md", "Tidy up $1");
    let mut probe = Probe::start(&world, &["steer"]);
    probe.ok(json!(["steer.prompt", "/tidy src"]));
    assert_eq!(world.model().request(0).prompt(), "/tidy src");
    probe.ok(json!(["steer.prompt-expanded", "/tidy src"]));
    assert_eq!(world.model().request(1).prompt(), "Tidy up src");
}
