//! delegate, and process-status over it.

use pi_tests::{ChatRequest, Gate, Reply, Rpc, Value, World, assert_contains, assert_lacks, json};

use crate::{call, obey, with};

fn is_child(request: &ChatRequest) -> bool {
    request.system().contains("Another agent has handed you")
}

fn world(child: impl Fn(&ChatRequest) -> Reply + Send + Sync + 'static) -> World {
    World::answering(
        move |request| if is_child(request) { child(request) } else { obey(request).usage(0, 0) },
    )
}

fn gated_world(gate: &Gate) -> World {
    let gate = gate.clone();
    world(move |request| Reply::text(format!("Report on {}", request.prompt())).stall(&gate).usage(1_000, 0))
}

fn last_of_child(world: &World) -> ChatRequest {
    world.model().requests().into_iter().rfind(is_child).unwrap()
}

fn start_in_background(world: &World, gate: &Gate) -> Rpc {
    let mut rpc = with(world, &["delegate", "process-status"]).rpc();
    let started = call(&mut rpc, "delegate_run", json!({"task": "Survey", "background": true}));
    assert_eq!(started, "Started delegate-1 in the background.");
    gate.wait_until_reached();
    rpc
}

#[test]
fn a_child_is_fresh_cannot_delegate_and_is_counted() {
    let world = world(|_| Reply::text("Found it.").usage(100_000, 0));
    let mut rpc = with(&world, &["delegate", "questions", "process-status"]).rpc();
    let task = json!({"task": "Find it", "model": "other", "effort": "thorough", "output_format": "A list"});
    assert!(call(&mut rpc, "delegate_run", task).ends_with("): done\n\nFound it."));
    let child = last_of_child(&world);
    assert_eq!(child.texts("user"), ["Find it\n\nGive your report in this form:\nA list"]);
    assert_eq!((child.model(), &child.body()["reasoning_effort"]), ("other", &json!("high")));
    assert_eq!(child.tool_names(), ["read", "bash", "edit", "write", "session_usage"]);

    let usage: Value = call(&mut rpc, "session_usage", json!({})).parse().unwrap();
    let cents =
        ["totalUsd", "mainUsd", "delegatesUsd"].map(|key| (usage[key].as_f64().unwrap() * 100.0).round());
    assert_eq!(cents, [10.0, 0.0, 10.0]);
    rpc.submit("/ps delegate-1");
    let detail = rpc.wait_for_notice("delegate-1 · delegate · done · 100000 tokens · $0.1000");
    assert_contains!(detail, "[assistant] Found it.");
}

#[test]
fn a_childs_cost_outlasts_a_restart_and_its_text_needs_conversation() {
    let world = world(|_| Reply::text("Found it.").usage(100_000, 0));
    let mut rpc = with(&world, &["delegate"]).rpc();
    call(&mut rpc, "delegate_run", json!({"task": "Find it"}));
    rpc.close().success();
    let mut rpc = with(&world, &["process-status"]).arg("--continue").rpc();
    let usage: Value = call(&mut rpc, "session_usage", json!({})).parse().unwrap();
    assert_eq!((usage["delegatesUsd"].as_f64().unwrap() * 100.0).round(), 10.0);

    world.settings(json!({"packages": [world.path("~/packages/process-status")]}));
    let mut rpc = with(&world, &["delegate"]).rpc();
    call(&mut rpc, "delegate_run", json!({"task": "Find it"}));
    rpc.submit("/ps delegate-1");
    assert_eq!(rpc.wait_for_notice("delegate-1"), "delegate-1 · delegate · done · 100000 tokens · $0.1000");
}

#[test]
fn calls_of_one_reply_run_in_parallel() {
    let gate = Gate::new();
    let both =
        Reply::call("delegate_run", json!({"task": "A"})).and_call("delegate_run", json!({"task": "B"}));
    let child = || Reply::text("Report").stall(&gate);
    let world = World::scripted([both, child(), child(), Reply::text("Both done.")]);
    let mut pi = with(&world, &["delegate"]).args(["-p", "Go"]).spawn();
    pi.close_stdin();
    gate.wait_for_arrivals(2);
    gate.open();
    assert_eq!(pi.wait().success().stdout, "Both done.\n");
}

#[test]
fn the_model_comes_from_the_call_the_trusted_project_or_the_settings() {
    let world = world(|_| Reply::text("Report"));
    let run = |flag: &str, task: Value| {
        call(&mut with(&world, &["delegate"]).arg(flag).rpc(), "delegate_run", task)
    };
    assert_contains!(run("--no-approve", json!({"task": "T", "model": "nope"})), "The model nope is unknown");

    world.write_json(".pi/delegate.json", json!({"model": "scripted/other"}));
    world.settings(json!({"delegate": {"model": "nope"}}));
    run("--approve", json!({"task": "T"}));
    assert_eq!(last_of_child(&world).model(), "other");
    assert_contains!(run("--no-approve", json!({"task": "T"})), "Note: delegate.model was ignored.");
    assert_eq!(last_of_child(&world).model(), "main");
}

#[test]
fn a_failure_returns_the_last_messages() {
    let world = world(|request| match request.last_result() {
        None => Reply::call("bash", json!({"command": "echo progress"})),
        Some(_) => Reply::error(400, "Broken model"),
    });
    let result = call(&mut with(&world, &["delegate"]).rpc(), "delegate_run", json!({"task": "T"}));
    for part in ["delegate-1 (T): error", "Broken model", "[result of bash] progress"] {
        assert_contains!(result, part);
    }
}

#[test]
fn print_mode_waits_for_a_background_result() {
    let gate = Gate::new();
    let world = gated_world(&gate);
    let prompt = format!("delegate_run {}", json!({"task": "Survey", "background": true}));
    let mut pi = with(&world, &["delegate"]).args(["-p", &prompt]).spawn();
    pi.close_stdin();
    world.model().server().wait_for_requests(3);
    gate.open();
    pi.wait().success();
    assert_eq!(world.model().last().prompt(), "delegate-1 (Survey): done\n\nReport on Survey");
    assert_eq!(world.model().requests().len(), 4);
}

#[test]
fn a_steered_result_that_was_collected_is_not_delivered_again() {
    let gate = Gate::new();
    let world = gated_world(&gate);
    let mut rpc = start_in_background(&world, &gate);
    call(&mut rpc, "delegate_session", json!({"action": "send", "id": "delegate-1", "message": "the tests"}));
    assert_eq!(call(&mut rpc, "delegate_session", json!({"action": "list"})), "delegate-1 (Survey): running");

    rpc.submit(&format!("delegate_session {}", json!({"action": "wait", "ids": ["delegate-1"]})));
    rpc.wait_until("the wait", |it| it["type"] == "tool_execution_start" && it["args"]["action"] == "wait");
    gate.open();
    rpc.wait_for("agent_settled");
    rpc.prompt("And now?");
    assert_eq!(world.model().last().http.text().matches("Report on the tests").count(), 1);
}

#[test]
fn cancelling_and_aborting_end_the_childs_request() {
    let gate = Gate::new();
    let world = gated_world(&gate);
    let mut rpc = start_in_background(&world, &gate);
    let result = call(&mut rpc, "delegate_session", json!({"action": "cancel", "ids": ["delegate-1"]}));
    assert_contains!(result, "delegate-1 (Survey): cancelled");
    gate.wait_until_abandoned();

    let gate = Gate::new();
    let world = gated_world(&gate);
    let mut rpc = with(&world, &["delegate"]).rpc();
    rpc.submit(r#"delegate_run {"task": "Survey"}"#);
    gate.wait_until_reached();
    rpc.call(json!({"type": "abort"}));
    gate.wait_until_abandoned();
    rpc.wait_for("agent_settled");
    rpc.prompt("Next");
    assert_lacks!(world.model().last().http.text(), "Report on");
}
