//! Turns saved entries and live events into items.

use std::collections::HashMap;
use std::sync::Arc;

use pi_protocol::{
    AssistantMessage, Block, Delta, Diagnostic, Entry, EntryBody, Event, Message, StopReason, Usage,
};

use super::content::Prose;
use super::cost::Cost;
use super::tool::ToolRun;
use super::{Content, ShellRun, Transcript};
use crate::text::{self, format};

/// The items that events still change.
#[derive(Default)]
pub struct Live {
    /// By their index in the reply that is streaming.
    blocks: HashMap<usize, usize>,
    /// By call id, until the result comes.
    calls: HashMap<String, usize>,
}

impl Transcript {
    /// Adds a session's entries. Nothing is parsed, copied or laid out until it is seen.
    pub fn load(&mut self, entries: &[Arc<Entry>]) {
        for entry in entries {
            match &entry.body {
                EntryBody::Message { message } => self.load_message(message),
                _ => self.add_entry(entry),
            }
        }
        self.live = Live::default();
    }

    fn load_message(&mut self, message: &Arc<Message>) {
        match &**message {
            Message::Assistant(reply) => {
                for (block, content) in reply.content.iter().enumerate() {
                    let item = self.push(Content::Saved { reply: message.clone(), block, result: None }).item;
                    if let Block::ToolCall(call) = content {
                        self.live.calls.insert(call.id.clone(), item);
                    }
                }
                self.note_ending(reply);
            }
            Message::ToolResult(output) => {
                if let Some(item) = self.live.calls.remove(&output.tool_call_id)
                    && let Content::Saved { result, .. } = &mut self.items[item].content
                {
                    *result = Some(message.clone());
                }
            }
            Message::BashExecution(run) => {
                let (command, is_private) = (run.command.clone(), run.exclude_from_context == Some(true));
                let run =
                    ShellRun { command, is_private, output: String::new(), result: Some(run.result.clone()) };
                self.push(Content::Shell(Box::new(run)));
            }
            _ => self.add_message(message),
        }
    }

    fn add_entry(&mut self, entry: &Arc<Entry>) {
        let content = match entry.body.clone() {
            EntryBody::Compaction(compaction) => {
                return self
                    .add_summary(compacted(compaction.tokens_before, compaction.summary), compaction.usage);
            }
            EntryBody::BranchSummary(branch) => {
                let summary =
                    Content::Summary { title: "Summary of another branch".into(), text: branch.summary };
                return self.add_summary(summary, branch.usage);
            }
            EntryBody::Usage(record) if record.kind == "cache_warm" => {
                Content::Cost(Cost::of_warming(&record.usage))
            }
            EntryBody::Custom { .. } => Content::Entry(entry.clone()),
            EntryBody::CustomMessage { custom_type, content, display: true, details } => {
                let timestamp = pi_protocol::iso_to_ms(&entry.timestamp).unwrap_or_default();
                let message =
                    pi_protocol::CustomMessage { custom_type, content, display: true, details, timestamp };
                Content::Custom(Arc::new(Message::Custom(message)))
            }
            _ => return,
        };
        self.push(content);
    }

    fn add_summary(&mut self, summary: Content, usage: Option<Usage>) {
        self.push(summary);
        if let Some(usage) = usage {
            self.push(Content::Cost(Cost::of_summary(&usage)));
        }
        // The next prompt is new text, which no cache could have held.
        self.cache = Default::default();
    }

    fn add_message(&mut self, message: &Arc<Message>) {
        match &**message {
            Message::User(_) => _ = self.push(Content::Prompt(message.clone())),
            Message::Custom(custom) if custom.display => _ = self.push(Content::Custom(message.clone())),
            _ => {}
        }
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::MessageUpdate { delta, .. } => self.stream(delta),
            Event::MessageEnd { message } => match &**message {
                Message::Assistant(reply) => self.finish_reply(reply),
                Message::ToolResult(result) => {
                    self.change_call(&result.tool_call_id, |run| run.finish_with(result));
                    self.live.calls.remove(&result.tool_call_id);
                }
                _ => self.add_message(message),
            },
            Event::ToolExecutionUpdate { tool_call_id, partial_result, .. } => {
                self.change_call(tool_call_id, |run| run.output = Some(partial_result.clone()));
            }
            Event::ToolExecutionEnd { tool_call_id, result, is_error, duration_ms, .. } => {
                self.change_call(tool_call_id, |run| run.finish(result.clone(), *is_error, *duration_ms));
            }
            Event::EntryAppended { entry }
                if matches!(entry.body, EntryBody::Custom { .. } | EntryBody::Usage(_)) =>
            {
                self.add_entry(entry)
            }
            Event::CompactionEnd { result: Some(result), .. } => {
                self.add_summary(compacted(result.tokens_before, result.summary.clone()), result.usage);
            }
            Event::AgentSettled { .. } => self.settle(),
            _ => {}
        }
    }

    /// Has a call drawn again, because its renderer's answer has changed.
    pub fn invalidate_call(&mut self, id: &str) {
        let is_it = |content: &Content| matches!(content, Content::Tool(run) if run.id() == id);
        if let Some(item) = self.items.iter_mut().rfind(|item| is_it(&item.content)) {
            item.edit();
        }
    }

    fn change_call(&mut self, id: &str, change: impl FnOnce(&mut ToolRun)) {
        if let Some(Content::Tool(run)) = self.live.calls.get(id).map(|item| self.items[*item].edit()) {
            change(run);
        }
    }

    /// The item of a streaming block, made by `start` if it is new.
    fn block(&mut self, index: usize, start: impl FnOnce() -> Content) -> usize {
        let item = self.live.blocks.get(&index).copied().unwrap_or_else(|| self.push(start()).item);
        self.live.blocks.insert(index, item);
        item
    }

    fn stream(&mut self, delta: &Delta) {
        match delta {
            Delta::TextDelta { content_index, delta: text }
            | Delta::ThinkingDelta { content_index, delta: text } => {
                let is_thinking = matches!(delta, Delta::ThinkingDelta { .. });
                let start = || Content::Prose(Prose { text: String::new(), is_thinking, is_finished: false });
                let item = self.block(*content_index, start);
                if let Content::Prose(prose) = self.items[item].edit() {
                    prose.text.push_str(&text::plain(text));
                }
            }
            Delta::TextEnd { content_index, .. } | Delta::ThinkingEnd { content_index, .. } => {
                if let Some(Content::Prose(prose)) =
                    self.live.blocks.get(content_index).map(|item| self.items[*item].edit())
                {
                    prose.is_finished = true;
                }
            }
            Delta::ToolcallStart { content_index, id, tool_name } => {
                self.block(*content_index, || Content::Tool(Box::new(ToolRun::incoming(id, tool_name))));
            }
            Delta::ToolcallDelta { content_index, delta } => {
                if let Some(Content::Tool(run)) =
                    self.live.blocks.get(content_index).map(|item| self.items[*item].edit())
                {
                    run.incoming.get_or_insert_default().push_str(delta);
                }
            }
            Delta::ToolcallEnd { content_index, tool_call } => {
                _ = self.finish_block(*content_index, tool_call)
            }
            Delta::TextStart { .. } | Delta::ThinkingStart { .. } => {}
        }
    }

    fn finish_block(&mut self, index: usize, block: &Block) -> usize {
        let item = self.block(index, || Content::of_block(block));
        match (self.items[item].edit(), Content::of_block(block)) {
            // The same text keeps its lines, unless it defines links that earlier blocks may use.
            (Content::Prose(streamed), Content::Prose(whole))
                if streamed.text == whole.text && !whole.text.contains("]: ") =>
            {
                *streamed = whole
            }
            (_, whole) => self.items[item].replace(whole),
        }
        item
    }

    fn finish_reply(&mut self, reply: &AssistantMessage) {
        for (index, block) in reply.content.iter().enumerate() {
            let item = self.finish_block(index, block);
            self.live.blocks.remove(&index);
            if let Block::ToolCall(call) = block {
                self.live.calls.insert(call.id.clone(), item);
            }
        }
        if reply.is_unfinished() {
            self.settle();
        }
        // A hook took these out of the reply.
        for (_, item) in self.live.blocks.drain() {
            self.items[item].replace(Content::of_block(&Block::text("")));
        }
        self.note_ending(reply);
    }

    /// Ends whatever is still open, since no more events will come for it.
    fn settle(&mut self) {
        let Live { blocks, calls } = std::mem::take(&mut self.live);
        for item in blocks.into_values().chain(calls.into_values()) {
            match self.items[item].edit() {
                Content::Prose(prose) => prose.is_finished = true,
                Content::Tool(run) => run.abandon(),
                _ => {}
            }
        }
    }

    fn note_ending(&mut self, reply: &AssistantMessage) {
        if let Some(miss) = self.cache.miss_of(reply) {
            self.push(Content::Cost(miss));
        }
        let notice = match reply.stop_reason {
            StopReason::Error => {
                Diagnostic::error(reply.error_message.as_deref().unwrap_or("The request failed."))
            }
            StopReason::Aborted => Diagnostic::warning("Stopped."),
            StopReason::Length => {
                Diagnostic::warning("The reply reached the model's output limit and is cut short.")
            }
            _ => return,
        };
        self.push(Content::Notice(notice, None));
    }
}

fn compacted(tokens_before: u64, summary: String) -> Content {
    Content::Summary { title: format!("Compacted {} tokens", format::tokens(tokens_before)), text: summary }
}
