//! What happens when one of our models is picked, and before each request to it.

use std::collections::{BTreeMap, BTreeSet};

use pi_sdk::model::{Model, ThinkingLevel};
use pi_sdk::prelude::*;

use crate::server::Server;
use crate::{loading, providers};

pub const BUDGET_FIELD: &str = "thinking_budget_tokens";
const XHIGH_BUDGET: i64 = 32_768;
const UNLIMITED: i64 = -1;

#[derive(Default)]
struct Hooked(bool);

#[derive(Default)]
struct Watched(BTreeSet<String>);

pub fn register(pi: &mut Extension) {
    pi.on(async |event::ModelSelect { model, source, .. }| {
        let Some(server) = Server::of(&model) else { return Ok(()) };
        if server.settings.react_to_model_select && source != "restore" && env::has_ui() {
            task::spawn(async move { load(&server, &model).await });
        }
        Ok(())
    });
}

/// The hook is added late, so that a session on other models never waits for it.
pub fn watch(pi: &mut Extension, provider: &str) {
    if with_state(|Watched(providers)| providers.insert(provider.to_owned())) {
        pi.on_provider_request(provider, async || hook_requests());
    }
}

fn hook_requests() -> Result<()> {
    if with_state(|Hooked(done)| std::mem::replace(done, true)) {
        return Ok(());
    }
    registry::add(|pi| pi.hook(before_request))
}

/// Only a loaded model tells its real context size.
async fn load(server: &Server, model: &Model) -> Result<()> {
    let loaded = loading::load(server, &model.id).await?;
    if providers::describe(server, &loaded).context_window != model.context_window {
        providers::register(server, Some(&server.models().await?))?;
    }
    Ok(())
}

async fn before_request(request: hook::BeforeProviderRequest) -> Result<Option<hook::BodyChange>> {
    let Some(server) = Server::of(&request.model) else { return Ok(None) };
    if server.settings.autoload_on_message {
        load(&server, &request.model).await?;
    }
    // pi sets the budgets up to `high` itself. A child agent has a level of its own, which isn't known here.
    let level = model::thinking_level();
    if level < ThinkingLevel::Xhigh || !request.model.reasoning || call::agent().is_some() {
        return Ok(None);
    }
    let usual = if level == ThinkingLevel::Xhigh { XHIGH_BUDGET } else { UNLIMITED };
    let chosen: BTreeMap<String, i64> = env::setting("thinkingBudgets")?;
    Ok(Some(hook::BodyChange::set(BUDGET_FIELD, chosen.get(&level.to_string()).copied().unwrap_or(usual))))
}
