//! Child agents: conversations of their own, in this process, under the parent's guards.

use std::{
    collections::HashMap,
    path::Path,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_protocol::{
    CancellationToken, Message,
    client::{Error, InputSource, Listener, Prompt, Queue, Result},
    extension::{AgentIdentity, AgentOptions, Call, ChildAgent},
};
use serde_json::{Value, json};

use super::{Core, Extensions, consent::one_line, member::Member, work::Count};

/// The folder, within a session folder, that holds the sessions of child agents.
pub const CHILD_SESSIONS: &str = "children";

/// How deep children of children may go.
const MAX_DEPTH: u32 = 4;
/// How many children may exist at once.
const MAX_ALIVE: usize = 128;
const MAX_NAME_CHARACTERS: usize = 64;

#[derive(Default)]
pub(super) struct Children {
    alive: Mutex<HashMap<String, Weak<Child>>>,
    /// Those being made, running or shutting down.
    count: Count,
    last_id: AtomicU64,
}

struct Child {
    identity: Arc<AgentIdentity>,
    core: Arc<dyn Core>,
    /// The name of the script that made it, whose hooks follow its runs.
    script: Option<String>,
    /// Prompts that are on their way into the conversation's queues.
    sending: Count,
}

impl Children {
    /// Ends every child, and waits until its processes are gone.
    pub async fn close_all(&self) {
        let alive: Vec<_> = self.alive.lock().values().filter_map(Weak::upgrade).collect();
        alive.iter().for_each(|child| child.close());
        self.count.zero().await;
    }
}

impl Extensions {
    /// The name of the script that made a child agent, if a script did.
    pub(crate) fn script_behind(&self, agent: &AgentIdentity) -> Option<String> {
        let child = self.children.alive.lock().get(&agent.id)?.upgrade()?;
        child.script.clone()
    }

    /// The conversation on whose behalf `call` is made.
    pub(super) fn caller(&self, call: &Call) -> Result<Arc<dyn Core>> {
        let Some(agent) = &call.agent else { return self.stage.core() };
        let child = self.children.alive.lock().get(&agent.id).and_then(Weak::upgrade);
        child
            .map(|child| child.core.clone())
            .ok_or_else(|| Error(format!("The agent {} has ended.", agent.name)))
    }

    /// Creates a child of the agent that made `call`. It ends when it is closed or dropped, or its parent ends.
    pub(super) async fn spawn_child(
        &self,
        owner: &Member,
        call: &Call,
        options: AgentOptions,
    ) -> Result<Arc<dyn ChildAgent>> {
        let depth = call.agent.as_ref().map_or(1, |parent| parent.depth + 1);
        if depth > MAX_DEPTH {
            return Err(Error(format!(
                "Child agents may nest {MAX_DEPTH} deep at most. Do this task yourself."
            )));
        }
        if self.children.count.get() >= MAX_ALIVE {
            return Err(Error(format!("{MAX_ALIVE} child agents exist already. Stop one, or wait for it.")));
        }
        if let Some(file) = options.resume.as_ref().filter(|file| !is_child_session(file)) {
            return Err(Error(format!("{} is not the session of a child agent.", file.display())));
        }
        let counted = self.children.count.enter();
        let id = format!("agent-{}", self.children.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let identity = Arc::new(AgentIdentity {
            name: one_line(options.name.as_ref().unwrap_or(&id), MAX_NAME_CHARACTERS),
            id,
            depth,
            ended: call
                .agent
                .as_ref()
                .map_or_else(CancellationToken::new, |parent| parent.ended.child_token()),
        });
        let core = self.caller(call)?.child(identity.clone(), options).await?;
        let script = owner.modules.is_some().then(|| owner.name.clone());
        let child = Arc::new(Child {
            identity: identity.clone(),
            core: core.clone(),
            script,
            sending: Count::default(),
        });
        self.children.alive.lock().insert(identity.id.clone(), Arc::downgrade(&child));

        let extensions = self.me();
        tokio::spawn(async move {
            identity.ended.cancelled().await;
            core.shutdown().await;
            extensions.children.alive.lock().remove(&identity.id);
            drop(counted);
        });
        Ok(child)
    }
}

fn is_child_session(file: &Path) -> bool {
    file.canonicalize().is_ok_and(|file| file.parent().is_some_and(|folder| folder.ends_with(CHILD_SESSIONS)))
}

fn task(text: String) -> Prompt {
    Prompt { source: InputSource::Extension, verbatim: true, ..text.into() }
}

/// Aborts a child's run unless it was seen to its end.
struct AbortOnDrop<'a>(Option<&'a Child>);

impl Drop for AbortOnDrop<'_> {
    fn drop(&mut self) {
        self.0.inspect(|child| child.abort());
    }
}

impl Child {
    fn check_alive(&self) -> Result<()> {
        if self.identity.ended.is_cancelled() {
            return Err(Error(format!("The agent {} has ended.", self.identity.name)));
        }
        Ok(())
    }

    /// Does `work` in the background, ahead of the next prompt.
    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let sending = self.sending.enter();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                work.await;
                drop(sending);
            });
        }
    }
}

#[async_trait]
impl ChildAgent for Child {
    fn state(&self) -> Value {
        let (state, stats) = (self.core.state(), self.core.stats());
        json!({
            "id": self.identity.id,
            "sessionFile": state.session_file,
            "model": state.model,
            "isIdle": !state.is_streaming && !state.is_compacting,
            "tokens": stats.tokens,
            "cost": stats.cost,
        })
    }

    fn subscribe(&self, listener: Listener) {
        self.core.subscribe(listener);
    }

    async fn prompt(&self, text: String) -> Result<Arc<Message>> {
        self.sending.zero().await;
        self.check_alive()?;
        let earlier = last_reply(&self.core.messages());
        self.core.prompt(task(text)).await?;
        let mut run = AbortOnDrop(Some(self));
        self.core.idle().await;
        run.0 = None;
        let is_new = |reply: &Arc<Message>| earlier.as_ref().is_none_or(|earlier| earlier != reply);
        last_reply(&self.core.messages())
            .filter(is_new)
            .ok_or_else(|| Error::new("The run ended with no reply."))
    }

    fn send(&self, text: String, queue: Queue) -> Result<()> {
        self.check_alive()?;
        let core = self.core.clone();
        // Queueing plain text can't fail.
        self.spawn(async move { drop(core.enqueue(task(text), queue).await) });
        Ok(())
    }

    fn abort(&self) {
        let core = self.core.clone();
        self.spawn(async move { core.abort().await });
    }

    fn messages(&self) -> Vec<Arc<Message>> {
        self.core.messages()
    }

    fn close(&self) {
        self.identity.ended.cancel();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.close();
    }
}

fn last_reply(messages: &[Arc<Message>]) -> Option<Arc<Message>> {
    messages.iter().rfind(|message| message.as_assistant().is_some()).cloned()
}
