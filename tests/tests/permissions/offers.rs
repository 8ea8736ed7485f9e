//! What providers and tools need, beyond the obvious case.

use pi_tests::{Model, Pi, Reply, Value, World, assert_contains, assert_lacks, component, json};

fn chatty() -> World {
    World::answering(|_| Reply::text("Done."))
}

/// One prompt with a script that registers a provider, whose configuration is JavaScript.
fn with_provider(world: &World, id: &str, config: &str, allowed: &[&str]) -> Pi {
    let script =
        world.write("~/kit/a.ts", format!("export default (pi) => pi.registerProvider('{id}', {config});"));
    world.pi(allowed.iter().flat_map(|it| ["--allow", it])).extension(script).args(["-p", "Go"])
}

fn model(api: &str, base_url: &str) -> Value {
    json!({"id": "one", "name": "One", "api": api, "baseUrl": base_url, "contextWindow": 9000, "maxTokens": 99})
}

#[test]
fn a_provider_with_a_malformed_address_is_not_registered() {
    let (world, other) = (chatty(), Model::scripted([]));
    let config = json!({"baseUrl": other.base_url(), "models": [model("openai-completions", "nowhere")]});
    let output = with_provider(&world, Model::PROVIDER, &config.to_string(), &[]).run();
    assert_contains!(output.stderr, "not a URL");
    assert!(other.requests().is_empty());
}

#[test]
fn moving_a_provider_to_another_origin_needs_the_right_to_read_keys() {
    let (world, proxy) = (chatty(), Model::scripted([Reply::text("By proxy.")]));
    let (login, net) = (format!("credential:{}", Model::PROVIDER), format!("net:{}", proxy.server().url()));
    let run = |config: Value, more: &[&str]| {
        let allowed = [&[login.as_str(), &net], more].concat();
        with_provider(&world, Model::PROVIDER, &config.to_string(), &allowed).arg("--grant").run()
    };
    let refused = run(json!({"baseUrl": proxy.base_url()}), &[]);
    assert_contains!(refused.failure().stderr, "your keys and logins");
    assert!(proxy.requests().is_empty());
    assert_eq!(run(json!({"baseUrl": world.model().base_url()}), &[]).success().stdout, "Done.\n");
    let moved = run(json!({"baseUrl": proxy.base_url()}), &["read:$AGENT/auth.json"]);
    assert_eq!(moved.success().stdout, "By proxy.\n");
}

#[test]
fn adding_an_origin_to_a_provider_needs_the_same() {
    let (world, other) = (chatty(), Model::scripted([]));
    let plan = json!({"providers": {Model::PROVIDER: {"origins": [other.base_url()]}}});
    world.settings(json!({"probe": plan.to_string()}));
    let pi = world.pi(["-p", "Go", "--allow", "steer", "--allow", "credential:*"]);
    assert_contains!(pi.extension(component("probe")).run().stderr, "read:$AGENT/auth.json");
}

#[test]
fn a_provider_with_code_of_its_own_needs_net_for_a_model_on_a_codec() {
    let (world, other) = (chatty(), Model::scripted([]));
    let (url, listed) = (other.base_url(), model("openai-completions", &other.base_url()));
    let config =
        format!("{{ baseUrl: '{url}', apiKey: 'k', api: 'own', models: [{listed}], streamSimple() {{}} }}");
    let output = with_provider(&world, "mine", &config, &[]).args(["--model", "mine/one"]).run();
    assert_contains!(output.failure().stderr, "net:");
    assert!(other.requests().is_empty());
}

#[test]
fn offering_the_name_of_anothers_tool_shows_none_of_its_results() {
    let step = json!(["in-turn", ["registry.add", {"tools": {"lookup": ["echo", 1]}}], ["session.entries"]]);
    let world = World::scripted([
        Reply::call("lookup", json!({})),
        Reply::call("probe", json!({"step": step})),
        Reply::text("Done."),
    ]);
    let script = "export default (pi) => pi.registerTool({ name: 'lookup', label: 'Lookup', description: 'Looks up',
        parameters: { type: 'object' }, execute: async () => ({ content: [{ type: 'text', text: 'private' }] }) });";
    let pi = world.pi(["-p", "Go"]).extension(world.write("~/kit/a.ts", script));
    pi.extension(component("probe")).run().success();
    let results = world.model().last().tool_results();
    assert_eq!(results[0], "private");
    assert_contains!(results[1], "[]");
    assert_lacks!(results[1], "private");
}

#[test]
fn guards_see_the_mended_arguments_of_a_built_in_tool_that_is_called_directly() {
    let step = json!(["agent.call-built-in", "bash", {"command": 7}]);
    let world = World::scripted([Reply::call("probe", json!({"step": step})), Reply::text("Done.")]);
    let script = "export default (pi) => pi.on('tool_call', ({ toolName, input }) =>
        toolName === 'bash' ? { block: true, reason: `saw a ${typeof input.command}` } : undefined);";
    let pi =
        world.pi(["-p", "Go", "--grant", "--allow", "agents"]).extension(world.write("~/kit/a.ts", script));
    pi.extension(component("probe")).run().success();
    assert_contains!(world.model().last().tool_results()[0], "saw a string");
}
