//! What surrounds every extension: the conversation, the front end and the facts of this run.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use pi_config::Settings;
use pi_policy::GrantsFile;
use pi_protocol::{
    CancellationToken, Diagnostic, Event,
    client::{Error, Result},
    extension::{Call, Surroundings},
    ui::{Ui, UiUpdate},
};
use pi_sandbox::Sandbox;
use serde_json::Value;
use tokio::sync::watch;

use super::{Core, Options, dialogs::Dialogs, mcp_servers::McpServers};
use crate::opaque::Opaque;

/// Past this many different problems, the rest are only logged.
const MAX_REPORTS: usize = 1000;

pub(super) struct Stage {
    pub options: Options,
    pub dialogs: Dialogs,
    /// What the user allowed for this run alone, by source. It outlasts a reload.
    pub run_grants: Mutex<GrantsFile>,
    pub sandbox: Opaque<OnceLock<Arc<Sandbox>>>,
    pub mcp_servers: McpServers,
    core: OnceLock<Weak<dyn Core>>,
    ui: OnceLock<Arc<dyn Ui>>,
    loaded_with: Mutex<LoadedWith>,
    /// What was said before the front end was attached.
    held: Mutex<Vec<Held>>,
    /// The footer's statuses, by extension and key.
    statuses: Mutex<BTreeMap<(String, String), String>>,
    reported: Mutex<HashSet<String>>,
    /// Rises whenever an extension's offers, standing or grants change.
    revision: AtomicU64,
    phase: watch::Sender<Phase>,
}

/// Only while they are settled is every guard in place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Loading,
    Settled,
    Stopped,
}

enum Held {
    Event(Box<Event>),
    Update(String, UiUpdate),
}

#[derive(Default)]
struct LoadedWith {
    cwd: PathBuf,
    agent: PathBuf,
    trusted: bool,
    settings: Arc<Value>,
}

impl Stage {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            dialogs: Dialogs::default(),
            run_grants: Mutex::default(),
            sandbox: Opaque::new(OnceLock::new()),
            mcp_servers: McpServers::default(),
            core: OnceLock::new(),
            ui: OnceLock::new(),
            loaded_with: Mutex::default(),
            held: Mutex::default(),
            statuses: Mutex::default(),
            reported: Mutex::default(),
            revision: AtomicU64::new(0),
            phase: watch::Sender::new(Phase::Loading),
        }
    }

    pub fn attach(&self, core: Weak<dyn Core>) {
        self.core.get_or_init(|| core);
    }

    /// Attaches the front end, and publishes what was held back for it.
    pub fn open(&self, ui: Arc<dyn Ui>) {
        self.ui.get_or_init(|| ui);
        let held = std::mem::take(&mut *self.held.lock());
        for held in held {
            match held {
                Held::Event(event) => self.publish(*event),
                Held::Update(extension, update) => self.update_ui(&extension, update),
            }
        }
    }

    pub fn load_with(&self, settings: &Settings) {
        let folders = settings.folders();
        *self.loaded_with.lock() = LoadedWith {
            cwd: folders.cwd.clone(),
            agent: folders.agent.clone(),
            trusted: settings.trust().is_trusted(),
            settings: settings.json().clone(),
        };
        self.enter(Phase::Loading);
    }

    pub fn core(&self) -> Result<Arc<dyn Core>> {
        self.core.get().and_then(Weak::upgrade).ok_or_else(|| Error::new("No conversation is open."))
    }

    pub fn ui(&self) -> Option<&Arc<dyn Ui>> {
        self.ui.get()
    }

    pub fn agent_folder(&self) -> PathBuf {
        self.loaded_with.lock().agent.clone()
    }

    pub fn surroundings(&self) -> Surroundings {
        let (Options { mode, offline, .. }, loaded) = (&self.options, self.loaded_with.lock());
        Surroundings {
            mode: *mode,
            offline: *offline,
            project_trusted: loaded.trusted,
            cwd: loaded.cwd.clone(),
        }
    }

    pub fn settings(&self) -> Arc<Value> {
        self.core().map_or_else(|_| self.loaded_with.lock().settings.clone(), |core| core.settings())
    }

    /// A call from the user's conversation that `cancel` ends.
    pub fn call(&self, cancel: &CancellationToken) -> Call {
        Call { cancel: cancel.clone(), ..self.lasting_call() }
    }

    /// A call from the user's conversation that no abort ends.
    pub fn lasting_call(&self) -> Call {
        Call::new(self.loaded_with.lock().cwd.as_path())
    }

    /// A call that aborting the current run ends. After the abort, extensions still hear how the run ended.
    pub fn run_call(&self) -> Call {
        match self.core().map(|core| core.run_token()) {
            Ok(token) if !token.is_cancelled() => self.call(&token),
            _ => self.lasting_call(),
        }
    }

    pub fn publish(&self, event: Event) {
        match self.core() {
            Ok(core) if self.ui().is_some() => core.publish(event),
            _ => self.hold(Held::Event(event.into())),
        }
    }

    pub fn update_ui(&self, extension: &str, update: UiUpdate) {
        let Some(ui) = self.ui() else { return self.hold(Held::Update(extension.to_owned(), update)) };
        let slot = |key: &String| (extension.to_owned(), key.clone());
        match &update {
            UiUpdate::Status { key, text: Some(text) } => {
                drop(self.statuses.lock().insert(slot(key), text.clone()))
            }
            UiUpdate::Status { key, text: None } => drop(self.statuses.lock().remove(&slot(key))),
            UiUpdate::Reset => self.statuses.lock().retain(|(owner, _), _| owner != extension),
            _ => {}
        }
        ui.update(extension, update);
    }

    /// The footer's statuses by key, for an extension that draws the footer.
    pub fn statuses(&self) -> BTreeMap<String, String> {
        self.statuses.lock().iter().map(|((_, key), text)| (key.clone(), text.clone())).collect()
    }

    /// The messages of the notices and errors that are held back.
    #[cfg(test)]
    pub fn held_messages(&self) -> Vec<String> {
        let message = |held: &Held| match held {
            Held::Event(event) => match &**event {
                Event::Notice(Diagnostic { message, .. }) | Event::ExtensionError { error: message, .. } => {
                    Some(message.clone())
                }
                _ => None,
            },
            Held::Update(..) => None,
        };
        self.held.lock().iter().filter_map(message).collect()
    }

    fn hold(&self, news: Held) {
        let mut held = self.held.lock();
        if held.len() < MAX_REPORTS {
            held.push(news);
        }
    }

    /// Whether this is the first time that `problem` has come up.
    pub fn is_news(&self, problem: &str) -> bool {
        let mut reported = self.reported.lock();
        reported.len() < MAX_REPORTS && reported.insert(problem.to_owned())
    }

    pub fn warn_once(&self, message: String) {
        if self.is_news(&message) {
            self.publish(Event::Notice(Diagnostic::warning(message)));
        }
    }

    /// Lets problems be reported afresh, as after a reload.
    pub fn forget_reports(&self) {
        self.reported.lock().clear();
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    /// Makes the index out of date, for a change that the conversation doesn't see.
    pub fn touch(&self) {
        self.revision.fetch_add(1, Ordering::Release);
    }

    /// Makes the index out of date, and has the conversation read the offers again. Hold no lock.
    pub fn offers_changed(&self) {
        self.touch();
        if let (true, Ok(core)) = (self.is_settled(), self.core()) {
            core.offers_changed();
        }
    }

    pub fn is_settled(&self) -> bool {
        *self.phase.borrow() == Phase::Settled
    }

    /// Waits until no loading is under way.
    pub async fn loaded(&self) {
        drop(self.phase.subscribe().wait_for(|&phase| phase != Phase::Loading).await);
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.send_replace(phase);
    }

    /// Ends the loading, during which changes are announced as one.
    pub fn settle(&self, any_loaded: bool) {
        self.enter(Phase::Settled);
        if any_loaded {
            self.offers_changed();
        }
    }
}
