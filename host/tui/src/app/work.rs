//! What is going on, for the line above the editor and for Escape.

use std::time::{Duration, Instant};

use pi_protocol::theme::Token;
use pi_protocol::{Event, RetryNotice};
use tokio::task::AbortHandle;

use crate::context::Context;
use crate::input::Action;
use crate::slots::Slots;
use crate::text::{self, Line, format};
use crate::transcript::Ticket;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SPINNER_STEP: Duration = Duration::from_millis(100);

/// A command of the user's that takes a while.
pub struct Job {
    pub label: &'static str,
    /// `None` when it is the conversation that must be told to stop.
    pub abort: Option<AbortHandle>,
}

#[derive(Default)]
pub struct Work {
    is_running: bool,
    is_compacting: bool,
    /// How many compactions have ended.
    pub compactions: usize,
    /// The attempt to come, and when.
    retry: Option<(RetryNotice, Instant)>,
    /// The `!` command that is running.
    pub shell: Option<Ticket>,
    pub job: Option<Job>,
    since: Option<Instant>,
}

impl Work {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::AgentStart => (self.is_running, self.retry) = (true, None),
            Event::AgentSettled { .. } => (self.is_running, self.retry) = (false, None),
            Event::CompactionStart { .. } => self.is_compacting = true,
            Event::CompactionEnd { .. } => {
                (self.is_compacting, self.retry, self.compactions) = (false, None, self.compactions + 1)
            }
            Event::AutoRetryStart(notice) | Event::SummarizationRetryScheduled(notice) => {
                self.retry = Some((notice.clone(), Instant::now()));
            }
            Event::AutoRetryEnd { .. }
            | Event::SummarizationRetryAttemptStart(_)
            | Event::SummarizationRetryFinished => {
                self.retry = None;
            }
            _ => {}
        }
    }

    pub fn is_agent_busy(&self) -> bool {
        self.is_running || self.is_compacting
    }

    pub fn is_busy(&self) -> bool {
        self.is_agent_busy() || self.shell.is_some() || self.job.is_some()
    }

    /// How often the indicator moves.
    pub fn step(slots: &Slots) -> Duration {
        let interval = slots.indicator.get().and_then(|indicator| indicator.interval_ms);
        interval.map_or(SPINNER_STEP, |interval| Duration::from_millis(interval.clamp(16, 1_000)))
    }

    /// `⠋ Working 12s · escape stops`, or nothing when idle.
    pub fn render(&mut self, slots: &Slots, context: &Context) -> Line {
        self.since = self.is_busy().then(|| self.since.unwrap_or_else(Instant::now));
        let Some(elapsed) = self.since.map(|since| since.elapsed()) else { return Line::default() };
        let one_line = |text: &str, token| text::from_ansi(text, context.fg(token)).swap_remove(0);
        let label = match (&self.retry, &self.job) {
            (Some((RetryNotice { attempt, max_attempts, delay_ms, .. }, since)), _) => {
                let left =
                    Duration::from_millis(*delay_ms).saturating_sub(since.elapsed()).as_secs_f32().ceil();
                context.line(format!("Retry {attempt} of {max_attempts} in {left}s"), Token::Warning)
            }
            (_, Some(job)) => context.line(job.label, Token::Text),
            _ if self.is_compacting => context.line("Compacting", Token::Text),
            _ if !self.is_running => context.line("Running", Token::Text),
            _ if slots.working_hidden.get().is_some() => return Line::default(),
            _ => one_line(slots.working_message.get().map_or("Working", String::as_str), Token::Text),
        };
        let turn = (elapsed.as_millis() / Self::step(slots).as_millis()) as usize;
        let sign = match slots.indicator.get().map(|indicator| &indicator.frames) {
            Some(frames) if frames.is_empty() => Line::default(),
            Some(frames) => one_line(&frames[turn % frames.len()], Token::Accent).then(Line::spaces(1)),
            None => context.line(format!("{} ", SPINNER[turn % SPINNER.len()]), Token::Accent),
        };
        let clock = context.line(format!(" · {} · ", format::duration(elapsed)), Token::Dim);
        sign.then(label).then(clock).then(context.hints([(Action::Interrupt, "stops")]))
    }
}
