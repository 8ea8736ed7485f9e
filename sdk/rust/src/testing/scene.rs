//! The state of the fake host.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use serde_json::{Map, Value};

use crate::call::ChildAgent;
use crate::env::{Info, Mode};
use crate::model::{Login, Model, ThinkingLevel};
use crate::registry::{McpServer, Skill};
use crate::session::{ContextUsage, Stats};
use crate::{Entry, Message, ToolOutput, http, process, ui, view, work};

/// What the user does with a dialog. With no answer queued, a dialog is cancelled.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Confirms.
    Yes,
    /// Cancels, or says no.
    Cancel,
    /// Chooses the option at this index.
    Choose(usize),
    /// Enters this text.
    Text(String),
    /// Walks away, so that the dialog times out.
    Ignore,
}

/// An answer to an HTTP request.
#[derive(Clone, Debug, Default)]
pub struct FakeResponse {
    /// The status code.
    pub status: u16,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The body, in the pieces that it arrives in.
    pub chunks: VecDeque<Vec<u8>>,
    /// How long the headers take to come.
    pub delay: Duration,
}

impl FakeResponse {
    /// A response whose body comes in one piece.
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, chunks: [body.to_string().into_bytes()].into(), ..Self::default() }
    }
}

/// What an extension sees, for a test to set, and what it has done, for a test to check.
#[derive(Default)]
pub struct Scene {
    /// It starts as the terminal UI, in the trusted project `/project`, with the home folder `/home`.
    pub info: Info,
    /// The time since 1970.
    pub now: Duration,
    /// The terminal's size, if not 80 by 24.
    pub size: Option<ui::Size>,
    /// Environment variables.
    pub variables: BTreeMap<String, String>,
    /// The values of flags.
    pub flags: Map<String, Value>,
    /// The settings.
    pub settings: Map<String, Value>,
    /// Permissions for which `env::is_granted` says no.
    pub refused: BTreeSet<String>,
    /// The child agent that makes the calls, if one does.
    pub caller: Option<ChildAgent>,
    /// Calls are cancelled once they have waited this long.
    pub cancel_after: Option<Duration>,
    /// The user's next answers to dialogs.
    pub answers: VecDeque<Answer>,
    /// The user's next keys in a view. A view that runs out of keys is closed.
    pub keys: VecDeque<view::Key>,
    /// The models that pi knows.
    pub models: Vec<Model>,
    /// The session's model.
    pub model: Option<Model>,
    /// The session's thinking level.
    pub thinking_level: ThinkingLevel,
    /// The user's logins.
    pub logins: Vec<Login>,
    /// The loaded skills.
    pub skills: Vec<Skill>,
    /// The MCP servers that extensions have added.
    pub mcp_servers: Vec<McpServer>,
    /// The session, as one branch.
    pub entries: Vec<Entry>,
    /// How full the context is.
    pub context_usage: Option<ContextUsage>,
    /// The session's totals.
    pub stats: Stats,
    /// The prompt being typed.
    pub editor_text: String,
    /// The tools that the model is offered, once something has chosen them.
    pub active_tools: Option<Vec<String>>,

    /// Notices of any severity.
    pub notices: Vec<String>,
    /// The footer's statuses, by key.
    pub statuses: BTreeMap<String, String>,
    /// Widgets, by key. The header and the footer are here as `header` and `footer`.
    pub widgets: BTreeMap<String, Vec<String>>,
    /// Each dialog's title, followed by its message or options, a line each.
    pub dialogs: Vec<String>,
    /// Every frame that a view has drawn.
    pub frames: Vec<Vec<String>>,
    /// A tool's progress updates.
    pub updates: Vec<ToolOutput>,
    /// A provider's stream and sign-in events.
    pub emitted: Vec<Value>,
    /// Messages and prompts sent to the agent.
    pub sent: Vec<Message>,
    /// Messages sent on the bus, each with its channel.
    pub bus: Vec<(String, Value)>,
    /// The list of background work.
    pub work: Vec<work::Item>,
    /// HTTP requests.
    pub requests: Vec<http::Request>,
    /// Every other effect, as the function's name in the contract and its arguments: `set-title Notes`.
    pub actions: Vec<String>,
    pub(crate) stubs: Stubs,
}

type HttpStub = dyn Fn(&http::Request) -> Result<FakeResponse>;
type ProcessStub = dyn Fn(&[String]) -> Result<process::Output>;
type PromptStub = dyn Fn(&str) -> Result<String>;
type ToolStub = dyn Fn(&str, Value) -> Result<ToolOutput>;

/// The part of the scene that tests reach through methods.
#[derive(Default)]
pub(crate) struct Stubs {
    pub http: Option<Rc<HttpStub>>,
    pub process: Option<Rc<ProcessStub>>,
    pub prompt: Option<Rc<PromptStub>>,
    pub tool: Option<Rc<ToolStub>>,
    /// `None` is a folder.
    pub files: BTreeMap<PathBuf, Option<Vec<u8>>>,
    pub timers: Vec<(Duration, oneshot::Sender<()>)>,
    pub spawned: Vec<LocalBoxFuture<'static, ()>>,
}

impl Default for Info {
    fn default() -> Self {
        Self {
            mode: Mode::Tui,
            offline: false,
            project_trusted: true,
            cwd: "/project".into(),
            home: "/home".into(),
            agent_folder: "/home/.pi/agent".into(),
            package_folder: Some("/package".into()),
            data_folder: "/data".into(),
            temp_folder: "/tmp".into(),
            version: "test".into(),
            os: "linux".into(),
            arch: "x86_64".into(),
            pid: 1,
        }
    }
}

pub(crate) fn scene() -> RefMut<'static, Scene> {
    thread_local! {
        // Leaked, once for each test thread, so that a borrow of it can be returned.
        static SCENE: &'static RefCell<Scene> = Box::leak(Box::default());
    }
    SCENE.with(|scene| scene.try_borrow_mut()).expect("a test holds `host.scene()` across a call")
}

/// Moves the clock to the next timer, unless there is none by `limit`.
pub(crate) fn ring_next_timer(limit: Duration) -> bool {
    let mut scene = scene();
    let timers = &mut scene.stubs.timers;
    timers.retain(|(_, sleeper)| !sleeper.is_canceled());
    let due =
        (0..timers.len()).filter(|&index| timers[index].0 <= limit).min_by_key(|&index| timers[index].0);
    let Some((time, sleeper)) = due.map(|index| timers.remove(index)) else { return false };
    scene.now = scene.now.max(time);
    sleeper.send(()).is_ok()
}

/// A waker that only notes that it was woken.
#[derive(Default)]
pub(crate) struct Flag(AtomicBool);

impl Flag {
    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::SeqCst)
    }
}

impl std::task::Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}
