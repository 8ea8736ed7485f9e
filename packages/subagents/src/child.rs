//! One child agent, from the queue to its result.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::rc::Rc;
use std::time::SystemTime;

use pi_sdk::StopReason;
use pi_sdk::agent::{Agent, Event};
use pi_sdk::futures::FutureExt;
use pi_sdk::futures::future::{Either, select};
use pi_sdk::prelude::*;
use pi_sdk::steering::Delivery;

use crate::fleet;
use crate::plan::Job;
use crate::worktree::Worktree;

/// The type of the session entries that let `resume` find a child after a restart.
pub const SAVED: &str = "subagent-child";

/// How long an aborted child gets to save its last message.
const GRACE: Duration = Duration::from_secs(1);
const MAX_RESULT_CHARACTERS: usize = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Queued,
    Running,
    Done,
    Failed,
    /// Paused, and can be resumed.
    Interrupted,
    /// Ended for good.
    Stopped,
    /// An earlier step of its chain failed.
    Skipped,
}

/// A line of a transcript.
#[derive(Clone)]
pub enum Line {
    Prompt(String),
    Reply(String),
    Call(String),
    Result(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    pub id: String,
    pub agent: String,
    pub status: Status,
    pub session_file: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
}

pub struct Child {
    /// The run's id, a dot and a number.
    pub id: String,
    pub job: Job,
    pub progress: RefCell<Progress>,
}

#[derive(Default)]
pub struct Progress {
    pub status: Status,
    /// How it was asked to end.
    halt: Option<Status>,
    agent: Option<Rc<Agent>>,
    /// What pi last said of it.
    pub state: agent::State,
    pub tool: Option<String>,
    pub started: Option<SystemTime>,
    pub ended: Option<SystemTime>,
    pub transcript: Vec<Line>,
    /// Its latest text, which in the end is its result.
    pub output: String,
    pub error: Option<String>,
    /// Where its files went.
    pub notes: Vec<String>,
}

impl Child {
    pub fn status(&self) -> Status {
        self.progress.borrow().status
    }

    pub fn is_active(&self) -> bool {
        matches!(self.status(), Status::Queued | Status::Running)
    }

    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.borrow_mut());
        fleet::changed();
    }

    /// Ends it early with this status, unless it has ended.
    pub fn halt(&self, status: Status) {
        self.update(|progress| match progress.status {
            Status::Queued => progress.status = status,
            Status::Running => progress.halt = Some(status),
            Status::Interrupted if status == Status::Stopped => progress.status = status,
            _ => {}
        });
    }

    pub fn steer(&self, message: &str, delivery: Delivery) -> Result<()> {
        let agent = self.progress.borrow().agent.clone();
        agent
            .with_context(|| format!("{} is not running. Use `resume` to continue it.", self.id))?
            .send(message, delivery)
    }

    /// Runs it to its end. A failure becomes its status.
    pub async fn run(&self, task: String) {
        if self.status() != Status::Queued {
            return;
        }
        self.update(|progress| (progress.status, progress.started) = (Status::Running, Some(time::now())));
        let outcome = self.in_own_folder(task).await;
        self.update(|progress| {
            let natural = if outcome.is_ok() { Status::Done } else { Status::Failed };
            progress.status = progress.halt.unwrap_or(natural);
            progress.error =
                outcome.err().filter(|_| progress.halt.is_none()).map(|error| format!("{error:#}"));
            (progress.ended, progress.tool) = (Some(time::now()), None);
        });
        if let Err(error) = session::append(SAVED, self.saved()) {
            ui::warn(format!("{} can't be resumed after a restart: {error:#}", self.id));
        }
    }

    pub fn saved(&self) -> Saved {
        let Progress { status, state, .. } = &*self.progress.borrow();
        Saved {
            id: self.id.clone(),
            agent: self.job.agent.clone(),
            status: *status,
            session_file: state.session_file.clone(),
            cwd: self.job.options.cwd.clone(),
            model: state.model.as_ref().map(model::Model::full_id),
        }
    }

    fn folder(&self) -> PathBuf {
        env::info().data_folder.join("runs").join(&self.id)
    }

    async fn in_own_folder(&self, task: String) -> Result<()> {
        let mut options = self.job.options.clone();
        let Some(base_ref) = &self.job.base_ref else { return self.converse(&options, task).await };
        let worktree = Worktree::add(self.folder(), base_ref).await?;
        options.cwd = Some(worktree.counterpart(options.cwd.as_deref()));
        let outcome = self.converse(&options, task).await;
        let note = worktree.finish().await?;
        self.update(|progress| progress.notes.push(note));
        outcome
    }

    async fn converse(&self, options: &agent::Options, mut task: String) -> Result<()> {
        if !self.job.reads.is_empty() {
            task =
                format!("First read these files, where they exist: {}\n\n{task}", self.job.reads.join(", "));
        }
        let agent = Rc::new(Agent::spawn(options).await?);
        self.update(|progress| (progress.state, progress.agent) = (agent.state(), Some(agent.clone())));
        let reply = self.prompt(&agent, task).await;
        while let Some(Some(event)) = agent.next_event().now_or_never() {
            self.observe(&agent, event);
        }
        self.update(|progress| (progress.state, progress.agent) = (agent.state(), None));

        let reply = reply?;
        if !reply.text().trim().is_empty() {
            self.update(|progress| progress.output = reply.text());
        }
        match reply.stop_reason {
            Some(StopReason::Error) => {
                bail!(reply.error_message.unwrap_or_else(|| "the model failed".into()))
            }
            Some(StopReason::Aborted | StopReason::ToolUse) => {
                bail!("its run was ended before it had finished")
            }
            Some(StopReason::Length) => bail!("its reply was cut off at the model's output limit"),
            _ => self.save_output().await,
        }
    }

    /// Waits for the last reply, following events meanwhile, unless the child is halted or runs out of time.
    async fn prompt(&self, agent: &Agent, task: String) -> Result<Message> {
        let follow = async {
            while let Some(event) = agent.next_event().await {
                self.observe(agent, event);
            }
            std::future::pending::<()>().await;
        };
        let halted = pin!(fleet::until(|| self.progress.borrow().halt.is_some()));
        let follow = pin!(follow);
        let cut_short = time::timeout(self.job.timeout, select(halted, follow));
        match select(pin!(agent.prompt(task)), pin!(cut_short)).await {
            Either::Left((reply, _)) => reply,
            Either::Right((cause, reply)) => {
                agent.abort();
                drop(time::timeout(GRACE, reply).await);
                cause?;
                bail!("it was halted")
            }
        }
    }

    fn observe(&self, agent: &Agent, event: Event) {
        match event {
            Event::ToolExecutionStart(start) => self.update(|progress| progress.tool = Some(start.tool_name)),
            Event::ToolExecutionEnd(_) => self.update(|progress| progress.tool = None),
            Event::MessageEnd(event::MessageEnd { message }) => self.update(|progress| {
                progress.state = agent.state();
                progress.transcript.extend(lines(&message));
                if message.role == Role::Assistant && !message.text().trim().is_empty() {
                    progress.output = message.text();
                }
            }),
            _ => {}
        }
    }

    async fn save_output(&self) -> Result<()> {
        let Some(name) = &self.job.output else { return Ok(()) };
        let (path, content) = (self.folder().join(name), self.progress.borrow().output.clone());
        if Path::is_relative(name) {
            fs::write(&path, content)?;
        } else {
            // Through the `write` tool, so that the guards judge the path.
            let written = agent::call_built_in("write", json!({"path": path, "content": content})).await?;
            ensure!(!written.is_error, "its output could not be saved: {}", written.text());
        }
        self.update(|progress| progress.notes.push(format!("Saved in {}", path.display())));
        Ok(())
    }
}

fn lines(message: &Message) -> Vec<Line> {
    let clipped = |text: String| text.chars().take(MAX_RESULT_CHARACTERS).collect();
    let line = |part: &Part| match (part, &message.role) {
        (Part::ToolCall { name, arguments, .. }, _) => {
            Some(Line::Call(clipped(format!("{name} {arguments}"))))
        }
        (Part::Text { text, .. }, Role::User) => Some(Line::Prompt(text.clone())),
        (Part::Text { text, .. }, Role::Assistant) => Some(Line::Reply(text.clone())),
        (Part::Text { text, .. }, Role::ToolResult) => Some(Line::Result(clipped(text.clone()))),
        _ => None,
    };
    message.content.iter().filter_map(line).collect()
}
