//! The options of a request beside pi's, for every kind of built-in model at each of its thinking levels.

use std::collections::BTreeMap;

use pi_tests::{Pi, Response, Server, Value, World, json};

use crate::catalogue::{models, signed_in_everywhere};
use crate::reference::{body_of, differences};
use crate::set_providers;

/// The conversation and the tools, which `reference` compares.
const CONTENT: [&str; 9] = [
    "messages",
    "input",
    "contents",
    "context",
    "system",
    "systemInstruction",
    "system_instruction",
    "tools",
    "toolConfig",
];
/// Anthropic's fallback models and message threads, which we don't use, and each program's own session id.
const NOT_SHARED: [&str; 3] = ["fallbacks", "thread", "prompt_cache_key"];
const REPLY_LIMITS: [&str; 4] =
    ["/max_tokens", "/max_completion_tokens", "/max_output_tokens", "/inferenceConfig/maxTokens"];

/// One model for each way of being asked.
fn kinds(world: &World) -> Vec<Value> {
    let all = models(world.reference_pi(["--offline"])).into_iter();
    // In a window this small, the programs' different estimates of the prompt would decide everything.
    let roomy = all.filter(|model| model["contextWindow"].as_u64() > Some(30_000));
    let kind = |model: &Value| {
        ["provider", "api", "reasoning", "thinkingLevelMap", "compat"].map(|key| model[key].to_string())
    };
    BTreeMap::from_iter(roomy.map(|model| (kind(&model), model))).into_values().collect()
}

/// The options that `pi` sends, by model and level.
fn options_sent(world: &World, server: &Server, pi: Pi, kinds: &[Value]) -> BTreeMap<String, Value> {
    let mut rpc = pi.args(["--offline", "--no-session"]).env("AWS_BEDROCK_FORCE_HTTP1", "1").rpc();
    let (before, mut names) = (server.requests().len(), Vec::new());
    for model in kinds {
        let chosen =
            rpc.call(json!({"type": "set_model", "provider": model["provider"], "modelId": model["id"]}));
        assert!(chosen["baseUrl"].as_str().unwrap().starts_with(&server.url()), "{chosen}");
        for level in rpc.call(json!({"type": "get_available_thinking_levels"}))["levels"].as_array().unwrap()
        {
            rpc.call(json!({"type": "set_thinking_level", "level": level}));
            rpc.prompt("hi");
            names.push(format!("{} {} {level}", model["provider"], model["id"]));
        }
        rpc.call(json!({"type": "new_session"}));
    }
    let requests = server.requests().split_off(before);
    assert_eq!(requests.len(), names.len());
    names.into_iter().zip(requests.into_iter().map(|request| options(body_of(world, request)))).collect()
}

fn options(mut body: Value) -> Value {
    // For some models pi leaves the first effort in the request, and sends the one in force within the history.
    for (history, holder) in [("messages", "output_config"), ("input", "reasoning")] {
        let items = body[history].as_array().into_iter().flatten();
        if let Some(effort) = items.rev().find_map(|item| item[holder].get("effort").cloned()) {
            body[holder]["effort"] = effort;
        }
    }
    // With thinking off there is nothing to summarise, though pi asks Codex to.
    if body["reasoning"]["effort"] == "none" {
        body["reasoning"]["summary"] = Value::Null;
    }
    body.as_object_mut()
        .unwrap()
        .retain(|key, _| !CONTENT.contains(&&**key) && !NOT_SHARED.contains(&&**key));
    body.pointer_mut("/options/sessionId").map(Value::take);
    body
}

#[test]
fn thinking_limits_and_the_other_options_are_those_of_pi() {
    let (world, server) = (signed_in_everywhere(), Server::start(|_| Response::status(404)));
    world.settings(json!({"transport": "sse", "retry": {"enabled": false}}));
    let kinds = kinds(&world);
    // Both programs know some servers by the name in their address, so that stays in it as a folder.
    let stand_in = |model: &Value| {
        let host = model["baseUrl"].as_str().and_then(|url| url.split('/').nth(2)).unwrap_or_default();
        let address = format!("{}/{}", server.url(), host.replace(['{', '}'], ""));
        (model["provider"].as_str().unwrap().to_owned(), json!({"baseUrl": address}))
    };
    set_providers(&world, kinds.iter().map(stand_in).collect());

    let theirs = options_sent(&world, &server, world.reference_pi(["--tools", "read"]), &kinds);
    let ours = options_sent(&world, &server, world.pi(["--tools", "read"]), &kinds);
    assert!(theirs.len() > 1_000, "only {} requests", theirs.len());
    assert!(ours.keys().eq(theirs.keys()), "the thinking levels differ");
    for ((request, ours), theirs) in ours.iter().zip(theirs.values()) {
        // Where a reply may fill the window, its limit depends on the length of each program's own prompt.
        let is_near = |path: &str| {
            let limit = |body: &Value| body.pointer(path)?.as_u64();
            limit(ours).zip(limit(theirs)).is_some_and(|(ours, theirs)| ours.abs_diff(theirs) < 1_000)
        };
        let mut differing = differences("", ours, theirs);
        differing.retain(|path| !(REPLY_LIMITS.contains(&&**path) && is_near(path)));
        assert!(differing.is_empty(), "{request}: {differing:?}\nours: {ours}\npi: {theirs}");
    }
}
