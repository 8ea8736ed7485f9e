//! Virtual models.

use pi_tests::{Model, Pi, Reply, Value, World, assert_contains, json};

use crate::probe::{Probe, STEERING, bash, chatty, plan, with_probe};

fn to(id: &str) -> Value {
    json!(["echo", {"model": {"provider": Model::PROVIDER, "id": id}, "thinkingLevel": "high", "state": {"at": id}}])
}

/// The first request goes to the other model, and the rest to the main one.
fn other_then_main() -> Value {
    json!(["if", ["count"], 1, to(Model::OTHER_ID), to(Model::ID)])
}

fn offer_router(world: &World, route: Value) {
    let add =
        json!(["registry.add-model", "router", "auto", {"name": "Auto", "thinkingLevels": ["low", "high"]}]);
    plan(world, json!({"start": add, "hooks": {"route": route}}));
}

fn routed(world: &World, allowed: &[&str]) -> Pi {
    with_probe(world, allowed).args(["--model", "router/auto:low"])
}

fn models_asked(world: &World) -> Vec<String> {
    world.model().requests().iter().map(|request| request.model().to_owned()).collect()
}

#[test]
fn each_request_goes_where_the_router_says_and_it_is_told_why() {
    let world = World::scripted([bash("true"), Reply::error(500, "overloaded"), Reply::text("Done.")]);
    world.settings(json!({"retry": {"baseDelayMs": 1, "provider": {"maxRetries": 0}}}));
    offer_router(&world, other_then_main());
    let mut probe = Probe(routed(&world, STEERING).rpc());
    probe.prompt("Go");
    assert_eq!(models_asked(&world), ["other", "main", "main"]);

    let [first, second, third] = [(); 3].map(|()| probe.report("route"));
    assert_eq!([&first["reason"], &second["reason"], &third["reason"]], ["user", "continuation", "retry"]);
    assert_eq!([&first["model"]["id"], &first["thinkingLevel"]], ["auto", "low"]);
    assert_contains!(first["messages"].to_string(), "Go");
    assert_eq!([&second["previous"]["model"]["id"], &second["previous"]["thinkingLevel"]], ["other", "high"]);
    assert_eq!([&first["state"], &second["state"]["at"]], [&Value::Null, &json!("other")]);
    assert_contains!(third["failed"]["message"]["errorMessage"].to_string(), "overloaded");

    assert_eq!(probe.ok(json!(["model.current"])), "router/auto");
    assert_eq!(probe.ok(json!(["session.usage"]))["contextWindow"], 128_000);
    let entries = world.session_entries();
    let count = |key: &str, value: &str| entries.iter().filter(|entry| entry[key] == value).count();
    assert_eq!((count("type", "model_change"), count("customType", "pi.virtual-model-state")), (1, 2));
}

#[test]
fn a_resumed_session_keeps_the_choice_and_its_state_or_falls_back_to_the_last_real_model() {
    let world = chatty();
    offer_router(&world, to(Model::OTHER_ID));
    routed(&world, &["steer"]).args(["-p", "a private matter"]).run().success();
    let resumed = with_probe(&world, &["steer"]).args(["-c", "-p", "Again"]).run().success();
    assert_contains!(resumed.stderr, r#""state":{"at":"other"}"#);
    assert!(!resumed.stderr.contains("private"), "a router without `conversation` saw text: {resumed}");
    world.pi(["-c", "-p", "Alone"]).run().success();
    assert_eq!(models_asked(&world), ["other"; 3]);
}

#[test]
fn a_request_outside_a_run_is_routed_too() {
    let world = chatty();
    offer_router(&world, to(Model::OTHER_ID));
    let mut probe = Probe(routed(&world, &["steer", "agents"]).rpc());
    assert_eq!(probe.ok(json!(["agent.complete", "Hello"])), "Done.");
    assert_eq!(probe.report("route")["reason"], "direct");
    assert_eq!(models_asked(&world), ["other"]);
}

#[test]
fn the_context_is_compacted_for_a_smaller_model_before_it_is_asked() {
    let world = World::answering(|_| Reply::text("word ".repeat(4_000)).usage(30_000, 5_000));
    let mut provider = world.model().provider();
    provider["models"][0]["contextWindow"] = json!(32_000);
    world.write_json("~/.pi/agent/models.json", json!({"providers": {Model::PROVIDER: provider}}));
    world.settings(json!({"compaction": {"keepRecentTokens": 100}}));
    offer_router(&world, other_then_main());
    let mut probe = Probe(routed(&world, &["steer"]).rpc());
    let kinds =
        |records: Vec<Value>| Vec::from_iter(records.into_iter().map(|mut record| record["type"].take()));
    assert!(!kinds(probe.prompt("First")).contains(&json!("compaction_start")));
    probe.prompt("Second");
    let mut requests = world.model().requests().into_iter();
    let second = requests.find(|request| request.prompt() == "Second").expect("the second prompt");
    assert_contains!(second.texts("user").concat(), "<summary>");
}

#[test]
fn a_route_to_nowhere_fails_the_request() {
    let nested = json!(["echo", {"model": {"provider": "router", "id": "auto"}}]);
    for (route, why) in
        [(nested, "not a real model"), (to("none"), "not a real model"), (json!(["fail", "lost"]), "lost")]
    {
        let world = chatty();
        offer_router(&world, route);
        let output = routed(&world, &["steer"]).args(["-p", "Go"]).run().failure();
        assert_contains!(output.stderr, "probe could not route router/auto");
        assert_contains!(output.stderr, why);
        assert!(world.model().requests().is_empty());
    }
}

#[test]
fn a_virtual_model_needs_steer_and_an_id_of_its_own_and_can_be_taken_back() {
    let world = chatty();
    let add = |id: &str| json!(["registry.add-model", Model::PROVIDER, id, {}]);
    assert_contains!(Probe::start(&world, &[]).fails(add("auto"), "Failed"), "--allow steer");
    let mut probe = Probe::start(&world, &["steer"]);
    assert_contains!(probe.fails(add(Model::ID), "Failed"), "is a real model");
    probe.ok(add("auto"));
    assert_eq!(
        probe.ok(json!(["model.available"])),
        json!(["scripted/main", "scripted/other", "scripted/auto"])
    );
    probe.ok(json!(["registry.remove-model", Model::PROVIDER, "auto"]));
    assert_eq!(probe.ok(json!(["model.available"])), json!(["scripted/main", "scripted/other"]));
}

#[test]
fn the_footer_says_where_the_last_reply_came_from() {
    let world = chatty();
    offer_router(&world, to(Model::OTHER_ID));
    routed(&world, STEERING).arg("Go").terminal().wait_for("→ other");
}
