//! Divides a context into the part to summarise and the part to keep.

use std::sync::Arc;

use pi_protocol::{EntryBody, Message};

use super::{Budget, FileLists};
use crate::{Context, ContextEntry};

/// What one compaction summarises.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    /// The first entry that stays word for word.
    pub first_kept_entry_id: String,
    /// The whole turns before the cut.
    pub history: Vec<Arc<Message>>,
    /// If the cut falls inside a turn, that turn's messages before the cut.
    pub turn_prefix: Vec<Arc<Message>>,
    /// The size of the context now.
    pub tokens_before: u64,
    /// The summary that the new one takes over from.
    pub previous_summary: Option<String>,
    /// The files that the summarised messages, and those of earlier summaries, touched.
    pub files: FileLists,
}

/// Plans a compaction, or gives `None` if there is nothing to summarise.
///
/// Pass a budget that was [fitted](Budget::fit) to the model's window.
pub fn plan(context: &Context, budget: Budget) -> Option<Plan> {
    if context.since_compaction == context.entries.len() {
        return None;
    }
    let previous = match &context.entries[0].entry.body {
        EntryBody::Compaction(previous) => Some(previous),
        _ => None,
    };
    let entries = &context.entries[usize::from(previous.is_some())..];
    let cut = find_cut(entries, budget.keep_recent_tokens)?;
    let splits_turn =
        !entries[cut..].iter().find(|entry| !entry.messages.is_empty()).is_some_and(starts_turn);
    let turn_start = entries[..cut].iter().rposition(starts_turn).filter(|_| splits_turn).unwrap_or(cut);
    let (history, turn_prefix) =
        (conversation(&entries[..turn_start]), conversation(&entries[turn_start..cut]));
    if history.is_empty() && turn_prefix.is_empty() {
        return None;
    }
    let earlier_lists =
        previous.filter(|previous| previous.from_hook != Some(true)).and_then(|own| own.details.as_ref());
    Some(Plan {
        first_kept_entry_id: entries[cut].entry.id.clone(),
        files: FileLists::collect(earlier_lists, history.iter().chain(&turn_prefix)),
        history,
        turn_prefix,
        tokens_before: context.tokens(),
        previous_summary: previous.map(|previous| previous.summary.clone()),
    })
}

/// The earliest safe place that keeps no more than about `keep_tokens`, or failing that the last safe place.
fn find_cut(entries: &[ContextEntry], keep_tokens: u64) -> Option<usize> {
    let mut cut = None;
    let mut kept = 0;
    // Between a reply and the last of its results, nothing is a safe place.
    let mut awaits_call = false;
    for (index, entry) in entries.iter().enumerate().rev() {
        match entry.messages.first().map(Arc::as_ref) {
            Some(Message::ToolResult(_)) => awaits_call = true,
            Some(Message::Assistant(_)) => (awaits_call, cut) = (false, Some(index)),
            _ if starts_turn(entry) && !awaits_call => cut = Some(index),
            _ => {}
        }
        kept += entry.tokens();
        if kept >= keep_tokens.max(1)
            && let Some(cut) = cut
        {
            return Some(if was_refused(&entries[cut + 1..]) {
                cut + 1
            } else {
                with_leading_notes(entries, cut)
            });
        }
    }
    None
}

/// Whether all that follows a message is a reply that was hidden after an overflow. Keeping that message
/// would overflow again, so it is summarised too.
fn was_refused(rest: &[ContextEntry]) -> bool {
    let is_reply =
        |entry: &ContextEntry| entry.entry.message().is_some_and(|message| message.as_assistant().is_some());
    rest.iter().all(|entry| entry.messages.is_empty()) && rest.iter().any(is_reply)
}

/// Moves a cut back over entries that the model doesn't see, such as a change of model.
fn with_leading_notes(entries: &[ContextEntry], cut: usize) -> usize {
    let is_barrier = |entry: &ContextEntry| {
        !entry.messages.is_empty() || matches!(entry.entry.body, EntryBody::Compaction(_))
    };
    entries[..cut].iter().rposition(is_barrier).map_or(0, |barrier| barrier + 1)
}

fn starts_turn(entry: &ContextEntry) -> bool {
    entry.messages.first().is_some_and(|message| {
        matches!(
            **message,
            Message::User(_) | Message::BashExecution(_) | Message::Custom(_) | Message::BranchSummary(_)
        )
    })
}

pub(super) fn conversation(entries: &[ContextEntry]) -> Vec<Arc<Message>> {
    let messages = entries.iter().flat_map(|entry| &entry.messages);
    messages.filter(|message| !matches!(***message, Message::System(_))).cloned().collect()
}
