//! The SDK as an author meets it, against the fake host.

use pi_sdk::prelude::*;
use pi_sdk::testing::{Answer, FakeHost, FakeResponse};
use pi_sdk::{StopReason, futures::TryStreamExt};

/// Search the notes,
/// newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Search {
    /// What to find.
    query: String,
    max_hits: Option<u32>,
    /// How to match.
    mode: Option<Mode>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// Whole words.
    Word,
    Regex,
}

fn search(pi: &mut Extension) {
    pi.tool("search", async |Search { query, max_hits, mode }| Ok(format!("{query} {max_hits:?} {mode:?}")));
}

#[test]
fn a_schema_is_plain_and_carries_the_doc_comments() {
    let tool = FakeHost::new(search).tool("search").unwrap();
    assert_eq!(tool.description, "Search the notes, newest first.");
    let properties = json!({
        "query": {"description": "What to find.", "type": "string"},
        "maxHits": {"type": "integer", "minimum": 0},
        "mode": {"description": "How to match. `word`: Whole words.", "type": "string", "enum": ["regex", "word"]},
    });
    assert_eq!(tool.parameters["properties"], properties);
    assert_eq!(tool.parameters["required"], json!(["query"]));
}

#[test]
fn bad_arguments_are_an_error_that_says_why() {
    let error = FakeHost::new(search).call_tool("search", json!({})).unwrap_err();
    assert!(error.to_string().starts_with("invalid arguments: missing field `query`"), "{error}");
}

#[test]
fn long_output_is_capped_and_saved_whole() -> Result<()> {
    for text in ["日本\n".repeat(3000), "日".repeat(30_000)] {
        let whole = text.clone();
        let host = FakeHost::new(|pi| {
            pi.tool("dump", async move |_: NoArguments| Ok(text.clone()));
        });
        let shown = host.call_tool("dump", json!({}))?.text();
        assert!(output::fits(&shown) && output::fits(&output::tail(&whole)));
        let path = shown.rsplit(' ').next().unwrap().trim_end_matches(']');
        assert_eq!(fs::read_to_string(path)?, whole);
    }
    Ok(())
}

#[test]
fn a_cancelled_handler_is_dropped_unless_it_listens() {
    let host = FakeHost::new(|pi| {
        pi.tool("deaf", async |_: NoArguments| {
            time::sleep(Duration::from_secs(60)).await;
            Ok("late")
        });
        pi.tool("listening", async |_: NoArguments| {
            call::cancelled().await;
            time::sleep(Duration::from_secs(1)).await;
            Ok("partial")
        });
    });
    host.scene().cancel_after = Some(Duration::from_secs(1));
    assert_eq!(host.call_tool("deaf", json!({})).unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(host.call_tool("listening", json!({})).unwrap().text(), "partial");
}

#[test]
fn a_task_ticks_until_it_is_cancelled() -> Result<()> {
    let host = FakeHost::new(|pi| {
        pi.on(async |_: event::AgentStart| {
            let start = time::now();
            let ticker = task::spawn(async move {
                loop {
                    ui::set_status("timer", time::since(start).as_secs().to_string());
                    time::sleep(Duration::from_secs(1)).await;
                }
            });
            with_state(|slot: &mut Option<task::Task>| *slot = Some(ticker));
            Ok(())
        });
        pi.on(async |_: event::AgentEnd| {
            with_state(|slot: &mut Option<task::Task>| slot.take()).inspect(task::Task::cancel);
            Ok(())
        });
    });
    host.emit(event::AgentStart {})?;
    host.advance(Duration::from_secs(42));
    host.emit(event::AgentEnd::default())?;
    host.advance(Duration::from_secs(9));
    assert_eq!(host.scene().statuses["timer"], "42");
    Ok(())
}

#[test]
fn a_later_guard_judges_the_rewrite_of_an_earlier_one() -> Result<()> {
    let host = FakeHost::new(|pi| {
        pi.on_tool_call(async |_| Ok(Verdict::Rewrite(json!({"path": "b"}))));
        pi.on_tool_call(async |call| {
            let dialog = ui::Dialog::timed(call.arguments.to_string(), Duration::from_secs(5));
            Ok(Verdict::block_if(!ui::confirm(dialog, "Go on?").await, "No."))
        });
    });
    host.scene().answers.extend([Answer::Yes, Answer::Ignore]);
    assert_eq!(host.judge(ToolCall::default())?, Verdict::Rewrite(json!({"path": "b"})));
    assert_eq!(host.judge(ToolCall::default())?, Verdict::block("No."));
    assert_eq!(host.scene().dialogs[0], "{\"path\":\"b\"}\nGo on?");
    Ok(())
}

#[test]
fn messages_keep_the_keys_that_the_sdk_does_not_know() -> Result<()> {
    let original = json!({
        "role": "assistant",
        "api": "x",
        "content": [{"type": "thinking", "thinking": "Hm", "thinkingSignature": "s"}, {"type": "audio", "n": 1}],
        "stopReason": "toolUse",
    });
    assert_eq!(json!(Message::deserialize(&original)?), original);
    assert_eq!(Message::deserialize(json!({"role": "newer", "content": "hi"}))?.text(), "hi");
    Ok(())
}

#[test]
fn a_config_change_keeps_comments_and_never_overwrites_a_broken_file() -> Result<()> {
    let host = FakeHost::new(|_| {});
    assert_eq!(config::read::<Value>("~/a.json")?, None);
    let saved = "\u{feff}{\n  // mine\n  \"a\": 1,\n}\n".encode_utf16().flat_map(u16::to_le_bytes);
    fs::write("~/a.json", saved.collect::<Vec<_>>())?;
    host.run(config::set("~/a.json", &["b", "c"], true))?;
    assert!(fs::read_to_string("~/a.json")?.contains("// mine"));
    assert_eq!(config::read("~/a.json")?, Some(json!({"a": 1, "b": {"c": true}})));

    fs::write("~/a.json", "{\n\"a\": ")?;
    let error = format!("{:#}", host.run(config::set("~/a.json", &["a"], 2)).unwrap_err());
    assert!(error.contains("~/a.json is invalid") && error.contains("line 2"), "{error}");
    assert_eq!(fs::read_to_string("~/a.json")?, "{\n\"a\": ");
    Ok(())
}

#[test]
fn server_sent_events_may_be_split_anywhere() -> Result<()> {
    let host = FakeHost::new(|_| {});
    let chunks = "event: a\r\ndata: 日\r\n\r\n".bytes().map(|byte| vec![byte]).collect();
    let response = FakeResponse { status: 200, chunks, ..FakeResponse::default() };
    host.on_http(move |_| Ok(response.clone()));
    let response = host.run(http::get("https://example.com/s").query("q", "a&b").send())?;
    let events: Vec<_> = host.run(response.events().try_collect())?;
    assert_eq!(events, [http::Sse::default().event("a").data("日")]);
    assert_eq!(host.scene().requests[0].url, "https://example.com/s?q=a%26b");
    Ok(())
}

#[test]
fn a_provider_streams_parts_and_ends_with_the_whole_reply() -> Result<()> {
    let host = FakeHost::new(|pi| {
        pi.provider("p", provider::Config::default()).generate(async |_, reply| {
            reply.text("A");
            reply.text("B");
            reply.tool_call("c1", "read");
            reply.tool_arguments("{\"path\":");
            reply.tool_arguments("\"x\"}");
            Ok(())
        });
    });
    let reply = host.generate("p", &model::Request::new("", "Hi"))?;
    let call = json!({"type": "toolCall", "id": "c1", "name": "read", "arguments": {"path": "x"}});
    assert_eq!(json!(reply.content), json!([{"type": "text", "text": "AB"}, call]));
    assert_eq!(reply.stop_reason, Some(StopReason::ToolUse));
    let kinds: Vec<_> =
        host.scene().emitted.iter().map(|event| event["type"].to_string().replace('"', "")).collect();
    let expected = "text_start text_delta text_delta text_end toolcall_start toolcall_delta toolcall_delta toolcall_end done";
    assert_eq!(kinds.join(" "), expected);
    Ok(())
}

#[test]
fn tools_come_and_go_at_run_time() -> Result<()> {
    let host = FakeHost::new(|pi| pi.on_start(async || registry::add(search)));
    assert_eq!(host.call_tool("search", json!({"query": "a", "mode": "word"}))?.text(), "a None Some(Word)");
    registry::remove_tool("search");
    assert_eq!(host.call_tool("search", json!({})).unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}
