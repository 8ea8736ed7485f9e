//! A codec per wire API: a pure request builder and a pure stream decoder. Sending is in [`crate::wire`].

mod anthropic;
mod bedrock;
mod call;
mod claude;
mod compat;
mod completions;
mod constraints;
mod gateway;
mod gemini;
mod interactions;
mod mistral;
mod responses;
mod strict;

use pi_protocol::{AssistantMessage, Block, Content, Image, JsonObject};
use serde_json::Value;

pub(crate) use call::{Call, Retention};
pub(crate) use compat::Compat;
pub(crate) use constraints::{Constraints, Strictness, TextInputs};

use crate::wire::assembler::Assembler;
use crate::wire::fault::Fault;
use crate::wire::history::Outcome;
use crate::wire::ids::IdRule;

/// The wire APIs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    Completions,
    Responses,
    AzureResponses,
    CodexResponses,
    Anthropic,
    Gemini,
    Vertex,
    Interactions,
    Bedrock,
    Mistral,
    Gateway,
}

impl Api {
    pub const NAMES: [(Self, &str); 11] = [
        (Self::Completions, "openai-completions"),
        (Self::Responses, "openai-responses"),
        (Self::AzureResponses, "azure-openai-responses"),
        (Self::CodexResponses, "openai-codex-responses"),
        (Self::Anthropic, "anthropic-messages"),
        (Self::Gemini, "google-generative-ai"),
        (Self::Vertex, "google-vertex"),
        (Self::Interactions, "google-interactions"),
        (Self::Bedrock, "bedrock-converse-stream"),
        (Self::Mistral, "mistral-conversations"),
        (Self::Gateway, "pi-messages"),
    ];

    pub fn named(name: &str) -> Result<Self, String> {
        let known = Self::NAMES.iter().find(|(_, known)| *known == name);
        known.map(|(api, _)| *api).ok_or_else(|| {
            format!(
                "\"{name}\" is not a known api. Use one of {}.",
                Self::NAMES.map(|(_, name)| name).join(", ")
            )
        })
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn codec<'a>(self, call: &'a Call<'a>) -> Box<dyn Codec + 'a> {
        match self {
            Self::Completions => Box::new(completions::Completions::new(call)),
            Self::Responses | Self::AzureResponses | Self::CodexResponses => {
                Box::new(responses::Responses(call))
            }
            Self::Anthropic => Box::new(anthropic::Anthropic(call)),
            Self::Gemini | Self::Vertex => Box::new(gemini::Gemini(call)),
            Self::Interactions => Box::new(interactions::Interactions(call)),
            Self::Bedrock => Box::new(bedrock::Bedrock(call)),
            Self::Mistral => Box::new(mistral::Mistral(call)),
            Self::Gateway => Box::new(gateway::Gateway(call)),
        }
    }
}

/// Writes one request.
///
/// `reply`, `results` and `prompt` add to the items of one exchange. Their output is reused by later
/// requests, so it may depend on the model and the [`TextInputs`], but on nothing else of the call.
pub(crate) trait Codec {
    fn id_rule(&self) -> IdRule {
        IdRule::UpTo(64)
    }
    /// Whether the model can be held to a tool's schema.
    fn enforces_schemas(&self) -> bool {
        false
    }
    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>);
    /// Adds to the items of a reply who wrote it, for an API that converts histories itself.
    fn name_author(&self, _reply: &AssistantMessage, _items: &mut [Value]) {}
    fn results(&self, results: &[Outcome], items: &mut Vec<Value>);
    fn prompt(&self, content: &Content, items: &mut Vec<Value>);
    /// Marks the end of the history as the end of what the provider should cache.
    fn mark_cached(&self, _last_items: &mut [Value]) {}
    /// Everything but the history. `room` is what the context window leaves for the reply.
    fn draft(&self, room: u64) -> Result<Draft, Fault>;
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Reads one response.
pub(crate) trait Decoder: Send {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault>;
    /// Called after the last frame of a stream that did not fail.
    fn end(&mut self, _reply: &mut Assembler) {}
}

/// A request without its history and its credentials.
pub(crate) struct Draft {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub fields: JsonObject,
    /// The field that holds the history. Dots lead into objects that hold nothing else.
    pub history_key: &'static str,
    /// The system prompt, where it is the history's first item.
    pub leading: Option<Value>,
}

/// The fields of a `json!` object that are not null, so that an `Option` leaves its field out.
pub(crate) fn fields(object: Value) -> JsonObject {
    let Value::Object(mut fields) = object else { return JsonObject::new() };
    fields.retain(|_, value| !value.is_null());
    fields
}

/// `json!` for an object whose null fields are left out.
macro_rules! sparse {
    ($($object:tt)+) => { serde_json::Value::Object($crate::codec::fields(serde_json::json!($($object)+))) };
}
pub(crate) use sparse;

/// A list that an API wants left out when it is empty.
pub(crate) fn non_empty(list: impl IntoIterator<Item = Value>) -> Option<Vec<Value>> {
    Some(Vec::from_iter(list)).filter(|list| !list.is_empty())
}

/// The text and images of `blocks`, each written by its function.
pub(crate) fn parts(
    blocks: &[Block],
    text: impl Fn(&str) -> Value,
    image: impl Fn(&Image) -> Value,
) -> Vec<Value> {
    blocks
        .iter()
        .filter_map(|block| block.as_text().map(&text).or_else(|| block.as_image().map(&image)))
        .collect()
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime_type, image.data)
}

pub(crate) fn text_part(text: &str) -> Value {
    serde_json::json!({"type": "text", "text": text})
}

/// A reply that the provider ended for a reason of its own, such as a filter.
pub(crate) fn stopped_by(reason: &str) -> String {
    format!("The provider stopped the reply: {reason}")
}

/// A string of an event, borrowed unless it has escapes. Serde copies a bare `Option<Cow<str>>`.
#[derive(serde::Deserialize)]
struct Word<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

impl std::ops::Deref for Word<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// `text` as one segment of a URL's path.
pub(crate) fn path_segment(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
