//! What the vendors' SDKs describe beyond the usual conversation.

use std::sync::atomic::{AtomicBool, Ordering};

use pi_tests::{Server, Value, World, assert_contains, json};

use crate::apis::{
    ALL, Api, BEDROCK, COMPLETIONS, GATEWAY, GEMINI, INTERACTIONS, RESPONSES, SIGNATURE, THOUGHT, VERTEX,
    interaction, sse,
};
use crate::{saved_replies, set_providers};

/// Serves `first`, and after it the API's usual answer.
fn beginning_with(api: Api, first: Vec<u8>) -> (Server, World) {
    let has_begun = AtomicBool::new(false);
    let server = Server::start(move |_| {
        api.head().chunk(if has_begun.swap(true, Ordering::Relaxed) { (api.answer)() } else { first.clone() })
    });
    let world = api.world(&server);
    (server, world)
}

#[test]
fn an_event_named_error_fails_the_reply_whatever_its_shape() {
    for api in ALL.into_iter().filter(|api| api.name != BEDROCK.name) {
        for data in [r#"{"message":"Unsupported option"}"#, "Unsupported option"] {
            let (_server, world) = beginning_with(api, format!("event: error\ndata: {data}\n\n").into());
            assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "Unsupported option");
        }
    }
}

#[test]
fn a_service_tier_changes_the_price_of_a_completion_only_at_openai() {
    for (provider, dollars) in [("openai", 0.05), ("stand-in", 0.1)] {
        let choice = json!({"delta": {"content": "hi"}, "finish_reason": "stop"});
        let chunk = json!({"choices": [choice], "service_tier": "flex", "usage": {"prompt_tokens": 100}});
        let (server, world) = beginning_with(COMPLETIONS, sse([chunk]));
        set_providers(&world, json!({provider: COMPLETIONS.provider(&server)}));
        world.pi(["--provider", provider, "--model", "m", "-p", "hi"]).run().success();
        let cost = saved_replies(&world)[0]["usage"]["cost"]["total"].as_f64().unwrap();
        assert!((cost - dollars).abs() < 1e-9, "{provider}: {cost}");
    }
}

#[test]
fn each_model_has_its_own_price_for_the_priority_tier() {
    for (model, dollars) in [("gpt-5.5", 0.75), ("gpt-5.4", 0.3), ("gpt-4o", 0.17)] {
        let output = json!([{"type": "message", "content": [{"text": "hi"}]}]);
        let response =
            json!({"output": output, "service_tier": "priority", "usage": {"output_tokens": 10_000}});
        let (server, world) =
            beginning_with(RESPONSES, sse([json!({"type": "response.completed", "response": response})]));
        set_providers(&world, json!({"openai": {"baseUrl": server.url(), "apiKey": "k"}}));
        world.pi(["--provider", "openai", "--model", model, "-p", "hi"]).run().success();
        let cost = saved_replies(&world)[0]["usage"]["cost"]["total"].as_f64().unwrap();
        assert!((cost - dollars).abs() < 1e-9, "{model}: {cost}");
    }
}

#[test]
fn a_gateway_passes_on_its_upstreams_failure_and_its_own_charge() {
    let failure = |message: &str| {
        let usage = json!({"input": 1, "cost": {"total": 0.25}});
        sse([json!({"type": "error", "reason": "error", "errorMessage": message, "usage": usage})])
    };
    let (server, world) = beginning_with(GATEWAY, failure("529 Busy"));
    world.pi(["-p", "hi"]).run().success();
    assert_eq!(server.requests().len(), 2);

    let (_server, world) = beginning_with(GATEWAY, failure("400 No such option"));
    assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "No such option");
    assert_eq!(saved_replies(&world)[0]["usage"]["cost"]["total"], 0.25);
}

#[test]
fn a_google_model_may_be_named_as_a_resource() {
    for (api, model, path) in [
        (GEMINI, "tunedModels/mine", "/tunedModels/mine"),
        (VERTEX, "acme/m", "/v1/publishers/acme/models/m"),
        (VERTEX, "publishers/acme/models/m", "/v1/publishers/acme/models/m"),
        (VERTEX, "projects/p/locations/us/endpoints/7", "/v1/projects/p/locations/us/endpoints/7"),
    ] {
        let server = api.serve_answers();
        Api { model, ..api }.world(&server).pi(["-p", "hi"]).run().success();
        assert_eq!(server.requests()[0].path, format!("{path}:streamGenerateContent"));
    }
    let server = GEMINI.serve_answers();
    Api { model: "../files", ..GEMINI }.world(&server).pi(["-p", "hi"]).run().exits_with(1);
    assert!(server.requests().is_empty());
}

#[test]
fn gemini_explains_a_block_and_is_asked_again_after_a_slip() {
    for blocked in [
        json!({"promptFeedback": {"blockReason": "SAFETY", "blockReasonMessage": "Too risky"}}),
        json!({"candidates": [{"finishReason": "SAFETY", "finishMessage": "Too risky"}]}),
    ] {
        let (_server, world) = beginning_with(GEMINI, sse([blocked]));
        assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "Too risky (SAFETY)");
    }
    let slip = json!({
        "promptFeedback": {"blockReason": "BLOCKED_REASON_UNSPECIFIED"},
        "candidates": [{"finishReason": "UNEXPECTED_TOOL_CALL"}],
    });
    let (server, world) = beginning_with(GEMINI, sse([slip]));
    world.pi(["-p", "hi"]).run().success();
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn an_interactions_step_may_come_whole() {
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let call = |id: &str, arguments: Value| json!({"type": "function_call", "id": id, "name": "read", "arguments": arguments});
    let steps = vec![
        (json!({"type": "thought", "summary": text(THOUGHT), "signature": SIGNATURE}), vec![]),
        (json!({"type": "model_output", "content": text("Reading now.")}), vec![]),
        (call("a", json!({"path": "a.txt"})), vec![]),
        (call("b", json!({})), vec![json!({"type": "arguments_delta", "arguments": r#"{"path":"b.txt"}"#})]),
    ];
    let (server, world) = beginning_with(INTERACTIONS, interaction(steps, "requires_action"));
    world.pi(["-p", "hi"]).run().success();
    for sent_back in [THOUGHT, SIGNATURE, "Reading now.", "first file", "second file"] {
        assert_contains!(server.requests()[1].text(), sent_back);
    }
}

#[test]
fn an_interaction_that_fails_or_is_cut_short_keeps_its_reason_and_usage() {
    let start = |step: Value| json!({"event_type": "step.start", "index": 0, "step": step});
    let failed = start(json!({"type": "model_output", "error": {"code": 3, "message": "Invalid input"}}));
    let (_server, world) = beginning_with(INTERACTIONS, sse([failed]));
    assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "Invalid input");

    let cut_short = sse([
        start(json!({"type": "model_output", "content": [{"type": "text", "text": "Once"}]})),
        json!({"event_type": "step.stop", "index": 0, "usage": {"total_output_tokens": 7}}),
        json!({"event_type": "interaction.completed", "interaction": {"status": "requires_continuation"}}),
    ]);
    let (_server, world) = beginning_with(INTERACTIONS, cut_short);
    world.pi(["-p", "hi"]).run();
    let reply = &saved_replies(&world)[0];
    assert_eq!(json!([reply["stopReason"], reply["usage"]["output"]]), json!(["length", 7]));
}

#[test]
fn another_model_on_bedrock_gets_its_signature_back_and_no_result_status() {
    let api = Api { model: "writer.palmyra-x5-v1:0", ..BEDROCK };
    let (server, world) = beginning_with(api, (api.calls)());
    std::fs::remove_file(world.path("b.txt")).unwrap();
    world.pi(["-p", "hi"]).run().success();
    let messages = &server.requests()[1].json()["messages"];
    assert_eq!(messages[1]["content"][0]["reasoningContent"]["reasoningText"]["signature"], SIGNATURE);
    let failed = &messages[2]["content"][1]["toolResult"];
    assert_eq!(failed.get("status"), None);
    assert_contains!(failed["content"][0]["text"].as_str().unwrap(), "[failed]");
}
