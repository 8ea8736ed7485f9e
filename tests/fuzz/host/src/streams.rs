//! Framing, each wire API's decoder, lenient JSON and the assembler. The input is an API's name on a line, and a body.

use std::collections::HashSet;
use std::sync::Arc;

use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use futures::StreamExt;
use pi_protocol::{AssistantMessage, Block, Delta, Model, Reply, StopReason, StreamEvent, json};

/// A reply is well formed, can be stored, and is the same however the network cuts its body.
pub fn check(input: &[u8]) {
    let Some(line_end) = memchr::memchr(b'\n', input) else { return };
    let api = String::from_utf8_lossy(&input[..line_end]);
    let body = &input[line_end + 1..];
    let body = if api.starts_with("bedrock") { aws_frames(body) } else { body.to_vec() };

    let Some(whole) = decode(&api, vec![body.clone()]) else { return };
    let pieces = body.chunks(1 + input.len() % 61).map(Vec::from).collect();
    assert_eq!(decode(&api, pieces), Some(whole));
}

/// A frame for each line, since no fuzzer guesses checksums. A line that starts with `!` is an exception.
fn aws_frames(lines: &[u8]) -> Vec<u8> {
    let mut frames = Vec::new();
    for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        let message = match line.strip_prefix(b"!") {
            Some(payload) => Message::new(payload.to_vec())
                .add_header(Header::new(":exception-type", HeaderValue::String("throttling".into()))),
            None => Message::new(line.to_vec()),
        };
        aws_smithy_eventstream::frame::write_message_to(&message, &mut frames).unwrap();
    }
    frames
}

/// The checked reply, less what is made up afresh each time. `None` if there is no such API.
fn decode(api: &str, chunks: Vec<Vec<u8>>) -> Option<String> {
    let (id, provider, base_url) = ("m".into(), "p".into(), "http://127.0.0.1".into());
    let model = Model { id, provider, base_url, api: api.into(), context_window: 1000, ..Model::default() };
    let stream = pi_providers::replay(Arc::new(model), chunks).ok()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let events: Vec<_> = runtime.block_on(stream.collect());

    let [StreamEvent::Start(_), deltas @ .., StreamEvent::End(reply)] = &events[..] else {
        panic!("the stream lacks its start or its end: {events:?}");
    };
    check_deltas(deltas, &reply.message.content);
    check_reply(reply);
    let mut message = AssistantMessage { timestamp: 0, ..reply.message.clone() };
    for block in &mut message.content {
        if let Block::ToolCall(call) = block {
            call.id.clear();
        }
    }
    Some(json::to_string(&message))
}

/// Blocks start in order, change only while open, and each ends once, with the text that the reply has.
fn check_deltas(events: &[StreamEvent], blocks: &[Block]) {
    let (mut started, mut open) = (0, HashSet::new());
    for event in events {
        let StreamEvent::Delta(delta, _) = event else { panic!("{event:?} is in the middle of the stream") };
        match delta {
            Delta::TextStart { content_index }
            | Delta::ThinkingStart { content_index }
            | Delta::ToolcallStart { content_index, .. } => {
                assert_eq!(*content_index, started);
                open.insert(started);
                started += 1;
            }
            Delta::TextDelta { content_index, .. }
            | Delta::ThinkingDelta { content_index, .. }
            | Delta::ToolcallDelta { content_index, .. } => assert!(open.contains(content_index)),
            Delta::TextEnd { content_index, content } => {
                assert!(open.remove(content_index));
                assert_eq!(blocks[*content_index].as_text(), Some(content.as_str()));
            }
            Delta::ThinkingEnd { content_index, .. } | Delta::ToolcallEnd { content_index, .. } => {
                assert!(open.remove(content_index));
            }
        }
    }
    assert_eq!((started, open.len()), (blocks.len(), 0));
}

fn check_reply(Reply { message, failure }: &Reply) {
    assert_ne!(message.stop_reason, StopReason::Pending);
    assert_eq!(failure.is_some(), message.stop_reason == StopReason::Error);
    let mut ids = HashSet::new();
    assert!(message.tool_calls().all(|call| !call.id.is_empty() && ids.insert(&call.id)));

    let stored = json::to_string(message);
    let read: AssistantMessage = json::from_slice(stored.as_bytes()).expect("a stored reply can be read");
    assert_eq!(json::to_string(&read), stored);
}
