//! gpt-fast-mode, against a stand-in for OpenAI.

use pi_tests::{Pi, Reply, Value, World, assert_contains, json};

use crate::with;

const CONFIG: &str = "~/.pi/agent/gpt-fast-mode.json";

fn world() -> World {
    let world = World::answering(|_| Reply::text("ok"));
    let mut provider = world.model().provider();
    let model = |id| json!({"id": id, "api": "openai-completions", "baseUrl": world.model().base_url()});
    provider["models"] = json!([model("gpt-5.5"), model("gpt-slow")]);
    world.write_json("~/.pi/agent/models.json", json!({"providers": {"openai": provider}}));
    world
}

fn pi(world: &World, model: &str) -> Pi {
    with(world, &["gpt-fast-mode"]).args(["--provider", "openai", "--model", model])
}

fn tier_sent(world: &World, model: &str) -> Value {
    pi(world, model).args(["-p", "hi"]).run().success();
    world.model().last().body()["service_tier"].clone()
}

#[test]
fn the_tier_is_sent_only_when_on_and_only_for_listed_models() {
    let world = world();
    assert_eq!(tier_sent(&world, "gpt-5.5"), Value::Null);
    assert_contains!(
        pi(&world, "gpt-slow").args(["-p", "/fast"]).run().stderr,
        "openai/gpt-slow has no fast tier"
    );
    assert_eq!(world.read_json(CONFIG), json!({"enabled": true}));
    assert_eq!(tier_sent(&world, "gpt-5.5"), "fast");
    assert_eq!(tier_sent(&world, "gpt-slow"), Value::Null);
}

#[test]
fn the_key_toggles_the_footer_mark_and_can_be_rebound() {
    for (bindings, key) in
        [(json!({}), "\x1b[109;7u"), (json!({"pi-gpt-fast-mode": "ctrl+alt+j"}), "\x1b[106;7u")]
    {
        let world = world();
        world.write_json("~/.pi/agent/keybindings.json", bindings);
        world.write_json(CONFIG, json!({"enabled": true}));
        let terminal = pi(&world, "gpt-5.5").terminal();
        terminal.wait_for("⚡");
        terminal.send(key);
        terminal.wait_for("Fast mode is off.");
        terminal.wait_until_gone("⚡");
    }
}

#[test]
fn a_broken_file_is_reported_and_kept() {
    let world = world();
    world.write(CONFIG, "{\n  enabled");
    let output = pi(&world, "gpt-5.5").args(["-p", "/fast"]).run();
    assert_contains!(output.stderr, "gpt-fast-mode.json is invalid");
    assert_contains!(output.stderr, "line 2");
    assert_eq!(world.read(CONFIG), "{\n  enabled");
}
