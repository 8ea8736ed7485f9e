//! The three APIs that llama.cpp speaks, against its real server.

use pi_tests::{Running, Value, World, assert_contains, json};

use crate::set_providers;

const CONTEXT: usize = 1024;

fn serve(world: &World) -> (Running, String) {
    let path =
        |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run `cargo xtask test`"));
    let port = pi_tests::reserved_port().to_string();
    let arguments = [
        "--host",
        "127.0.0.1",
        "--port",
        &port,
        "--threads",
        "1",
        "--parallel",
        "1",
        "--offline",
        "--no-warmup",
    ];
    let server = world.program(path("PI_TEST_LLAMA_SERVER")).args(arguments);
    let server =
        server.args(["--ctx-size", &CONTEXT.to_string(), "--model", &path("PI_TEST_LLAMA_MODEL")]).spawn();
    server.wait_for_stderr("listening on");
    (server, format!("http://127.0.0.1:{port}"))
}

fn provider(api: &str, url: &str, sampling: Value) -> Value {
    let model = json!({"id": "small", "maxTokens": 16, "samplingParams": sampling});
    json!({"local": {"api": api, "baseUrl": format!("{url}/v1"), "apiKey": "none", "models": [model]}})
}

#[test]
fn a_conversation_passes_through_each_api_of_a_real_server() {
    let world = World::new();
    let (_server, url) = serve(&world);
    let ask = |prompt: &str| {
        world
            .pi(["-c", "--model", "local/small", "--no-tools", "--system-prompt", "Be brief.", "-p", prompt])
            .run()
    };
    world.settings(json!({"compaction": {"enabled": false}}));

    for api in ["openai-completions", "openai-responses", "anthropic-messages"] {
        set_providers(&world, provider(api, &url, json!({"temperature": 0})));
        // A model this small may ramble past its limit, which fails the run but is a whole reply.
        let output = ask("Name a colour.");
        assert!(!output.stdout.trim().is_empty(), "{api}: {output}");
        let reply = crate::saved_replies(&world).pop().unwrap();
        assert_eq!(reply["api"], api);
        assert!(reply["stopReason"] == "stop" || reply["stopReason"] == "length", "{reply}");
        assert!(
            reply["usage"]["output"].as_u64() > Some(0) && reply["usage"]["totalTokens"].as_u64() > Some(20),
            "{reply}"
        );
    }
    assert_contains!(ask(&"word ".repeat(2 * CONTEXT)).exits_with(1).stderr, "context");
}

#[test]
fn a_real_model_calls_a_component_through_each_api() {
    let world = World::new();
    let (_server, url) = serve(&world);
    for api in ["openai-completions", "openai-responses", "anthropic-messages"] {
        let mut providers = provider(api, &url, json!({"temperature": 0}));
        providers["local"]["models"][0]["maxTokens"] = 64.into();
        set_providers(&world, providers);
        let pi = world.pi([
            "--no-session",
            "--model",
            "local/small",
            "-nbt",
            "-e",
            "builtin:hello",
            "--mode",
            "json",
        ]);
        let pi =
            pi.args(["--system-prompt", "You are a helpful assistant.", "Greet Ada, using the greet tool."]);
        let events = pi.run().success().json_lines();

        let call = events.iter().find(|event| event["type"] == "tool_execution_start");
        // How so small a model spaces the name varies from run to run.
        let name = call.and_then(|event| event["args"]["name"].as_str()).unwrap_or_default();
        assert_contains!(name, "Ada");
        let result = events.iter().find(|event| event["type"] == "tool_execution_end");
        assert_eq!(
            result.map(|event| &event["result"]["content"][0]["text"]),
            Some(&json!(format!("Hello, {name}!"))),
            "{api}: {events:?}"
        );
        assert!(
            events.iter().any(|event| event["assistantMessageEvent"]["type"] == "toolcall_delta"),
            "{api}"
        );
    }
}

#[test]
fn a_real_chat_model_answers_as_a_decision_model() {
    let world = World::new();
    let (_server, url) = serve(&world);
    let model = json!({"type": "classifier", "id": "small", "api": "llama-cpp-classify"});
    set_providers(
        &world,
        json!({"local": {"baseUrl": format!("{url}/v1"), "apiKey": "none", "models": [model]}}),
    );
    let result = crate::special::decide(&world, "local", "small");
    assert_eq!(result["stopReason"], "stop", "{result}");
    let share = |path: &str| result["answers"].pointer(path).unwrap().as_f64().unwrap();
    assert!((share("/mood/probabilities/glad") + share("/mood/probabilities/sad") - 1.0).abs() < 1e-9);
    assert!([share("/urgency/score"), share("/thanks/probability")].iter().all(|it| 0.0 < *it && *it < 1.0));
}
