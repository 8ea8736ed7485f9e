//! The arguments of `subagent`. Their doc comments are what the model reads.

use pi_sdk::prelude::*;

/// Hand work to child agents. Give one of `agent`, `tasks`, `chain` or `action`. Built-in agents: scout (maps code),
/// researcher (web), evidence-auditor, worker (edits), reviewer, oracle (second opinion), delegate (general).
/// A child knows only its task, so make that complete.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Request {
    /// The agent to run, or for `get` to show.
    pub agent: Option<String>,
    /// What to do. In a chain, the value of {task}.
    pub task: Option<String>,
    /// Children to run in parallel.
    pub tasks: Vec<Task>,
    /// Steps to run in order. A task may use {task}, {previous} and {outputs.NAME}.
    pub chain: Vec<Step>,
    /// True by default: return a run id now, and deliver the result later. False waits for it.
    #[serde(rename = "async")]
    pub in_background: Option<bool>,
    /// provider/id[:thinking]
    pub model: Option<String>,
    /// The working folder.
    pub cwd: Option<String>,
    /// A file for the result. A relative one goes in the run's own folder.
    pub output: Option<String>,
    /// Give each child its own git worktree, and get a patch back.
    pub worktree: bool,
    /// Inspect or control, instead of starting a run.
    pub action: Option<Action>,
    /// A run or a child, or a unique start of its id.
    pub id: Option<String>,
    /// For steer and resume.
    pub message: Option<String>,
    pub options: Options,
    #[serde(flatten)]
    #[schemars(skip)]
    pub top_level_options: Options,
    #[schemars(skip)]
    #[serde(alias = "workflowScript")]
    pub workflow: Option<Value>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Task {
    pub agent: String,
    pub task: Option<String>,
    /// Names the output, for {outputs.NAME}.
    #[serde(rename = "as")]
    pub name: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Step {
    #[serde(flatten)]
    pub single: Task,
    /// Children that run together as this step.
    pub parallel: Vec<Task>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    List,
    Get,
    Models,
    Status,
    Steer,
    Interrupt,
    Resume,
    Stop,
    Doctor,
    Guide,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// fork starts the child from this conversation.
    pub context: Option<Context>,
    /// For each child; 30 minutes by default.
    pub timeout_ms: Option<u64>,
    pub agent_scope: Option<AgentScope>,
    /// Where worktrees start; HEAD by default.
    pub base_ref: Option<String>,
    /// For status.
    pub view: Option<StatusView>,
    /// For a transcript: 80 by default, 500 at most.
    pub lines: Option<usize>,
    /// For steer.
    pub mode: Option<SteerMode>,
    /// For guide.
    pub topic: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Context {
    Fresh,
    Fork,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentScope {
    User,
    Project,
    #[default]
    Both,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StatusView {
    Fleet,
    Transcript,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SteerMode {
    Steer,
    FollowUp,
}

impl Request {
    /// The keys of `options`, which count at the top level too.
    pub fn options(&self) -> Options {
        let (inner, outer) = (self.options.clone(), self.top_level_options.clone());
        Options {
            context: inner.context.or(outer.context),
            timeout_ms: inner.timeout_ms.or(outer.timeout_ms),
            agent_scope: inner.agent_scope.or(outer.agent_scope),
            base_ref: inner.base_ref.or(outer.base_ref),
            view: inner.view.or(outer.view),
            lines: inner.lines.or(outer.lines),
            mode: inner.mode.or(outer.mode),
            topic: inner.topic.or(outer.topic),
        }
    }
}
