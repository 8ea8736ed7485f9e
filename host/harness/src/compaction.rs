//! Replaces older messages with a summary. The session changes only once the summary is good.

use std::sync::{Arc, atomic::Ordering};

use pi_protocol::{
    CancellationToken, Compaction, CompactionReason, CompactionResult, Diagnostic, EntryBody, Event, Model,
    SummarySource,
    client::{Error, Prompting, Result, Sessions},
    extension::Hook,
};
use pi_session::compaction::{Budget, Plan, estimate_tokens, plan};
use serde_json::json;

use crate::{
    Conversation,
    summary::{OF_HISTORY, OF_TURN_START, Summariser, with_focus},
};

/// After this many failures in a row, only the user starts a compaction.
const MAX_FAILURES: u32 = 3;

/// One attempt.
struct Job<'a> {
    reason: CompactionReason,
    instructions: Option<String>,
    budget: Budget,
    cancel: &'a CancellationToken,
}

impl Conversation {
    /// Compacts if the context leaves too little room for a reply.
    pub(crate) async fn compact_if_full(&self, cancel: &CancellationToken) {
        if let Some(model) = self.sized_model() {
            self.compact_to_fit(model, cancel).await;
        }
    }

    /// The same for a model with other limits.
    pub(crate) async fn compact_to_fit(&self, model: Arc<Model>, cancel: &CancellationToken) {
        let (budget, tokens) = (self.budget_for(&model), || self.with_log(|log| log.context().tokens()));
        if self.config().compaction.enabled && budget.is_exceeded(tokens(), model.context_window) {
            self.compact_within(budget, CompactionReason::Threshold, cancel).await;
        }
    }

    /// Compacts within a run. `true` if it did.
    pub(crate) async fn compact_unasked(&self, reason: CompactionReason, cancel: &CancellationToken) -> bool {
        self.compact_within(self.budget(), reason, cancel).await
    }

    async fn compact_within(
        &self,
        usual: Budget,
        reason: CompactionReason,
        cancel: &CancellationToken,
    ) -> bool {
        if cancel.is_cancelled() || self.failed_compactions.load(Ordering::Relaxed) >= MAX_FAILURES {
            return false;
        }
        let Some((plan, budget)) = self.plan_compaction(usual, reason) else { return false };
        let Ok(claim) = self.begin_summary(cancel.child_token()) else { return false };
        self.tell(&Event::CompactionStart { reason });
        let job = Job { reason, instructions: None, budget, cancel: &claim.cancel };
        let outcome = self.summarise_and_save(plan, &job).await;
        let has_failed = outcome.is_err() && !claim.cancel.is_cancelled();
        if has_failed && self.failed_compactions.fetch_add(1, Ordering::Relaxed) + 1 == MAX_FAILURES {
            let notice =
                format!("Compaction failed {MAX_FAILURES} times in a row, and now waits for /compact.");
            self.notify([Diagnostic::warning(notice)]);
        }
        self.end_compaction(&job, outcome).await.is_ok()
    }

    pub(crate) async fn compact_on_request(
        &self,
        instructions: Option<String>,
    ) -> Result<Arc<CompactionResult>> {
        let reason = CompactionReason::Manual;
        self.abort().await;
        let claim = self.begin_summary(CancellationToken::new())?;
        self.tell(&Event::CompactionStart { reason });
        let job = Job { reason, instructions, budget: self.budget(), cancel: &claim.cancel };
        let outcome = match self.plan_compaction(job.budget, reason) {
            Some((plan, _)) => self.summarise_and_save(plan, &job).await,
            None => Err(Error::new("Nothing to compact: all the messages are recent enough to keep.")),
        };
        self.end_compaction(&job, outcome).await
    }

    fn budget(&self) -> Budget {
        self.budget_for(&self.sized_model().unwrap_or_default())
    }

    fn budget_for(&self, model: &Model) -> Budget {
        let settings = self.config();
        let reserve_tokens = settings.compaction.reserve_tokens(&model.key());
        Budget { reserve_tokens, keep_recent_tokens: settings.compaction.keep_recent_tokens(&model.key()) }
            .fit(model.context_window)
    }

    fn plan_compaction(&self, usual: Budget, reason: CompactionReason) -> Option<(Plan, Budget)> {
        let mut kept_sizes = vec![usual.keep_recent_tokens];
        if reason == CompactionReason::Overflow {
            // The real window is smaller than the settings suppose. Keep little more than the last message, or nothing.
            kept_sizes.extend([self.messages().last().map_or(0, |last| estimate_tokens(last)) + 1, 1]);
        }
        let mut budgets =
            kept_sizes.into_iter().map(|keep_recent_tokens| Budget { keep_recent_tokens, ..usual });
        self.with_log(|log| budgets.find_map(|budget| Some((plan(log.context(), budget)?, budget))))
    }

    async fn summarise_and_save(&self, plan: Plan, job: &Job<'_>) -> Result<CompactionResult> {
        let supplied = self.supplied_compaction(&plan, job).await;
        let from_hook = supplied.is_some();
        let mut result = match supplied {
            Some(result) => result,
            None if job.cancel.is_cancelled() => CompactionResult::default(),
            None => self.write_summary(plan, job).await?,
        };
        if job.cancel.is_cancelled() {
            return Err(Error::new("Compaction cancelled"));
        }
        let entry = self.append(EntryBody::Compaction(Compaction {
            summary: result.summary.clone(),
            first_kept_entry_id: result.first_kept_entry_id.clone(),
            tokens_before: result.tokens_before,
            details: result.details.clone(),
            usage: result.usage,
            from_hook: Some(from_hook),
            system_message: None,
        }));
        self.failed_compactions.store(0, Ordering::Relaxed);
        result.estimated_tokens_after =
            Some(self.messages().iter().map(|message| estimate_tokens(message)).sum());
        let event = || json!({"compactionEntry": entry, "fromExtension": from_hook, "reason": job.reason, "willRetry": job.will_retry()});
        self.announce("session_compact", event).await;
        Ok(result)
    }

    /// An extension's summary, if one supplies a sound one. An extension's veto cancels the job.
    async fn supplied_compaction(&self, plan: &Plan, job: &Job<'_>) -> Option<CompactionResult> {
        /// The branch is written straight to text: as a tree of values, it takes ten times the room.
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        struct BeforeCompact {
            #[serde(flatten)]
            details: serde_json::Value,
            branch_entries: Vec<std::sync::Arc<pi_protocol::Entry>>,
        }
        let event = || BeforeCompact {
            branch_entries: self.branch(),
            details: json!({
                "preparation": {
                    "firstKeptEntryId": plan.first_kept_entry_id,
                    "messagesToSummarize": plan.history,
                    "turnPrefixMessages": plan.turn_prefix,
                    "isSplitTurn": !plan.turn_prefix.is_empty(),
                    "tokensBefore": plan.tokens_before,
                    "previousSummary": plan.previous_summary,
                    "fileOps": {"read": plan.files.read_files, "written": [], "edited": plan.files.modified_files},
                    "settings": {
                        "enabled": self.config().compaction.enabled,
                        "reserveTokens": job.budget.reserve_tokens,
                        "keepRecentTokens": job.budget.keep_recent_tokens,
                    },
                },
                "customInstructions": job.instructions,
                "reason": job.reason,
                "willRetry": job.will_retry(),
            }),
        };
        let answer = self.own_extensions()?.session_hook(Hook::SessionBeforeCompact, event, job.cancel).await;
        if answer.cancel {
            job.cancel.cancel();
        }
        answer.compaction.filter(|supplied| !supplied.summary.trim().is_empty())
    }

    async fn write_summary(&self, plan: Plan, job: &Job<'_>) -> Result<CompactionResult> {
        let source = SummarySource::Compaction { reason: job.reason };
        let mut summariser = Summariser::new(self, source, job.budget.reserve_tokens, job.cancel)?;
        let focus = job.instructions.as_deref();
        let earlier = plan.previous_summary.as_deref();
        let mut summary =
            summariser.summarise(&plan.history, earlier, &with_focus(OF_HISTORY, focus)).await?;
        let turn_start =
            summariser.summarise(&plan.turn_prefix, None, &with_focus(OF_TURN_START, focus)).await?;
        if !turn_start.is_empty() {
            summary += &format!("\n\n## The current turn so far\n\n{turn_start}");
        }
        if summary.is_empty() {
            return Err(Error::new("the older messages hold nothing to summarise"));
        }
        Ok(CompactionResult {
            summary: summary.trim_start().to_owned() + &plan.files.appendix(),
            first_kept_entry_id: plan.first_kept_entry_id,
            tokens_before: plan.tokens_before,
            estimated_tokens_after: None,
            usage: Some(summariser.usage),
            details: Some(plan.files.details()),
        })
    }

    async fn end_compaction(
        &self,
        job: &Job<'_>,
        outcome: Result<CompactionResult>,
    ) -> Result<Arc<CompactionResult>> {
        let (reason, outcome) = (job.reason, outcome.map(Arc::new));
        let aborted = outcome.is_err() && job.cancel.is_cancelled();
        let error_message =
            outcome.as_ref().err().filter(|_| !aborted).map(|error| format!("Compaction failed: {error}"));
        self.tell(&Event::CompactionEnd {
            reason,
            result: outcome.clone().ok(),
            aborted,
            will_retry: outcome.is_ok() && job.will_retry(),
            error_message: error_message.clone(),
        });
        if outcome.is_err() {
            let event = || json!({"reason": reason, "errorMessage": error_message, "aborted": aborted, "willRetry": false});
            self.announce("session_compact_failed", event).await;
        }
        outcome
    }
}

impl Job<'_> {
    fn will_retry(&self) -> bool {
        self.reason == CompactionReason::Overflow
    }
}
