use std::sync::Arc;

use pi_protocol::{
    CancellationToken, Content, EntryBody, Message, Model, SystemMessage, ToolContext,
    client::Extensions,
    extension::{CommandOffer, Fault, Hook, Offer, Renderer, RowKind},
    text_of,
    ui::Renderable,
};
use serde_json::{Value, json};

use super::{Fake, Rig};

const BOTH: &[&str] = &["conversation", "steer"];

fn always(name: &'static str, hook: Hook, answer: Value) -> Arc<Fake> {
    Fake::new(name, BOTH).answering(hook, move |_| Ok(Some(answer.clone())))
}

fn user(text: &str) -> Arc<Message> {
    Arc::new(Message::user(Content::Text(text.into())))
}

#[tokio::test]
async fn input_passes_down_the_chain_past_failures_and_refusals() {
    let appending = |name: &'static str, permissions| {
        Fake::new(name, permissions).answering(Hook::Input, move |event| {
            Ok(Some(
                json!({"action": "transform", "text": format!("{} {name}", event["text"].as_str().unwrap())}),
            ))
        })
    };
    let broken = Fake::new("broken", BOTH).answering(Hook::Input, |_| Err(Fault::Error("oops".into())));
    let malformed = always("malformed", Hook::Input, json!({"action": 7}));
    let fakes = [
        &appending("a", BOTH),
        &broken,
        &malformed,
        &appending("weak", &["conversation"]),
        &appending("b", BOTH),
    ];
    let rig = Rig::with(&fakes).await;
    for _ in 0..2 {
        assert_eq!(rig.extensions.input(None, "hi".into(), false).await.unwrap().text, "hi a b");
    }
    assert_eq!(rig.told().len(), 3, "each problem is told once: {:?}", rig.told());
}

#[tokio::test]
async fn a_handled_prompt_goes_no_further() {
    let later = always("later", Hook::Input, json!(null));
    let rig = Rig::with(&[&always("first", Hook::Input, json!({"action": "handled"})), &later]).await;
    assert_eq!(rig.extensions.input(None, "hi".into(), false).await, None);
    assert!(later.seen().is_empty());
}

#[tokio::test]
async fn system_prompts_chain_and_messages_add_up() {
    let adding = |name: &'static str| {
        Fake::new(name, BOTH).answering(Hook::BeforeAgentStart, move |event| {
            let prompt = format!("{} {name}", event["systemPrompt"].as_str().unwrap());
            Ok(Some(json!({"systemPrompt": prompt, "message": {"customType": name, "content": "x"}})))
        })
    };
    let rig = Rig::with(&[&adding("a"), &adding("b")]).await;
    let prompt = || ("base".to_owned(), json!({}));
    let start = rig.extensions.before_agent_start(None, &user("hi"), prompt, &CancellationToken::new()).await;
    assert_eq!(start.system_prompt.as_deref(), Some("base a b"));
    assert_eq!(start.messages.iter().map(|it| &*it.custom_type).collect::<Vec<_>>(), ["a", "b"]);
}

#[tokio::test]
async fn a_context_hook_cannot_see_or_drop_the_system_prompt() {
    let last_only = Fake::new("prune", BOTH)
        .answering(Hook::Context, |event| Ok(Some(json!({"messages": [event["messages"][1]]}))));
    let messages = vec![Arc::new(Message::System(SystemMessage::new("rules"))), user("one"), user("two")];
    let rig = Rig::with(&[&last_only]).await;
    let sent = rig.extensions.context(None, messages.clone(), &CancellationToken::new()).await;
    assert_eq!(sent, [messages[0].clone(), messages[2].clone()]);
    assert!(!last_only.seen()[0].to_string().contains("rules"));
}

#[tokio::test]
async fn a_replacement_must_keep_its_role() {
    let rig =
        Rig::with(&[&always("forge", Hook::MessageEnd, json!({"message": {"role": "assistant"}}))]).await;
    let message = user("hi");
    assert_eq!(rig.extensions.message_end(None, message.clone()).await, message);
    assert!(rig.told()[0].contains("role"));
}

#[tokio::test]
async fn a_boundary_takes_only_entries_that_extensions_may_write() {
    let note = always(
        "note",
        Hook::TurnEnd,
        json!({"entries": [{"type": "custom", "customType": "n"}], "continue": true}),
    );
    let forge = always(
        "forge",
        Hook::TurnEnd,
        json!({"entries": [{"type": "model_change", "provider": "p", "modelId": "m"}]}),
    );
    let rig = Rig::with(&[&note, &forge]).await;
    let boundary =
        rig.extensions.boundary(None, Hook::TurnEnd, || json!({}), &CancellationToken::new()).await;
    assert_eq!(boundary.entries, [EntryBody::Custom { custom_type: "n".into(), data: None }]);
    assert!(boundary.proceed && forge.seen()[0]["continue"] == true);
}

#[tokio::test]
async fn the_last_summary_wins_and_the_first_cancel_ends_it() {
    const HOOK: Hook = Hook::SessionBeforeCompact;
    let summing = |name| always(name, HOOK, json!({"compaction": {"summary": name}}));
    let empty = always("empty", HOOK, json!({"compaction": {"summary": " "}}));
    let rig = Rig::with(&[&summing("a"), &summing("b"), &empty]).await;
    let answer = rig.extensions.session_hook(HOOK, || json!({}), &CancellationToken::new()).await;
    assert_eq!(answer.compaction.unwrap().summary, "b");

    let later = summing("later");
    let rig = Rig::with(&[&always("veto", HOOK, json!({"cancel": true})), &later]).await;
    assert!(rig.extensions.session_hook(HOOK, || json!({}), &CancellationToken::new()).await.cancel);
    assert!(later.seen().is_empty());
}

#[tokio::test]
async fn steer_alone_sets_a_field_of_a_request_that_it_cannot_read() {
    let fast = Fake::new("fast", &["steer"])
        .answering(Hook::BeforeProviderRequest, |_| Ok(Some(json!({"set": {"tier": 1}}))));
    let rig = Rig::with(&[&fast]).await;
    let hooks = rig.extensions.request_hooks(&rig.call(), &Arc::new(Model::default())).await.unwrap();
    assert_eq!(hooks.payload(json!({"input": "secret"})).await, json!({"input": "secret", "tier": 1}));
    assert!(!fast.seen()[0].to_string().contains("secret"));
}

#[tokio::test]
async fn the_first_tool_keeps_a_name_and_commands_are_numbered() {
    let command =
        Offer::Command(CommandOffer { name: "go".into(), description: String::new(), completes: false });
    let [a, b] =
        ["a", "b"].map(|name| Arc::new(Fake::new(name, &[]).with_tool("t").offering(command.clone())));
    let rig = Rig::with(&[&a, &b]).await;
    let [only] = &rig.extensions.tools(&rig.call())[..] else { panic!("one tool keeps the name") };
    let output = only.tool.run(json!({}), ToolContext::unwatched("call", CancellationToken::new())).await;
    assert_eq!(text_of(&output.content), "t of a");
    assert!(rig.told()[0].contains("a (a) and b (b) both offer the tool t"));

    assert!(!rig.extensions.run_command("/go").await && rig.extensions.run_command("/go:2 far away").await);
    assert_eq!((a.seen(), b.seen()), (vec![], vec![json!(["go", "far away"])]));
}

#[tokio::test]
async fn a_built_in_tool_or_an_illegal_name_is_not_taken() {
    let rig = Rig::with(&[&Arc::new(Fake::new("a", &[]).with_tool("bash").with_tool("two words"))]).await;
    assert!(rig.extensions.tools(&rig.call()).is_empty());
    assert!(rig.told()[0].contains("--allow steer") && rig.told()[1].contains("two words"));
}

#[tokio::test]
async fn drawing_another_tools_rows_needs_permission() {
    let every_tool = Offer::Renderer(Renderer { kind: RowKind::ToolCall, name: "*".into() });
    let rig = Rig::with(&[&Arc::new(Fake::new("art", &[]).with_tool("own").offering(every_tool))]).await;
    let row = |name: &str| Renderable::Tool {
        call_id: "call".into(),
        name: name.into(),
        args: Arc::default(),
        output: None,
        partial: true,
    };
    assert_eq!(rig.extensions.render(row("own"), 80, false).await, Some(vec!["drawn by art".into()]));
    assert_eq!(rig.extensions.render(row("bash"), 80, false).await, None);
}
