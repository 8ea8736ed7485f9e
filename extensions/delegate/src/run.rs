//! One child agent, from its task to its result.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::pending;
use std::rc::Rc;

use pi_common::jobs::{self, Signal, Summary};
use pi_common::{describe, one_line};
use pi_sdk::StopReason;
use pi_sdk::futures::{FutureExt, select_biased};
use pi_sdk::prelude::*;

const MAX_MINUTES: u64 = 60;
const MAX_TOKENS: u64 = 60_000_000;
const RECENT_MESSAGES: usize = 6;
const RECENT_CHARACTERS: usize = 1000;

enum Ending {
    Done(String),
    Error(String),
    Cancelled,
}

#[derive(Default)]
struct Progress {
    tokens: u64,
    cost: f64,
    recent: VecDeque<String>,
    ending: Option<Ending>,
}

impl Progress {
    fn state(&self) -> &'static str {
        match self.ending {
            None => "running",
            Some(Ending::Done(_)) => "done",
            Some(Ending::Error(_)) => "error",
            Some(Ending::Cancelled) => "cancelled",
        }
    }

    fn note(&mut self, message: &Message) {
        if message.role != Role::System {
            self.recent.push_back(describe(message, RECENT_CHARACTERS));
            self.recent.drain(..self.recent.len().saturating_sub(RECENT_MESSAGES));
        }
    }

    fn count(&mut self, agent: &agent::Agent) {
        let state = agent.state();
        (self.tokens, self.cost) = (state.tokens.total, state.cost);
    }

    fn last_messages(&self) -> String {
        self.recent.iter().fold("Last messages:".to_owned(), |text, message| text + "\n" + message)
    }
}

pub struct Run {
    pub id: String,
    task: String,
    /// Dropped at the run's end, which stops the processes that the child left.
    agent: RefCell<Option<Rc<agent::Agent>>>,
    progress: RefCell<Progress>,
    cancelled: Signal,
    ended: Signal,
    /// Whether the model needs no report of its end.
    collected: Cell<bool>,
    is_listed: Cell<bool>,
}

impl Run {
    pub fn start(id: String, task: String, agent: agent::Agent, in_background: bool) -> Rc<Self> {
        let agent = Rc::new(agent);
        let run = Rc::new(Self {
            id,
            task,
            agent: RefCell::new(Some(agent.clone())),
            progress: RefCell::default(),
            cancelled: Signal::default(),
            ended: Signal::default(),
            collected: Cell::new(!in_background),
            is_listed: Cell::new(true),
        });
        run.list();
        task::spawn(run.clone().drive(agent));
        run
    }

    async fn drive(self: Rc<Self>, agent: Rc<agent::Agent>) -> Result<()> {
        let ending = select_biased! {
            () = self.cancelled.raised().fuse() => Ending::Cancelled,
            reply = agent.prompt(&self.task).fuse() => ending_of(reply),
            () = self.watch(&agent).fuse() => Ending::Error(format!("It reached the limit of {MAX_TOKENS} tokens.")),
            () = time::sleep(Duration::from_secs(MAX_MINUTES * 60)).fuse() => {
                Ending::Error(format!("It reached the limit of {MAX_MINUTES} minutes."))
            }
        };
        // The last events may not have been read yet.
        let mut last = Progress { ending: Some(ending), ..Progress::default() };
        let messages = agent.messages().unwrap_or_default();
        messages[messages.len().saturating_sub(RECENT_MESSAGES)..].iter().for_each(|it| last.note(it));
        last.count(&agent);
        self.progress.replace(last);
        drop((agent, self.agent.take()));
        self.list();
        self.ended.raise();

        let message = Message::custom("delegate-result", output::head(&self.describe()));
        let outcome = jobs::report(&message, &self.collected, true).await;
        self.list();
        outcome
    }

    /// Keeps the shared list up to date, and returns once the child has used too many tokens.
    async fn watch(&self, agent: &agent::Agent) {
        while let Some(event) = agent.next_event().await {
            let agent::Event::MessageEnd(event::MessageEnd { message }) = event else { continue };
            self.progress.borrow_mut().note(&message);
            self.progress.borrow_mut().count(agent);
            self.list();
            if self.progress.borrow().tokens >= MAX_TOKENS {
                return;
            }
        }
        pending().await
    }

    pub async fn ended(&self) {
        self.ended.raised().await;
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.progress.borrow().ending, Some(Ending::Done(_)))
    }

    pub fn send(&self, message: &str) -> Result<()> {
        let agent = self.agent.borrow();
        let agent = agent.as_ref().with_context(|| format!("{} has ended. Start another.", self.id))?;
        agent.send(message, steering::Delivery::Steer)
    }

    pub fn cancel(&self) {
        self.collected.set(true);
        self.cancelled.raise();
    }

    /// Cancels it, and takes it off the shared list for good.
    pub fn forget(&self) {
        self.cancel();
        self.is_listed.set(false);
        work::remove(&self.id);
    }

    /// Describes it to the model, which then needs no report if it has ended.
    pub fn collect(&self) -> String {
        if self.progress.borrow().ending.is_some() {
            self.collected.set(true);
        }
        self.describe()
    }

    pub fn headline(&self) -> String {
        format!("{} ({}): {}", self.id, one_line(&self.task, 60), self.progress.borrow().state())
    }

    fn describe(&self) -> String {
        let progress = self.progress.borrow();
        let body = match &progress.ending {
            Some(Ending::Done(report)) => report.clone(),
            Some(Ending::Error(cause)) => format!("{cause}\n\n{}", progress.last_messages()),
            Some(Ending::Cancelled) | None => progress.last_messages(),
        };
        format!("{}\n\n{body}", self.headline())
    }

    fn list(&self) {
        if !self.is_listed.get() {
            return;
        }
        let progress = self.progress.borrow();
        let summary = Summary {
            state: progress.state().to_owned(),
            tokens: Some(progress.tokens),
            cost: Some(progress.cost),
            detail: format!(
                "Task: {}\n{}",
                one_line(&self.task, RECENT_CHARACTERS),
                progress.last_messages()
            ),
        };
        work::put(work::Item {
            id: self.id.clone(),
            kind: "delegate".into(),
            title: one_line(&self.task, 80),
            running: progress.ending.is_none() || !self.collected.get(),
            keeps_open: true,
            details: Some(json!(summary)),
        });
    }
}

fn ending_of(reply: Result<Message>) -> Ending {
    let reply = match reply {
        Ok(reply) => reply,
        Err(error) => return Ending::Error(format!("{error:#}")),
    };
    match reply.stop_reason {
        Some(StopReason::Aborted) => Ending::Cancelled,
        Some(StopReason::Error) => {
            Ending::Error(reply.error_message.unwrap_or_else(|| "Its model failed.".into()))
        }
        Some(StopReason::Length) => Ending::Error("Its reply was cut off at the model's limit.".into()),
        _ if reply.text().trim().is_empty() => Ending::Error("It ended without a report.".into()),
        _ => Ending::Done(reply.text()),
    }
}
