//! Moving within the session tree, and copying a branch out of it.

use std::sync::Arc;

use pi_protocol::{
    BranchSummary, CancellationToken, Entry, EntryBody, Event, Message, SummarySource,
    client::{Error, ForkPosition, Moved, Prompting, Result, Sessions, TreeOptions},
    extension::Hook,
};
use pi_session::{
    NewSession, Session,
    compaction::{BranchPlan, plan_branch},
};
use serde_json::json;

use crate::{
    Conversation,
    sessions::CANCELLED,
    summary::{OF_BRANCH, Summariser, with_focus},
};

/// The text of a prompt. Moving to one stops just before it, so that it can be edited and sent again.
fn prompt_text(entry: &Entry) -> Option<String> {
    match &entry.body {
        EntryBody::CustomMessage { content, .. } => Some(content.text().into_owned()),
        EntryBody::Message { message } if matches!(**message, Message::User(_)) => {
            Some(message.user_content()?.text().into_owned())
        }
        _ => None,
    }
}

impl Conversation {
    fn entry(&self, id: &str) -> Result<Arc<Entry>> {
        self.with_log(|log| log.session().entry(id)).ok_or_else(|| Error(format!("Entry not found: {id}")))
    }

    pub(crate) async fn fork_at(&self, entry_id: &str, position: ForkPosition) -> Result<Moved> {
        let entry = self.entry(entry_id)?;
        let (leaf, text) = match position {
            ForkPosition::At => (Some(&entry.id), None),
            ForkPosition::Before => {
                let text = prompt_text(&entry)
                    .ok_or_else(|| Error(format!("Entry {entry_id} is not a user message.")))?;
                (entry.parent_id.as_ref(), Some(text))
            }
        };
        if self.is_vetoed(Hook::SessionBeforeFork, json!({"entryId": entry_id, "position": position})).await {
            return Ok(CANCELLED);
        }
        let (cwd, folder) = (self.loaded().cwd.clone(), self.session_folder());
        let fork = self.with_log(|log| match leaf {
            Some(leaf) => log.session().copy_branch(leaf, folder.as_deref()),
            None => {
                let parent = log.session().path().map(|path| path.to_string_lossy().into_owned());
                Session::create(&cwd, folder.as_deref(), NewSession { id: None, parent })
            }
        });
        self.replace_session(fork.map_err(Error::new)?, "fork").await?;
        Ok(Moved { text, cancelled: false })
    }

    pub(crate) async fn move_leaf(&self, target_id: &str, mut options: TreeOptions) -> Result<Moved> {
        if self.state().is_streaming {
            return Err(Error::new(
                "The agent is working. Stop it or wait before moving in the session tree.",
            ));
        }
        let (target, old_leaf) = (self.entry(target_id)?, self.leaf_id());
        let text = prompt_text(&target);
        let new_leaf = if text.is_some() { target.parent_id.as_deref() } else { Some(target_id) };
        if new_leaf == old_leaf.as_deref() {
            return Ok(Moved { text, cancelled: false });
        }
        let claim = self.begin_summary(CancellationToken::new())?;
        let plan = self.with_log(|log| plan_branch(log.session(), new_leaf)).map_err(Error::new)?;

        let event = || {
            json!({"preparation": {
                "targetId": target_id,
                "oldLeafId": old_leaf,
                "commonAncestorId": plan.common_ancestor_id,
                "entriesToSummarize": plan.entries,
                "userWantsSummary": options.summarize,
                "customInstructions": options.custom_instructions,
                "replaceInstructions": options.replace_instructions,
                "label": options.label,
            }})
        };
        let answer = self.shared.extensions.session_hook(Hook::SessionBeforeTree, event, &claim.cancel).await;
        options.custom_instructions = answer.custom_instructions.or(options.custom_instructions);
        options.replace_instructions = answer.replace_instructions.unwrap_or(options.replace_instructions);
        let summary = match answer.summary {
            _ if answer.cancel || !options.summarize => Ok(None),
            Some(supplied) => Ok(Some(BranchSummary { from_hook: Some(true), ..supplied })),
            None => self.summarise_branch(&plan, &options, &claim.cancel).await,
        };
        if answer.cancel || claim.cancel.is_cancelled() {
            return Ok(CANCELLED);
        }

        let summary = summary?.map(|summary| BranchSummary { from_id: old_leaf.clone(), ..summary });
        let from_extension = summary.as_ref().and_then(|summary| summary.from_hook);
        self.with_log(|log| log.session_mut().set_leaf(new_leaf)).map_err(Error::new)?;
        let summary_entry = summary.map(|summary| self.append(EntryBody::BranchSummary(summary)));
        if let Some(label) = answer.label.or(options.label) {
            self.set_label(summary_entry.as_ref().map_or(target_id, |entry| &entry.id), Some(label))?;
        }
        drop(claim);
        self.tell(&Event::SessionChanged);
        let event = || json!({"newLeafId": self.leaf_id(), "oldLeafId": old_leaf, "summaryEntry": summary_entry, "fromExtension": from_extension});
        self.announce("session_tree", event).await;
        Ok(Moved { text, cancelled: false })
    }

    async fn summarise_branch(
        &self,
        plan: &BranchPlan,
        options: &TreeOptions,
        cancel: &CancellationToken,
    ) -> Result<Option<BranchSummary>> {
        let task = match options.custom_instructions.as_deref() {
            Some(instructions) if options.replace_instructions => instructions.into(),
            focus => with_focus(OF_BRANCH, focus),
        };
        let reserve_tokens = self.config().branch_summary.reserve_tokens;
        let mut summariser = Summariser::new(self, SummarySource::BranchSummary, reserve_tokens, cancel)?;
        let summary = summariser.summarise(&plan.messages, None, &task).await;
        let summary = summary
            .map_err(|error| Error(format!("The branch summary failed, so nothing moved: {error}")))?;
        Ok((!summary.is_empty()).then(|| BranchSummary {
            from_id: None,
            summary: summary + &plan.files.appendix(),
            details: Some(plan.files.details()),
            usage: Some(summariser.usage),
            from_hook: Some(false),
        }))
    }
}
