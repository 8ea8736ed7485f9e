//! The hooks on sessions, project trust and resources.

use std::{path::PathBuf, sync::Arc};

use pi_policy::Action;
use pi_protocol::{BranchSummary, CancellationToken, CompactionResult, Scope, extension::Hook, json, ui::Ui};
use pi_sandbox::Gate;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Extensions,
    chain::{Chain, Effect},
    member::Member,
};

/// The combined answer of the `session_before_…` hooks. For each field, the last extension to give it wins.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionAnswer {
    /// Don't do it.
    pub cancel: bool,
    /// Use this compaction instead of asking the model.
    pub compaction: Option<CompactionResult>,
    /// Use this summary of the branch that is left.
    pub summary: Option<BranchSummary>,
    /// What that summary should focus on.
    pub custom_instructions: Option<String>,
    /// Whether those replace the usual instructions.
    pub replace_instructions: Option<bool>,
    /// A label for the move in the tree.
    pub label: Option<String>,
}

/// Files and folders of resources that extensions add, as absolute paths.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Discovered {
    /// Skills.
    pub skill_paths: Vec<PathBuf>,
    /// Prompt templates.
    pub prompt_paths: Vec<PathBuf>,
    /// Themes.
    pub theme_paths: Vec<PathBuf>,
}

impl Extensions {
    /// Asks one of the `session_before_…` hooks. The first extension to cancel decides.
    pub async fn session_hook<E: Serialize>(
        &self,
        hook: Hook,
        event: impl FnOnce() -> E + Send,
        cancel: &CancellationToken,
    ) -> SessionAnswer {
        if !self.has_hook(hook) {
            return SessionAnswer::default();
        }
        let event = json::to_string(&event());
        let mut chain = Pending { event, answer: SessionAnswer::default() };
        self.run_chain(&self.stage.call(cancel), hook, &mut chain).await;
        chain.answer
    }

    /// Whether an extension decides that the project is trusted, and whether to remember that.
    pub async fn project_trust(&self, ui: Arc<dyn Ui>) -> Option<(bool, bool)> {
        #[derive(Deserialize)]
        struct Answer {
            trusted: String,
            #[serde(default)]
            remember: bool,
        }

        // A script has no hook until it has started. Whatever goes wrong here, `start` reports.
        self.stage.open(ui);
        self.start_waiting().await;
        let (index, call) = (self.index(), self.stage.lasting_call());
        for member in
            index.hooks(Hook::ProjectTrust).iter().filter(|member| member.info.scope != Scope::Project)
        {
            let event = json::to_string(&json!({ "cwd": call.cwd.to_string_lossy() }));
            let answer = member.answer_or_report::<Answer>(&call, Hook::ProjectTrust, &event).await;
            if let Some(Answer { trusted, remember }) =
                answer.filter(|it| ["yes", "no"].contains(&&*it.trusted))
                && member.may(Action::Steer("decide whether the project is trusted")).await.is_ok()
            {
                return Some((trusted == "yes", remember));
            }
        }
        None
    }

    /// The resources that extensions add. `reason` is `startup` or `reload`.
    pub async fn discover_resources(&self, reason: &str) -> Discovered {
        let (index, mut all) = (self.index(), Discovered::default());
        for member in index.hooks(Hook::ResourcesDiscover) {
            let call = self.stage.lasting_call();
            let event = json::to_string(&json!({ "cwd": call.cwd.to_string_lossy(), "reason": reason }));
            let found: Discovered =
                member.answer_or_report(&call, Hook::ResourcesDiscover, &event).await.unwrap_or_default();
            all.skill_paths.extend(readable(member, found.skill_paths).await);
            all.prompt_paths.extend(readable(member, found.prompt_paths).await);
            all.theme_paths.extend(readable(member, found.theme_paths).await);
        }
        all
    }
}

/// Those of `paths` that the extension could read itself.
async fn readable(member: &Member, paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let policy = member.clearance.policy();
    let mut kept = Vec::new();
    for path in paths {
        let path = pi_files::resolve(path, &policy.places().project, &policy.places().home);
        if member.may(Action::Read(&pi_sandbox::real_path(&path))).await.is_ok() {
            kept.push(path);
        }
    }
    kept
}

struct Pending {
    event: String,
    answer: SessionAnswer,
}

impl Chain for Pending {
    type Answer = SessionAnswer;

    fn event(&self) -> String {
        self.event.clone()
    }

    fn steers(&self, answer: &SessionAnswer) -> Option<&'static str> {
        match answer {
            SessionAnswer { cancel: true, .. } => Some("cancel a change to the session"),
            _ => (*answer != SessionAnswer::default()).then_some("write or direct a summary"),
        }
    }

    fn take(&mut self, new: SessionAnswer) -> Result<Effect, String> {
        if new.compaction.as_ref().is_some_and(|compaction| compaction.summary.trim().is_empty()) {
            return Err("a compaction needs a summary".into());
        }
        let old = std::mem::take(&mut self.answer);
        self.answer = SessionAnswer {
            cancel: new.cancel,
            compaction: new.compaction.or(old.compaction),
            summary: new.summary.or(old.summary),
            custom_instructions: new.custom_instructions.or(old.custom_instructions),
            replace_instructions: new.replace_instructions.or(old.replace_instructions),
            label: new.label.or(old.label),
        };
        Ok(if new.cancel { Effect::Final } else { Effect::None })
    }
}
