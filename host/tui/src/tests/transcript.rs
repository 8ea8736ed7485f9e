use base64::Engine;
use pi_protocol::client::Resources;
use pi_protocol::theme::Token;
use pi_protocol::{
    ContextUsage, Delta, Diagnostic, Event, Model, SessionStats, State, ThinkingLevel, TokenTotals,
};
use ratatui_image::picker::ProtocolType;

use super::*;
use crate::footer::Footer;
use crate::transcript::{Content, Welcome};

fn call(name: &str, arguments: Value, output: &str, extra: Value) -> [Value; 2] {
    let mut result = json!({
        "role": "toolResult", "toolCallId": "c", "toolName": name, "content": [{"type": "text", "text": output}],
        "isError": false, "timestamp": 0,
    });
    result.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
    [reply(json!([{"type": "toolCall", "id": "c", "name": name, "arguments": arguments}])), result]
}

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

fn edit() -> [Value; 2] {
    let diff =
        "   ...\n  9 fn fields(line: &str) {\n-10     line.splitn(2, ',')\n+10     line.split(',')\n 11 }";
    call("edit", json!({"path": "/project/src/csv.rs"}), "Done", json!({"details": {"diff": diff}}))
}

fn conversation() -> Vec<Value> {
    let calls = [
        call("read", json!({"path": "src/csv.rs", "offset": 5, "limit": 3}), &numbered(3), json!({})),
        edit(),
        call("write", json!({"path": "notes.md", "content": numbered(12)}), "Done", json!({})),
        call(
            "bash",
            json!({"command": "cargo test"}),
            &(numbered(6) + "10%\r100%"),
            json!({"durationMs": 65_000}),
        ),
        call("lookup", json!({"word": "pi", "limit": 2}), "No such word", json!({"isError": true})),
    ];
    let start = [
        user("Fix *all* of the parser\nplease"),
        user("<skill name=\"review\" location=\"x\">\nLong text\n</skill>\n\nthe tests"),
        reply(
            json!([{"type": "thinking", "thinking": "Read it first."}, {"type": "text", "text": "On it."}]),
        ),
    ];
    let end = [
        json!({"role": "bashExecution", "command": "false", "output": "no", "exitCode": 1, "cancelled": false, "truncated": false, "timestamp": 0}),
        json!({"role": "custom", "customType": "reminder", "content": "**Mind** the gap", "display": true, "timestamp": 0}),
        reply(
            json!([{"type": "toolCall", "id": "lost", "name": "bash", "arguments": {"command": "sleep 9"}}]),
        ),
    ];
    start.into_iter().chain(calls.concat()).chain(end).collect()
}

#[test]
fn a_conversation_folded() {
    insta::assert_snapshot!(wide_and_narrow(|width| all_rows(&mut transcript(conversation(), width))));
}

#[test]
fn a_conversation_unfolded_with_thinking_hidden() {
    let mut unfolded = Context { expanded: true, ..context() };
    unfolded.settings.hide_thinking = true;
    let unfolded = Rc::new(unfolded);
    insta::assert_snapshot!(wide_and_narrow(|width| {
        let mut transcript = transcript(conversation(), width);
        transcript.configure(&unfolded, width);
        all_rows(&mut transcript)
    }));
}

#[test]
fn a_diff_picks_out_the_changed_words() {
    let rows = all_rows(&mut transcript(edit(), 80));
    let marked = |token| {
        let spans = rows.iter().flat_map(|row| &row.spans);
        spans
            .filter(|span| span.style == context().fg(token).reversed())
            .map(|span| span.text())
            .collect::<String>()
    };
    assert_eq!(
        (marked(Token::ToolDiffRemoved), marked(Token::ToolDiffAdded)),
        ("splitn2, ".into(), "split".into())
    );
}

#[test]
fn a_call_shows_its_arguments_as_they_stream() {
    let mut transcript = transcript([], 60);
    let start = Delta::ToolcallStart { content_index: 0, id: "c".into(), tool_name: "write".into() };
    let more = Delta::ToolcallDelta {
        content_index: 0,
        delta: r#"{"path":"a.rs","content":"one\n\"two\"\nthr"#.into(),
    };
    for delta in [start, more] {
        transcript.apply(&Event::MessageUpdate { usage: Default::default(), delta });
    }
    let expected = format!("\n ○ write a.rs{:>46}\n   \"two\"\n   thr", "43 bytes");
    assert_eq!(shown(&all_rows(&mut transcript), 60), expected);
}

#[test]
fn an_image_is_drawn_where_the_terminal_can_and_described_elsewhere() {
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(90, 36).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let data = base64::engine::general_purpose::STANDARD.encode(png.into_inner());
    let image = pi_protocol::Image { data, mime_type: "image/png".into() };
    let draw = |protocol, width| {
        let mut context = context();
        context.capabilities.images = protocol;
        encoded(&crate::picture::lines(&image, &context, width), width, &context)
    };
    assert_eq!(text::plain(&draw(None, 40).concat()), "[image/png 90×36]");
    assert_eq!(draw(Some(ProtocolType::Kitty), 40).concat().matches("\x1b_G").count().min(1), 1);
    assert!(draw(Some(ProtocolType::Kitty), 40).iter().all(|row| row.contains('\u{10EEEE}')));
    assert!(draw(Some(ProtocolType::Iterm2), 40).iter().all(|row| row.contains("\x1b]1337;File=inline=1")));
    for protocol in [ProtocolType::Kitty, ProtocolType::Iterm2] {
        assert_eq!(draw(Some(protocol), 1).len(), 1);
    }
}

#[test]
fn the_start_screen_and_notices() {
    let resources = Resources {
        context_files: vec!["/project/AGENTS.md".into()],
        skills: (1..=14).map(|number| format!("skill{number}")).collect(),
        prompts: vec!["review".into()],
        extensions: vec!["defender".into()],
    };
    let screen = wide_and_narrow(|width| {
        let mut transcript = transcript([], width);
        transcript
            .push(Content::Welcome(Box::new(Welcome { resources: resources.clone(), ..Welcome::default() })));
        transcript.push(Content::Notice(Diagnostic::error("The server said no.\nTry again later."), None));
        transcript.push(Content::Notice(Diagnostic::warning("╔═ pi asks ═╗"), Some("mimic".into())));
        transcript.push(Content::Summary { title: "Compacted 120k tokens".into(), text: "Long".into() });
        all_rows(&mut transcript)
    });
    insta::assert_snapshot!(screen.replace(pi_protocol::VERSION, "VERSION"));
}

#[test]
fn the_footer() {
    let model = Model { provider: "acme".into(), id: "large-2".into(), reasoning: true, ..Model::default() };
    let tokens = TokenTotals { input: 3_000, output: 420, cache_read: 1_250_000, ..TokenTotals::default() };
    let footer = Footer {
        routed: None,
        state: State {
            model: Some(Arc::new(model)),
            thinking_level: ThinkingLevel::High,
            session_name: Some("parser".into()),
            auto_compaction_enabled: true,
            ..State::default()
        },
        stats: SessionStats { tokens, cost: 0.0184, ..SessionStats::default() },
        usage: Some(ContextUsage { tokens: Some(12_400), context_window: 200_000, percent: Some(6.2) }),
        branch: Some("main".into()),
    };
    insta::assert_snapshot!(wide_and_narrow(|width| footer.render(&context(), width)));
}

#[test]
fn warming_the_cache_is_told_only_if_asked_for() {
    let line = json!({
        "type": "usage", "id": "1", "parentId": null, "timestamp": "2026-01-01T00:00:00.000Z", "kind": "cache_warm",
        "provider": "p", "model": "m", "usage": {"cacheRead": 90_000, "cost": {"total": 0.03}},
    });
    for (is_asked_for, expected) in [(false, ""), (true, "\n ! Kept the cache warm: 90k tokens ($0.03).")] {
        let mut context = context();
        context.settings.tells_cache_warming = is_asked_for;
        let mut transcript = transcript([], 80);
        transcript.configure(&Rc::new(context), 80);
        transcript.apply(&pi_protocol::Event::EntryAppended {
            entry: serde_json::from_value(line.clone()).unwrap(),
        });
        assert_eq!(shown(&all_rows(&mut transcript), 80), expected);
    }
}
