//! Keeping the provider's prompt cache warm.

use pi_tests::{Model, Reply, Value, World, json};

use crate::probe::{Probe, call, plan};

/// Gives the model a cache that is due for renewal a second after each request, and dear to lose.
fn with_cache(world: World, hook: Value) -> World {
    let mut provider = world.model().provider();
    provider["models"][0]["promptCache"] = json!({"short": 11});
    provider["models"][0]["cost"] = json!({"input": 4, "output": 0, "cacheRead": 1, "cacheWrite": 0});
    world.write_json("~/.pi/agent/models.json", json!({"providers": {Model::PROVIDER: provider}}));
    plan(&world, json!({"hooks": {"cache_warming_decision": hook}}));
    world
}

fn wait_for_usage(probe: &mut Probe) -> Value {
    probe.wait_until("a warming", |record| record["entry"]["kind"] == "cache_warm")
}

#[test]
fn a_long_tool_call_has_the_request_repeated_for_one_token() {
    let replies = [call(json!(["sleep", 3_600_000])).usage(100_000, 1), Reply::text("x").usage(100_000, 1)];
    let world = with_cache(World::scripted(replies), json!(["echo", null]));
    let mut probe = Probe::start(&world, &[]);
    probe.submit("Go");
    let decision = probe.report("cache_warming_decision");
    assert_eq!([&decision["action"], &decision["continuationProbability"]], [&json!("warm"), &json!(1.0)]);
    let cents = |key: &str| (decision[key].as_f64().unwrap() * 100.0).round();
    assert_eq!([cents("warmCost"), cents("missCost")], [10.0, 30.0]);
    wait_for_usage(&mut probe);
    let (real, warming) = (world.model().request(0), world.model().request(1));
    assert_eq!(real.messages(), warming.messages());
    assert_eq!(warming.body()["max_completion_tokens"], 1);
}

#[test]
fn an_extension_with_steer_overrules_the_estimate() {
    let world = with_cache(World::answering(|_| Reply::text("Done.")), json!(["echo", {"action": "warm"}]));
    world.settings(json!({"cacheWarming": "idle"}));
    let mut refused = Probe::start(&world, &[]);
    refused.prompt("Go");
    assert_eq!(refused.report("cache_warming_decision")["action"], "stop");
    refused.process().wait_for_stderr("whether the prompt stays cached");
    refused.0.close().success();
    assert_eq!(world.model().requests().len(), 1);

    let mut probe = Probe::start(&world, &["steer"]);
    probe.prompt("Go");
    wait_for_usage(&mut probe);
}
