//! A fake host, for testing an extension natively under `cargo test`.
//!
//! Files are in memory, the clock moves only when something waits on it, and requests, processes and models are
//! answered by closures. No permission is enforced, so test those against the real `pi`.
//!
//! ```
//! use pi_sdk::prelude::*;
//! use pi_sdk::testing::{Answer, FakeHost};
//!
//! fn setup(pi: &mut Extension) {
//!     pi.command("wipe", "Empty the notes", async |_| {
//!         if ui::confirm("Wipe the notes?", "This can't be undone.").await {
//!             fs::write("notes.md", "")?;
//!             ui::notify("Wiped.");
//!         }
//!         Ok(())
//!     });
//! }
//!
//! # fn main() -> Result<()> {
//! let host = FakeHost::new(setup);
//! host.scene().answers.push_back(Answer::Yes);
//! host.command("wipe", "")?;
//! assert_eq!(host.scene().notices, ["Wiped."]);
//! assert_eq!(fs::read_to_string("notes.md")?, "");
//! # Ok(())
//! # }
//! ```

mod scene;
pub(crate) mod services;

use std::cell::{Cell, RefCell, RefMut};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::Result;
use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use scene::{Answer, FakeResponse, Scene};
pub(crate) use scene::{Stubs, scene};

use crate::bindings::exported::{commands, events, lifecycle, providers, tools, ui_hooks};
use crate::bindings::wit::manifest::{Offer, Renderer};
use crate::bindings::wit::types::Call;
use crate::event::{Event, ReplyUpdate};
use crate::exports::{self, Component};
use crate::hook::Hook;
use crate::json::{encode, parse};
use crate::{
    Extension, Message, Row, RowKind, ToolCall, ToolOutput, Verdict, call, http, model, process, view,
};

/// The first day of 2027.
const START: Duration = Duration::from_secs(1_798_761_600);

/// How far the clock may run on while a test waits for one call.
const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// Plays pi for one extension, on the current thread. While it exists, the SDK's functions work in the test too.
pub struct FakeHost {
    pool: RefCell<LocalPool>,
    started: Cell<bool>,
}

impl FakeHost {
    /// Sets up a fresh instance. Its start handlers run before the first call.
    pub fn new(setup: impl FnOnce(&mut Extension)) -> Self {
        *scene() = Scene { now: START, ..Scene::default() };
        Extension::installed(setup);
        Self { pool: RefCell::default(), started: Cell::new(false) }
    }

    /// What the extension can see, and what it has done. Don't hold it across a call.
    pub fn scene(&self) -> RefMut<'static, Scene> {
        scene()
    }

    fn stubs(&self) -> RefMut<'static, Stubs> {
        RefMut::map(scene(), |scene| &mut scene.stubs)
    }

    /// Queues keys for a view, by name: `["down", "a", "enter"]`.
    pub fn press(&self, keys: &[&str]) {
        let raw =
            |name: &str| if name.chars().count() == 1 { name.to_owned() } else { format!("\x1b{name}") };
        scene().keys.extend(keys.iter().map(|name| view::Key { name: (*name).to_owned(), raw: raw(name) }));
    }

    /// Answers HTTP requests.
    pub fn on_http(&self, answer: impl Fn(&http::Request) -> Result<FakeResponse> + 'static) {
        self.stubs().http = Some(Rc::new(answer));
    }

    /// Answers for programs, given their words. Shell text comes as `sh -c TEXT`.
    pub fn on_process(&self, answer: impl Fn(&[String]) -> Result<process::Output> + 'static) {
        self.stubs().process = Some(Rc::new(answer));
    }

    /// Answers requests to a model and prompts to child agents, given the text of the last message.
    pub fn on_prompt(&self, answer: impl Fn(&str) -> Result<String> + 'static) {
        self.stubs().prompt = Some(Rc::new(answer));
    }

    /// Answers the extension's calls of other tools.
    pub fn on_tool(&self, answer: impl Fn(&str, Value) -> Result<ToolOutput> + 'static) {
        self.stubs().tool = Some(Rc::new(answer));
    }

    /// A tool's `description` and `parameters`, as the model is given them.
    pub fn tool(&self, name: &str) -> Option<crate::registry::ToolInfo> {
        crate::registry::tools().into_iter().find(|tool| tool.name == name)
    }

    /// Calls a tool. The arguments are not checked against its schema.
    pub fn call_tool(&self, name: &str, arguments: Value) -> Result<ToolOutput> {
        let (name, id) = (name.to_owned(), "call_1".to_owned());
        ToolOutput::lift(self.run(<Component as tools::Guest>::execute(
            new_call(),
            name,
            id,
            encode(&arguments),
        ))?)
    }

    /// Runs `/name arguments`.
    pub fn command(&self, name: &str, arguments: &str) -> Result<()> {
        Ok(self.run(<Component as commands::Guest>::run(new_call(), name.into(), arguments.into()))?)
    }

    /// The values that a command suggests.
    pub fn complete(&self, name: &str, typed: &str) -> Result<Vec<String>> {
        let items =
            self.run(<Component as commands::Guest>::complete(new_call(), name.into(), typed.into()))?;
        Ok(items.into_iter().map(|item| item.value).collect())
    }

    /// Presses a shortcut.
    pub fn shortcut(&self, key: &str) -> Result<()> {
        Ok(self.run(<Component as commands::Guest>::shortcut(new_call(), key.into()))?)
    }

    /// Delivers an event.
    pub fn emit<E: Event + Serialize>(&self, event: E) -> Result<()> {
        self.emit_named(E::NAME, event)
    }

    /// Delivers an event by name, such as `bus:CHANNEL`.
    pub fn emit_named(&self, name: &str, payload: impl Serialize) -> Result<()> {
        Ok(self.run(<Component as events::Guest>::on_event(new_call(), name.into(), encode(&payload)))?)
    }

    /// Asks a hook.
    pub fn hook<H: Hook<Answer: DeserializeOwned> + Serialize>(&self, event: H) -> Result<Option<H::Answer>> {
        self.run(exports::ask(new_call(), H::NAME, encode(&event)))?.as_deref().map(parse).transpose()
    }

    /// Asks the guards.
    pub fn judge(&self, tool_call: ToolCall) -> Result<Verdict> {
        Ok(self.run(call::scope(new_call(), exports::judge(tool_call)))?)
    }

    /// Shows a result to the hooks on results.
    pub fn review(&self, tool_call: ToolCall, output: ToolOutput) -> Result<Option<ToolOutput>> {
        Ok(self.run(call::scope(new_call(), exports::review(tool_call, output)))?)
    }

    /// Draws a row at its `width`.
    pub fn render(&self, kind: RowKind, name: &str, row: Row) -> Result<Option<Vec<String>>> {
        let (rows, width) = (Renderer { kind, name: name.into() }, row.width as u32);
        Ok(self.run(<Component as ui_hooks::Guest>::render(new_call(), rows, encode(&row), width))?)
    }

    /// Has a provider answer a request, and returns its whole reply.
    pub fn generate(&self, provider: &str, request: &model::Request) -> Result<Message> {
        self.run(<Component as providers::Guest>::generate(new_call(), provider.into(), encode(request)))?;
        let last: ReplyUpdate = serde_json::from_value(scene().emitted.last().cloned().unwrap_or_default())?;
        Ok(last.message.unwrap_or_default())
    }

    /// Runs any future to its end, along with the extension's tasks, moving the clock whenever all of them wait.
    ///
    /// Panics if the future can't end, or if a start handler fails.
    pub fn run<T>(&self, future: impl Future<Output = T>) -> T {
        if !self.started.replace(true) {
            self.run(<Component as lifecycle::Guest>::start(None)).expect("the extension failed to start");
        }
        let (mut future, limit) = (pin!(future), scene().now + PATIENCE);
        let woken = std::sync::Arc::new(scene::Flag::default());
        let waker = woken.clone().into();
        loop {
            let progress = future.as_mut().poll(&mut Context::from_waker(&waker));
            self.run_tasks();
            match progress {
                Poll::Ready(value) => return value,
                Poll::Pending if woken.take() => {}
                Poll::Pending => {
                    assert!(scene::ring_next_timer(limit), "the call waits for something that never comes")
                }
            }
        }
    }

    /// Moves the clock, running the extension's tasks as their timers fall due.
    pub fn advance(&self, time: Duration) {
        let end = scene().now + time;
        self.run(async {});
        while scene::ring_next_timer(end) {
            self.run_tasks();
        }
        scene().now = end;
    }

    fn run_tasks(&self) {
        let mut pool = self.pool.borrow_mut();
        loop {
            pool.run_until_stalled();
            let spawned = std::mem::take(&mut scene().stubs.spawned);
            if spawned.is_empty() {
                return;
            }
            spawned.into_iter().for_each(|task| pool.spawner().spawn_local(task).expect("a live pool"));
        }
    }
}

impl Drop for FakeHost {
    fn drop(&mut self) {
        // The extension's values may call the host as they go, so they go first.
        self.pool.take();
        let unstarted = std::mem::take(&mut scene().stubs.spawned);
        drop(unstarted);
        Extension::uninstall();
    }
}

fn new_call() -> Call {
    let scene = scene();
    Call { id: 1, cwd: scene.info.cwd.display().to_string(), agent: scene.caller.clone() }
}

pub(crate) fn offers() -> Vec<Offer> {
    Extension::installed(|extension| extension.description().offers)
}
