//! Runs the tool calls of one reply. Every call ends in a result, even a blocked or aborted one.

use std::{sync::Arc, time::Instant};

use futures::future::join_all;
use pi_protocol::{
    AssistantMessage, Block, CancellationToken, Event, Message, StopReason, ToolCall, ToolContext,
    ToolOutput, ToolResultMessage, now_ms,
};
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};

use crate::{CheckedTool, Host, Verdict, run::deliver};

const MAX_CALLS_IN_A_REPLY: usize = 1024;
const MAX_RUNNING_CALLS: usize = 32;
/// Tools shorten their own results. This is for one that doesn't, and is more than any model can take.
const MAX_RESULT_BYTES: usize = 4 << 20;
const ABORTED: &str = "Operation aborted";

/// How a call ended.
#[derive(Debug, Clone)]
pub struct CallOutcome {
    /// What the caller reads.
    pub output: Arc<ToolOutput>,
    /// How long the tool ran, if it did.
    pub duration_ms: Option<u64>,
}

impl CallOutcome {
    fn not_run(output: ToolOutput) -> Self {
        Self { output: Arc::new(output), duration_ms: None }
    }
}

/// A call that passed its schema and the guards.
struct Approved {
    tool: Arc<CheckedTool>,
    call: ToolCall,
}

/// The results of a reply's calls, in call order.
#[derive(Default)]
pub(crate) struct Results {
    pub messages: Vec<Arc<Message>>,
    /// Whether the model should see them and go on.
    pub need_answer: bool,
}

/// Checks, guards and runs one call outside a turn, reporting no events.
pub async fn call_tool(
    host: &dyn Host,
    tools: &[Arc<CheckedTool>],
    call: &ToolCall,
    context: ToolContext,
) -> CallOutcome {
    match approve(host, tools, call, &context.cancel).await {
        Ok(approved) => execute(host, approved, context).await,
        Err(refusal) => CallOutcome::not_run(refusal),
    }
}

pub(crate) async fn run_calls(
    host: &dyn Host,
    reply: &AssistantMessage,
    cancel: &CancellationToken,
) -> Results {
    let calls: Vec<_> = reply.tool_calls().collect();
    if calls.is_empty() {
        return Results::default();
    }
    let tools = host.tools();
    let refusal = if reply.stop_reason == StopReason::Length {
        Some("The reply hit the output limit, so this call may be cut short and did not run. Send it again, whole.".into())
    } else {
        (calls.len() > MAX_CALLS_IN_A_REPLY)
            .then(|| format!("A reply may make {MAX_CALLS_IN_A_REPLY} calls at most. None ran."))
    };
    let is_sequential =
        |call: &&ToolCall| tools.iter().any(|it| it.name() == call.name && it.tool.definition().sequential);
    let batch_size = if refusal.is_some() || calls.iter().any(is_sequential) { 1 } else { calls.len() };

    let mut results = Results::default();
    for batch in calls.chunks(batch_size) {
        let outcomes = run_batch(host, &tools, batch, refusal.as_deref(), cancel).await;
        for (call, outcome) in batch.iter().zip(outcomes) {
            results.need_answer |= !outcome.output.terminate;
            results.messages.push(deliver(host, Arc::new(result_message(call, outcome))).await);
        }
    }
    results
}

/// Guards see the calls one at a time, in order. Those that pass then run together.
async fn run_batch(
    host: &dyn Host,
    tools: &[Arc<CheckedTool>],
    calls: &[&ToolCall],
    refusal: Option<&str>,
    cancel: &CancellationToken,
) -> Vec<CallOutcome> {
    let slots = &Semaphore::new(MAX_RUNNING_CALLS);
    let mut pending = Vec::new();
    for &call in calls {
        let args = Arc::new(call.arguments.clone());
        let (tool_call_id, tool_name) = (call.id.clone(), call.name.clone());
        host.emit(Event::ToolExecutionStart { tool_call_id, tool_name, args: args.clone() }).await;
        let approval = match refusal {
            Some(reason) => Err(ToolOutput::error(reason)),
            None => approve(host, tools, call, cancel).await,
        };
        let approval = match approval {
            Ok(approved) => Ok(approved),
            Err(refusal) => Err(finish(host, call, CallOutcome::not_run(refusal)).await),
        };
        pending.push(async move {
            match approval {
                Ok(approved) => {
                    let _slot = slots.acquire().await;
                    finish(host, call, execute_reporting(host, approved, args, cancel).await).await
                }
                Err(refused) => refused,
            }
        });
    }
    join_all(pending).await
}

async fn approve(
    host: &dyn Host,
    tools: &[Arc<CheckedTool>],
    call: &ToolCall,
    cancel: &CancellationToken,
) -> Result<Approved, ToolOutput> {
    let Some(tool) = tools.iter().find(|tool| tool.name() == call.name) else {
        if let Some(explanation) = host.explain_missing(&call.name, cancel).await {
            return Err(ToolOutput::error(explanation));
        }
        let known: Vec<_> = tools.iter().map(|tool| tool.name()).collect();
        return Err(ToolOutput::error(format!(
            "Tool {} not found. The tools are: {}",
            call.name,
            known.join(", ")
        )));
    };
    if let Some(problem) = &call.arguments_error {
        let text = format!("{} did not run, because its arguments are not valid JSON: {problem}", call.name);
        return Err(ToolOutput::error(text));
    }
    let arguments = tool.check(host.mend_arguments(call, cancel).await).map_err(ToolOutput::error)?;
    let call = ToolCall { id: call.id.clone(), name: call.name.clone(), arguments, ..ToolCall::default() };
    match cancel.run_until_cancelled(host.before_call(&call, cancel)).await {
        Some(Verdict::Run(arguments)) => {
            Ok(Approved { tool: tool.clone(), call: ToolCall { arguments, ..call } })
        }
        Some(Verdict::Block(reason)) => Err(ToolOutput::error(reason)),
        Some(Verdict::EndRun(reason)) => {
            cancel.cancel();
            Err(ToolOutput { terminate: true, ..ToolOutput::error(reason) })
        }
        None => Err(ToolOutput::error(ABORTED)),
    }
}

async fn execute(host: &dyn Host, Approved { tool, call }: Approved, context: ToolContext) -> CallOutcome {
    if context.cancel.is_cancelled() {
        return CallOutcome::not_run(ToolOutput::error(ABORTED));
    }
    let started = Instant::now();
    let output = tool.tool.run(call.arguments.clone(), context).await;
    let duration_ms = Some(started.elapsed().as_millis() as u64);
    CallOutcome { output: Arc::new(host.after_call(&call, output).await), duration_ms }
}

/// Like [`execute`], passing the tool's progress on as events.
async fn execute_reporting(
    host: &dyn Host,
    approved: Approved,
    args: Arc<Value>,
    cancel: &CancellationToken,
) -> CallOutcome {
    let (id, name) = (approved.call.id.clone(), approved.call.name.clone());
    let (reports, mut reported) = mpsc::unbounded_channel();
    let end = reports.clone();
    let progress = Arc::new(move |output| drop(reports.send(Some(output))));
    let context = ToolContext { call_id: id.clone(), cancel: cancel.clone(), progress };
    let running = async {
        let outcome = execute(host, approved, context).await;
        let _ = end.send(None);
        outcome
    };
    let forwarding = async {
        while let Some(Some(output)) = reported.recv().await {
            let (tool_call_id, tool_name, args) = (id.clone(), name.clone(), args.clone());
            let partial_result = Arc::new(output);
            host.emit(Event::ToolExecutionUpdate { tool_call_id, tool_name, args, partial_result }).await;
        }
    };
    futures::join!(running, forwarding).0
}

async fn finish(host: &dyn Host, call: &ToolCall, outcome: CallOutcome) -> CallOutcome {
    host.emit(Event::ToolExecutionEnd {
        tool_call_id: call.id.clone(),
        tool_name: call.name.clone(),
        result: outcome.output.clone(),
        is_error: outcome.output.is_error,
        duration_ms: outcome.duration_ms,
    })
    .await;
    outcome
}

fn within_limit(mut content: Vec<Block>) -> Vec<Block> {
    let (mut room, mut is_cut) = (MAX_RESULT_BYTES, false);
    content.retain_mut(|block| {
        let Block::Text(block) = block else { return true };
        if is_cut {
            return false;
        }
        if let Some(left) = room.checked_sub(block.text.len()) {
            room = left;
        } else {
            let kept = &block.text[..block.text.floor_char_boundary(room)];
            block.text =
                format!("{kept}\n\n[Cut at the limit of {} MiB for a result.]", MAX_RESULT_BYTES >> 20);
            is_cut = true;
        }
        true
    });
    content
}

fn result_message(call: &ToolCall, outcome: CallOutcome) -> Message {
    let output = Arc::unwrap_or_clone(outcome.output);
    Message::ToolResult(ToolResultMessage {
        tool_call_id: call.id.clone(),
        tool_name: call.name.clone(),
        content: within_limit(output.content),
        details: output.details,
        usage: output.usage,
        is_error: output.is_error,
        duration_ms: outcome.duration_ms,
        timestamp: now_ms(),
        extra: Default::default(),
    })
}
