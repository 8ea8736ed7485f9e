//! Turns a branch into the messages that a model is sent.

use std::{collections::HashMap, sync::Arc};

use pi_protocol::{
    BranchSummaryMessage, CompactionSummaryMessage, Content, ContextUsage, CustomMessage, Entry, EntryBody,
    Message, SystemMessage, ThinkingLevel, iso_to_ms,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    compaction::estimate_tokens,
    envelope::Kind,
    tree::{Index, Tree},
};

/// What a branch gives a model.
#[derive(Debug, Clone, Default)]
pub struct Context {
    /// The latest compaction, then the entries that it kept, then all since. With no compaction, the whole branch.
    pub entries: Vec<ContextEntry>,
    /// The provider and id of the model that was last chosen or last answered.
    pub model: Option<(String, String)>,
    /// The level that was last chosen.
    pub thinking_level: Option<ThinkingLevel>,
    /// Where the entries that came after the latest compaction begin; 0 without one.
    pub(crate) since_compaction: usize,
}

/// An entry, and what the model sees of it.
#[derive(Debug, Clone)]
pub struct ContextEntry {
    /// The entry as it was saved.
    pub entry: Arc<Entry>,
    /// Its messages, after any `context_edit`. Most entries give one or none.
    pub messages: Vec<Arc<Message>>,
}

impl Context {
    /// The context of a branch that is not in an open session, given root first.
    pub fn of_branch(branch: Vec<Arc<Entry>>) -> Self {
        let mut tree = Tree::empty();
        let leaf = branch.into_iter().fold(None, |parent, entry| Some(tree.push(entry, parent)));
        Self::build(&tree, leaf)
    }

    pub(crate) fn build(tree: &Tree, leaf: Option<Index>) -> Self {
        let (entries, since_compaction) = select(tree, leaf);
        let mut entries = project(entries);
        // An older compaction among the kept entries is already part of the latest summary.
        for older in
            entries.iter_mut().skip(1).filter(|kept| matches!(kept.entry.body, EntryBody::Compaction(_)))
        {
            older.messages.clear();
        }
        let (model, thinking_level) = (last_model(tree, leaf), last_thinking_level(tree, leaf));
        Self { entries, model, thinking_level, since_compaction }
    }

    /// The messages, in order.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.entries.iter().flat_map(|entry| &entry.messages).cloned().collect()
    }

    /// Its size: what the provider last reported plus an estimate for what came after, or else all estimated.
    pub fn tokens(&self) -> u64 {
        let estimate = |entries: &[ContextEntry]| entries.iter().map(ContextEntry::tokens).sum::<u64>();
        let is_edit = |entry: &ContextEntry| matches!(entry.entry.body, EntryBody::ContextEdit { .. });
        if let Some((index, reported)) = self.last_report()
            && !self.entries[index..].iter().any(is_edit)
        {
            return reported + estimate(&self.entries[index + 1..]);
        }
        let messages = self.messages();
        let conversation = messages.iter().filter(|message| !matches!(***message, Message::System(_)));
        estimate_tokens(&Message::System(SystemMessage::replay(&messages)))
            + conversation.map(|message| estimate_tokens(message)).sum::<u64>()
    }

    /// How full it makes a window of `context_window` tokens. Unknown between a compaction and the next reply.
    pub fn usage(&self, context_window: u64) -> ContextUsage {
        let tokens = (self.since_compaction == 0 || self.last_report().is_some()).then(|| self.tokens());
        let percent = tokens.map(|tokens| tokens as f64 / context_window.max(1) as f64 * 100.0);
        ContextUsage { tokens, context_window, percent }
    }

    /// The latest reply since the compaction that says how large the context was, and that size.
    fn last_report(&self) -> Option<(usize, u64)> {
        (self.since_compaction..self.entries.len()).rev().find_map(|index| {
            let reply = self.entries[index].messages.first()?.as_assistant()?;
            let tokens = reply.usage.context_tokens();
            (tokens > 0 && !reply.is_unfinished()).then_some((index, tokens))
        })
    }
}

impl ContextEntry {
    pub(crate) fn tokens(&self) -> u64 {
        self.messages.iter().map(|message| estimate_tokens(message)).sum()
    }
}

/// The entries of the context, and how many of them come before those added since the compaction.
fn select(tree: &Tree, leaf: Option<Index>) -> (Vec<Arc<Entry>>, usize) {
    let oldest_first =
        |newest_first: Vec<Index>| newest_first.into_iter().rev().filter_map(|at| tree.entry(at)).cloned();
    let latest_compaction =
        tree.ancestry(leaf).filter(|&at| tree.kind(at) == Kind::Compaction).find_map(|at| {
            let entry = tree.entry(at)?;
            let EntryBody::Compaction(compaction) = &entry.body else { return None };
            Some((at, entry, tree.find(&compaction.first_kept_entry_id)))
        });
    let Some((at, compaction, first_kept)) = latest_compaction else {
        return (oldest_first(tree.ancestry(leaf).collect()).collect(), 0);
    };
    let mut kept: Vec<_> = tree
        .ancestry(Some(at))
        .skip(1)
        .take_while(|&index| first_kept.is_some_and(|first| index >= first))
        .collect();
    if kept.last().copied() != first_kept {
        kept.clear();
    }
    // The compaction's own checkpoint stands for the system messages before it.
    let is_system =
        |entry: &Arc<Entry>| entry.message().is_some_and(|message| matches!(**message, Message::System(_)));
    let mut entries = vec![compaction.clone()];
    entries.extend(oldest_first(kept).filter(|entry| !is_system(entry)));
    let since_compaction = entries.len();
    entries.extend(oldest_first(tree.ancestry(leaf).take_while(|&index| index != at).collect()));
    (entries, since_compaction)
}

/// Gives each entry its messages, applying the latest `context_edit` among `entries` that names it.
pub(crate) fn project(entries: Vec<Arc<Entry>>) -> Vec<ContextEntry> {
    let edits: HashMap<_, _> = entries
        .iter()
        .filter_map(|entry| match &entry.body {
            EntryBody::ContextEdit { target_id, replacement } => Some((target_id, replacement)),
            _ => None,
        })
        .collect();
    let project_one = |entry: &Arc<Entry>| {
        let messages = match edits.get(&entry.id) {
            None => messages_of(entry),
            Some(None) => Vec::new(),
            Some(Some(replacement)) => {
                messages_of(entry).into_iter().map(|old| replace(old, replacement)).collect()
            }
        };
        ContextEntry { entry: entry.clone(), messages }
    };
    entries.iter().map(project_one).collect()
}

fn messages_of(entry: &Entry) -> Vec<Arc<Message>> {
    let timestamp = || iso_to_ms(&entry.timestamp).unwrap_or_default();
    match &entry.body {
        EntryBody::Message { message } => vec![message.clone()],
        EntryBody::CustomMessage { custom_type, content, display, details } => {
            vec![Arc::new(Message::Custom(CustomMessage {
                custom_type: custom_type.clone(),
                content: content.clone(),
                display: *display,
                details: details.clone(),
                timestamp: timestamp(),
            }))]
        }
        EntryBody::BranchSummary(branch) if !branch.summary.is_empty() => {
            vec![Arc::new(Message::BranchSummary(BranchSummaryMessage {
                summary: branch.summary.clone(),
                from_id: branch.from_id.clone(),
                timestamp: timestamp(),
            }))]
        }
        EntryBody::Compaction(compaction) => {
            let summary = Message::CompactionSummary(CompactionSummaryMessage {
                summary: compaction.summary.clone(),
                tokens_before: compaction.tokens_before,
                timestamp: timestamp(),
            });
            compaction.system_message.iter().cloned().chain([Arc::new(summary)]).collect()
        }
        _ => Vec::new(),
    }
}

fn replace(mut message: Arc<Message>, replacement: &Value) -> Arc<Message> {
    let Ok(content) = Content::deserialize(&replacement["content"]) else { return message };
    match Arc::make_mut(&mut message) {
        Message::User(user) => user.content = content,
        Message::Custom(custom) => custom.content = content,
        Message::Assistant(reply) => reply.content = content.blocks().into(),
        Message::ToolResult(result) => result.content = content.blocks().into(),
        _ => {}
    }
    message
}

fn last_thinking_level(tree: &Tree, leaf: Option<Index>) -> Option<ThinkingLevel> {
    let mut changes = tree.ancestry(leaf).filter(|&index| tree.kind(index) == Kind::ThinkingLevelChange);
    changes.find_map(|index| match tree.entry(index)?.body {
        EntryBody::ThinkingLevelChange { thinking_level } => Some(thinking_level),
        _ => None,
    })
}

fn last_model(tree: &Tree, leaf: Option<Index>) -> Option<(String, String)> {
    let may_name_model = |&index: &Index| match tree.kind(index) {
        Kind::ModelChange => true,
        Kind::Message => tree.may_mention(index, br#""assistant""#),
        _ => false,
    };
    tree.ancestry(leaf).filter(may_name_model).find_map(|index| model_in(tree.entry(index)?))
}

fn model_in(entry: &Entry) -> Option<(String, String)> {
    match &entry.body {
        EntryBody::ModelChange { provider, model_id } => Some((provider.clone(), model_id.clone())),
        _ => entry.message()?.as_assistant().map(|reply| (reply.provider.clone(), reply.model.clone())),
    }
}
