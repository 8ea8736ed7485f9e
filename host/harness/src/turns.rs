//! One run: the conversation as the agent loop's host.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use pi_agent::{CheckedTool, Host, Queues, RetryPolicy, Verdict};
use pi_protocol::{
    CancellationToken, CompactionReason, Diagnostic, EntryBody, Event, Failure, Message, ModelRequest,
    RetryNotice, StopReason, StreamEvent, SystemMessage, ToolCall, ToolOutput, client::Sessions,
    extension::Hook,
};
use serde_json::{Value, json};

use crate::{
    Conversation, extensions::ToolUse, images, prompting::Phase, requests, system_prompt::PromptParts,
};

/// Runs the agent on `prompt`, or on the queues, until the conversation is idle again.
pub(crate) async fn run(
    conversation: Arc<Conversation>,
    prompt: Option<Arc<Message>>,
    cancel: CancellationToken,
) {
    conversation.wait_until(|activity| activity.phase != Phase::Opening).await;
    conversation.record_selection();
    conversation.compact_if_full(&cancel).await;
    let mut turns = Turns::new(&conversation, None);
    let mut prompts = turns.open(prompt, &cancel).await;
    loop {
        pi_agent::run(&turns, std::mem::take(&mut prompts), &cancel).await;
        let ended = conversation.activity.send_if_modified(|activity| {
            let ends = cancel.is_cancelled() || conversation.queues.is_empty();
            if ends {
                activity.run = None;
                activity.settling += 1;
            }
            ends
        });
        if ended {
            break;
        }
    }
    conversation.add_held_messages();
    // Listeners hear first, because an extension may answer by starting the next run.
    let settled = Event::AgentSettled { aborted: cancel.is_cancelled() };
    conversation.tell(&settled);
    if let Some(extensions) = conversation.own_extensions() {
        extensions.observe(&settled).await;
    }
    conversation.activity.send_modify(|activity| activity.settling -= 1);
}

pub(crate) struct Turns<'a> {
    conversation: &'a Conversation,
    /// The call that makes the calls, when a tool runs tools.
    parent_call: Option<String>,
    /// An extension's changes to the system prompt, for this run.
    changed_parts: Option<PromptParts>,
    replaced_prompt: Option<String>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    turns: u32,
    /// The entries of the latest reply and its results.
    reply_id: String,
    result_ids: Vec<String>,
    /// The latest reply, if it failed.
    failed: Option<Arc<Message>>,
    /// Whether a failure was mended since the last good reply. It is tried only once.
    has_recovered: bool,
    /// Whether the last turn's results have yet to be checked against the context window.
    has_grown: bool,
}

impl<'a> Turns<'a> {
    pub fn new(conversation: &'a Conversation, parent_call: Option<String>) -> Self {
        Self {
            conversation,
            parent_call,
            changed_parts: None,
            replaced_prompt: None,
            progress: Mutex::default(),
        }
    }

    /// Lets extensions prepare the run, and returns the messages that begin it.
    async fn open(&mut self, prompt: Option<Arc<Message>>, cancel: &CancellationToken) -> Vec<Arc<Message>> {
        let conversation = self.conversation;
        let Some(prompt) = prompt else { return Vec::new() };
        let mut messages = vec![prompt.clone()];
        messages.append(&mut conversation.with_next_prompt.lock());
        if let Some((extensions, child)) = conversation.run_hooks() {
            if child.is_none() {
                conversation.prepare_loadout(cancel).await;
            }
            let describe = || {
                let parts = conversation.prompt_parts();
                (conversation.system_message(&parts).text(), json!(parts))
            };
            let start = extensions.before_agent_start(child.as_ref(), &prompt, describe, cancel).await;
            self.changed_parts = start.options.and_then(|parts| serde_json::from_value(parts).ok());
            self.replaced_prompt = start.system_prompt;
            messages.extend(start.messages.into_iter().map(|message| Arc::new(Message::Custom(message))));
        }
        messages
    }

    fn tool_use(&self, call: &ToolCall) -> ToolUse {
        let (id, name, parent_id) = (call.id.clone(), call.name.clone(), self.parent_call.clone());
        ToolUse { id, name, arguments: Arc::new(call.arguments.clone()), parent_id }
    }

    /// Keeps the reply that failed in the session but out of later requests.
    fn hide_failed_reply(&self) {
        let target_id = self.progress.lock().reply_id.clone();
        self.conversation.append_and_tell(EntryBody::ContextEdit { target_id, replacement: None });
    }

    /// Asks the extensions at the end of a turn or run. `true` if one wants another request.
    async fn boundary(
        &self,
        hook: Hook,
        event: impl FnOnce() -> Value + Send,
        cancel: &CancellationToken,
    ) -> bool {
        let Some((extensions, child)) = self.conversation.run_hooks() else { return false };
        let answer = extensions.boundary(child.as_ref(), hook, event, cancel).await;
        answer.entries.into_iter().for_each(|entry| self.conversation.append_and_tell(entry));
        answer.proceed
    }

    async fn recover(&self, failure: Failure, cancel: &CancellationToken) -> bool {
        let conversation = self.conversation;
        if std::mem::replace(&mut self.progress.lock().has_recovered, true) {
            return false;
        }
        match failure {
            Failure::Overflow if conversation.config().compaction.enabled => {
                self.hide_failed_reply();
                conversation.compact_unasked(CompactionReason::Overflow, cancel).await
            }
            Failure::Image => {
                let edits = conversation.with_log(|log| images::removals(log.context()));
                if edits.is_empty() {
                    return false;
                }
                self.hide_failed_reply();
                edits.into_iter().for_each(|edit| conversation.append_and_tell(edit));
                conversation.notify([Diagnostic::warning(
                    "The provider refused an image, so the images sent so far are left out of later requests.",
                )]);
                true
            }
            _ => false,
        }
    }
}

#[async_trait]
impl Host for Turns<'_> {
    async fn emit(&self, event: Event) {
        self.conversation.emit(event).await;
    }

    fn stream(&self, update: &Event) {
        if let Some(extensions) = self.conversation.own_extensions() {
            extensions.post("message_update", || update);
        }
        self.conversation.tell(update);
    }

    async fn record(&self, mut message: Arc<Message>) -> Arc<Message> {
        self.conversation.nested_calls.attach(&mut message);
        if let Some((extensions, child)) = self.conversation.run_hooks() {
            message = extensions.message_end(child.as_ref(), message).await;
        }
        let id = self.conversation.append(message.clone()).id.clone();
        let mut progress = self.progress.lock();
        match &*message {
            Message::Assistant(reply) => {
                (progress.reply_id, progress.result_ids) = (id, Vec::new());
                progress.failed = reply.is_unfinished().then(|| message.clone());
                progress.has_recovered &= reply.is_unfinished();
                progress.has_grown = !reply.is_unfinished();
            }
            Message::ToolResult(_) => progress.result_ids.push(id),
            Message::User(_) => (progress.has_recovered, progress.failed) = (false, None),
            _ => {}
        }
        message
    }

    async fn request(&self, cancel: &CancellationToken) -> BoxStream<'static, StreamEvent> {
        let conversation = self.conversation;
        let mut model = conversation.model().unwrap_or_default();
        let mut thinking = conversation.selection.lock().thinking;
        if model.is_virtual() {
            let failed = self.progress.lock().failed.take();
            match conversation.route_turn(model.clone(), thinking, failed, cancel).await {
                Ok(real) => (model, thinking) = real,
                Err(why) => return requests::unsent(&model, cancel, why),
            }
        }
        let mut messages = conversation.messages();
        if let Some(prompt) = &self.replaced_prompt {
            let tools_added = SystemMessage::replay(&messages).tools_added;
            messages.retain(|message| !matches!(**message, Message::System(_)));
            messages.insert(
                0,
                Arc::new(Message::System(SystemMessage { tools_added, ..SystemMessage::new(prompt) })),
            );
        }
        if let Some((extensions, child)) = conversation.run_hooks() {
            messages = extensions.context(child.as_ref(), messages, cancel).await;
        }
        if conversation.config().images.block_images {
            images::withhold(&mut messages);
        }
        let request = ModelRequest {
            thinking,
            session_id: Some(conversation.header().id),
            hooks: conversation
                .shared
                .extensions
                .request_hooks(&conversation.as_caller(cancel), &model)
                .await,
            ..ModelRequest::new(model, messages, cancel.clone())
        };
        conversation.ask_and_keep_warm(request)
    }

    fn tools(&self) -> Vec<Arc<CheckedTool>> {
        self.conversation.active_tools()
    }

    fn queues(&self) -> &Queues {
        &self.conversation.queues
    }

    fn retry_policy(&self) -> RetryPolicy {
        self.conversation.retries()
    }

    async fn prepare_turn(&self, cancel: &CancellationToken) -> Vec<Arc<Message>> {
        let conversation = self.conversation;
        if std::mem::take(&mut self.progress.lock().has_grown) {
            conversation.compact_if_full(cancel).await;
        }
        conversation.prepare_loadout(cancel).await;
        let wanted = match &self.changed_parts {
            Some(parts) => conversation.system_message(parts),
            None => conversation.system_message(&conversation.prompt_parts()),
        };
        let patch = SystemMessage::replay(&conversation.messages()).patch_to(&wanted);
        patch.into_iter().map(|patch| Arc::new(Message::System(patch))).collect()
    }

    async fn explain_missing(&self, tool: &str, cancel: &CancellationToken) -> Option<String> {
        let conversation = self.conversation;
        let caller = self.parent_call.is_none().then(|| conversation.as_caller(cancel))?;
        conversation.shared.extensions.explain_missing(&caller, tool, || conversation.tool_infos()).await
    }

    async fn mend_arguments(&self, call: &ToolCall, cancel: &CancellationToken) -> Value {
        let caller = self.conversation.as_caller(cancel);
        self.conversation
            .shared
            .extensions
            .prepare_arguments(&caller, &call.name, call.arguments.clone())
            .await
    }

    async fn before_call(&self, call: &ToolCall, cancel: &CancellationToken) -> Verdict {
        let conversation = self.conversation;
        match conversation
            .shared
            .extensions
            .guard_call(&conversation.as_caller(cancel), self.tool_use(call))
            .await
        {
            Ok(arguments) => Verdict::Run(Arc::unwrap_or_clone(arguments)),
            Err(blocked) if blocked.end_run => Verdict::EndRun(blocked.reason),
            Err(blocked) => Verdict::Block(blocked.reason),
        }
    }

    async fn after_call(&self, call: &ToolCall, output: ToolOutput) -> ToolOutput {
        // Not cancelled with the run: a hook that redacts must also see what an aborted call printed.
        let caller = self.conversation.as_caller(&CancellationToken::new());
        self.conversation.shared.extensions.guard_result(&caller, self.tool_use(call), output).await
    }

    async fn after_turn(&self, reply: &Arc<Message>, results: &[Arc<Message>]) -> bool {
        self.conversation.add_held_messages();
        let event = || {
            let progress = self.progress.lock();
            json!({
                "turnIndex": progress.turns,
                "message": reply,
                "toolResults": results,
                "outcome": match reply.as_assistant().map(|reply| reply.stop_reason) {
                    Some(StopReason::Aborted) => "aborted",
                    Some(StopReason::Error) => "error",
                    _ => "completed",
                },
                "turnIndex": progress.turns,
                "messageEntryId": progress.reply_id,
                "toolResultEntryIds": progress.result_ids,
            })
        };
        let proceed = self.boundary(Hook::TurnEnd, event, &CancellationToken::new()).await;
        self.progress.lock().turns += 1;
        proceed
    }

    async fn wait_to_retry(&self, retry: &RetryNotice, cancel: &CancellationToken) -> bool {
        let stop = cancel.child_token();
        *self.conversation.stop_retry.lock() = stop.clone();
        self.hide_failed_reply();
        requests::wait(retry, &stop).await
    }

    async fn before_stop(&self, failure: Option<Failure>, cancel: &CancellationToken) -> bool {
        match failure {
            Some(failure) if self.recover(failure, cancel).await => return true,
            Some(_) => {}
            None => self.conversation.compact_if_full(cancel).await,
        }
        self.progress.lock().has_grown = false;
        let outcome = if failure.is_some() { "error" } else { "completed" };
        self.conversation.queues.is_empty()
            && self.boundary(Hook::AgentBeforeSettle, || json!({"outcome": outcome}), cancel).await
    }
}
