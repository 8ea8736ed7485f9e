//! One extension's grants as they are now, and the question at the first use of an optional permission.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_policy::{Access, Action, Decision, Grants, Permission, Places, Policy, Refusal, Request, Subject};
use pi_protocol::ui::Mode;
use pi_sandbox::{Gate, log::Kind};

use super::{
    GrantStore,
    configured::{self, Followed},
    consent::{self, Reply},
    stage::Stage,
};

/// How many of an extension's refusals the user is shown. One that walks a tree can have thousands.
const SHOWN_REFUSALS: usize = 20;

/// What an extension's policy is built from, besides its grants.
pub(super) struct Terms {
    /// Its `source` is the key of its grants.
    pub subject: Subject,
    pub places: Arc<Places>,
    pub requests: Vec<Request>,
    /// A script has no description, so it may ask for anything at first use.
    pub is_script: bool,
    /// The trees that it needs no grant for.
    pub own: Vec<(PathBuf, Access)>,
}

pub(super) struct Clearance {
    pub terms: Terms,
    stage: Arc<Stage>,
    state: Mutex<State>,
    /// Held while the user is asked, so that overlapping calls ask once between them.
    asking: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    grants: Grants,
    policy: Option<Arc<Policy>>,
    followed: Option<(Followed, Arc<Policy>)>,
    refusals: Vec<Refusal>,
}

impl Clearance {
    pub fn new(terms: Terms, mut grants: Grants, stage: Arc<Stage>) -> Self {
        stage
            .run_grants
            .lock()
            .of(&terms.subject.source)
            .added
            .into_iter()
            .for_each(|given| grants.add(given));
        Self {
            terms,
            stage,
            state: Mutex::new(State { grants, ..State::default() }),
            asking: Default::default(),
        }
    }

    /// Whether `--grant` applies to this extension.
    pub fn accepts_requests(&self) -> bool {
        self.terms.subject.tried && self.stage.options.grant
    }

    pub fn grants(&self) -> Grants {
        self.state.lock().grants.clone()
    }

    /// The policy without what follows the user's configuration, so it never reads a file.
    pub fn granted(&self) -> Arc<Policy> {
        let mut state = self.state.lock();
        let State { grants, policy, .. } = &mut *state;
        policy.get_or_insert_with(|| Arc::new(self.build(&self.terms.requests, grants))).clone()
    }

    pub fn holds(&self, permission: &Permission) -> bool {
        self.granted().holds(permission)
    }

    /// Changes the grants until pi exits or reloads.
    pub fn change_for_now(&self, change: impl FnOnce(&mut Grants)) {
        let mut state = self.state.lock();
        change(&mut state.grants);
        (state.policy, state.followed) = (None, None);
        self.stage.touch();
    }

    /// Gives a permission until pi exits.
    pub fn allow_for_this_run(&self, permission: &Permission) {
        let add = |grants: &mut Grants| grants.add(permission.clone());
        self.change_for_now(add);
        self.stage.run_grants.lock().change(&self.terms.subject.source, add);
    }

    /// Changes the grants now and in the grants file.
    pub fn save(&self, change: impl Fn(&mut Grants)) -> pi_files::Result<()> {
        self.change_for_now(&change);
        GrantStore::new(&self.terms.places.agent).change(&self.terms.subject.source, change)
    }

    /// Like [`Self::save`], for an answer that holds for this run even if it can't be saved.
    pub fn remember(&self, change: impl Fn(&mut Grants)) {
        if let Err(error) = self.save(change) {
            self.stage.warn_once(format!("Your answer holds for this run only. {error}"));
        }
    }

    /// Decides `action`, asking the user if the extension may ask for it.
    pub async fn may(&self, action: Action<'_>) -> Result<(), Refusal> {
        self.settle(self.granted().decide(&action)).await
    }

    /// Like [`Self::may`], for a permission that is needed in order to do `what`.
    pub async fn obtain(&self, permission: &Permission, what: &str) -> Result<(), Refusal> {
        self.settle(self.policy().decide_permission(permission, what)).await
    }

    /// Tells the user and the log of a refusal, once.
    pub fn report(&self, refusal: &Refusal) {
        if let (true, Some(sandbox)) = (self.tell(refusal), self.stage.sandbox.get()) {
            sandbox.log().write(&self.terms.subject.name, Kind::Refused, &refusal.to_string());
        }
    }

    pub fn refusals(&self) -> Vec<String> {
        self.state.lock().refusals.iter().map(|refusal| refusal.action.clone()).collect()
    }

    async fn settle(&self, decision: Decision) -> Result<(), Refusal> {
        match decision {
            Decision::Allow => Ok(()),
            Decision::Ask(refusal) if self.ask_user(&refusal).await => Ok(()),
            Decision::Ask(refusal) | Decision::Deny(refusal) => {
                self.report(&refusal);
                Err(refusal)
            }
        }
    }

    /// Names the flag once for each permission, and says whether that was now.
    fn tell(&self, refusal: &Refusal) -> bool {
        let mut state = self.state.lock();
        let is_same = |told: &Refusal| {
            told.permission == refusal.permission && (told.permission.is_some() || told == refusal)
        };
        if state.refusals.len() >= SHOWN_REFUSALS || state.refusals.iter().any(is_same) {
            return false;
        }
        state.refusals.push(refusal.clone());
        let is_last = state.refusals.len() == SHOWN_REFUSALS;
        drop(state);
        let more = if is_last { "\nIts further refusals are only in `pi ext log`." } else { "" };
        self.stage.warn_once(format!("{refusal}{more}"));
        true
    }

    async fn ask_user(&self, refusal: &Refusal) -> bool {
        let can_ask = self.stage.options.mode == Mode::Tui && self.stage.has_ui();
        let Some(permission) = refusal.permission.as_deref().filter(|_| can_ask) else { return false };
        let _asking = self.asking.lock().await;
        let policy = self.policy();
        match policy.decide_permission(permission, &refusal.action) {
            Decision::Allow => return true,
            Decision::Deny(_) => return false,
            Decision::Ask(_) => {}
        }
        let (title, choices) = consent::first_use(refusal, permission, &self.terms.requests, &policy);
        let reply = self.stage.choose(title, choices).await;
        match &reply {
            Some(Reply::Once) => {}
            Some(Reply::ThisRun) => self.allow_for_this_run(permission),
            Some(Reply::Always(granted)) => self.remember(|grants| grants.add(granted.clone())),
            Some(Reply::Never) => self.remember(|grants| grants.refuse(permission.clone())),
            // Otherwise an extension that polls would ask again at once.
            None => self.change_for_now(|grants| grants.refuse(permission.clone())),
        }
        !matches!(reply, None | Some(Reply::Never))
    }

    fn build(&self, requests: &[Request], grants: &Grants) -> Policy {
        let Terms { subject, places, is_script, own, .. } = &self.terms;
        let policy = Policy::new(subject.clone(), places.clone(), requests, grants);
        let policy = own.iter().fold(policy, |policy, (root, access)| policy.owning(root, *access));
        // What a script asks for is known only once it has run, so all that the user accepted counts.
        if *is_script { policy.asking_for_anything().holding(grants.accepted.clone()) } else { policy }
    }
}

#[async_trait]
impl Gate for Clearance {
    fn policy(&self) -> Arc<Policy> {
        let granted = self.granted();
        let Some(followed) = Followed::look(&granted, &self.stage) else { return granted };
        let mut state = self.state.lock();
        if let Some((_, policy)) = state.followed.as_ref().filter(|(seen, _)| *seen == followed) {
            return policy.clone();
        }
        let configured::Resolved { mut given, mut to_confirm } = followed.resolve(&granted);
        if self.accepts_requests() {
            given.extend(to_confirm.drain(..).map(|request| request.permission));
        }
        to_confirm.extend_from_slice(&self.terms.requests);
        let policy = Arc::new(self.build(&to_confirm, &state.grants).holding(given));
        state.followed = Some((followed, policy.clone()));
        policy
    }

    async fn ask(&self, refusal: &Refusal) -> bool {
        self.ask_user(refusal).await
    }

    fn refused(&self, refusal: &Refusal) {
        self.tell(refusal);
    }
}
