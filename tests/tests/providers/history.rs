//! Histories that a crash or another model left behind.

use std::collections::HashSet;

use pi_tests::{Reply, Value, World, assert_contains, assert_lacks, json};

use crate::apis::{ALL, ANTHROPIC, Api, MISTRAL};
use crate::{PNG, set_providers};

fn write_session(world: &World, messages: &[Value]) {
    let time = "2026-01-01T00:00:00.000Z";
    let id = "00000000-0000-7000-8000-000000000000";
    let mut lines = format!(
        "{}\n",
        json!({"type": "session", "version": 3, "id": id, "timestamp": time, "cwd": world.project()})
    );
    for (number, message) in messages.iter().enumerate() {
        let parent = number.checked_sub(1).map(|parent| format!("{parent:08x}"));
        let entry = json!({"type": "message", "id": format!("{number:08x}"), "parentId": parent, "timestamp": time, "message": message});
        lines += &format!("{entry}\n");
    }
    world.write("old.jsonl", lines);
}

fn user(content: Value) -> Value {
    json!({"role": "user", "content": content, "timestamp": 1})
}

fn assistant(content: Value) -> Value {
    json!({"role": "assistant", "content": content, "api": "openai-completions", "provider": "gone", "model": "old", "stopReason": "stop", "timestamp": 1})
}

fn calls(ids: &[&str]) -> Value {
    assistant(
        ids.iter()
            .map(|id| json!({"type": "toolCall", "id": id, "name": "read", "arguments": {"path": "a"}}))
            .collect(),
    )
}

fn result(id: &str, content: Value) -> Value {
    json!({"role": "toolResult", "toolCallId": id, "toolName": "read", "content": [content], "isError": false, "timestamp": 1})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image() -> Value {
    json!({"type": "image", "data": PNG, "mimeType": "image/png"})
}

/// What `api` is sent when the session is continued with a model that takes `input`.
fn continued(api: Api, input: &[&str], messages: &[Value]) -> Value {
    let server = api.serve_answers();
    let world = api.world(&server);
    let mut provider = api.provider(&server);
    provider["models"][0]["input"] = json!(input);
    set_providers(&world, json!({"stand-in": provider}));
    write_session(&world, messages);
    world
        .pi(["--session", "old.jsonl", "--model", &format!("stand-in/{}", api.model), "-p", "Go on"])
        .run()
        .success();
    server.requests()[0].json()
}

#[test]
fn a_call_that_never_finished_gets_a_result_and_a_stray_result_is_dropped() {
    let world = World::scripted([Reply::text("ok")]);
    write_session(
        &world,
        &[
            user("hi".into()),
            calls(&["a", "b"]),
            user("meanwhile".into()),
            result("b", text("B")),
            result("z", text("Z")),
        ],
    );
    world.pi(["--session", "old.jsonl", "--model", "scripted/main", "-p", "Go on"]).run().success();
    let request = world.model().last();
    assert_eq!(request.roles(), ["system", "user", "assistant", "tool", "tool", "user", "user"]);
    assert_contains!(request.tool_results()[0], "no result");
    assert_eq!(request.tool_results()[1], "B");
}

#[test]
fn foreign_ids_become_legal_and_stay_distinct_and_paired() {
    let long = "x".repeat(90);
    let ids = ["fn.read:0", "fn:read.0", &long, "", "same"];
    let mut messages = vec![user("hi".into()), calls(&ids)];
    messages.extend(ids.iter().map(|id| result(id, text(&format!("of {id}")))));
    messages.extend([calls(&["same"]), result("same", text("again"))]);

    let body = continued(ANTHROPIC, &["text"], &messages);
    let blocks = Vec::from_iter(
        body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|message| message["content"].as_array().unwrap()),
    );
    let field = |name: &str| Vec::from_iter(blocks.iter().filter_map(|block| block[name].as_str()));
    assert_eq!(field("id"), field("tool_use_id"));
    assert_eq!(HashSet::<_>::from_iter(field("id")).len(), 6);
    assert_eq!(field("content")[..2], ["of fn.read:0", "of fn:read.0"]);
    let is_legal =
        |id: &str| (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    assert!(field("id").into_iter().all(is_legal));

    let body = continued(MISTRAL, &["text"], &messages);
    let ids = HashSet::<_>::from_iter(
        body["messages"].as_array().unwrap().iter().filter_map(|message| message["tool_call_id"].as_str()),
    );
    assert_eq!(Vec::from_iter(ids.iter().map(|id| id.len())), [9; 6]);
}

#[test]
fn a_text_only_model_gets_no_foreign_thinking_no_empty_message_and_a_note_for_an_image() {
    let thinking = json!({"type": "thinking", "thinking": "private musing"});
    let messages = [
        user(json!([text("Look"), image()])),
        assistant(json!([text("")])),
        assistant(json!([thinking, text("Seen")])),
    ];
    for api in ALL {
        let sent = continued(api, &["text"], &messages).to_string();
        assert_contains!(sent, "can't see images");
        for unwanted in
            ["private musing", PNG, r#""text":"""#, r#""content":[]"#, r#""content":"""#, r#""parts":[]"#]
        {
            assert_lacks!(sent, unwanted);
        }
    }
}

#[test]
fn an_image_from_a_tool_reaches_every_api() {
    for api in ALL {
        let sent =
            continued(api, &["text", "image"], &[user("hi".into()), calls(&["a"]), result("a", image())]);
        assert_eq!(sent.to_string().matches(PNG).count(), 1, "{}", api.name);
    }
}

#[test]
fn an_image_that_the_server_refuses_is_replaced_and_later_prompts_work() {
    for (status, message) in [(400, "Invalid image data"), (413, "Payload too large")] {
        let world = World::answering(move |request| {
            if request.body().to_string().contains(PNG) {
                Reply::error(status, message)
            } else {
                Reply::text("ok")
            }
        });
        write_session(&world, &[user(json!([text("Look"), image()])), assistant(json!([text("Seen")]))]);
        let output = world
            .pi(["--session", "old.jsonl", "--model", "scripted/main", "-p", "One", "Two"])
            .run()
            .success();
        assert_contains!(output.stderr, "image");
        assert_eq!(world.model().requests().len(), 3);
    }
}

#[test]
fn each_request_repeats_the_one_before_so_that_a_cache_can_serve_it() {
    let turn = || Reply::call("read", json!({"path": "a"}));
    let world = World::scripted([turn(), turn(), turn(), Reply::text("Done."), turn(), Reply::text("Done.")]);
    world.write("a", "alpha");
    world.pi(["-p", "One"]).run().success();
    world.pi(["-c", "-p", "Two"]).run().success();
    for pair in world.model().requests().windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()));
        assert_eq!(pair[0].body()["tools"], pair[1].body()["tools"]);
    }
}
