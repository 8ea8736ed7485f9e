//! Encodes a history, reusing the bytes of the part that an earlier request encoded.
//!
//! A conversation grows at its end, so a request costs a copy of the old bytes and the encoding of the
//! last two exchanges.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pi_protocol::{JsonObject, Message, Model, json};
use serde_json::Value;

use super::history::{Exchange, Size, opening_reply};
use super::ids::TakenIds;
use crate::codec::{Codec, TextInputs};

/// Enough for a conversation and the child agents that run beside it.
const MAX_CONVERSATIONS: usize = 16;

#[derive(Default)]
pub(crate) struct Prefixes(Mutex<Vec<Prefix>>);

/// The whole exchanges at the start of one conversation.
struct Prefix {
    model: Arc<Model>,
    text_inputs: TextInputs,
    /// Weak references keep the addresses from being reused without keeping the messages.
    messages: Vec<Weak<Message>>,
    /// Array items, each followed by a comma.
    json: Vec<u8>,
    ids: HashSet<String>,
    size: Size,
}

/// A history in a codec's format.
pub(crate) struct Encoded<'a> {
    home: &'a Prefixes,
    prefix: Prefix,
    last_items: Vec<Value>,
    /// The size of the last exchange, without its reply.
    pub since_reply: Size,
    pub size: Size,
}

impl Prefixes {
    pub fn encode(
        &self,
        messages: &[Arc<Message>],
        model: &Arc<Model>,
        text_inputs: &TextInputs,
        codec: &dyn Codec,
    ) -> Encoded<'_> {
        // The last exchange may still grow, and it carries the cache marker, so it is never kept.
        let last_start = messages.iter().rposition(|message| opening_reply(message).is_some()).unwrap_or(0);
        let mut prefix = self.take(messages, model, text_inputs);
        let mut ids = TakenIds { earlier: &prefix.ids, new: HashSet::new() };
        let settled = &messages[prefix.messages.len()..last_start];
        for messages in settled.chunk_by(|_, next| opening_reply(next).is_none()) {
            let exchange = Exchange::new(messages, model, codec.id_rule(), &mut ids);
            prefix.size.add(exchange.size());
            for item in items(&exchange, codec) {
                json::append(&mut prefix.json, &item);
                prefix.json.push(b',');
            }
        }
        let settled_ids = ids.new;
        prefix.ids.extend(settled_ids);
        prefix.messages.extend(settled.iter().map(Arc::downgrade));

        let mut ids = TakenIds { earlier: &prefix.ids, new: HashSet::new() };
        let mut last = Exchange::new(&messages[last_start..], model, codec.id_rule(), &mut ids);
        let mut last_items = items(&last, codec);
        codec.mark_cached(&mut last_items);
        let mut size = prefix.size;
        size.add(last.size());
        last.reply.clear();
        Encoded { home: self, prefix, last_items, since_reply: last.size(), size }
    }

    /// The kept prefix that `messages` continue with a new exchange, or an empty one.
    fn take(&self, messages: &[Arc<Message>], model: &Arc<Model>, text_inputs: &TextInputs) -> Prefix {
        let continues = |prefix: &Prefix| {
            let next = messages.get(prefix.messages.len());
            next.is_some_and(|next| opening_reply(next).is_some())
                && prefix
                    .messages
                    .iter()
                    .zip(messages)
                    .all(|(kept, message)| kept.as_ptr() == Arc::as_ptr(message))
                && (Arc::ptr_eq(&prefix.model, model) || prefix.model == *model)
                && prefix.text_inputs == *text_inputs
        };
        let mut kept = self.0.lock();
        match kept.iter().rposition(continues) {
            Some(at) => kept.remove(at),
            None => Prefix {
                model: model.clone(),
                text_inputs: text_inputs.clone(),
                messages: Vec::new(),
                json: Vec::new(),
                ids: HashSet::new(),
                size: Size::default(),
            },
        }
    }
}

impl Encoded<'_> {
    /// `fields` as a JSON object, with `leading` and the history as an array under `key`.
    pub fn into_body(self, fields: &JsonObject, key: &str, leading: Option<&Value>) -> Vec<u8> {
        let mut body = Vec::with_capacity(self.prefix.json.len() + (16 << 10));
        json::append(&mut body, fields);
        body.pop();
        if !fields.is_empty() {
            body.push(b',');
        }
        for step in key.split('.') {
            json::append(&mut body, step);
            body.extend_from_slice(b":{");
        }
        body.pop();
        body.push(b'[');
        let append_item = |body: &mut Vec<u8>, item: &Value| {
            json::append(body, item);
            body.push(b',');
        };
        leading.into_iter().for_each(|item| append_item(&mut body, item));
        body.extend_from_slice(&self.prefix.json);
        self.last_items.iter().for_each(|item| append_item(&mut body, item));
        body.pop_if(|last| *last == b',');
        body.push(b']');
        body.extend(key.split('.').map(|_| b'}'));

        let mut kept = self.home.0.lock();
        kept.push(self.prefix);
        // A prefix with a message that nobody holds any more can never match again.
        let is_alive =
            |message: Option<&Weak<Message>>| message.is_some_and(|message| message.strong_count() > 0);
        kept.retain(|prefix| is_alive(prefix.messages.first()) && is_alive(prefix.messages.last()));
        if kept.len() > MAX_CONVERSATIONS {
            kept.remove(0);
        }
        body
    }
}

fn items(exchange: &Exchange, codec: &dyn Codec) -> Vec<Value> {
    let mut items = Vec::new();
    if let Some(author) = exchange.author {
        codec.reply(&exchange.reply, &mut items);
        codec.name_author(author, &mut items);
    }
    if !exchange.results.is_empty() {
        codec.results(&exchange.results, &mut items);
    }
    for prompt in &exchange.prompts {
        codec.prompt(prompt, &mut items);
    }
    items
}
