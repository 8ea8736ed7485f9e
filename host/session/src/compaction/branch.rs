//! What to summarise when the user leaves one branch for another.

use std::{collections::HashSet, sync::Arc};

use pi_protocol::{Entry, EntryBody, Message};

use super::{FileLists, cut::conversation};
use crate::{Result, Session, context::project};

/// The part of the current branch that a move to another entry leaves behind.
#[derive(Debug, Clone, PartialEq)]
pub struct BranchPlan {
    /// The entries left behind, oldest first.
    pub entries: Vec<Arc<Entry>>,
    /// The last entry that both branches share.
    pub common_ancestor_id: Option<String>,
    /// Their messages, without tool results: the calls say enough about a path that was given up.
    pub messages: Vec<Arc<Message>>,
    /// The files that they touched.
    pub files: FileLists,
}

/// Plans the summary for a move from the leaf to `target`, or with `None` to before the first entry.
pub fn plan_branch(session: &Session, target: Option<&str>) -> Result<BranchPlan> {
    let tree = &session.tree;
    let destination: HashSet<_> = tree.ancestry(target.map(|id| session.index_of(id)).transpose()?).collect();
    let path = tree.path_to(session.leaf);
    let (shared, left) = path.split_at(path.partition_point(|index| destination.contains(index)));
    let entries = session.decode(left.iter().copied());
    let mut messages = conversation(&project(entries.clone()));
    let earlier_lists = entries.iter().filter_map(|entry| match &entry.body {
        EntryBody::BranchSummary(earlier) if earlier.from_hook != Some(true) => earlier.details.as_ref(),
        _ => None,
    });
    let files = FileLists::collect(earlier_lists, &messages);
    messages.retain(|message| !matches!(**message, Message::ToolResult(_)));
    let common_ancestor_id =
        shared.iter().rev().find_map(|&index| tree.entry(index)).map(|entry| entry.id.clone());
    Ok(BranchPlan { entries, common_ancestor_id, messages, files })
}
