//! A tool's `constrainedSampling`: what is sent, beside what the real pi sends for the same tool.

use std::sync::atomic::{AtomicBool, Ordering};

use pi_tests::{Pi, Response, Server, Value, World, assert_contains, component, json};

use crate::apis::{self, Api};
use crate::reference::{body_of, differences};
use crate::set_providers;

/// The probe's planned tool, as pi loads it.
const SCRIPT: &str = r#"export default (pi) => pi.registerTool({
    name: "query", label: "Query", description: "A tool from the plan", ...OPTIONS,
    async execute(_, given) { return { content: [{ type: "text", text: `${JSON.stringify(given)} gave 1` }] }; },
})"#;
const TEXT: &str = "say \"é\"\n";

fn strict(strictness: &str, limit: Value) -> Value {
    let nested = json!({"type": "object", "properties": {"deep": {"enum": ["a", null]}}});
    let properties =
        json!({"command": {"type": "string"}, "limit": limit, "list": {"type": "array", "items": nested}});
    json!({
        "constrainedSampling": {"type": "json_schema", "strict": strictness},
        "parameters": {"type": "object", "properties": properties, "required": ["command"]},
    })
}

fn grammar() -> Value {
    json!({
        "constrainedSampling": {"type": "grammar", "variants": {"openai_regex": "say .*"}},
        "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
    })
}

fn world(api: Api, server: &Server, options: &Value) -> World {
    let (world, mut provider) = (api.world(server), api.provider(server));
    provider["models"][0]["compat"] =
        json!({"supportsStrictMode": true, "supportsStrictTools": true, "supportsOpenAIGrammarTools": true});
    set_providers(&world, json!({"stand-in": provider}));
    let plan = json!({"tools": {"query": ["echo", 1]}, "options": {"query": options}});
    world.settings(json!({"transport": "sse", "probe": plan.to_string()}));
    world
}

const ARGUMENTS: [&str; 5] = ["--offline", "--tools", "query", "-p", "Go"];

fn ours(world: &World) -> Pi {
    world.pi(ARGUMENTS).extension(component("probe"))
}

/// Our last request, and pi's.
fn bodies(api: Api, serve: impl Fn() -> Server, options: &Value) -> [Value; 2] {
    [true, false].map(|is_ours| {
        let server = serve();
        let world = world(api, &server, options);
        let script = world.write("~/query.ts", SCRIPT.replace("OPTIONS", &options.to_string()));
        let pi = if is_ours { ours(&world) } else { world.reference_pi(ARGUMENTS).arg("-e").arg(script) };
        pi.env("AWS_BEDROCK_FORCE_HTTP1", "1").run().success();
        body_of(&world, server.requests().pop().unwrap())
    })
}

#[track_caller]
fn assert_same(ours: &Value, theirs: &Value) {
    assert!(differences("", ours, theirs).is_empty(), "ours: {ours}\npi: {theirs}");
}

#[test]
fn a_strict_schema_is_declared_as_pi_declares_it() {
    for api in
        [apis::COMPLETIONS, apis::RESPONSES, apis::ANTHROPIC, apis::GEMINI, apis::BEDROCK, apis::MISTRAL]
    {
        let [ours, theirs] =
            bodies(api, || api.serve_answers(), &strict("require", json!({"type": "integer"})));
        assert_contains!(ours.to_string(), r#""required":["command","limit","list"]"#);
        assert_same(&ours["tools"], &theirs["tools"]);
        assert_same(&ours["toolConfig"], &theirs["toolConfig"]);
    }
}

#[test]
fn a_schema_that_cannot_be_enforced_is_sent_plain_unless_the_tool_requires_it() {
    let (server, bounded) = (apis::ANTHROPIC.serve_answers(), json!({"type": "integer", "minimum": 1}));
    let run = |strictness| ours(&world(apis::ANTHROPIC, &server, &strict(strictness, bounded.clone()))).run();
    assert_contains!(run("require").failure().stderr, "`minimum`");
    assert!(server.requests().is_empty());
    run("prefer").success();
    assert_eq!(server.requests()[0].json()["tools"][0].get("strict"), None);
}

#[test]
fn a_preferred_schema_that_the_provider_refuses_is_sent_again_plain() {
    let api = apis::ANTHROPIC;
    let server = Server::start(move |request| {
        if request.json()["tools"][0]["strict"] == true {
            Response::json(json!({"error": {"message": "Schema is too complex"}})).with_status(400)
        } else {
            api.head().chunk((api.answer)())
        }
    });
    ours(&world(api, &server, &strict("prefer", json!({"type": "integer"})))).run().success();
    assert_eq!(server.requests().len(), 2);
}

/// Sends these events, and the API's usual answer to the next request.
fn calling(api: Api, events: &[Value]) -> Server {
    let call: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    let has_called = AtomicBool::new(false);
    Server::start(move |_| {
        let is_later = has_called.swap(true, Ordering::Relaxed);
        api.head().chunk(if is_later { (api.answer)() } else { call.clone().into_bytes() })
    })
}

#[test]
fn a_grammar_tool_is_declared_called_and_replayed_as_in_pi_on_responses() {
    let item = |input| json!({"type": "custom_tool_call", "id": "ctc_1", "call_id": "c1", "name": "query", "input": input});
    let events = [
        json!({"type": "response.output_item.added", "output_index": 0, "item": item("")}),
        json!({"type": "response.custom_tool_call_input.delta", "output_index": 0, "delta": "say \""}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item(TEXT)}),
        json!({"type": "response.completed", "response": {"id": "r", "status": "completed"}}),
    ];
    let [ours, theirs] = bodies(apis::RESPONSES, || calling(apis::RESPONSES, &events), &grammar());
    assert_eq!(ours["input"][2]["input"], TEXT);
    for part in ["/tools", "/input/2", "/input/3"] {
        assert_same(ours.pointer(part).unwrap(), theirs.pointer(part).unwrap());
    }
}

#[test]
fn a_grammar_tool_is_declared_called_and_replayed_as_in_pi_on_completions() {
    let piece = |call| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let events = [
        piece(
            json!({"index": 0, "id": "c1", "type": "custom", "custom": {"name": "query", "input": &TEXT[..5]}}),
        ),
        piece(json!({"index": 0, "custom": {"input": &TEXT[5..]}})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
    ];
    let [ours, theirs] = bodies(apis::COMPLETIONS, || calling(apis::COMPLETIONS, &events), &grammar());
    assert_eq!(ours["messages"][2]["tool_calls"][0]["custom"]["input"], TEXT);
    for part in ["/tools", "/messages/2", "/messages/3"] {
        assert_same(ours.pointer(part).unwrap(), theirs.pointer(part).unwrap());
    }
}
