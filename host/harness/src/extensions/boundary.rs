//! The hooks at the end of a turn and of a run, which may append entries and ask for another request.

use std::sync::atomic::Ordering;

use pi_protocol::{
    CancellationToken, EntryBody,
    extension::{Call, Hook},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Extensions,
    chain::{Chain, Effect, event_with, on_behalf},
};

/// What extensions ask for at the end of a turn or a run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Boundary {
    /// Entries to append: custom ones, custom messages, context edits and compactions.
    pub entries: Vec<EntryBody>,
    /// Whether to make one more request.
    pub proceed: bool,
}

impl Extensions {
    /// Asks the `turn_end` or `agent_before_settle` hooks. `event` gives the fields that are particular to it.
    pub async fn boundary(
        &self,
        child: Option<&Call>,
        hook: Hook,
        event: impl FnOnce() -> Value + Send,
        cancel: &CancellationToken,
    ) -> Boundary {
        if !self.has_hook(hook) {
            return Boundary::default();
        }
        let mut chain = Proposal { event: event(), boundary: Boundary::default() };
        if hook == Hook::TurnEnd && child.is_none() {
            chain.event["turnIndex"] = self.turn.load(Ordering::Relaxed).saturating_sub(1).into();
        }
        let call = if cancel.is_cancelled() { self.stage.lasting_call() } else { self.stage.call(cancel) };
        self.run_chain(&on_behalf(child, call), hook, &mut chain).await;
        chain.boundary
    }
}

struct Proposal {
    event: Value,
    boundary: Boundary,
}

#[derive(Deserialize)]
struct BoundaryAnswer {
    entries: Option<Vec<Value>>,
    #[serde(rename = "continue")]
    proceed: Option<bool>,
}

impl Chain for Proposal {
    type Answer = BoundaryAnswer;

    fn event(&self) -> String {
        event_with(
            &self.event,
            json!({ "entries": self.boundary.entries, "continue": self.boundary.proceed }),
        )
    }

    fn steers(&self, answer: &BoundaryAnswer) -> Option<&'static str> {
        let Boundary { entries, proceed } = &self.boundary;
        if answer.entries.as_ref().is_some_and(|proposed| !(proposed.is_empty() && entries.is_empty())) {
            return Some("add to the conversation");
        }
        answer
            .proceed
            .is_some_and(|proposed| proposed != *proceed)
            .then_some("decide whether the run goes on")
    }

    fn take(&mut self, answer: BoundaryAnswer) -> Result<Effect, String> {
        if let Some(drafts) = answer.entries {
            self.boundary.entries = drafts.into_iter().map(draft_entry).collect::<Result<_, _>>()?;
        }
        self.boundary.proceed = answer.proceed.unwrap_or(self.boundary.proceed);
        Ok(Effect::Changed)
    }
}

pub(super) fn draft_entry(mut draft: Value) -> Result<EntryBody, String> {
    // pi writes null for a compaction that keeps no entry.
    if let Some(fields) = draft.as_object_mut().filter(|it| it.get("firstKeptEntryId") == Some(&Value::Null))
    {
        fields.remove("firstKeptEntryId");
    }
    match serde_json::from_value(draft) {
        Ok(EntryBody::Compaction(compaction)) if compaction.summary.trim().is_empty() => {
            Err("a compaction needs a summary".into())
        }
        Ok(
            entry @ (EntryBody::Custom { .. }
            | EntryBody::CustomMessage { .. }
            | EntryBody::ContextEdit { .. }
            | EntryBody::Compaction(_)),
        ) => Ok(entry),
        _ => {
            Err("each entry must be a well-formed custom, custom_message, context_edit or compaction".into())
        }
    }
}
