//! The lists of models that OpenRouter, Radius and Copilot give an account.

use pi_tests::{Response, Server, Value, World, assert_contains, assert_lacks, eventually, json};

use crate::apis::{COMPLETIONS, GATEWAY};
use crate::{saved_replies, set_providers};

const KNOWN: &str = "moonshotai/kimi-k2.7-code";

fn openrouter() -> (Server, World) {
    let pricing = json!({"prompt": "0.001", "completion": "0.002", "input_cache_read": "0.0001"});
    let list = json!({"data": [
        {"id": KNOWN, "top_provider": {"context_length": 64_000, "max_completion_tokens": null}},
        {"id": "acme/new", "context_length": 32_000, "pricing": pricing, "supported_parameters": ["tools", "reasoning"]},
        {"id": "acme/toolless", "context_length": 32_000},
        {"id": 7},
    ]});
    let server = Server::start(move |request| match request.path.as_str() {
        "/models/user" => Response::json(list.clone()),
        _ => COMPLETIONS.head().chunk((COMPLETIONS.answer)()),
    });
    let world = World::new();
    set_providers(&world, json!({"openrouter": {"baseUrl": server.url(), "apiKey": "k"}}));
    (server, world)
}

/// The rows of `--list-models`, each cut to the model and its window.
fn listed(world: &World) -> Vec<String> {
    let table = world.pi(["--offline", "--list-models"]).run().success().stdout;
    table
        .lines()
        .skip(1)
        .map(|row| Vec::from_iter(row.split_whitespace().skip(1).take(2)).join(" "))
        .collect()
}

fn paths(server: &Server) -> Vec<String> {
    server.requests().into_iter().map(|request| request.path).collect()
}

#[test]
fn a_model_newer_than_the_catalogue_is_looked_up_once_with_its_limits_and_price() {
    let (server, world) = openrouter();
    for _ in 0..2 {
        assert_eq!(world.pi(["-c", "--model", "openrouter/acme/new", "-p", "hi"]).run().success().stderr, "");
    }
    assert_eq!(paths(&server), ["/models/user", "/chat/completions", "/chat/completions"]);
    assert!((saved_replies(&world)[0]["usage"]["cost"]["total"].as_f64().unwrap() - 0.078).abs() < 1e-9);
    assert_eq!(listed(&world), ["acme/new 32K", &format!("{KNOWN} 64K")]);
}

#[test]
fn a_listed_model_and_an_offline_run_ask_for_no_list() {
    let (server, world) = openrouter();
    world.pi(["--provider", "openrouter", "-p", "hi"]).run().success();
    world.pi(["--offline", "--model", "openrouter/acme/new", "-p", "hi"]).run().success();
    assert_eq!(paths(&server), ["/chat/completions"; 2]);
}

#[test]
fn the_terminal_refreshes_the_list_while_it_runs() {
    let (_server, world) = openrouter();
    let _terminal = world.pi(["--provider", "openrouter"]).terminal();
    eventually("the list is saved", || world.exists("~/.pi/agent/model-lists/openrouter.json"));
}

#[test]
fn a_list_outlasts_a_failed_refresh_but_not_its_account_or_its_server() {
    let (server, world) = openrouter();
    let log_in =
        || world.pi(["auth", "login", "openrouter", "--api-key"]).stdin("typed-key\n").run().success();
    log_in();
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer typed-key"));
    assert_eq!(listed(&world).len(), 2);
    world.pi(["auth", "logout", "openrouter"]).run().success();
    assert!(listed(&world).len() > 400);

    log_in();
    let broken = Server::start(|_| Response::text("typed-key is over its quota").with_status(503));
    let stderr = world.pi(["update", "--models"]).env("HTTP_PROXY", broken.url()).run().exits_with(1).stderr;
    assert_contains!(stderr, "over its quota");
    assert_lacks!(stderr, "typed-key");
    assert_eq!(listed(&world).len(), 2);

    set_providers(&world, json!({"openrouter": {"baseUrl": broken.url()}}));
    assert!(listed(&world).len() > 400);
}

#[test]
fn copilot_lists_what_the_plan_includes() {
    let model =
        |id: &str, state: &str| json!({"id": id, "model_picker_enabled": true, "policy": {"state": state}});
    let list = json!({"data": [model("gpt-6-sol", "enabled"), model("gpt-6.1-sol", "disabled"), {"id": "kimi-k3.1-pro"}]});
    let server = Server::start(move |_| Response::json(list.clone()));
    let world = World::new();
    set_providers(&world, json!({"github-copilot": {"baseUrl": server.url(), "apiKey": "k"}}));
    assert_contains!(world.pi(["update", "--models"]).run().success().stdout, "github-copilot");
    let [only] = &listed(&world)[..] else { panic!("the plan has one model") };
    assert_contains!(only, "gpt-6-sol ");
}

#[test]
fn a_radius_gateway_names_its_models_their_address_and_its_default() {
    let serving = GATEWAY.serve_answers();
    let model = |id: &str| json!({"id": id, "name": id, "input": ["text", "audio"], "contextWindow": 9000, "maxTokens": 900});
    let config: Value = json!({"baseUrl": serving.url(), "defaultModel": "second", "models": [model("first"), model("second")]});
    let gateway = Server::start(move |_| Response::json(config.clone()));
    let mut world = World::new();
    world.set_env("RADIUS_API_KEY", "k");
    set_providers(&world, json!({"radius": {"oauth": "radius", "baseUrl": format!("{}/v1", gateway.url())}}));
    world.pi(["-p", "hi"]).run().success();
    assert_eq!(paths(&gateway), ["/v1/config"]);
    assert_eq!(serving.requests()[0].json()["model"], "second");
    assert_eq!(listed(&world), ["first 9K", "second 9K"]);
}

#[test]
fn a_key_that_an_extension_gives_a_provider_fetches_no_list() {
    let (server, world) = openrouter();
    let script =
        r#"export default (pi) => pi.registerProvider("openrouter", { apiKey: "for-another-server" });"#;
    let pi = world.pi([
        "--model",
        "openrouter/acme/new",
        "-p",
        "hi",
        "--allow",
        "steer",
        "--allow",
        "credential:openrouter",
    ]);
    pi.extension(world.write("key.ts", script)).run().success();
    assert_eq!(paths(&server), ["/chat/completions"]);
}
