//! The blocks that messages are made of.
#![expect(missing_docs, reason = "the fields are pi's, as in its message-types.md")]

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::is_default;

/// One piece of a message. Only assistant messages hold thinking and tool calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Block {
    Text(Text),
    Image(Image),
    Thinking(Thinking),
    ToolCall(ToolCall),
    /// A kind of block from a later release, kept as it is.
    #[serde(untagged)]
    Other(Value),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Text {
    pub text: String,
    /// Opaque data that the provider wants back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_signature: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Base64.
    pub data: String,
    pub mime_type: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thinking {
    pub thinking: String,
    /// Opaque data that the provider wants back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_signature: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub redacted: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object.
    #[serde(default)]
    pub arguments: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thought_signature: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Why the streamed arguments were not whole JSON. Such a call never runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments_error: Option<String>,
}

impl Block {
    /// A text block.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(Text { text: text.into(), text_signature: None })
    }

    /// The text of a text block.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(block) => Some(&block.text),
            _ => None,
        }
    }

    /// The image of an image block.
    pub fn as_image(&self) -> Option<&Image> {
        match self {
            Self::Image(image) => Some(image),
            _ => None,
        }
    }
}

/// The text blocks of `blocks`, a line feed between each two.
pub fn text_of(blocks: &[Block]) -> Cow<'_, str> {
    match blocks {
        [Block::Text(only)] => Cow::Borrowed(&only.text),
        _ => blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n").into(),
    }
}

/// Content that may be written as a bare string or as blocks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Content {
    /// A text block followed by images.
    pub fn with_images(text: impl Into<String>, images: Vec<Image>) -> Self {
        Self::Blocks(std::iter::once(Block::text(text)).chain(images.into_iter().map(Block::Image)).collect())
    }

    /// All the text, without the images.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Blocks(blocks) => text_of(blocks),
        }
    }

    /// The content in block form.
    pub fn blocks(&self) -> Cow<'_, [Block]> {
        match self {
            Self::Text(text) => vec![Block::text(text)].into(),
            Self::Blocks(blocks) => blocks.into(),
        }
    }
}

impl Default for Content {
    fn default() -> Self {
        Self::Text(String::new())
    }
}
