//! Chat Completions as servers really stream it, and what is retried.

use std::time::{Duration, Instant};

use pi_tests::{Gate, Reply, Response, Value, World, assert_contains, assert_lacks, json};

use crate::{retry_quickly, saved_replies};

const FINISH: &str = r#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#;

fn answer(replies: impl IntoIterator<Item = Reply>) -> (World, String) {
    let world = World::scripted(replies);
    retry_quickly(&world);
    world.write("a", "alpha");
    world.write("b", "bravo");
    let stdout = world.pi(["-p", "hi"]).run().success().stdout;
    (world, stdout)
}

fn refusal(replies: impl IntoIterator<Item = Reply>) -> (usize, String) {
    let world = World::scripted(replies);
    retry_quickly(&world);
    let output = world.pi(["-p", "hi"]).run().exits_with(1);
    assert_eq!(output.stdout, "");
    (world.model().requests().len(), output.stderr)
}

fn raw_text(escaped: &str) -> String {
    format!(r#"{{"choices":[{{"delta":{{"content":"{escaped}"}}}}]}}"#)
}

#[test]
fn line_ends_comments_and_a_missing_last_blank_line_change_nothing() {
    let body = format!(
        "\u{feff}: ping\r\n\r\ndata:{}\r\n\r\nevent: x\rdata: {}\r\rdata: {FINISH}",
        raw_text("né日"),
        raw_text("😀")
    );
    assert_eq!(answer([Response::sse().byte_by_byte(body).into()]).1, "né日😀\n");
}

#[test]
fn invalid_utf8_and_a_wrong_media_type_do_not_fail_the_stream() {
    let body = [br#"data: {"choices":[{"delta":{"content":"a"#.as_slice(), b"\xff", b"\"}}]}\n\n"].concat();
    assert_eq!(answer([Response::ok("application/json", body).data(FINISH).into()]).1, "a\u{fffd}\n");
}

#[test]
fn null_fields_and_late_usage_are_read() {
    let stream = Response::sse()
        .data(json!({"choices": []}))
        .data(json!({"id": null, "choices": [{"delta": {"content": null, "tool_calls": null}, "finish_reason": null}], "usage": null}))
        .data(raw_text("hi"))
        .data(FINISH)
        .data(json!({"choices": null, "usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": null}}));
    let (world, stdout) = answer([stream.into()]);
    assert_eq!(stdout, "hi\n");
    assert_eq!(saved_replies(&world)[0]["usage"]["totalTokens"], 11);
}

#[test]
fn two_calls_both_run_however_they_are_numbered_and_named() {
    let labels = [
        (json!({"id": "a"}), json!({"id": "b"})),
        (json!({"id": "a", "index": 0}), json!({"id": "b", "index": 0})),
        (json!({"index": 0}), json!({"index": 1})),
        (json!({"id": "x", "index": 0}), json!({"id": "x", "index": 1})),
        (json!({"id": "x", "index": 0}), json!({"id": "x", "index": 0})),
        (json!({}), json!({})),
    ];
    for (first, second) in labels {
        let call = |mut label: Value, path: &str| {
            label["function"] = json!({"name": "read", "arguments": json!({"path": path}).to_string()});
            json!({"tool_calls": [label]})
        };
        let calls = Reply::empty().and_delta(call(first, "a")).and_delta(call(second, "b")).finish("stop");
        let (world, _) = answer([calls, Reply::text("Done.")]);
        let request = world.model().last();
        assert_eq!(request.tool_results(), ["alpha", "bravo"]);
        let ids =
            Vec::from_iter(request.messages().iter().filter_map(|message| message["tool_call_id"].as_str()));
        assert!(ids[0] != ids[1] && !ids.contains(&""), "{ids:?}");
    }
}

#[test]
fn a_call_that_repeats_its_name_in_every_piece_is_one_call() {
    let piece = |arguments: &str| json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "read", "arguments": arguments}}]});
    let call =
        Reply::empty().and_delta(piece(r#"{"path":"#)).and_delta(piece(r#""a"}"#)).and_delta(piece(""));
    assert_eq!(answer([call, Reply::text("Done.")]).0.model().last().tool_results(), ["alpha"]);
}

#[test]
fn a_call_whose_arguments_stop_early_does_not_run() {
    let cut_short = Reply::empty().and_raw_call("c", "write", r#"{"path":"new","content":"hal"#);
    let (world, _) = answer([cut_short, Reply::text("Done.")]);
    assert!(!world.exists("new"));
    assert_contains!(world.model().last().tool_results()[0], "JSON");
}

#[test]
fn a_broken_reply_is_retried_and_its_text_is_dropped() {
    let overloaded =
        Response::sse().data(raw_text("partial")).data(json!({"error": {"message": "Overloaded"}}));
    for broken in [Reply::text("partial").unfinished(), Reply::text("partial").cut(), overloaded.into()] {
        let (world, stdout) = answer([broken, Reply::text("whole")]);
        assert_eq!(stdout, "whole\n");
        assert_lacks!(world.model().last().body().to_string(), "partial");
    }
}

#[test]
fn silence_past_the_idle_timeout_is_retried() {
    let first = std::sync::Once::new();
    let gate = Gate::new();
    let world = World::answering(move |_| {
        let mut reply = Reply::text("whole");
        first.call_once(|| reply = Reply::text("partial").stall(&gate));
        reply
    });
    world.settings(json!({"httpIdleTimeoutMs": 500, "retry": {"baseDelayMs": 1, "maxRetries": 30}}));
    assert_eq!(world.pi(["-p", "hi"]).run().success().stdout, "whole\n");
}

#[test]
fn halves_of_a_surrogate_pair_are_joined_and_a_lone_one_is_harmless() {
    let stream = Response::sse().data(raw_text(r"\ud83d")).data(raw_text(r"\ude00 \ud83d")).data(FINISH);
    let (world, stdout) = answer([stream.into()]);
    assert_eq!(stdout, "😀 \u{fffd}\n");
    assert_eq!(saved_replies(&world)[0]["content"][0]["text"], "😀 \u{fffd}");
}

#[test]
fn an_empty_reply_is_retried_and_then_an_error() {
    assert_eq!(answer([Reply::empty(), Reply::text("hi")]).1, "hi\n");
    let (requests, stderr) = refusal(std::iter::repeat_with(Reply::empty).take(4));
    assert_eq!(requests, 4);
    assert_contains!(stderr, "empty");
}

#[test]
fn parts_for_content_an_object_for_arguments_and_an_unknown_reason_are_taken() {
    let call = json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "read", "arguments": {"path": "a"}}}]});
    let parts = json!({"content": [{"type": "text", "text": "hi"}]});
    let (world, stdout) =
        answer([Reply::empty().and_delta(call), Reply::empty().and_delta(parts).finish("eos")]);
    assert_eq!(stdout, "hi\n");
    assert_eq!(world.model().last().tool_results(), ["alpha"]);
}

#[test]
fn a_server_that_asks_for_a_wait_gets_it() {
    let began = Instant::now();
    answer([Reply::error(429, "Slow down").header("retry-after", 2), Reply::text("hi")]);
    assert!(began.elapsed() >= Duration::from_secs(2));
}

#[test]
fn a_wait_past_the_limit_stops_the_run_and_says_when_to_return() {
    let (requests, stderr) = refusal([Reply::error(429, "Slow down").header("retry-after", 7200)]);
    assert_eq!(requests, 1);
    assert_contains!(stderr, "7200 s");
}

#[test]
fn provider_level_retries_work_without_the_loops() {
    let world = World::scripted([Reply::error(503, "Busy").header("retry-after-ms", 1), Reply::text("hi")]);
    world.settings(json!({"retry": {"enabled": false, "provider": {"maxRetries": 1}}}));
    assert_eq!(world.pi(["-p", "hi"]).run().success().stdout, "hi\n");
}

#[test]
fn a_lasting_refusal_is_sent_once_and_quoted() {
    let quota = Response::json(json!({"error": {"message": "Top up", "code": "insufficient_quota"}}))
        .with_status(429);
    for (reply, message) in
        [(quota.into(), "Top up"), (Reply::error(400, "at most 500 entries"), "at most 500 entries")]
    {
        let (requests, stderr) = refusal([reply]);
        assert_eq!(requests, 1);
        assert_contains!(stderr, message);
    }
}

#[test]
fn a_gateways_error_page_is_retried_and_cut_short() {
    let page = || Response::ok("text/html", format!("<html>{}", "x".repeat(54_000))).with_status(502).into();
    let (requests, stderr) = refusal(std::iter::repeat_with(page).take(4));
    assert_eq!(requests, 4);
    assert_contains!(stderr, "502 <html>");
    assert!(stderr.lines().all(|line| line.len() < 1200), "{stderr}");
}

#[test]
fn one_plain_completion_stands_in_for_a_stream() {
    let completion =
        json!({"choices": [{"message": {"role": "assistant", "content": "hi"}, "finish_reason": "stop"}]});
    assert_eq!(answer([Response::json(completion).into()]).1, "hi\n");
}

#[test]
fn an_event_past_the_limit_is_refused() {
    let endless =
        (0..65).fold(Response::sse().chunk("data: "), |response, _| response.chunk(vec![b'x'; 1 << 20]));
    let (requests, stderr) = refusal([endless.into()]);
    assert_eq!(requests, 1);
    assert_contains!(stderr, "64 MiB");
}

#[test]
fn compat_switches_shape_the_request() {
    let variables =
        json!({"on": {"$var": "thinking.enabled"}, "budget": {"$var": "thinking.budget"}, "fixed": 1});
    let cases = [
        (
            json!({}),
            "high",
            json!({"reasoning_effort": "high", "store": false, "max_completion_tokens": 16384}),
        ),
        (
            json!({"maxTokensField": "max_tokens", "supportsStore": false}),
            "off",
            json!({"max_tokens": 16384, "store": null, "reasoning_effort": null}),
        ),
        (json!({"thinkingFormat": "openrouter"}), "off", json!({"reasoning": {"effort": "none"}})),
        (
            json!({"thinkingFormat": "deepseek"}),
            "low",
            json!({"thinking": {"type": "enabled"}, "reasoning_effort": "low"}),
        ),
        (
            json!({"thinkingFormat": "qwen", "supportsReasoningEffort": false}),
            "low",
            json!({"enable_thinking": true, "reasoning_effort": null}),
        ),
        (
            json!({"thinkingFormat": "chat-template", "chatTemplateKwargs": variables}),
            "low",
            json!({"chat_template_kwargs": {"on": true, "budget": 2048, "fixed": 1}}),
        ),
        (json!({"thinkingTokenBudgetField": "thinking_budget"}), "medium", json!({"thinking_budget": 99})),
    ];
    let world = World::answering(|_| Reply::text("hi"));
    world.settings(json!({"thinkingBudgets": {"medium": 99}}));
    for (compat, level, expected) in cases {
        let mut provider = world.model().provider();
        provider["compat"] = compat;
        crate::set_providers(&world, json!({"scripted": provider}));
        world.pi(["--model", "other", "--thinking", level, "-p", "hi"]).run().success();
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&world.model().last().body()[field], value, "{field}");
        }
    }
}
