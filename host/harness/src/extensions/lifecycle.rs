//! Loading, starting, reloading and stopping the extensions.

use std::sync::Arc;

use futures::future::join_all;
use pi_config::Settings;
use pi_install::Extension as Source;
use pi_policy::{GrantsFile, Permission};
use pi_protocol::{
    Diagnostic, Event,
    client::{Error, Result},
    extension::{FlagKind, FlagOffer},
    ui::Ui,
};

use super::{
    Extensions, GrantStore,
    loader::Loader,
    member::{Member, Standing, origin},
    needs::fails_closed,
    stage::Phase,
};

impl Extensions {
    /// Describes `sources` and makes them the extensions, in that order. Those already loaded stay as they are.
    ///
    /// Outside the terminal, the ones that register at run time are started too, so that their flags and models
    /// are known. A source that fails, or lacks a permission, is reported by [`Self::start`].
    pub async fn load(&self, sources: &[Source], settings: &Settings) -> Result<()> {
        self.stage.load_with(settings);
        if !sources.is_empty() || !self.members.lock().is_empty() {
            let saved = GrantStore::new(&settings.folders().agent).read().map_err(Error::new)?;
            self.replace_members(sources, settings, &saved).await;
        }
        Ok(())
    }

    async fn replace_members(&self, sources: &[Source], settings: &Settings, saved: &GrantsFile) {
        let (loader, known) = (Loader::new(self, settings.folders()), self.members());
        let mut members = Vec::new();
        for group in sources.chunk_by(|first, second| loader.share_instance(first, second)) {
            let source = &group[0];
            if let Some(member) = known.iter().find(|member| member.origin == origin(source)) {
                members.push(member.clone());
                continue;
            }
            let (grants, taken) = (saved.of(&source.identity), [known.as_slice(), &members].concat());
            members.push(match loader.describe(source).await {
                Ok(described) => loader.admit(source, described.along_with(&group[1..]), grants, &taken),
                Err(reason) => {
                    let member = loader.placeholder(source, grants, &taken);
                    member.set_standing(Standing::Failed(reason));
                    member
                }
            });
        }
        let dropped = known.iter().filter(|old| !members.iter().any(|member| Arc::ptr_eq(member, old)));
        join_all(dropped.map(|member| self.retire(member))).await;
        self.enrol(members).await;
    }

    /// Attaches the front end, obtains the permissions that extensions require, and starts those that are waiting.
    ///
    /// It fails if an extension can't load, if one lacks a permission and nobody can be asked, or if the command
    /// line has a flag that none of them knows.
    pub async fn start(&self, ui: Arc<dyn Ui>) -> Result<()> {
        self.stage.open(ui);
        self.warn_of_idle_grants();
        let problems = self.start_waiting().await;
        self.stage.settle(!self.members.lock().is_empty());
        self.announce_mcp_servers().await;
        self.refresh_models_meanwhile();
        if problems.is_empty() { self.check_flags() } else { Err(Error(problems.join("\n\n"))) }
    }

    /// Stops every extension and loads `sources` afresh. One that fails is reported, and the guards and
    /// replaced tools that it had refuse every call until the user acts.
    pub async fn reload(&self, sources: &[Source], settings: &Settings) {
        let report = |problem: String| self.stage.publish(Event::Notice(Diagnostic::error(problem)));
        let saved = match GrantStore::new(&settings.folders().agent).read() {
            Ok(saved) => saved,
            Err(error) => return report(format!("The extensions were not reloaded. {error}")),
        };
        let old = self.members();
        self.stage.enter(Phase::Loading);
        self.retire_all().await;
        self.stage.forget_reports();
        self.stage.load_with(settings);
        self.replace_members(sources, settings, &saved).await;
        let problems = self.start_waiting().await;
        for member in self.members() {
            if member.standing() == Standing::Waiting {
                self.switch_off(&member, Standing::Failed("it lacks a permission that it requires".into()))
                    .await;
            }
            if let (Standing::Failed(_), Some(old)) =
                (member.standing(), old.iter().find(|it| it.origin == member.origin))
            {
                self.inherit_guards(&member, old);
            }
        }
        self.stage.settle(true);
        self.announce_mcp_servers().await;
        self.refresh_models_meanwhile();
        problems.into_iter().for_each(report);
    }

    /// Ends every extension, with its child agents and processes.
    pub async fn stop(&self) {
        self.stage.enter(Phase::Stopped);
        self.retire_all().await;
    }

    async fn retire_all(&self) {
        self.children.close_all().await;
        join_all(self.members().iter().map(|member| self.retire(member))).await;
        self.members.lock().clear();
        self.stage.touch();
    }

    /// Starts each script afresh for another session, as pi does: scripts keep their state in module variables.
    /// One whose command is making the switch goes on as it is.
    pub async fn renew_scripts(&self) {
        for member in self.members() {
            if member.modules.is_some() && member.standing() == Standing::Active && member.commands.is_zero()
            {
                member.stop().await;
                if let Err(fault) = async { member.listener()?.start().await }.await {
                    member.failed("start", &fault);
                }
            }
        }
    }

    /// The extensions' flags, for `--help`.
    pub fn flags(&self) -> Vec<FlagOffer> {
        self.index().flags.values().map(|(_, flag)| flag.clone()).collect()
    }

    /// Has a member that failed to reload refuse the calls that its predecessor guarded.
    fn inherit_guards(&self, member: &Member, old: &Member) {
        if old.standing() != Standing::Declined {
            old.offers().into_iter().filter(fails_closed).for_each(|offer| member.put_offer(offer));
            let held = [Permission::Conversation, Permission::Steer]
                .into_iter()
                .filter(|it| old.clearance.holds(it));
            member.clearance.change_for_now(|grants| held.for_each(|permission| grants.add(permission)));
        }
    }

    pub(super) async fn switch_off(&self, member: &Member, standing: Standing) {
        member.set_standing(standing);
        self.uninstall_all(member);
        member.stop().await;
    }

    async fn retire(&self, member: &Member) {
        member.retire().await;
        self.uninstall_all(member);
        self.work.set(&member.name, Vec::new());
    }

    /// A run that someone attends lasts long enough to use a fresher list of models.
    fn refresh_models_meanwhile(&self) {
        if self.stage.has_ui() && !self.stage.options.offline {
            let extensions = self.me();
            tokio::spawn(async move { extensions.refresh_models().await });
        }
    }

    fn warn_of_idle_grants(&self) {
        let options = &self.stage.options;
        let any_tried = self.members().iter().any(|member| member.clearance.terms.subject.tried);
        if (options.grant || !options.allow.is_empty()) && !any_tried && !self.members().is_empty() {
            let advice = "For an installed one, use `pi permissions grant`.";
            self.stage
                .warn_once(format!("--grant and --allow apply only to extensions named with -e. {advice}"));
        }
    }

    fn check_flags(&self) -> Result<()> {
        let index = self.index();
        for (name, value) in &self.stage.options.flags {
            match index.flags.get(name).map(|(_, flag)| &flag.kind) {
                None => {
                    return Err(Error(format!("Unknown option --{name}. `pi --help` lists the options.")));
                }
                Some(FlagKind::Text(_)) if value.is_none() => {
                    return Err(Error(format!("--{name} needs a value.")));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}
