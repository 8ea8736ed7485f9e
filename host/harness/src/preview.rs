//! The context that proposed entries would leave, for the hooks that propose them.

use std::sync::Arc;

use pi_protocol::{Entry, EntryBody, Message, SystemMessage, client::Sessions, now_iso};
use pi_session::Context;
use serde_json::{Value, json};

use crate::Conversation;

impl Conversation {
    pub(crate) fn preview_with(&self, drafts: Vec<EntryBody>) -> Value {
        let mut branch = self.branch();
        for (number, mut body) in (1..).zip(drafts) {
            if let EntryBody::Compaction(compaction) = &mut body {
                let checkpoint = || Arc::new(Message::System(SystemMessage::replay(&self.messages())));
                compaction.system_message.get_or_insert_with(checkpoint);
            }
            let parent_id = branch.last().map(|parent| parent.id.clone());
            branch.push(Arc::new(Entry {
                id: format!("draft-{number}"),
                parent_id,
                timestamp: now_iso(),
                body,
            }));
        }
        let context = Context::of_branch(branch);
        let entries: Vec<_> = context
            .entries
            .iter()
            .map(|it| json!({ "sourceEntry": it.entry, "messages": it.messages }))
            .collect();
        let messages = context.messages();
        let sent: Vec<_> = messages.iter().filter_map(as_sent).collect();
        let pending = [self.after_turn.lock().clone(), self.queues.waiting()].concat();
        let last_said = sent.iter().rfind(|message| !matches!(***message, Message::System(_)));
        json!({
            "canContinue": !pending.is_empty() || last_said.is_some_and(|message| message.as_assistant().is_none()),
            "contextEntries": entries,
            "contextMessages": messages,
            "llmMessages": sent,
            "pendingMessages": pending,
        })
    }
}

/// A message in one of the four roles that a model knows.
pub(crate) fn as_sent(message: &Arc<Message>) -> Option<Arc<Message>> {
    match &**message {
        Message::System(_) | Message::User(_) | Message::Assistant(_) | Message::ToolResult(_) => {
            Some(message.clone())
        }
        other => other.user_content().map(|content| Arc::new(Message::user(content.into_owned()))),
    }
}
