//! Tools: what a model is told about them, and how they are called.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Block, CancellationToken, JsonObject, Usage};

/// A tool that a model can call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Its name, schema and place in the system prompt.
    fn definition(&self) -> &ToolDefinition;

    /// Mends arguments that models often get wrong, before they are validated.
    fn prepare_arguments(&self, arguments: Value) -> Value {
        arguments
    }

    /// Runs one call whose arguments fit the schema. It must return soon after `context.cancel` fires.
    async fn run(&self, arguments: Value, context: ToolContext) -> ToolOutput;
}

/// What a model is told about a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// The name that calls use.
    pub name: String,
    /// What it does and when to use it.
    #[serde(default)]
    pub description: String,
    /// A JSON Schema for the arguments.
    #[serde(default)]
    pub parameters: Value,
    /// Keys that only some providers read, such as `constrainedSampling`.
    #[serde(flatten)]
    pub extra: JsonObject,
}

impl ToolSpec {
    /// A tool with no provider-specific keys.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters, extra: JsonObject::new() }
    }
}

/// A tool's spec, and what the host needs to know besides.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolDefinition {
    /// What the model is told.
    pub spec: Arc<ToolSpec>,
    /// Its line in the system prompt's tool list. Without one it is not listed there.
    pub prompt_snippet: Option<String>,
    /// Rules added to the system prompt while it is active.
    pub prompt_guidelines: Vec<String>,
    /// Whether a reply that calls it runs all its calls one after another.
    pub sequential: bool,
}

impl From<ToolSpec> for ToolDefinition {
    fn from(spec: ToolSpec) -> Self {
        Self { spec: Arc::new(spec), prompt_snippet: None, prompt_guidelines: Vec::new(), sequential: false }
    }
}

/// What one call has besides its arguments.
#[derive(Clone)]
pub struct ToolContext {
    /// The call's id.
    pub call_id: String,
    /// Fires when the run is aborted.
    pub cancel: CancellationToken,
    /// Reports the output so far. Each report replaces the one before.
    pub progress: Arc<dyn Fn(ToolOutput) + Send + Sync>,
}

impl ToolContext {
    /// A call that nobody watches.
    pub fn unwatched(call_id: impl Into<String>, cancel: CancellationToken) -> Self {
        Self { call_id: call_id.into(), cancel, progress: Arc::new(drop) }
    }
}

/// What a call produced. A failure is an output too, which the model can read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolOutput {
    /// Text and images for the model.
    pub content: Vec<Block>,
    /// Data for renderers, saved in the session and never sent to the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// The result as data, for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    /// Model work that the tool did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Whether the call failed. Events carry this beside the output, so it is read but not written.
    #[serde(skip_serializing)]
    pub is_error: bool,
    /// Ends the run, if every call of the reply says so.
    #[serde(skip_serializing_if = "crate::json::is_default")]
    pub terminate: bool,
}

impl ToolOutput {
    /// A successful result.
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Block::text(text)], ..Self::default() }
    }

    /// A failure, saying what went wrong and what to try.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, details: Some(JsonObject::new().into()), ..Self::text(text) }
    }
}
