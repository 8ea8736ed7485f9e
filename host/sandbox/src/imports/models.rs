//! `models`: what pi knows of models and logins, without their secrets.

use std::sync::Arc;

use pi_policy::Action;
use pi_protocol::{ThinkingLevel, client::Client, extension::Query, json};
use serde_json::Value;

use super::{Access, Error, Imports, Result, WithStore, context, secrets::public_json, steering::drive};
use crate::{
    bindings::models::{self, Filter},
    run::Wait,
};

impl models::Host for Imports {
    async fn catalogue(&mut self, filter: Filter) -> String {
        public_json(&match (filter, self.context.client()) {
            (Filter::All, _) => self.context.host().all_models(),
            (Filter::Available, Ok(client)) => client.available_models(),
            (Filter::Scoped, Ok(client)) => {
                client.scoped_models().into_iter().map(|scoped| scoped.model).collect()
            }
            (_, Err(_)) => Vec::new(),
        })
    }

    async fn of_type(&mut self, kind: String, filter: Filter) -> String {
        let host = self.context.host();
        public_json(&match filter {
            Filter::All => host.models_of_type(&kind, false),
            Filter::Available => host.models_of_type(&kind, true),
            Filter::Scoped => Vec::new(),
        })
    }

    async fn find(&mut self, provider: String, id: String) -> Option<String> {
        let models = self.context.host().all_models();
        models.iter().find(|model| model.provider == provider && model.id == id).map(public_json)
    }

    async fn current(&mut self) -> Option<String> {
        self.context.client().ok()?.state().model.as_ref().map(public_json)
    }

    async fn thinking_level(&mut self) -> String {
        self.context.client().map(|client| client.state().thinking_level).unwrap_or_default().to_string()
    }

    async fn set_thinking_level(&mut self, level: String) -> Result<()> {
        let level: ThinkingLevel =
            level.parse().map_err(|_| Error::invalid(format!("{level:?} is no thinking level")))?;
        self.context.authorize(&Action::Steer("set the thinking level")).await?;
        self.context.pace(0).await;
        self.context.waiting(Wait::Frozen, self.context.client()?.set_thinking_level(level)).await;
        Ok(())
    }

    async fn logins(&mut self) -> String {
        let (policy, logins) = (self.context.policy(), self.context.host().query(Query::Logins));
        let is_granted = |login: &&Value| {
            login["provider"].as_str().is_some_and(|id| policy.allows(&Action::Credential(id)))
        };
        json::to_string(&logins.as_array().into_iter().flatten().filter(is_granted).collect::<Vec<_>>())
    }
}

impl<T> models::HostWithStore<T> for WithStore {
    async fn select(store: &Access<T>, provider: String, id: String) -> Result<()> {
        let select = |client: Arc<dyn Client>| async move { client.set_model(&provider, &id).await };
        drive(&context(store), "switch the model", select).await.map(drop)
    }
}
