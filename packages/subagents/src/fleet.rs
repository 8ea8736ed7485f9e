//! The runs of this session, and waiting for them to change.

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use pi_sdk::futures::channel::oneshot;
use pi_sdk::prelude::*;

use crate::child::Child;
use crate::plan::Plan;
use crate::report;

/// How many runs are remembered once their results have been delivered.
const MAX_KEPT: usize = 100;
const WIDGET: &str = "subagents";

/// The children of one request.
pub struct Run {
    pub id: String,
    pub stages: Vec<Vec<Rc<Child>>>,
    pub chain_task: Option<String>,
    pub concurrency: usize,
    /// Whether a child agent started it, and so gets its result.
    pub is_nested: bool,
    /// How many calls are waiting for it.
    pub waiters: Cell<usize>,
    /// Whether its result has been handed over.
    pub is_collected: Cell<bool>,
}

impl Run {
    pub fn children(&self) -> impl Iterator<Item = &Rc<Child>> {
        self.stages.iter().flatten()
    }

    pub fn is_active(&self) -> bool {
        self.children().any(|child| child.is_active())
    }
}

#[derive(Default)]
struct Fleet {
    runs: Vec<Rc<Run>>,
    started: u64,
    widget: Option<ui::Placement>,
    shown: Vec<String>,
    watchers: Vec<oneshot::Sender<()>>,
}

/// Adds a run whose children are all queued.
pub fn add(plan: Plan) -> Rc<Run> {
    with_state(|fleet: &mut Fleet| {
        fleet.started += 1;
        let mut hasher = DefaultHasher::new();
        (time::now_ms(), env::info().pid, fleet.started).hash(&mut hasher);
        let id = format!("{:08x}", hasher.finish() >> 32);

        let mut number = 0;
        let mut child = |job| {
            number += 1;
            Rc::new(Child { id: format!("{id}.{number}"), job, progress: RefCell::default() })
        };
        let stages = plan.stages.into_iter().map(|jobs| jobs.into_iter().map(&mut child).collect()).collect();
        let run = Rc::new(Run {
            id,
            stages,
            chain_task: plan.chain_task,
            concurrency: plan.config.parallel.concurrency.max(1),
            is_nested: call::agent().is_some(),
            waiters: Cell::new(0),
            is_collected: Cell::new(false),
        });
        if fleet.runs.len() >= MAX_KEPT
            && let Some(oldest) = fleet.runs.iter().position(|run| run.is_collected.get() && !run.is_active())
        {
            work::remove(&fleet.runs.remove(oldest).id);
        }
        fleet.widget = plan.config.widget().filter(|_| env::has_ui());
        fleet.runs.push(run.clone());
        run
    })
}

pub fn runs() -> Vec<Rc<Run>> {
    with_state(|fleet: &mut Fleet| fleet.runs.clone())
}

pub fn children() -> Vec<Rc<Child>> {
    runs().iter().flat_map(|run| run.children().cloned()).collect()
}

/// The child behind one of pi's agent ids.
pub fn child_for(agent_id: &str) -> Option<Rc<Child>> {
    children().into_iter().find(|child| child.progress.borrow().state.id == agent_id)
}

/// Whether `id` is this child's id, or the start of its run's.
pub fn names(id: &str, child_id: &str) -> bool {
    let (run, number) = id.split_once('.').map_or((id, None), |(run, number)| (run, Some(number)));
    !run.is_empty()
        && child_id.starts_with(run)
        && number.is_none_or(|it| child_id.ends_with(&format!(".{it}")))
}

/// The run that an id names, and those of its children that it names.
pub fn find(id: &str) -> Result<(Rc<Run>, Vec<Rc<Child>>)> {
    let named = |run: &Run| run.children().filter(|child| names(id, &child.id)).cloned().collect::<Vec<_>>();
    let mut found = runs().into_iter().filter(|run| !named(run).is_empty());
    let run =
        found.next().with_context(|| format!("No run has the id `{id}`. The action `status` lists them."))?;
    ensure!(found.next().is_none(), "Several runs have an id that starts with `{id}`. Give more of it.");
    let children = named(&run);
    Ok((run, children))
}

/// Wakes whatever waits on the fleet, and draws the widget again.
pub fn changed() {
    let active: Vec<_> = children().into_iter().filter(|child| child.is_active()).collect();
    with_state(|fleet: &mut Fleet| {
        // Dropping a sender wakes its receiver.
        fleet.watchers.clear();
        let lines = fleet.widget.map(|_| report::widget(&active)).unwrap_or_default();
        match fleet.widget {
            _ if lines == fleet.shown => {}
            Some(placement) if !lines.is_empty() => ui::set_widget(WIDGET, &lines, placement),
            _ => ui::clear_widget(WIDGET),
        }
        fleet.shown = lines;
    });
}

/// Waits for the next change.
pub async fn next_change() {
    let (sender, receiver) = oneshot::channel();
    with_state(|fleet: &mut Fleet| fleet.watchers.push(sender));
    let _ = receiver.await;
}

/// Waits until a condition holds, testing it at each change.
pub async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        next_change().await;
    }
}
