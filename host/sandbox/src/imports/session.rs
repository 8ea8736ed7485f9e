//! `session`: reading the user's session, and keeping entries in it.

use std::{collections::HashMap, sync::Arc};

use pi_policy::{Action, Permission};
use pi_protocol::{Entry, EntryBody, Message, client::Client, extension::Query, json};
use serde_json::json;

use super::{Access, Error, Imports, Result, WithStore, context};
use crate::{
    bindings::session::{self, Selection},
    convert,
    log::Kind,
    run::Wait,
};

impl Imports {
    /// Leaves, of `entries`, those that the extension wrote itself.
    fn keep_own(&self, entries: &mut Vec<Arc<Entry>>) {
        let (host, tools) = (self.context.host(), self.own_tools());
        entries.retain(|entry| match &entry.body {
            EntryBody::Custom { custom_type, .. } => host.owns_entries(custom_type),
            EntryBody::Message { message } => {
                matches!(&**message, Message::ToolResult(result) if tools.contains(&result.tool_name))
            }
            _ => false,
        });
    }
}

fn select(client: &dyn Client, selection: Selection) -> Vec<Arc<Entry>> {
    match selection {
        Selection::All => client.entries(),
        Selection::Branch(None) => client.branch(),
        Selection::Branch(Some(leaf)) => branch_to(&client.entries(), &leaf),
        Selection::Entry(id) => client.entries().into_iter().filter(|entry| entry.id == id).collect(),
    }
}

fn branch_to(entries: &[Arc<Entry>], leaf: &str) -> Vec<Arc<Entry>> {
    let by_id: HashMap<_, _> = entries.iter().map(|entry| (entry.id.as_str(), entry)).collect();
    let parents = std::iter::successors(by_id.get(leaf), |entry| by_id.get(entry.parent_id.as_deref()?));
    // A damaged file could hold a cycle.
    let mut branch: Vec<_> = parents.take(entries.len()).map(|&entry| entry.clone()).collect();
    branch.reverse();
    branch
}

impl session::Host for Imports {
    async fn state(&mut self) -> String {
        let Ok(client) = self.context.client() else { return json!({ "isIdle": true }).to_string() };
        let state = client.state();
        json::to_string(&json!({
            "sessionId": state.session_id,
            "sessionFile": state.session_file.as_ref().map(|file| file.to_string_lossy()),
            "sessionDir": state.session_file.as_ref().and_then(|file| Some(file.parent()?.to_string_lossy())),
            "sessionName": state.session_name,
            "leafId": client.leaf_id(),
            "header": client.header(),
            "isIdle": !state.is_streaming && !state.is_compacting,
            "hasPendingMessages": state.pending_message_count > 0,
        }))
    }

    async fn context_usage(&mut self) -> Option<String> {
        self.context.client().ok()?.context_usage().as_ref().map(json::to_string)
    }

    async fn stats(&mut self) -> String {
        json::to_string(&self.context.client().map(|client| client.stats()).unwrap_or_default())
    }

    async fn entries(&mut self, selection: Selection) -> String {
        let mut entries = self.context.client().map(|client| select(&*client, selection)).unwrap_or_default();
        if self.context.policy().holds(&Permission::Conversation) {
            self.context.link.log_once(Kind::Used, "read the session's entries".to_owned());
        } else {
            self.keep_own(&mut entries);
        }
        json::to_string(&entries)
    }

    async fn messages(&mut self) -> Result<String> {
        self.context.authorize(&Action::Conversation("read the messages")).await?;
        Ok(json::to_string(&self.context.client()?.messages()))
    }

    async fn preview(&mut self, entries: String) -> Result<String> {
        self.context.authorize(&Action::Conversation("read the messages")).await?;
        Ok(json::to_string(&self.context.host().preview(convert::parse(&entries, "entries")?)?))
    }

    async fn system_prompt(&mut self) -> Result<String> {
        self.context.authorize(&Action::Conversation("read the system prompt")).await?;
        let (prompt, options) =
            (self.context.client()?.system_prompt(), self.context.host().query(Query::SystemPromptOptions));
        Ok(json::to_string(&json!({ "systemPrompt": prompt, "systemPromptOptions": options })))
    }

    async fn append_entry(&mut self, custom_type: String, data: Option<String>) -> Result<()> {
        self.context.pace(data.as_ref().map_or(0, String::len)).await;
        let custom_type = convert::checked_name(custom_type, "an entry's type")?;
        let data = convert::parse_optional(data, "entry")?;
        Ok(self.context.host().append_entry(EntryBody::Custom { custom_type, data })?)
    }

    async fn append_usage(&mut self, usage: String) -> Result<()> {
        self.context.pace(usage.len()).await;
        let record: pi_protocol::UsageRecord = convert::parse(&usage, "usage")?;
        if record.usage.cost.total < 0.0 {
            return Err(Error::invalid("a cost can't be negative"));
        }
        Ok(self.context.host().append_entry(EntryBody::Usage(record))?)
    }

    async fn set_name(&mut self, name: String) -> Result<()> {
        self.context.pace(name.len()).await;
        let client = self.context.client()?;
        Ok(self.context.waiting(Wait::Frozen, client.set_session_name(&convert::clip(name))).await?)
    }

    async fn set_label(&mut self, entry_id: String, label: Option<String>) -> Result<()> {
        self.context.pace(label.as_ref().map_or(0, String::len)).await;
        Ok(self.context.client()?.set_label(&entry_id, label.map(convert::clip))?)
    }
}

impl<T> session::HostWithStore<T> for WithStore {
    async fn wait_for_idle(store: &Access<T>) {
        let context = context(store);
        if let Ok(client) = context.client() {
            context.waiting(Wait::Harness, client.idle()).await;
        }
    }
}
