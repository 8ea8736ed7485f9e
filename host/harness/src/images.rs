//! Images on their way to a model: resized, or replaced by a note.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use pi_protocol::{
    Block, Content, EntryBody, Image, Message,
    client::{Error, Result, Workspace},
};
use pi_session::Context;
use serde_json::json;

use crate::Conversation;

const REFUSED: &str = "[An image was here. It was removed because the provider refused one of the images.]";
const BLOCKED: &str = "[An image was here. The user's settings keep images from the model.]";

impl Conversation {
    /// Checks and resizes an image that a program sent.
    pub(crate) fn prepare_encoded(&self, image: &Image) -> Result<Image> {
        let bytes = BASE64_STANDARD
            .decode(&image.data)
            .map_err(|error| Error(format!("An image is not base64: {error}")))?;
        self.prepare_image(&bytes)
    }
}

fn blocks(message: &Message) -> &[Block] {
    match message {
        Message::ToolResult(result) => &result.content,
        Message::User(pi_protocol::UserMessage { content: Content::Blocks(blocks), .. })
        | Message::Custom(pi_protocol::CustomMessage { content: Content::Blocks(blocks), .. }) => blocks,
        _ => &[],
    }
}

/// The message's blocks with `note` for each image, if it has any.
fn without_images(message: &Message, note: &str) -> Option<Vec<Block>> {
    let blocks = blocks(message);
    let replace = |block: &Block| if block.as_image().is_some() { Block::text(note) } else { block.clone() };
    blocks.iter().any(|block| block.as_image().is_some()).then(|| blocks.iter().map(replace).collect())
}

/// The entries that take every image out of later requests. The session keeps the originals.
pub(crate) fn removals(context: &Context) -> Vec<EntryBody> {
    let removals = context.entries.iter().filter_map(|shown| {
        let content = without_images(shown.messages.first()?, REFUSED)?;
        Some(EntryBody::ContextEdit {
            target_id: shown.entry.id.clone(),
            replacement: Some(json!({"content": content})),
        })
    });
    removals.collect()
}

/// Takes the images out of one request.
pub(crate) fn withhold(messages: &mut [Arc<Message>]) {
    for message in messages {
        let Some(blocks) = without_images(message, BLOCKED) else { continue };
        match Arc::make_mut(message) {
            Message::ToolResult(result) => result.content = blocks,
            Message::User(user) => user.content = Content::Blocks(blocks),
            Message::Custom(custom) => custom.content = Content::Blocks(blocks),
            _ => {}
        }
    }
}
