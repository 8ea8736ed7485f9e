//! Requests to a virtual model. The session's selection stays virtual, and each reply names the real model.

use std::sync::Arc;

use pi_protocol::{
    AssistantMessage, CancellationToken, EntryBody, Message, Model, ModelRequest, ThinkingLevel,
    client::{Result, Sessions},
};
use serde_json::{Value, json};

use crate::{
    Conversation,
    extensions::{Dispatch, ROUTER_STATE, RouteReason, RouteRequest},
};

impl Conversation {
    /// The real model and level for a run's next request. `failed` is the reply that it retries.
    pub(crate) async fn route_turn(
        &self,
        model: Arc<Model>,
        thinking_level: ThinkingLevel,
        failed: Option<Arc<Message>>,
        cancel: &CancellationToken,
    ) -> Result<(Arc<Model>, ThinkingLevel)> {
        let messages = self.messages();
        let mut unanswered = messages.iter().rev().take_while(|message| message.as_assistant().is_none());
        let reason = match (unanswered.any(|message| matches!(**message, Message::User(_))), &failed) {
            (_, Some(_)) => RouteReason::Retry,
            (true, None) => RouteReason::User,
            (false, None) => RouteReason::Continuation,
        };
        let failed = failed.and_then(|reply| {
            self.dispatch_of(reply.as_assistant()?).map(|it| Dispatch { message: Some(reply.clone()), ..it })
        });
        let (previous, saved) = (self.last_dispatch(&messages), self.router_state(&model));
        let request = RouteRequest {
            model: model.clone(),
            thinking_level,
            reason,
            previous,
            failed,
            state: saved.clone(),
            messages,
        };
        let route = self.shared.extensions.route(&self.as_caller(cancel), request).await?;
        if let Some(state) = route.state.filter(|state| Some(state) != saved.as_ref()) {
            let data = Some(json!({ "provider": model.provider, "modelId": model.id, "state": state }));
            self.append_and_tell(EntryBody::Custom { custom_type: ROUTER_STATE.into(), data });
        }
        self.compact_to_fit(with_limits_of(&model, &route.model), cancel).await;
        Ok((route.model, route.thinking))
    }

    /// A request that is no part of a run, addressed to a real model.
    pub(crate) async fn route_direct(&self, request: ModelRequest) -> Result<ModelRequest> {
        let asked = RouteRequest {
            model: request.model.clone(),
            thinking_level: request.thinking,
            reason: RouteReason::Direct,
            previous: self.last_dispatch(&request.messages),
            failed: None,
            state: None,
            messages: request.messages.clone(),
        };
        let route = self.shared.extensions.route(&self.as_caller(&request.cancel), asked).await?;
        Ok(ModelRequest { model: route.model, thinking: route.thinking, ..request })
    }

    /// The session's model. A virtual one has the limits of the real model that answered last.
    pub(crate) fn sized_model(&self) -> Option<Arc<Model>> {
        let model = self.model()?;
        let real = model.is_virtual().then(|| self.last_dispatch(&self.messages())).flatten();
        Some(real.map_or_else(|| model.clone(), |real| with_limits_of(&model, &real.model)))
    }

    /// The provider and id that the session has selected: the model that was last chosen or last answered, but for
    /// a virtual one, which holds until another is chosen.
    pub(crate) fn saved_model(&self) -> Option<(String, String)> {
        let registry = &self.shared.registry;
        let last_chosen = || {
            self.branch().iter().rev().find_map(|entry| match &entry.body {
                EntryBody::ModelChange { provider, model_id } => Some((provider.clone(), model_id.clone())),
                _ => None,
            })
        };
        let chosen = registry.has_virtual().then(last_chosen).flatten();
        let chosen =
            chosen.filter(|(provider, id)| registry.find(provider, id).is_some_and(|it| it.is_virtual()));
        chosen.or_else(|| self.with_log(|log| log.context().model.clone()))
    }

    fn last_dispatch(&self, messages: &[Arc<Message>]) -> Option<Dispatch> {
        let mut replies = messages.iter().rev().filter_map(|message| message.as_assistant());
        self.dispatch_of(replies.find(|reply| !reply.is_unfinished())?)
    }

    fn dispatch_of(&self, reply: &AssistantMessage) -> Option<Dispatch> {
        let model =
            self.shared.registry.find(&reply.provider, &reply.model).filter(|model| !model.is_virtual())?;
        Some(Dispatch { model, thinking_level: reply.thinking_level, message: None })
    }

    fn router_state(&self, model: &Model) -> Option<Value> {
        self.branch().iter().rev().find_map(|entry| match &entry.body {
            EntryBody::Custom { custom_type, data: Some(data) }
                if custom_type == ROUTER_STATE
                    && data["provider"] == model.provider
                    && data["modelId"] == model.id =>
            {
                Some(data["state"].clone())
            }
            _ => None,
        })
    }
}

fn with_limits_of(model: &Model, real: &Model) -> Arc<Model> {
    Arc::new(Model { context_window: real.context_window, max_tokens: real.max_tokens, ..model.clone() })
}
