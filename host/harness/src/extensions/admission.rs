//! From loaded to active: an extension runs only once it has every permission that it requires.

use std::sync::Arc;

use pi_policy::{Permission, Request};
use pi_protocol::{extension::Offer, ui::Mode};
use pi_sandbox::Gate;

use super::{
    Extensions,
    configured::Followed,
    consent::{self, Admission},
    member::{Member, Standing},
};

impl Extensions {
    /// Makes `members` the extensions, applies `--grant` and `--allow`, and starts those that need no question.
    pub(super) async fn enrol(&self, members: Vec<Arc<Member>>) {
        *self.members.lock() = members.clone();
        self.stage.touch();
        for member in members.iter().filter(|member| member.standing() == Standing::Waiting) {
            let clearance = &member.clearance;
            if clearance.accepts_requests() {
                clearance.change_for_now(|grants| grants.accept(&clearance.terms.requests));
            }
            if clearance.terms.subject.tried {
                let allowed = self.stage.options.allow.iter().cloned();
                clearance.change_for_now(|grants| allowed.for_each(|permission| grants.add(permission)));
            }
            let may_ask_as_it_starts = self.starts_with_pi(member) && self.stage.options.mode == Mode::Tui;
            if !may_ask_as_it_starts && self.missing(member).is_empty() {
                self.activate(member).await;
            }
        }
    }

    /// Brings every extension into force, and returns what went wrong, for the user.
    pub(super) async fn start_waiting(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for member in self.members() {
            problems.extend(self.bring_up(&member).await.err());
        }
        problems
    }

    pub(super) async fn bring_up(&self, member: &Arc<Member>) -> Result<(), String> {
        // A script shows what else it requires by starting, so there may be two rounds.
        while member.standing() == Standing::Waiting {
            let missing = self.missing(member);
            if missing.is_empty() || self.ask_to_admit(member, &missing).await? {
                self.activate(member).await;
            } else {
                self.switch_off(member, Standing::Declined).await;
            }
        }
        match member.standing() {
            Standing::Failed(reason) => Err(load_failure(member, &reason)),
            _ => Ok(()),
        }
    }

    /// Asks the user for `missing`, and says whether it was granted. Fails if there is nobody to ask.
    async fn ask_to_admit(&self, member: &Member, missing: &[Request]) -> Result<bool, String> {
        let (clearance, policy) = (&member.clearance, member.clearance.granted());
        if self.stage.options.mode != Mode::Tui {
            return Err(consent::missing_text(policy.subject(), missing, policy.held()));
        }
        let (title, choices) = consent::admission(policy.subject(), missing, policy.held());
        match self.stage.choose(title, choices).await {
            Some(Admission::Always) => clearance.remember(|grants| grants.accept(missing)),
            Some(Admission::ThisRun) => {
                missing.iter().for_each(|it| clearance.allow_for_this_run(&it.permission))
            }
            Some(Admission::Declined) | None => return Ok(false),
        }
        Ok(true)
    }

    /// Starts an extension that has what it declared. A script whose offers need more goes back to waiting.
    async fn activate(&self, member: &Arc<Member>) {
        member.set_standing(Standing::Starting);
        if self.starts_with_pi(member) {
            let started = async { member.guest()?.start().await };
            if let Err(fault) = started.await {
                return self.switch_off(member, Standing::Failed(fault.to_string())).await;
            }
        }
        if member.clearance.accepts_requests() {
            // `--grant` never hands an undeclared shell, command, login or file of keys to a script.
            let mut asked = self.missing(member);
            asked.retain(|request| {
                !matches!(
                    request.permission,
                    Permission::Shell | Permission::Run(_) | Permission::Credential(_) | Permission::Read(_)
                )
            });
            member.clearance.change_for_now(|grants| grants.accept(&asked));
        }
        if !self.missing(member).is_empty() {
            return member.set_standing(Standing::Waiting);
        }
        member.set_standing(Standing::Active);
        self.bring_offers_into_force(member);
    }

    pub(super) fn bring_offers_into_force(&self, member: &Arc<Member>) {
        for offer in member.offers().iter().filter(|offer| !matches!(offer, Offer::Hook(_))) {
            if let Err(error) = self.take_effect(member, offer) {
                self.stage.warn_once(error.to_string());
            }
        }
    }

    /// One that follows the user's configuration may have more to register, but only if there is any.
    fn starts_with_pi(&self, member: &Member) -> bool {
        member.eager
            || Followed::look(&member.clearance.granted(), &self.stage).is_some_and(|it| it.any_is_set())
    }

    /// What the extension requires and doesn't have.
    pub(super) fn missing(&self, member: &Member) -> Vec<Request> {
        let mut required = self.required(member);
        let follows_configuration = |request: &Request| member.clearance.policy().holds(&request.permission);
        required.retain(|request| {
            !member.clearance.holds(&request.permission) && !follows_configuration(request)
        });
        required
    }
}

fn load_failure(member: &Member, reason: &str) -> String {
    let without =
        if member.clearance.terms.subject.tried { "leave out its -e" } else { "add --no-extensions" };
    let reason = reason.trim_end_matches('.');
    format!("Extension {} can't load: {reason}.\nTo start pi without it, {without}.", member.info.path)
}
