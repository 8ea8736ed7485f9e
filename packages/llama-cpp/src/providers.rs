//! Each server as a provider. pi keeps the last list of models, so starting asks no server.

use pi_sdk::model::{Filter, Model};
use pi_sdk::prelude::*;
use serde_json::Map;

use crate::requests;
use crate::server::{Hosted, Server};

/// Makes the provider usable without a login. A key from `/login` takes its place.
const PLACEHOLDER_KEY: &str = "no-key";

struct Registered(Vec<String>);

impl Default for Registered {
    fn default() -> Self {
        Self(vec![Server::usual().provider()])
    }
}

/// Makes the providers match the settings.
pub fn register_all() -> Result<()> {
    let servers = Server::all()?;
    let ids: Vec<_> = servers.iter().map(Server::provider).collect();
    let earlier = with_state(|Registered(known)| std::mem::replace(known, ids.clone()));
    earlier.iter().filter(|id| !ids.contains(id)).for_each(|id| registry::remove_provider(id));
    for server in servers {
        let outcome = register(&server, None);
        outcome.unwrap_or_else(|error| ui::warn(format!("{} is left out: {error:#}", server.label())));
    }
    Ok(())
}

/// With `models`, they replace the list that pi has kept.
pub fn register(server: &Server, models: Option<&[Hosted]>) -> Result<()> {
    registry::add(|pi| offer(pi, server, models))
}

pub fn offer(pi: &mut Extension, server: &Server, models: Option<&[Hosted]>) {
    let config = provider::Config {
        name: format!("Llama.cpp ({})", server.label()),
        base_url: format!("{}/v1", server.url()),
        api: "openai-completions".into(),
        api_key: Some(PLACEHOLDER_KEY.into()),
        models: models.into_iter().flatten().map(|hosted| describe(server, hosted)).collect(),
        ..Default::default()
    };
    let (id, server) = (server.provider(), server.clone());
    requests::watch(pi, &id);
    let provider = pi.provider(&id, config);
    if models.is_none() {
        provider.list_models(async move || Ok(list(&server).await));
    }
}

/// A server that is down keeps the models that it had.
async fn list(server: &Server) -> Vec<Model> {
    match server.models().await {
        Ok(models) => models.iter().map(|hosted| describe(server, hosted)).collect(),
        Err(error) => {
            env::log(env::Level::Info, format!("{error:#}"));
            let provider = server.provider();
            model::list(Filter::All).into_iter().filter(|model| model.provider == provider).collect()
        }
    }
}

pub fn describe(server: &Server, hosted: &Hosted) -> Model {
    let changes = server.listed.override_for(&hosted.id);
    let context_window = changes.context_size.unwrap_or(hosted.context_size);
    let inputs = std::iter::once("text").chain(hosted.sees_images.then_some("image"));
    let usual = [
        ("supportsStore", json!(false)),
        ("supportsDeveloperRole", json!(false)),
        ("supportsReasoningEffort", json!(false)),
        ("maxTokensField", json!("max_tokens")),
        ("thinkingFormat", json!("chat-template")),
        ("chatTemplateKwargs", json!({"enable_thinking": {"$var": "thinking.enabled"}})),
        ("thinkingTokenBudgetField", json!(requests::BUDGET_FIELD)),
    ];
    Model {
        id: hosted.id.clone(),
        name: hosted.name.clone(),
        reasoning: changes.reasoning.unwrap_or(true),
        input: changes.capabilities.unwrap_or_else(|| inputs.map(String::from).collect()),
        cost: changes.cost,
        context_window,
        max_tokens: changes.max_tokens.unwrap_or(context_window),
        compat: usual.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(changes.compat).collect(),
        rest: Map::from_iter([("thinkingLevelMap".to_owned(), json!({"xhigh": "xhigh", "max": "max"}))]),
        ..Model::default()
    }
}
