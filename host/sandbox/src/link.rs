//! An extension's ties to the rest of pi, which outlast its instances.

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_policy::{Policy, Refusal};
use pi_protocol::extension::ExtensionHost;
use serde_json::Value;

use crate::{
    Component, Sandbox,
    log::{Kind, LINE_BYTES},
};

/// Distinct uses and refusals that are logged for one extension in one run.
const LOGGED_ACTIONS: usize = 2_000;

/// Knows an extension's grants, and can ask the user for more.
#[async_trait]
pub trait Gate: Send + Sync {
    /// What the extension may do now.
    fn policy(&self) -> Arc<Policy>;

    /// Asks for what `refusal` lacks, and says whether this one use may go ahead. It must not wait for a call
    /// into the extension, which may be blocked meanwhile.
    async fn ask(&self, refusal: &Refusal) -> bool;

    /// Hears of every refusal, since the extension may keep its error to itself.
    fn refused(&self, _refusal: &Refusal) {}
}

/// What turns a component into an extension.
pub struct Setup {
    /// Its name in the log.
    pub name: String,
    /// Its way to the harness.
    pub host: Arc<dyn ExtensionHost>,
    /// Its permissions.
    pub gate: Arc<dyn Gate>,
    /// Its own folders, which the policy must open.
    pub folders: Folders,
    /// What `lifecycle.start` is given.
    pub start_data: Option<Value>,
}

/// The folders that an extension may use without a grant.
#[derive(Debug, Clone)]
pub struct Folders {
    /// The package that it came in.
    pub package: Option<PathBuf>,
    /// Its lasting data. Created when it is first used.
    pub data: PathBuf,
    /// Its temporary files. Created when it is first used.
    pub temp: PathBuf,
}

pub(crate) struct Link {
    pub sandbox: Arc<Sandbox>,
    pub component: Component,
    pub setup: Setup,
    /// Time spent running its code.
    pub busy: Mutex<Duration>,
    logged: Mutex<HashSet<String>>,
}

impl Link {
    pub fn new(sandbox: Arc<Sandbox>, component: Component, setup: Setup) -> Self {
        Self { sandbox, component, setup, busy: Mutex::default(), logged: Mutex::default() }
    }

    pub fn log(&self, kind: Kind, text: &str) {
        self.sandbox.log.write(&self.setup.name, kind, text);
    }

    /// Logs a use or a refusal, unless the same was logged before.
    pub fn log_once(&self, kind: Kind, mut text: String) {
        // The text names what the guest asked for, which may be of any size.
        text.truncate(text.floor_char_boundary(LINE_BYTES));
        text.shrink_to_fit();
        let mut logged = self.logged.lock();
        // Refusals have room of their own, so that many uses can't hide one.
        let room = if kind == Kind::Refused { 2 * LOGGED_ACTIONS } else { LOGGED_ACTIONS };
        if logged.len() < room && !logged.contains(&text) {
            self.log(kind, &text);
            logged.insert(text);
        }
    }
}
