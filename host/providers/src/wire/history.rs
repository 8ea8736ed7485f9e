//! Makes a stored history fit the model that is about to read it, whichever models wrote it.

use std::borrow::Cow;
use std::sync::Arc;

use pi_protocol::{
    AssistantMessage, Block, Content, Image, Message, Model, ToolCall, ToolResultMessage, text_of,
};

use super::ids::{IdRule, TakenIds, legal_id};

const NO_RESULT: &str = "This call has no result: the run ended before it finished.";
const NO_IMAGE: &str = "[An image is left out here: this model can't see images.]";
/// Roughly what an image costs, in characters of text.
const IMAGE_WEIGHT: usize = 4800;

/// A reply, the results of its calls, and what the user said before the next reply.
#[derive(Default)]
pub(crate) struct Exchange<'a> {
    /// The reply as it was saved.
    pub author: Option<&'a AssistantMessage>,
    /// Empty at the start of a conversation.
    pub reply: Vec<Block>,
    /// One for each call, in the calls' order.
    pub results: Vec<Outcome<'a>>,
    /// None of them is blank.
    pub prompts: Vec<Cow<'a, Content>>,
}

/// What a call produced.
pub(crate) struct Outcome<'a> {
    pub id: String,
    pub name: String,
    pub content: Cow<'a, [Block]>,
    pub is_error: bool,
}

impl Outcome<'_> {
    /// Never blank, since several APIs refuse that.
    pub fn text(&self) -> Cow<'_, str> {
        let text = text_of(&self.content);
        match (text.trim().is_empty(), self.images().next()) {
            (false, _) => text,
            (true, Some(_)) => "(see the image)".into(),
            (true, None) => "(no output)".into(),
        }
    }

    /// For a model that has no other way to learn that the call failed.
    pub fn text_with_verdict(&self) -> Cow<'_, str> {
        if self.is_error { format!("[failed] {}", self.text()).into() } else { self.text() }
    }

    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.content.iter().filter_map(Block::as_image)
    }
}

/// The reply that starts an exchange. Failed and empty replies start none, and are never sent.
pub(crate) fn opening_reply(message: &Message) -> Option<&AssistantMessage> {
    let says_something =
        |block: &Block| matches!(block, Block::ToolCall(_)) || block.as_text().is_some_and(has_text);
    message.as_assistant().filter(|reply| !reply.is_unfinished() && reply.content.iter().any(says_something))
}

pub(crate) fn has_text(text: &str) -> bool {
    !text.trim().is_empty()
}

impl<'a> Exchange<'a> {
    /// `messages` run from one opening reply, or the start, up to the next.
    pub fn new(messages: &'a [Arc<Message>], model: &Model, rule: IdRule, ids: &mut TakenIds) -> Self {
        let mut exchange = Self::default();
        let mut results: Vec<&ToolResultMessage> = Vec::new();
        for message in messages {
            match &**message {
                Message::ToolResult(result) => results.push(result),
                other => exchange
                    .prompts
                    .extend(other.user_content().and_then(|content| fit_prompt(content, model))),
            }
        }
        let Some(reply) = messages.first().and_then(|first| opening_reply(first)) else { return exchange };
        exchange.author = Some(reply);
        let is_own = reply.provider == model.provider && reply.api == model.api && reply.model == model.id;
        for block in &reply.content {
            match block {
                // Signatures mean something only to the model that made them.
                Block::Text(_) | Block::Thinking(_) if is_own => exchange.reply.push(block.clone()),
                Block::Text(text) if has_text(&text.text) => exchange.reply.push(Block::text(&text.text)),
                Block::ToolCall(call) => {
                    let repeats = exchange.results.iter().any(|earlier| earlier.id == call.id);
                    let id = if is_own && !call.id.is_empty() && !repeats {
                        call.id.clone()
                    } else {
                        legal_id(&call.id, rule, |id| ids.contains(id), ids.earlier.len() + ids.new.len())
                    };
                    ids.new.insert(id.clone());
                    let result = results.iter().position(|result| result.tool_call_id == call.id);
                    exchange.add_call(call, id, is_own, result.map(|at| results.remove(at)), model);
                }
                _ => {}
            }
        }
        exchange
    }

    fn add_call(
        &mut self,
        call: &ToolCall,
        id: String,
        is_own: bool,
        result: Option<&'a ToolResultMessage>,
        model: &Model,
    ) {
        self.results.push(Outcome {
            id: id.clone(),
            name: call.name.clone(),
            content: match result {
                Some(result) if result.content.iter().all(|block| fits(block, model)) => {
                    (&result.content).into()
                }
                Some(result) => fit_blocks(&result.content, model).into(),
                None => vec![Block::text(NO_RESULT)].into(),
            },
            is_error: result.is_none_or(|result| result.is_error),
        });
        self.reply.push(Block::ToolCall(ToolCall {
            id,
            name: call.name.clone(),
            arguments: call.arguments.as_object().cloned().unwrap_or_default().into(),
            thought_signature: call.thought_signature.clone().filter(|_| is_own),
            namespace: call.namespace.clone().filter(|_| is_own),
            arguments_error: None,
        }));
    }

    pub fn size(&self) -> Size {
        let mut size = Size::default();
        size.add_blocks(&self.reply);
        self.results.iter().for_each(|result| size.add_blocks(&result.content));
        self.prompts.iter().for_each(|prompt| size.add_blocks(&prompt.blocks()));
        size
    }
}

/// How much of a context window some messages take.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub characters: usize,
    pub has_images: bool,
}

impl Size {
    pub fn add(&mut self, other: Self) {
        self.characters += other.characters;
        self.has_images |= other.has_images;
    }

    fn add_blocks(&mut self, blocks: &[Block]) {
        for block in blocks {
            self.has_images |= block.as_image().is_some();
            self.characters += match block {
                Block::Text(block) => block.text.len(),
                Block::Thinking(block) => block.thinking.len(),
                Block::ToolCall(call) => call.name.len() + call.arguments.to_string().len(),
                Block::Image(_) => IMAGE_WEIGHT,
                Block::Other(_) => 0,
            };
        }
    }
}

fn fits(block: &Block, model: &Model) -> bool {
    block.as_text().is_some_and(has_text) || (block.as_image().is_some() && model.sees_images())
}

fn fit_blocks(blocks: &[Block], model: &Model) -> Vec<Block> {
    let fit = |block: &Block| match block {
        _ if fits(block, model) => Some(block.clone()),
        Block::Image(_) => Some(Block::text(NO_IMAGE)),
        _ => None,
    };
    blocks.iter().filter_map(fit).collect()
}

fn fit_prompt<'a>(content: Cow<'a, Content>, model: &Model) -> Option<Cow<'a, Content>> {
    match &*content {
        Content::Text(text) => has_text(text).then_some(content),
        Content::Blocks(blocks) if blocks.iter().all(|block| fits(block, model)) => {
            (!blocks.is_empty()).then_some(content)
        }
        Content::Blocks(blocks) => {
            let fitted = fit_blocks(blocks, model);
            (!fitted.is_empty()).then_some(Cow::Owned(Content::Blocks(fitted)))
        }
    }
}
