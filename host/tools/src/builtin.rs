//! What the built-in tools have in common.

use std::sync::Arc;

use async_trait::async_trait;
use pi_protocol::{Tool, ToolContext, ToolDefinition, ToolOutput, ToolSpec};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Error, Options, Result};

/// A tool with typed arguments, whose errors become results that the model reads.
pub trait Builtin: Send + Sync + 'static {
    type Arguments: DeserializeOwned + Send;

    fn describe() -> Description;

    fn mend(arguments: Value) -> Value {
        arguments
    }

    fn call(
        &self,
        arguments: Self::Arguments,
        options: &Options,
        context: ToolContext,
    ) -> impl Future<Output = Result<ToolOutput>> + Send;
}

/// What the model is told about a tool.
pub struct Description {
    pub name: &'static str,
    /// Its line in the system prompt.
    pub summary: &'static str,
    pub text: &'static str,
    pub guidelines: &'static [&'static str],
    pub required: &'static [&'static str],
    pub properties: Value,
}

struct Offered<T> {
    tool: T,
    definition: ToolDefinition,
    options: Arc<Options>,
}

pub fn offer<T: Builtin>(tool: T, options: &Arc<Options>) -> Arc<dyn Tool> {
    let Description { name, summary, text, guidelines, required, properties } = T::describe();
    let mut schema = json!({"type": "object"});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema["properties"] = properties;
    let definition = ToolDefinition {
        prompt_snippet: Some(summary.into()),
        prompt_guidelines: guidelines.iter().map(|&rule| rule.into()).collect(),
        ..ToolSpec::new(name, text, schema).into()
    };
    Arc::new(Offered { tool, definition, options: options.clone() })
}

#[async_trait]
impl<T: Builtin> Tool for Offered<T> {
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    fn prepare_arguments(&self, arguments: Value) -> Value {
        T::mend(arguments)
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> ToolOutput {
        let outcome = match serde_json::from_value(arguments) {
            Ok(_) if context.cancel.is_cancelled() => Err(Error::Aborted),
            Ok(arguments) => self.tool.call(arguments, &self.options, context).await,
            Err(error) => Err(Error::Refused(format!("The arguments don't fit the tool: {error}"))),
        };
        outcome.unwrap_or_else(|error| ToolOutput::error(error.to_string()))
    }
}

/// Runs slow work where it doesn't hold up other calls or the screen.
pub async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|error| Err(Error::Refused(format!("The tool stopped unexpectedly: {error}"))))
}

/// A count that the schema, as in pi, allows to be any number. It is at least 1.
pub fn count(number: Option<f64>, default: usize) -> usize {
    number.map_or(default, |number| (number as usize).max(1))
}
