//! Tool calls that extensions make.

use std::{sync::Arc, time::Instant};

use pi_agent::CheckedTool;
use pi_protocol::{
    Event, ToolContext, ToolOutput,
    client::Error,
    extension::{Call, Guards, Progress},
};
use pi_tools::Toolbox;
use serde_json::{Value, json};

use super::{Core, Extensions, ToolUse};

impl Extensions {
    /// Runs a tool through the guards, for the call's agent.
    pub(super) async fn call_tool(&self, call: Call, name: &str, arguments: Value) -> ToolOutput {
        let core = match self.caller(&call) {
            Ok(core) => core,
            Err(Error(reason)) => return ToolOutput::error(reason),
        };
        let (mut context, parent_id) = (nested_context(&call), call.tool_call_id.clone());
        // Extensions hear of the user's conversation alone, and of a call only under the one that made it.
        if call.agent.is_some() || parent_id.is_none() {
            return core.call_tool(name, arguments, parent_id, context).await;
        }
        let about = json!({ "toolCallId": context.call_id, "toolName": name, "parentToolCallId": parent_id, "args": arguments });
        self.announce("tool_execution_start", told(&*core, "tool_execution_start", about.clone())).await;
        let (extensions, listeners, mut end) = (self.me(), core.clone(), about.clone());
        context.progress = Arc::new(move |partial| {
            let mut update = about.clone();
            update["partialResult"] = json!(partial);
            extensions.post("tool_execution_update", told(&*listeners, "tool_execution_update", update));
        });
        let began = Instant::now();
        let output = core.call_tool(name, arguments, parent_id, context).await;
        (end["result"], end["isError"]) = (json!(output), output.is_error.into());
        end["durationMs"] = (began.elapsed().as_millis() as u64).into();
        self.announce("tool_execution_end", told(&*core, "tool_execution_end", end)).await;
        output
    }

    /// Runs a built-in tool in the call's folder, even one that was replaced.
    pub(super) async fn call_built_in(
        &self,
        call: Call,
        name: &str,
        arguments: Value,
        guards: Guards,
    ) -> ToolOutput {
        let core = match self.caller(&call) {
            Ok(core) => core,
            Err(Error(reason)) => return ToolOutput::error(reason),
        };
        let mut context = nested_context(&call);
        if let Some(progress) = call.progress.clone() {
            context.progress = Arc::new(move |output| progress(Progress::Output(output.into())));
        }
        if guards == Guards::Passed {
            return core.call_built_in(name, &call.cwd, arguments, context).await;
        }
        let (id, parent_id) = (context.call_id.clone(), call.tool_call_id.clone());
        let arguments = match as_run(name, arguments) {
            Ok(arguments) => arguments,
            Err(problem) => return ToolOutput::error(problem),
        };
        let mut tool = ToolUse { id, name: name.to_owned(), arguments: arguments.into(), parent_id };
        tool.arguments = match self.guard_call(&call, tool.clone()).await {
            Ok(arguments) => arguments,
            Err(blocked) => return ToolOutput::error(blocked.reason),
        };
        let output = core.call_built_in(name, &call.cwd, Value::clone(&tool.arguments), context).await;
        self.guard_result(&call, tool, output).await
    }
}

/// Tells the front end of a nested call, and returns the payload for extensions.
fn told(core: &dyn Core, name: &str, mut event: Value) -> impl FnOnce() -> Value + Send + use<> {
    event["type"] = name.into();
    let event = Arc::new(event);
    core.publish(Event::NestedCall(event.clone()));
    move || Arc::unwrap_or_clone(event)
}

/// The context of a tool call that an extension makes while it serves `call`.
fn nested_context(call: &Call) -> ToolContext {
    let call_id =
        format!("{}/{}", call.tool_call_id.as_deref().unwrap_or("extension"), uuid::Uuid::new_v4().simple());
    ToolContext::unwatched(call_id, call.cancel.clone())
}

/// The arguments as a built-in tool would mend them, which is how the guards have to see them.
fn as_run(name: &str, arguments: Value) -> Result<Value, String> {
    let mut tools = Toolbox::new(pi_tools::Options::new("/")).tools().into_iter().map(CheckedTool::new);
    match tools.find(|tool| tool.name() == name) {
        Some(tool) => tool.check(arguments),
        None => Ok(arguments),
    }
}
