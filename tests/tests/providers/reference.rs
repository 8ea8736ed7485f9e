//! Our request bodies beside those of the real pi, for the same conversation. Each difference is listed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use pi_tests::{Pi, Request, Server, Value, World, json};

use crate::PNG;
use crate::apis::{self, Api};

const ARGUMENTS: [&str; 9] =
    ["--tools", "read", "--system-prompt", "Be brief.", "--thinking", "high", "-p", "Read both", "And again"];

const UNZSTD: &str = "zlib.zstdDecompressSync(fs.readFileSync(0)).toString()";

/// pi asks for strict schemas, and so makes every parameter required. We validate arguments ourselves
/// and let the model correct a bad call.
const NOT_STRICT: &[&str] =
    &["/tools/0/parameters/additionalProperties", "/tools/0/parameters/required", "/tools/0/strict"];
const NOT_STRICT_ON_GEMINI: &[&str] = &[
    "/toolConfig",
    "/tools/0/functionDeclarations/0/parametersJsonSchema/additionalProperties",
    "/tools/0/functionDeclarations/0/parametersJsonSchema/required",
];
/// pi drops the signature of Mistral's thinking, and spells out values that are Mistral's defaults.
const ON_MISTRAL: &[&str] = &[
    "/messages/2/content/0/signature",
    "/messages/2/prefix",
    "/messages/2/tool_calls/0/index",
    "/messages/2/tool_calls/1/index",
    "/messages/5/prefix",
];

/// We send the system prompt as one text where pi sends its sections, and ask for no strict schema.
const ON_GATEWAY: &[&str] = &[
    "/context/messages/0/content",
    "/context/messages/0/sections",
    "/context/messages/0/toolsAdded/0/constrainedSampling",
];

/// The last request of the conversation, which holds all of it.
fn last_body(api: Api, compat: &Value, start: impl Fn(&World) -> Pi) -> Value {
    let has_called = AtomicBool::new(false);
    let server = Server::start(move |_| {
        api.head().chunk(if has_called.swap(true, Ordering::Relaxed) {
            (api.answer)()
        } else {
            (api.calls)()
        })
    });
    let world = api.world(&server);
    let mut provider = api.provider(&server);
    provider["compat"] = compat.clone();
    crate::set_providers(&world, json!({"stand-in": provider}));
    world.settings(json!({"transport": "sse"}));
    world.write("dot.png", BASE64_STANDARD.decode(PNG).unwrap());
    start(&world).arg("@dot.png").args(ARGUMENTS).env("AWS_BEDROCK_FORCE_HTTP1", "1").run().success();
    let mut body = body_of(&world, server.requests().pop().unwrap());
    blank_own_words(&mut body);
    body
}

pub fn body_of(world: &World, request: Request) -> Value {
    match request.header("content-encoding") {
        Some("zstd") => {
            world.node(["-p", UNZSTD]).stdin(request.body).run().success().stdout.parse().unwrap()
        }
        _ => request.json(),
    }
}

/// The prompt, the tool's wording, the session's id and the times are each program's own.
fn blank_own_words(value: &mut Value) {
    match value {
        Value::String(text) if text.contains("Be brief.") => *text = "SYSTEM".into(),
        Value::String(text) if text.contains("Read both") => *text = "PROMPT".into(),
        Value::Array(items) => items.iter_mut().for_each(blank_own_words),
        Value::Object(fields) => {
            for (key, value) in fields {
                match key.as_str() {
                    "description" | "properties" | "prompt_cache_key" | "sessionId" | "timestamp" => {
                        *value = "OWN".into()
                    }
                    "durationMs" => *value = Value::Null,
                    "cacheWrite" => *value = value.as_f64().into(),
                    _ => blank_own_words(value),
                }
            }
        }
        _ => {}
    }
}

pub fn differences(path: &str, ours: &Value, theirs: &Value) -> Vec<String> {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            let keys = BTreeSet::from_iter(a.keys().chain(b.keys()));
            keys.into_iter()
                .flat_map(|key| differences(&format!("{path}/{key}"), &ours[key], &theirs[key]))
                .collect()
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            (0..a.len()).flat_map(|at| differences(&format!("{path}/{at}"), &a[at], &b[at])).collect()
        }
        _ if ours == theirs => Vec::new(),
        _ => vec![path.to_owned()],
    }
}

#[track_caller]
fn assert_differences(api: Api, expected: &[&str]) {
    assert_differences_under(api, json!({}), "short", expected);
}

#[track_caller]
fn assert_differences_under(api: Api, compat: Value, retention: &str, expected: &[&str]) {
    let ours = last_body(api, &compat, |world| world.pi(["--offline"]).env("PI_CACHE_RETENTION", retention));
    let theirs = last_body(api, &compat, |world| {
        world.reference_pi(["--offline"]).env("PI_CACHE_RETENTION", retention)
    });
    assert_eq!(differences("", &ours, &theirs), expected, "{}\nours: {ours}\npi: {theirs}", api.name);
}

#[test]
fn the_longer_cache_lifetime() {
    for api in [apis::COMPLETIONS, apis::RESPONSES, apis::ANTHROPIC, apis::BEDROCK] {
        assert_differences_under(api, json!({}), "long", &[]);
    }
}

#[test]
fn the_compat_switches() {
    let of_requests = json!({
        "supportsStore": false, "supportsDeveloperRole": true, "supportsUsageInStreaming": false,
        "maxTokensField": "max_tokens", "openRouterRouting": {"order": ["a"]}, "vllmPriority": 3,
        "vercelGatewayRouting": {"only": ["b"]}, "promptCacheKeyMode": "enabled", "supportsFinishReason": false,
    });
    let of_history = json!({
        "requiresToolResultName": true, "requiresAssistantAfterToolResult": true, "requiresThinkingAsText": true,
        "requiresToolsWithToolHistory": true, "cacheControlFormat": "anthropic",
    });
    let of_responses = json!({"supportsMaxOutputTokens": false, "supportsDeveloperRole": false, "promptCacheKeyMode": "disabled"});
    for (api, compat) in
        [(apis::COMPLETIONS, of_requests), (apis::COMPLETIONS, of_history), (apis::RESPONSES, of_responses)]
    {
        assert_differences_under(api, compat, "short", &[]);
    }
}

#[test]
fn openai_completions() {
    assert_differences(apis::COMPLETIONS, &[]);
}

#[test]
fn openai_responses() {
    assert_differences(apis::RESPONSES, &[]);
}

#[test]
fn azure_openai_responses() {
    assert_differences(apis::AZURE, NOT_STRICT);
}

#[test]
fn openai_codex_responses() {
    assert_differences(apis::CODEX, NOT_STRICT);
}

#[test]
fn anthropic_messages() {
    assert_differences(apis::ANTHROPIC, &[]);
}

#[test]
fn google_generative_ai() {
    assert_differences(apis::GEMINI, NOT_STRICT_ON_GEMINI);
}

#[test]
fn google_vertex() {
    assert_differences(apis::VERTEX, NOT_STRICT_ON_GEMINI);
}

#[test]
fn google_interactions() {
    assert_differences(apis::INTERACTIONS, &[]);
}

#[test]
fn bedrock_converse_stream() {
    assert_differences(apis::BEDROCK, &[]);
}

#[test]
fn mistral_conversations() {
    assert_differences(apis::MISTRAL, ON_MISTRAL);
}

#[test]
fn pi_messages() {
    assert_differences(apis::GATEWAY, ON_GATEWAY);
}
