//! One loaded extension: what it offers, whether it may run, and how its failures count.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pi_install::{Code, Extension as Source};
use pi_policy::{Action, Refusal};
use pi_protocol::{
    Diagnostic, Event, SourceInfo,
    extension::{Extension, Fault, Meter, Offer},
};
use pi_script::Modules;

use super::{clearance::Clearance, stage::Stage, work::Count};

/// This many crashes in hooks and events within [`CRASH_WINDOW`] switch an extension off.
const MAX_CRASHES: usize = 3;
const CRASH_WINDOW: Duration = Duration::from_secs(10 * 60);

/// Whether an extension may run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Standing {
    /// It has yet to be granted what it requires, or to be started. Its guards refuse every call meanwhile.
    Waiting,
    /// It is registering its offers.
    Starting,
    Active,
    /// Off for this reason. Its guards, and the built-in tools that it replaced, refuse every call.
    Failed(String),
    /// Off by the user's choice, as if it weren't there.
    Declined,
}

pub(super) struct Member {
    pub name: String,
    pub info: SourceInfo,
    /// Tells it from the other extensions, across reloads.
    pub origin: String,
    pub clearance: Arc<Clearance>,
    /// Set for a script.
    pub modules: Option<Modules>,
    pub eager: bool,
    pub stage: Arc<Stage>,
    /// Its running commands and shortcuts.
    pub commands: Count,
    state: Mutex<State>,
}

struct State {
    /// Taken when the member is retired, as the guest holds the member in turn.
    guest: Option<Arc<dyn Extension>>,
    offers: Vec<Offer>,
    standing: Standing,
    crashes: Vec<Instant>,
    /// Whether a hook or event was sent since the last crash. One crash fails many calls, and counts once.
    called: bool,
}

/// The [`Member::origin`] of a source. The components of a bundled package share one path.
pub(super) fn origin(source: &Source) -> String {
    match &source.code {
        Code::Builtin(component) => format!("{}/{}", source.identity, component.name),
        Code::Component(_) | Code::Script(_) => source.source_info.path.clone(),
    }
}

impl Member {
    pub fn new(
        source: &Source,
        clearance: Arc<Clearance>,
        modules: Option<Modules>,
        eager: bool,
        offers: Vec<Offer>,
        stage: Arc<Stage>,
    ) -> Self {
        let state =
            State { guest: None, offers, standing: Standing::Waiting, crashes: Vec::new(), called: false };
        let name = clearance.terms.subject.name.clone();
        let (info, origin) = (source.source_info.clone(), origin(source));
        Self {
            name,
            info,
            origin,
            clearance,
            modules,
            eager,
            stage,
            commands: Count::default(),
            state: Mutex::new(state),
        }
    }

    /// The key of its grants.
    pub fn source(&self) -> &str {
        &self.clearance.terms.subject.source
    }

    pub fn set_guest(&self, guest: Arc<dyn Extension>) {
        self.state.lock().guest = Some(guest);
    }

    /// Its code, unless it is off.
    pub fn guest(&self) -> Result<Arc<dyn Extension>, Fault> {
        let state = self.state.lock();
        match (&state.standing, &state.guest) {
            (Standing::Failed(reason), _) => Err(Fault::Error(format!(
                "it is switched off ({reason}). The user must restart it in /extensions, or remove it"
            ))),
            (Standing::Starting | Standing::Active, Some(guest)) => Ok(guest.clone()),
            _ => Err(Fault::Cancelled),
        }
    }

    /// Its code, for a hook or event, whose crash counts against it.
    pub fn listener(&self) -> Result<Arc<dyn Extension>, Fault> {
        self.state.lock().called = true;
        self.guest()
    }

    pub async fn may(&self, action: Action<'_>) -> Result<(), Refusal> {
        self.clearance.may(action).await
    }

    pub fn standing(&self) -> Standing {
        self.state.lock().standing.clone()
    }

    pub fn set_standing(&self, standing: Standing) {
        self.state.lock().standing = standing;
        self.stage.offers_changed();
    }

    pub fn offers(&self) -> Vec<Offer> {
        self.state.lock().offers.clone()
    }

    /// Its offer with this [`Offer::key`].
    pub fn offer(&self, key: (&str, &str)) -> Option<Offer> {
        self.state.lock().offers.iter().find(|offer| offer.key() == key).cloned()
    }

    /// Adds an offer, or replaces the one with its key.
    pub fn put_offer(&self, offer: Offer) {
        let offers = &mut self.state.lock().offers;
        match offers.iter_mut().find(|known| known.key() == offer.key()) {
            Some(known) => *known = offer,
            None => offers.push(offer),
        }
    }

    pub fn remove_offer(&self, offer: &Offer) {
        self.state.lock().offers.retain(|known| known.key() != offer.key());
    }

    pub fn meter(&self) -> Meter {
        let guest = self.state.lock().guest.clone();
        guest.map(|guest| guest.meter()).unwrap_or_default()
    }

    pub fn has_code(&self) -> bool {
        self.state.lock().guest.is_some()
    }

    /// Tells the user that `what` failed.
    pub fn report(&self, what: &str, fault: &Fault) {
        if *fault != Fault::Cancelled {
            self.stage.publish(Event::ExtensionError {
                extension_path: self.info.path.clone(),
                event: what.to_owned(),
                error: fault.to_string(),
            });
        }
    }

    /// Reports the failure of a hook or event once, and switches off an extension that keeps crashing.
    pub fn failed(&self, what: &str, fault: &Fault) {
        if self.standing() != Standing::Active && self.standing() != Standing::Starting {
            return;
        }
        if self.stage.is_news(&format!("{} {what} {fault}", self.name)) {
            self.report(what, fault);
        }
        if matches!(fault, Fault::Crashed(_)) && self.count_crash() >= MAX_CRASHES {
            let reason = format!("it crashed {MAX_CRASHES} times");
            self.set_standing(Standing::Failed(reason.clone()));
            self.stage.publish(Event::Notice(Diagnostic::error(format!(
                "Extension {} is switched off: {reason}. See `pi ext log`, then restart it in /extensions or \
                 remove it.",
                self.name
            ))));
        }
    }

    pub fn forget_crashes(&self) {
        self.state.lock().crashes.clear();
    }

    /// Ends its instance. A later call makes a new one.
    pub async fn stop(&self) {
        let guest = self.state.lock().guest.clone();
        if let Some(guest) = guest {
            guest.stop().await;
        }
    }

    /// Ends it for good.
    pub async fn retire(&self) {
        let guest = self.state.lock().guest.take();
        if let Some(guest) = guest {
            guest.stop().await;
        }
    }

    fn count_crash(&self) -> usize {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.called) {
            state.crashes.retain(|crash| crash.elapsed() < CRASH_WINDOW);
            state.crashes.push(Instant::now());
        }
        state.crashes.len()
    }
}
