//! Compacts the context with a handoff that the working model writes while it still has everything in view.
//!
//! The extension decides when, and supplies the summary. pi chooses the messages to keep and saves the result.

mod handoff;
mod redact;
mod summary;

use pi_common::register_once;
use pi_sdk::StopReason;
use pi_sdk::prelude::*;

use crate::handoff::{Handoff, Next};

const MAX_PERCENT: u64 = 85;
const MAX_TOKENS: u64 = 250_000;
const REQUEST: &str = "handoff-request";
const WORK: &str = "handoff";

#[derive(Default)]
enum Phase {
    #[default]
    Watching,
    /// The model's next reply should be a handoff.
    Asked,
    /// pi is about to ask for the summary. `None` if the model's reply was of no use.
    Compacting(Option<Handoff>),
    /// An attempt is over. There is no other until a turn ends below the limit, so that attempts can't loop.
    Resting,
}

#[derive(Default)]
struct Cycle {
    phase: Phase,
    /// What follows the compaction. `None` if the user has stopped it.
    next: Option<Next>,
}

#[derive(Default, Deserialize)]
struct Settings {
    enabled: Option<bool>,
}

fn setup(pi: &mut Extension) {
    pi.require("conversation", "To read the handoff, and the messages to summarise");
    pi.require("steer", "To ask for a handoff, supply it as the summary and resume the work");
    pi.require("agents", "To have a summary written when there is no handoff");
    pi.hook(supply_summary);
    // A run with no UI and no tool call is over after one turn, and needs no handoff.
    pi.on(async |_: event::UiStart| watch_turns());
    pi.on(async |_: event::ToolExecutionStart| watch_turns());
}

fn watch_turns() -> Result<()> {
    register_once(|pi| pi.hook(after_turn))
}

fn enter(phase: Phase) {
    with_state(|cycle: &mut Cycle| cycle.phase = phase);
}

async fn after_turn(turn: hook::TurnEnd) -> Result<Option<hook::NextStep>> {
    let has_failed = matches!(turn.message.stop_reason, Some(StopReason::Error | StopReason::Aborted));
    let phase = with_state(|cycle: &mut Cycle| std::mem::take(&mut cycle.phase));
    match phase {
        Phase::Asked if has_failed => return withdraw(turn).map(Some),
        Phase::Asked => return accept(turn).map(Some),
        Phase::Watching if !has_failed && is_due(&turn)? => return ask(turn).map(Some),
        // A queued prompt has run since the handoff was written, so it is out of date.
        Phase::Compacting(Some(_)) => enter(Phase::Compacting(None)),
        Phase::Resting if !has_failed && !is_full() => {}
        phase => enter(phase),
    }
    Ok(None)
}

fn is_full() -> bool {
    session::context_usage().is_some_and(|usage| {
        let limit = (usage.context_window * MAX_PERCENT / 100).min(MAX_TOKENS);
        limit > 0 && usage.tokens.is_some_and(|tokens| tokens >= limit)
    })
}

fn is_due(turn: &hook::TurnEnd) -> Result<bool> {
    // With no UI, the last reply is pi's output, and nothing will follow it.
    let is_over = turn.tool_results.is_empty() && !env::has_ui();
    Ok(!is_over && is_full() && env::setting::<Settings>("compaction")?.enabled != Some(false))
}

fn ask(turn: hook::TurnEnd) -> Result<hook::NextStep> {
    register_once(listen)?;
    let next = if turn.tool_results.is_empty() { Next::Done } else { Next::Continue };
    with_state(|cycle: &mut Cycle| *cycle = Cycle { phase: Phase::Asked, next: Some(next) });
    pause_deliveries(true);
    let mut entries = turn.entries;
    entries.push(Entry::custom_message(Message::custom(REQUEST, handoff::request()).hidden()));
    Ok(hook::NextStep { entries: Some(entries), go_on: true })
}

fn listen(pi: &mut Extension) {
    pi.on(async |failure: event::SessionCompactFailed| {
        with_state(|cycle: &mut Cycle| {
            if failure.aborted && !matches!(cycle.phase, Phase::Asked) {
                cycle.next = None;
            }
        });
        Ok(())
    });
    // The user stopped the run before the request went out.
    pi.on(async |_: event::AgentSettled| {
        if with_state(|cycle: &mut Cycle| matches!(cycle.phase, Phase::Asked)) {
            enter(Phase::Watching);
            pause_deliveries(false);
        }
        Ok(())
    });
}

/// Takes the request back, so that it doesn't compete with the user's next prompt.
fn withdraw(turn: hook::TurnEnd) -> Result<hook::NextStep> {
    pause_deliveries(false);
    Ok(hook::NextStep { entries: Some([turn.entries, hide_exchange(false)?].concat()), go_on: false })
}

fn accept(turn: hook::TurnEnd) -> Result<hook::NextStep> {
    let is_working = !turn.tool_results.is_empty();
    let is_whole = turn.message.stop_reason == Some(StopReason::Stop) && !is_working;
    let handoff = Handoff::parse(&turn.message.text()).filter(|_| is_whole);
    let mut entries = turn.entries;
    entries.extend(hide_exchange(handoff.is_some())?);
    with_state(|cycle: &mut Cycle| {
        cycle.next =
            handoff.as_ref().map(|it| it.next).or(is_working.then_some(Next::Continue)).or(cycle.next);
        cycle.phase = Phase::Compacting(handoff);
    });

    let (id, kind, title) = (WORK.into(), "compaction".into(), "Handoff".into());
    work::put(work::Item { id, kind, title, running: true, keeps_open: true, details: None });
    task::spawn(async move {
        let outcome = compact_and_resume(is_working).await;
        pause_deliveries(false);
        work::remove(WORK);
        outcome
    });
    Ok(hook::NextStep { entries: Some(entries), go_on: false })
}

/// Keeps the request, and a reply that becomes the summary, out of the recent messages that survive.
fn hide_exchange(with_reply: bool) -> Result<Vec<Entry>> {
    let branch = session::branch()?;
    let request = branch.iter().rfind(|entry| entry.custom_type == REQUEST);
    let is_reply = |entry: &&Entry| entry.message.as_ref().is_some_and(|it| it.role == Role::Assistant);
    let reply = branch.iter().rfind(is_reply).filter(|_| with_reply);
    let edit = |entry: &Entry| json!({"type": "context_edit", "targetId": entry.id, "replacement": null});
    request.into_iter().chain(reply).map(|entry| Ok(Entry::deserialize(edit(entry))?)).collect()
}

async fn compact_and_resume(interrupt: bool) -> Result<()> {
    if !interrupt {
        session::wait_for_idle().await;
    }
    // pi may have reached its own threshold and asked for the summary already.
    if with_state(|cycle: &mut Cycle| matches!(cycle.phase, Phase::Compacting(_))) {
        // pi shows a failure itself, and the interrupted work goes on without a compaction.
        if let Err(error) = steering::compact(None).await {
            env::log(env::Level::Warning, format!("{error:#}"));
        }
    }
    enter(Phase::Resting);
    if with_state(|cycle: &mut Cycle| cycle.next.take()) == Some(Next::Continue) {
        let resume = Message::custom("handoff-resume", handoff::RESUME).hidden();
        steering::send_and_wake(&resume, steering::Delivery::FollowUp)?;
    }
    Ok(())
}

async fn supply_summary(event: hook::SessionBeforeCompact) -> Result<Option<hook::CompactionChoice>> {
    let written = match with_state(|cycle: &mut Cycle| std::mem::replace(&mut cycle.phase, Phase::Resting)) {
        Phase::Compacting(handoff) => handoff,
        Phase::Asked => {
            enter(Phase::Asked);
            if event.reason == "threshold" {
                return Ok(Some(hook::CompactionChoice { cancel: true, compaction: None }));
            }
            None
        }
        Phase::Watching | Phase::Resting => None,
    };
    let handoff = match written {
        Some(handoff) => Ok(handoff),
        None => summary::write(event.custom_instructions.as_deref()).await,
    };
    match handoff {
        Ok(handoff) => Ok(Some(hook::CompactionChoice {
            cancel: false,
            compaction: Some(summary::finish(&handoff, event)?),
        })),
        Err(error) => {
            ui::warn(format!("No handoff could be written, so pi writes its own summary: {error:#}"));
            Ok(None)
        }
    }
}

fn pause_deliveries(paused: bool) {
    bus::emit("compaction:delivery-pause", json!({"paused": paused}));
}

extension!(setup);
