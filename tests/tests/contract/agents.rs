//! Calling the model and other tools, and child agents.

use pi_tests::{ChatRequest, Gate, Reply, World, assert_contains, assert_lacks, component, eventually, json};

use crate::probe::{Probe, bash, call, chatty, last_result, print, with_probe};
use crate::processes::is_alive;

/// A model that gives `first` to a prompt, and then repeats the tool result.
fn one_call(first: Reply) -> impl Fn(&ChatRequest) -> Reply {
    move |request| request.last_result().map_or_else(|| first.clone(), Reply::text)
}

#[test]
fn a_single_request_counts_in_the_sessions_cost() {
    let world =
        World::answering(|request| Reply::text(request.system() + &request.prompt()).usage(1_000_000, 0));
    let mut probe = Probe::start(&world, &["agents"]);
    assert_eq!(probe.ok(json!(["agent.complete", "Hi"])), "Be brief.Hi");
    assert_eq!(probe.ok(json!(["session.stats"]))["cost"], 1.0);
}

#[test]
fn another_tool_can_be_called() {
    let world = chatty();
    world.write("a.txt", "alpha");
    let output = Probe::start(&world, &["agents"]).ok(json!(["agent.call-tool", "read", {"path": "a.txt"}]));
    assert_eq!(output["content"][0]["text"], "alpha");
}

#[test]
fn a_child_has_its_own_model_tools_prompt_and_transcript() {
    let world = World::answering(|_| Reply::text("Child's answer").usage(1_000_000, 0));
    let mut probe = Probe::start(&world, &["agents"]);
    let options = json!({"model": "scripted/other", "tools": ["read"], "systemPrompt": "You scout."});
    let child = probe.ok(json!(["agent.run", "Look around", options]));
    let request = world.model().last();
    assert_eq!((request.model(), request.tool_names()), ("other", vec!["read"]));
    assert!(request.system().starts_with("You scout."));
    assert_eq!((&child["text"], &child["state"]["cost"]), (&json!("Child's answer"), &json!(1.0)));
    assert_eq!(probe.ok(json!(["session.stats"]))["cost"], 1.0);

    probe.ok(json!(["agent.run", "Go on", {"resume": child["state"]["sessionFile"]}]));
    assert_eq!(world.model().last().texts("user"), ["Look around", "Go on"]);
    probe.prompt("Parent's prompt");
    assert_lacks!(world.model().last().http.text(), "Look around");
}

#[test]
fn forking_the_conversation_into_a_child_needs_conversation() {
    let world = chatty();
    let step = json!(["agent.run", "Task", {"fork": true}]);
    Probe::start(&world, &["agents"]).needs(step.clone(), "conversation");
    let mut probe = Probe::start(&world, &["agents", "conversation"]);
    probe.prompt("Earlier");
    probe.ok(step);
    assert_eq!(world.model().last().texts("user"), ["Earlier", "Task"]);
}

#[test]
fn a_child_passes_the_parents_guards() {
    let world = World::answering(one_call(bash("touch forbidden")));
    let mut probe =
        Probe(with_probe(&world, &["agents"]).arg("--grant").extension(component("probe-guard")).rpc());
    assert_contains!(
        probe.ok(json!(["agent.run", "Task", {}]))["text"].to_string(),
        "That word is not allowed."
    );
    assert!(!world.exists("forbidden"));
}

#[test]
fn a_child_calls_back_into_the_extension_that_started_it() {
    let (outer, inner) = (json!(["agent.run", "Task", {"name": "scout", "cwd": "sub"}]), json!(["caller"]));
    let world = World::answering(move |request| {
        one_call(call(if request.prompt() == "Task" { inner.clone() } else { outer.clone() }))(request)
    });
    world.write("sub/a.txt", "");
    print(&world, &["agents"]);
    let answer = last_result(&world).replace('\\', "");
    assert_contains!(
        answer,
        format!(r#""cwd":"{}","agent":{{"name":"scout","depth":1}}"#, world.path("sub").display())
    );
}

#[test]
fn a_running_child_can_be_watched_and_steered() {
    let world =
        World::scripted([bash("until [ -e go ]; do sleep 0.05; done"), Reply::text("Changed course.")]);
    let mut probe = Probe::start(&world, &["agents"]);
    probe.begin(&json!(["agent.steered", "Task", "Turn left"]));
    assert_eq!(probe.report("steered"), "bash");
    world.write("go", "");
    assert_eq!(probe.report("outcome"), json!({"ok": "Changed course."}));
    assert_eq!(world.model().last().prompt(), "Turn left");
}

#[test]
fn aborting_the_parent_stops_the_child_and_its_processes() {
    let gate = Gate::new();
    let stall = gate.clone();
    let world = World::answering(move |request| match (request.prompt().as_str(), request.last_result()) {
        ("Go", _) => call(json!(["agent.run", "Task", {}])),
        (_, None) => call(json!(["process.keep", "sleep 600"])),
        (_, Some(_)) => Reply::text("Working").stall(&stall),
    });
    let mut probe = Probe::start(&world, &["agents", "shell"]);
    probe.submit("Go");
    gate.wait_until_reached();
    let pid = last_result(&world);
    assert!(is_alive(&pid));
    probe.call(json!({"type": "abort"}));
    gate.wait_until_abandoned();
    eventually("the child's process ends", || !is_alive(&pid));
}

#[test]
fn an_interrupted_child_can_be_prompted_again() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Slow").stall(&gate), Reply::text("Second try.")]);
    let mut probe = Probe::start(&world, &["agents"]);
    probe.begin(&json!(["agent.interrupted", "Task", "Again"]));
    let dialog = probe.wait_for_ui("confirm");
    gate.wait_until_reached();
    probe.answer(&dialog, json!({"confirmed": true}));
    assert_eq!(probe.report("outcome"), json!({"ok": ["aborted", "Second try."]}));
}
