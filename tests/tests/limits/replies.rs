//! What a model sends.

use pi_tests::{Reply, World, assert_contains, json};

use crate::{MIB, nested, refusal, result_of, too_many_values};

/// What pi says of a reply that it must refuse for good: the model is asked only once.
#[track_caller]
fn refusal_of(reply: Reply) -> String {
    let world = World::scripted([reply]);
    let stderr = refusal(&world, &["--no-session", "-p", "Go"]);
    assert_eq!(world.model().requests().len(), 1);
    stderr
}

/// Adds 65 MiB to a reply, in deltas that are `before`, a MiB of text and `after`.
fn overlong(reply: Reply, before: &str, after: &str) -> Reply {
    let event = format!("data: {{\"choices\": [{{\"delta\": {before}\"{}\"{after}}}]}}\n\n", "x".repeat(MIB));
    reply.with(|response| response.chunk(event.repeat(65)))
}

#[test]
fn text_that_goes_on_and_on_is_cut_off() {
    let reply = overlong(Reply::empty(), r#"{"content": "#, "}");
    assert_contains!(refusal_of(reply), "a reply larger than the limit of 64 MiB");
}

#[test]
fn arguments_that_go_on_and_on_are_cut_off() {
    let call = Reply::empty().and_raw_call("a", "write", "");
    let reply = overlong(call, r#"{"tool_calls": [{"index": 0, "function": {"arguments": "#, "}}]}");
    assert_contains!(refusal_of(reply), "tool arguments larger than the limit of 64 MiB");
}

#[test]
fn too_many_calls_are_refused() {
    let reply = (0..1025).fold(Reply::empty(), |reply, _| reply.and_call("read", json!({"path": "a"})));
    assert_contains!(refusal_of(reply), "limit of 1024 tool calls");
}

#[test]
fn only_so_many_calls_run_at_once() {
    let command = "echo + >> log; until [ $(grep -c + log) -ge 32 ]; do sleep 0.1; done; echo - >> log";
    let reply = (0..40).fold(Reply::empty(), |reply, _| reply.and_call("bash", json!({"command": command})));
    let world = World::scripted([reply, Reply::text("Done.")]);
    world.pi(["-p", "Go"]).run().success();
    let log = world.read("log");
    assert_eq!((log.lines().position(|line| line == "-"), log.lines().count()), (Some(32), 80));
}

#[test]
fn an_event_of_too_many_values_is_refused() {
    let reply = Reply::empty().and_delta(json!({"content": too_many_values()}));
    assert_contains!(refusal_of(reply), "a million JSON values");
}

#[test]
fn arguments_that_are_too_deep_or_too_many_fail_their_call() {
    for (content, cause) in
        [(nested(100_000), "recursion limit"), (too_many_values().to_string(), "a million")]
    {
        let call =
            Reply::empty().and_raw_call("a", "write", &format!(r#"{{"path": "a", "content": {content}}}"#));
        assert_contains!(result_of(call, |_| ()), cause);
    }
}

#[test]
fn a_reply_of_too_many_parts_is_refused() {
    let part = |index| json!({"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": "a"}});
    let server = pi_tests::Server::start(move |_| {
        (0..=16_384)
            .fold(pi_tests::Response::sse(), |stream, index| stream.event("content_block_start", part(index)))
    });
    let world = World::new();
    let provider =
        json!({"api": "anthropic-messages", "baseUrl": server.url(), "apiKey": "k", "models": [{"id": "m"}]});
    world.write_json("~/.pi/agent/models.json", json!({"providers": {"mine": provider}}));
    assert_contains!(refusal(&world, &["--no-session", "-p", "Go"]), "limit of 16384 parts");
}
