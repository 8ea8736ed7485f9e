//! Cost limits for a run and for a day.
//!
//! Every process adds what it spends to `spending/DATE.jsonl` in the agent folder, a line per paid request.

use std::{
    fs::OpenOptions,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use pi_config::settings::SpendingLimit;
use pi_protocol::{AssistantMessage, Message, Model, StopReason, Usage, json};
use pi_session::compaction::estimate_tokens;
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

/// The money spent by a conversation, its child agents and its extensions.
pub(crate) struct Spending {
    folder: PathBuf,
    this_run: Mutex<f64>,
}

#[derive(Serialize, Deserialize)]
struct Payment {
    version: u32,
    dollars: f64,
}

/// An estimate of what a reply cost beyond its reported usage. Most APIs send their counts last, so a reply that is
/// stopped or breaks off has none, and is billed all the same.
pub(crate) fn unreported_cost(model: &Model, prompt: &[Arc<Message>], reply: &AssistantMessage) -> f64 {
    let has_counts = reply.usage.context_tokens() > 0 || reply.usage.cost.total > 0.0;
    let is_whole = !matches!(reply.stop_reason, StopReason::Error | StopReason::Aborted);
    if reply.content.is_empty() || has_counts && is_whole {
        return 0.0;
    }
    let input = if has_counts { 0 } else { prompt.iter().map(|message| estimate_tokens(message)).sum() };
    let output = estimate_tokens(&Message::Assistant(reply.clone())).saturating_sub(reply.usage.output);
    pi_providers::price(model, Usage { input, output, ..Usage::default() }).cost.total
}

impl Spending {
    pub fn new(agent_folder: &Path) -> Self {
        Self { folder: agent_folder.join("spending"), this_run: Mutex::default() }
    }

    /// The user has sent a prompt.
    pub fn begin_run(&self) {
        *self.this_run.lock() = 0.0;
    }

    pub fn add(&self, dollars: f64) -> pi_files::Result<()> {
        if dollars <= 0.0 {
            return Ok(());
        }
        *self.this_run.lock() += dollars;
        let mut line = Vec::new();
        json::append_line(&mut line, &Payment { version: FORMAT_VERSION, dollars });
        pi_files::create_private_dir(&self.folder)?;
        let path = self.today();
        let file = OpenOptions::new().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(&line))
            .map_err(pi_files::Error::io("record spending in", &path))
    }

    /// Says why no further request may be made, if that is so.
    pub fn check(&self, limit: SpendingLimit) -> Result<(), String> {
        let this_run = *self.this_run.lock();
        if let Some(limit) = limit.per_run.filter(|&limit| this_run >= limit) {
            return Err(format!(
                "Stopped at the spending limit: this run has cost ${this_run:.4} of ${limit}. Send another prompt \
                 to go on (pi -c), or raise --max-cost or the setting spendingLimit.perRun."
            ));
        }
        let Some(limit) = limit.per_day else { return Ok(()) };
        let payments =
            pi_files::read_text(&self.today()).map_err(|error| error.to_string())?.unwrap_or_default();
        let payments = payments.lines().filter_map(|line| serde_json::from_str::<Payment>(line).ok());
        match payments.fold(0.0, |sum, payment| sum + payment.dollars) {
            today if today >= limit => Err(format!(
                "Stopped at the daily spending limit: today has cost ${today:.4} of ${limit}. Go on tomorrow \
                 (pi -c), or raise --max-daily-cost or the setting spendingLimit.perDay."
            )),
            _ => Ok(()),
        }
    }

    fn today(&self) -> PathBuf {
        self.folder.join(format!("{}.jsonl", jiff::ZonedDateTime::now().date()))
    }
}
