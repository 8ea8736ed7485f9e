//! A conversation as text, so that the summariser reads it instead of continuing it.

use std::{borrow::Cow, sync::Arc};

use pi_protocol::{Message, json, text_of};

use super::tokens::CHARS_PER_TOKEN;

const MAX_RESULT_BYTES: usize = 2000;
/// Below this a piece would hold nothing but notes about what was left out.
const MIN_PIECE_BYTES: usize = 400;
const SEPARATOR: &str = "\n\n";

/// The messages as labelled text, in pieces of about `max_tokens` at most. No pieces if they hold no text.
///
/// A reply stays in one piece with its tool results, and loses its middle if they can't fit in one.
/// Any other long message continues in the next piece.
pub fn transcript_pieces(messages: &[Arc<Message>], max_tokens: u64) -> Vec<String> {
    // Measuring in bytes errs on the safe side for scripts that take more tokens a character.
    let limit = usize::try_from(max_tokens)
        .unwrap_or(usize::MAX)
        .saturating_mul(CHARS_PER_TOKEN)
        .max(MIN_PIECE_BYTES);
    let mut pieces: Vec<String> = Vec::new();
    for step in steps(messages) {
        let text = step.iter().flat_map(|message| paragraphs(message)).collect::<Vec<_>>().join(SEPARATOR);
        let has_results = step.len() > 1;
        let mut rest = if has_results { &*shorten(&text, limit) } else { &text };
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(rest.floor_char_boundary(limit));
            match pieces.last_mut().filter(|last| last.len() + SEPARATOR.len() + part.len() <= limit) {
                Some(last) => last.extend([SEPARATOR, part]),
                None => pieces.push(part.into()),
            }
        }
    }
    pieces
}

/// Single messages, but for a reply, which comes with everything up to the last of its results.
fn steps(mut messages: &[Arc<Message>]) -> impl Iterator<Item = &[Arc<Message>]> {
    std::iter::from_fn(move || {
        let (first, rest) = messages.split_first()?;
        let before_next_reply = rest
            .iter()
            .take_while(|message| first.as_assistant().is_some() && message.as_assistant().is_none());
        let last_result = (1..)
            .zip(before_next_reply)
            .filter(|(_, message)| matches!(***message, Message::ToolResult(_)))
            .last();
        messages.split_off(..=last_result.map_or(0, |(index, _)| index))
    })
}

fn paragraphs(message: &Message) -> Vec<String> {
    let labelled = |label: &str, text: &str| (!text.is_empty()).then(|| format!("[{label}]: {text}"));
    match message {
        Message::Assistant(reply) => {
            let calls = reply.tool_calls().map(|call| {
                labelled("Tool call", &format!("{} {}", call.name, json::to_string(&call.arguments)))
            });
            [labelled("Assistant", &reply.text())].into_iter().chain(calls).flatten().collect()
        }
        Message::ToolResult(result) => {
            let label = if result.is_error { "Tool error" } else { "Tool result" };
            Vec::from_iter(labelled(label, &shorten(&text_of(&result.content), MAX_RESULT_BYTES)))
        }
        other => Vec::from_iter(other.user_content().and_then(|content| labelled("User", &content.text()))),
    }
}

/// Keeps both ends, since a command's verdict comes last.
fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    const GAP: &str = "\n[… part left out …]\n";
    if text.len() <= max_bytes {
        return text.into();
    }
    let half = (max_bytes - GAP.len()) / 2;
    [&text[..text.floor_char_boundary(half)], GAP, &text[text.ceil_char_boundary(text.len() - half)..]]
        .concat()
        .into()
}
