//! The spending limit with models whose price is unknown, and with requests on an extension's own key.

use pi_tests::{Value, World, assert_contains, json};

use crate::apis::COMPLETIONS;
use crate::{saved_replies, set_providers};

#[test]
fn a_limit_refuses_a_model_of_unknown_price_until_it_is_given_one() {
    let (server, world) = (COMPLETIONS.serve_answers(), World::new());
    let with = |overrides: Value| {
        set_providers(
            &world,
            json!({"groq": {"baseUrl": server.url(), "apiKey": "k", "modelOverrides": overrides}}),
        );
        world.pi(["-c", "--model", "groq/openai/gpt-oss-900b", "-p", "hi"])
    };
    assert_contains!(with(json!({})).run().success().stderr, "price is unknown");
    assert_contains!(
        with(json!({})).args(["--max-cost", "5"]).run().exits_with(1).stderr,
        "\"cost\" in models.json"
    );
    assert_eq!(server.requests().len(), 1);

    with(json!({"openai/gpt-oss-900b": {"cost": {"output": 1_000_000}}}))
        .args(["--max-cost", "5"])
        .run()
        .success();
    let costs =
        Vec::from_iter(saved_replies(&world).iter().map(|reply| reply["usage"]["cost"]["total"].as_f64()));
    assert_eq!(costs, [0.0, 0.0, 7.0].map(Some));
}

#[test]
fn a_model_without_a_cost_counts_as_free_only_on_the_users_own_network() {
    let (server, world) = (COMPLETIONS.serve_answers(), World::new());
    // Whatever the address, the stand-in answers as its proxy.
    world.settings(json!({"httpProxy": server.url(), "spendingLimit": {"perDay": 5}}));
    for (address, model, status) in [
        (server.url().as_str(), json!({"id": "m"}), 0),
        ("http://hosted.example.test", json!({"id": "m"}), 1),
        ("http://hosted.example.test", json!({"id": "m", "cost": {"input": 0, "output": 0}}), 0),
    ] {
        set_providers(
            &world,
            json!({"mine": {"api": COMPLETIONS.name, "baseUrl": address, "apiKey": "k", "models": [model]}}),
        );
        world.pi(["-p", "hi"]).run().exits_with(status);
    }
}

#[test]
fn requests_with_an_extensions_own_key_count_too() {
    let server = COMPLETIONS.serve_answers();
    let world = COMPLETIONS.world(&server);
    let script = r#"
        import { complete } from "@earendil-works/pi-ai";
        export default (pi) => pi.registerCommand("ask", { async handler(_, ctx) {
          const ask = () => complete(ctx.model, { messages: [{ role: "user", content: "hi", timestamp: 0 }] }, { apiKey: "own" });
          ctx.ui.notify(`Got ${(await ask()).stopReason}, then ${(await ask()).errorMessage}`);
        } });"#;
    let pi = world.pi(["--max-cost", "0.05", "--allow", &format!("net:{}", server.url())]);
    let mut rpc = pi.extension(world.write("ask.ts", script)).rpc();
    rpc.submit("/ask");
    assert_contains!(rpc.wait_for_notice("Got stop"), "spending limit");
    assert_eq!(server.requests().len(), 1);
}
