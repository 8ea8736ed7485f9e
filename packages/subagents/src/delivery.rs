//! Starts runs, and gets each one's result to its parent exactly once: to a call that waits, or else as a message.

use std::pin::pin;
use std::rc::Rc;

use pi_sdk::futures::future::{Either, join, select};
use pi_sdk::prelude::*;
use pi_sdk::steering::Delivery;

use crate::child::Status;
use crate::fleet::{self, Run};
use crate::plan::Plan;
use crate::{report, runner, supervisor};

/// The type of the messages that carry results.
pub const RESULT: &str = "subagent-result";

/// Starts a run. Returns its result, or a note that it goes on in the background.
pub async fn start(plan: Plan) -> ToolOutput {
    let in_background = plan.in_background;
    let run = fleet::add(plan);
    if run.is_nested {
        // No message can wake a child, and only work within its call counts as its own. So it always waits.
        stop_if_cancelled(&run, join(runner::execute(&run), watch(&run, || false))).await;
        return collect(&run);
    }
    list(&run, true);
    task::spawn(run_and_deliver(run.clone()));
    let note = if in_background {
        "Its result will arrive as a message: carry on or end your turn, and don't poll."
    } else {
        let _waiting = Waiting::on(&run);
        stop_if_cancelled(&run, watch(&run, supervisor::has_questions)).await;
        if !run.is_active() || run.is_collected.get() {
            return collect(&run);
        }
        "A child has a question. Answer it with subagent_supervisor, then call bg_wait."
    };
    ToolOutput::from(format!("Run {} is in the background. {note}", run.id))
        .with_details(report::details(&run))
}

/// Waits for any or all of these runs, and returns the results that have not been handed over.
pub async fn wait(runs: &[Rc<Run>], for_all: bool, limit: Duration) -> String {
    let _waiting: Vec<_> = runs.iter().map(|run| Waiting::on(run)).collect();
    let has_ended = |run: &Rc<Run>| !run.is_active();
    let is_over = || if for_all { runs.iter().all(has_ended) } else { runs.iter().any(has_ended) };
    drop(time::timeout(limit, fleet::until(|| is_over() || supervisor::has_questions())).await);

    let describe = |run: &Rc<Run>| match run.is_active() {
        true => format!("Run {} is still going.", run.id),
        false if run.is_collected.get() => format!("Run {} has ended, and you have had its result.", run.id),
        false => collect(run).text(),
    };
    runs.iter().map(describe).chain(supervisor::pending()).collect::<Vec<_>>().join("\n\n")
}

async fn run_and_deliver(run: Rc<Run>) -> Result<()> {
    runner::execute(&run).await;
    fleet::until(|| run.waiters.get() == 0).await;
    // Until the parent's turn is over, it may still ask for the result itself.
    if !run.is_collected.get() {
        session::wait_for_idle().await;
    }
    let sent = if run.is_collected.get() { Ok(()) } else { send(&run) };
    list(&run, false);
    sent
}

fn send(run: &Run) -> Result<()> {
    let text = format!("Background run {} has ended.\n\n{}", run.id, collect(run).text());
    let message = Message::custom(RESULT, output::head(&text)).with_details(report::details(run));
    if run.children().any(|child| matches!(child.status(), Status::Done | Status::Failed)) {
        steering::send_and_wake(&message, Delivery::FollowUp)
    } else {
        steering::send(&message, Delivery::FollowUp)
    }
}

fn collect(run: &Run) -> ToolOutput {
    run.is_collected.set(true);
    report::result(run)
}

/// Keeps print mode open while the result is to come, and shows the run to other extensions.
fn list(run: &Run, running: bool) {
    let agents: Vec<_> = run.children().map(|child| child.job.agent.as_str()).collect();
    work::put(work::Item {
        id: run.id.clone(),
        kind: "subagent".into(),
        title: agents.join(", "),
        running,
        keeps_open: true,
        details: Some(report::details(run)),
    });
}

/// Shows a live row for each child, until the run ends or the caller is needed.
async fn watch(run: &Run, is_needed: impl Fn() -> bool) {
    let mut shown = String::new();
    fleet::until(|| {
        let rows = report::rows(run.children());
        if rows != shown {
            call::update(rows.as_str());
            shown = rows;
        }
        !run.is_active() || is_needed()
    })
    .await;
}

async fn stop_if_cancelled(run: &Run, work: impl Future) {
    if let Either::Right((_, work)) = select(pin!(work), pin!(call::cancelled())).await {
        run.is_collected.set(true);
        run.children().for_each(|child| child.halt(Status::Stopped));
        work.await;
    }
}

/// While one exists, the run's result is not sent as a message.
struct Waiting<'a>(&'a Run);

impl<'a> Waiting<'a> {
    fn on(run: &'a Run) -> Self {
        run.waiters.update(|waiters| waiters + 1);
        Self(run)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.waiters.update(|waiters| waiters - 1);
        fleet::changed();
    }
}
