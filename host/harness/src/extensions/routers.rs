//! Virtual models, and the extensions that pick a real model for each of their requests.

use std::sync::Arc;

use pi_policy::Permission;
use pi_protocol::{
    Message, Modality, Model, ThinkingLevel,
    client::{Error, Result},
    extension::{Call, Hook, VirtualModelOffer},
    json,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Extensions, member::Member};

/// The type of the custom entries that hold a router's state.
pub const ROUTER_STATE: &str = "pi.virtual-model-state";

/// Why a request is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RouteReason {
    /// It is the first since the user wrote something.
    User,
    /// Any other of a run.
    Continuation,
    /// The one before failed.
    Retry,
    /// It is no part of a run.
    Direct,
}

/// Where an earlier request went.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatch {
    /// The real model.
    pub model: Arc<Model>,
    /// Its level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<ThinkingLevel>,
    /// The reply, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Arc<Message>>,
}

/// What a router is told.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteRequest {
    /// The virtual model.
    pub model: Arc<Model>,
    /// The level that the user chose.
    pub thinking_level: ThinkingLevel,
    /// Why it is asked.
    pub reason: RouteReason,
    /// The last good reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Dispatch>,
    /// The request that is being retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<Dispatch>,
    /// What the router last saved on this branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
    /// The history.
    pub messages: Vec<Arc<Message>>,
}

/// A router's choice.
#[derive(Debug, Clone)]
pub struct Route {
    /// A real model that has credentials.
    pub model: Arc<Model>,
    /// A level that it has.
    pub thinking: ThinkingLevel,
    /// What to save for the router.
    pub state: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    model: Named,
    #[serde(default)]
    thinking_level: ThinkingLevel,
    state: Option<Value>,
}

/// Nothing else of an answer's model counts, least of all its address.
#[derive(Deserialize)]
struct Named {
    provider: String,
    id: String,
}

fn listed(offer: &VirtualModelOffer) -> Model {
    let (provider, id) = offer.key.split_once('/').unwrap_or_default();
    let word = |level: ThinkingLevel| offer.thinking_levels.contains(&level).then(|| level.to_string());
    Model {
        id: id.into(),
        name: offer.name.clone().unwrap_or_else(|| id.into()),
        api: Model::VIRTUAL_API.into(),
        provider: provider.into(),
        reasoning: offer.thinking_levels.iter().any(|&level| level != ThinkingLevel::Off),
        thinking_level_map: ThinkingLevel::ALL.into_iter().map(|level| (level, word(level))).collect(),
        input: offer.input.clone().unwrap_or_else(|| vec![Modality::Text, Modality::Image]),
        context_window: offer.context_window,
        max_tokens: offer.max_tokens,
        ..Model::default()
    }
}

impl Extensions {
    pub(super) fn add_router(&self, member: &Arc<Member>, offer: &VirtualModelOffer) -> Result<()> {
        let (key, name, mut routers) = (&offer.key, &member.name, self.providers.routers.lock());
        if let Some(first) = routers.get(key).filter(|first| first.name != *name) {
            let first = &first.name;
            return Err(Error(format!(
                "Extensions {first} and {name} both offer the model {key}. The first keeps it."
            )));
        }
        let added = self.providers.registry.add_virtual(listed(offer));
        added.map_err(|error| Error(format!("Extension {name}: {error}")))?;
        routers.insert(key.clone(), member.clone());
        Ok(())
    }

    pub(super) fn remove_router(&self, member: &Member, key: &str) {
        let mut routers = self.providers.routers.lock();
        if routers.get(key).is_some_and(|router| router.name == member.name) {
            routers.remove(key);
            let (provider, id) = key.split_once('/').unwrap_or_default();
            self.providers.registry.remove_virtual(provider, id);
        }
    }

    /// Asks a virtual model's extension where a request goes.
    pub async fn route(&self, call: &Call, mut request: RouteRequest) -> Result<Route> {
        let key = request.model.key();
        let router = self.providers.routers.lock().get(&key).cloned();
        let router = router.filter(|router| router.clearance.holds(&Permission::Steer));
        let member =
            router.ok_or_else(|| Error(format!("No extension routes {key} now. Choose another model.")))?;
        if !member.clearance.holds(&Permission::Conversation) {
            request.messages.clear();
            request.failed = request.failed.map(|failed| Dispatch { message: None, ..failed });
        }
        let failure =
            |problem: String| Error(format!("Extension {} could not route {key}: {problem}", member.name));
        let answer = member.answer::<Answer>(call, Hook::Route, &json::to_string(&request)).await;
        let Answer { model: Named { provider, id }, thinking_level, state } = answer
            .map_err(|fault| failure(fault.to_string()))?
            .ok_or_else(|| failure("it named no model".into()))?;
        let registry = &self.providers.registry;
        let model =
            registry.find(&provider, &id).filter(|model| !model.is_virtual() && registry.is_ready(&provider));
        let model =
            model.ok_or_else(|| failure(format!("{provider}/{id} is not a real model with credentials")))?;
        if state.is_some() {
            self.claim_type(&member, ROUTER_STATE);
        }
        Ok(Route { thinking: model.clamp_thinking(thinking_level), model, state })
    }
}
