//! A tool made from a function, for programs that embed the agent.

use std::sync::Arc;

use async_trait::async_trait;
use pi_protocol::{Tool, ToolContext, ToolDefinition, ToolOutput, ToolSpec};
use serde_json::Value;

/// Makes a tool of `run`, which gets arguments that fit the schema and is dropped if the run is aborted.
/// For progress reports, implement [`Tool`].
pub fn tool<F>(spec: ToolSpec, run: impl Fn(Value) -> F + Send + Sync + 'static) -> Arc<dyn Tool>
where
    F: Future<Output = ToolOutput> + Send,
{
    Arc::new(FunctionTool { definition: spec.into(), run })
}

struct FunctionTool<R> {
    definition: ToolDefinition,
    run: R,
}

#[async_trait]
impl<R, F> Tool for FunctionTool<R>
where
    R: Fn(Value) -> F + Send + Sync,
    F: Future<Output = ToolOutput> + Send,
{
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> ToolOutput {
        let output = context.cancel.run_until_cancelled((self.run)(arguments)).await;
        output.unwrap_or_else(|| ToolOutput::error("Operation aborted"))
    }
}
