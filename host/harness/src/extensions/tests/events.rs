use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use pi_protocol::{
    AssistantMessage, Block, CancellationToken, Delta, Event, Message, ToolOutput, Usage,
    extension::{Fault, Hook, WorkItem},
    ui::{Answer, Asker, Dialog, DialogKind, Ui},
};
use serde_json::json;

use super::{Fake, Rig};

#[tokio::test]
async fn without_conversation_events_have_sizes_and_no_text() {
    let reply = Arc::new(Message::Assistant(AssistantMessage {
        content: vec![Block::text("secret")],
        usage: Usage { output: 9, ..Usage::default() },
        error_message: Some("secret".into()),
        extra: json!({"note": "secret"}).as_object().unwrap().clone(),
        ..AssistantMessage::default()
    }));
    let result = Arc::new(ToolOutput { details: Some(json!("secret")), ..ToolOutput::text("secret") });
    let (tool_call_id, tool_name, args) =
        (String::from("1"), String::from("bash"), Arc::new(json!({"secret": 1})));
    let events = [
        Event::MessageUpdate {
            usage: Usage::default(),
            delta: Delta::TextDelta { content_index: 0, delta: "secret é".into() },
        },
        Event::MessageEnd { message: reply.clone() },
        Event::TurnEnd { message: reply.clone(), tool_results: vec![reply.clone()] },
        Event::AgentEnd { messages: vec![reply], will_retry: false },
        Event::ToolExecutionStart { tool_call_id: tool_call_id.clone(), tool_name: tool_name.clone(), args },
        Event::ToolExecutionEnd { tool_call_id, tool_name, result, is_error: false, duration_ms: None },
    ];
    let names = "message_update message_end turn_end agent_end tool_execution_start tool_execution_end session_compact";
    let names: Vec<_> = names.split(' ').collect();
    let blind = Fake::new("blind", &[]).observing(&names, Ok(()));
    let seeing = Fake::new("seeing", &["conversation"]).observing(&names, Ok(()));
    let rig = Rig::with(&[&blind, &seeing]).await;
    rig.extensions.post("message_update", || &events[0]);
    for event in &events[1..] {
        rig.extensions.observe(event).await;
    }
    rig.extensions.announce("session_compact", || json!({"compactionEntry": {"summary": "secret"}})).await;

    let has_text =
        |fake: &Fake| fake.seen().iter().map(|it| it.to_string().contains("secret")).collect::<Vec<_>>();
    assert_eq!((has_text(&blind), has_text(&seeing)), (vec![false; 7], vec![true; 7]));
    let seen = blind.seen();
    assert_eq!(seen[0]["assistantMessageEvent"]["size"], 8);
    assert_eq!((&seen[1]["message"]["usage"]["output"], &seen[5]["toolName"]), (&json!(9), &json!("bash")));
}

#[tokio::test]
async fn no_payload_is_built_without_a_subscriber() {
    let rig = Rig::with(&[&Fake::new("other", &[]).observing(&["turn_start"], Ok(()))]).await;
    let unwanted = || panic!("nobody wants this payload");
    rig.extensions.announce("session_start", unwanted).await;
    let answer =
        rig.extensions.session_hook(Hook::SessionBeforeTree, unwanted, &CancellationToken::new()).await;
    assert!(!answer.cancel && rig.extensions.request_hooks(&rig.call(), &Arc::default()).await.is_none());
}

#[tokio::test]
async fn a_crashing_observer_is_reported_once_then_switched_off_and_the_others_go_on() {
    let shaky = Fake::new("shaky", &[]).observing(&["turn_start"], Err(Fault::Crashed("it spun".into())));
    let steady = Fake::new("steady", &[]).observing(&["turn_start"], Ok(()));
    let rig = Rig::with(&[&shaky, &steady]).await;
    for _ in 0..5 {
        rig.extensions.observe(&Event::TurnStart).await;
    }
    assert_eq!((shaky.seen().len(), &steady.seen()[4]["turnIndex"]), (3, &json!(4)));
    let [crash, off] = &rig.told()[..] else { panic!("{:?}", rig.told()) };
    assert!(crash == "it spun" && off.contains("shaky is switched off"));
}

#[tokio::test]
async fn the_bus_reaches_only_a_channels_subscribers() {
    let [near, far] =
        ["bus:near", "bus:far"].map(|channel| Fake::new(channel, &[]).observing(&[channel], Ok(())));
    Rig::with(&[&near, &far]).await.extensions.post_to_bus("near", r#""hello""#);
    assert_eq!((near.seen(), far.seen()), (vec![json!("hello")], vec![]));
}

#[tokio::test]
async fn print_mode_waits_only_for_work_that_keeps_it_open() {
    let extensions = Rig::with(&[]).await.extensions;
    let item = |keeps_open| vec![WorkItem { running: true, keeps_open, ..WorkItem::default() }];
    extensions.work.set("a", item(false));
    assert!(!extensions.work_done().await);

    extensions.work.set("b", item(true));
    let mut waiting = Box::pin(extensions.work_done());
    assert!(futures::poll!(&mut waiting).is_pending());
    extensions.work.set("b", Vec::new());
    assert!(waiting.await);
}

#[tokio::test]
async fn a_dialog_that_times_out_makes_way_for_the_next() {
    struct Away;

    #[async_trait]
    impl Ui for Away {
        async fn ask(&self, dialog: Dialog) -> Option<Answer> {
            match dialog.timeout {
                Some(_) => std::future::pending().await,
                None => Some(Answer::Confirmed(true)),
            }
        }
    }

    let rig = Rig::terminal(&[]);
    rig.extensions.stage.open(Arc::new(Away));
    let ask = |timeout| {
        let kind = DialogKind::Confirm { message: String::new() };
        rig.extensions.stage.ask(Dialog {
            asker: Asker::Host,
            title: String::new(),
            kind,
            timeout,
            blocked_kind: None,
        })
    };
    let (mut first, mut second) = (Box::pin(ask(Some(Duration::from_millis(1)))), Box::pin(ask(None)));
    if futures::poll!(&mut first).is_pending() {
        assert!(futures::poll!(&mut second).is_pending());
        assert_eq!(first.await, None);
    }
    assert_eq!(second.await, Some(Answer::Confirmed(true)));
}
