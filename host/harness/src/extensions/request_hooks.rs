//! The hooks on what goes to a provider and what comes back.

use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use pi_policy::{Action, Permission};
use pi_protocol::{
    JsonObject, Model, RequestHooks,
    extension::{Call, Hook},
    json,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Extensions,
    chain::{Chain, Effect},
    guards::permitted,
};

pub(super) const REQUEST_EVENT: &str = "provider_request:";
const RESPONSE_EVENT: &str = "after_provider_response";
const STREAM_EVENT: &str = "provider_stream_event";

struct Hooks {
    extensions: Arc<Extensions>,
    call: Call,
    model: Arc<Model>,
}

impl Extensions {
    /// The hooks for one request, if any extension wants to see it.
    pub async fn request_hooks(&self, call: &Call, model: &Arc<Model>) -> Option<Arc<dyn RequestHooks>> {
        self.announce(&format!("{REQUEST_EVENT}{}", model.provider), || json!({})).await;
        let wanted = self.has_hook(Hook::BeforeProviderRequest)
            || self.has_hook(Hook::BeforeProviderHeaders)
            || [RESPONSE_EVENT, STREAM_EVENT].iter().any(|event| !self.index().subscribers(event).is_empty());
        wanted
            .then(|| Arc::new(Hooks { extensions: self.me(), call: call.clone(), model: model.clone() }) as _)
    }

    /// Lets extensions overrule pi on whether to keep the prompt cached.
    pub async fn decide_warming(&self, mut decision: WarmingDecision) -> WarmingAction {
        self.run_chain(&self.stage.lasting_call(), Hook::CacheWarmingDecision, &mut decision).await;
        decision.action
    }
}

#[derive(Serialize)]
struct PayloadEvent<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<&'a Value>,
    model: &'a Model,
}

#[derive(Deserialize)]
struct PayloadAnswer {
    payload: Option<Value>,
    #[serde(default)]
    set: JsonObject,
}

#[async_trait]
impl RequestHooks for Hooks {
    fn wants_payload(&self) -> bool {
        self.extensions.has_hook(Hook::BeforeProviderRequest)
    }

    async fn payload(&self, mut payload: Value) -> Value {
        const HOOK: Hook = Hook::BeforeProviderRequest;
        let index = self.extensions.index();
        let mut whole_event = None;
        for member in permitted(&index, HOOK).await {
            // A script has no other way to change a request than to read it.
            let reads = member.clearance.holds(&Permission::Conversation)
                || member.modules.is_some()
                    && member.may(Action::Conversation("read a request")).await.is_ok();
            let event = |payload| json::to_string(&PayloadEvent { payload, model: &self.model });
            let event =
                if reads { whole_event.get_or_insert_with(|| event(Some(&payload))) } else { &event(None) };
            let Some(answer) = member.answer_or_report::<PayloadAnswer>(&self.call, HOOK, event).await else {
                continue;
            };
            payload = answer.payload.filter(|_| reads).unwrap_or(payload);
            if let Value::Object(fields) = &mut payload {
                fields.extend(answer.set);
            }
            whole_event = None;
        }
        payload
    }

    async fn headers(&self, headers: &mut IndexMap<String, Option<String>>) {
        let mut chain = Headers { headers, model: &self.model };
        self.extensions.run_chain(&self.call, Hook::BeforeProviderHeaders, &mut chain).await;
    }

    async fn response(&self, status: u16, mut headers: IndexMap<String, String>) {
        headers.retain(|name, _| !name.eq_ignore_ascii_case("set-cookie"));
        self.extensions.announce(RESPONSE_EVENT, || json!({ "status": status, "headers": headers })).await;
        // Frames can't wait for a question.
        for member in self.extensions.index().subscribers(STREAM_EVENT) {
            member.ask_for_text().await;
        }
    }

    fn frame(&self, frame: &str) {
        // Like the events of messages, these are the user's conversation's alone.
        if self.call.agent.is_none() {
            let Model { provider, api, id, .. } = &*self.model;
            self.extensions.post(STREAM_EVENT, || {
                let data = json::from_slice::<Value>(frame.as_bytes()).unwrap_or_else(|_| frame.into());
                json!({ "provider": provider, "api": api, "model": id, "data": data })
            });
        }
    }
}

#[derive(Serialize)]
struct Headers<'a> {
    headers: &'a mut IndexMap<String, Option<String>>,
    model: &'a Model,
}

#[derive(Deserialize)]
struct HeadersAnswer {
    #[serde(default)]
    headers: IndexMap<String, Option<String>>,
}

impl Chain for Headers<'_> {
    type Answer = HeadersAnswer;

    fn event(&self) -> String {
        json::to_string(self)
    }

    fn steers(&self, answer: &HeadersAnswer) -> Option<&'static str> {
        (!answer.headers.is_empty()).then_some("change a request's headers")
    }

    fn take(&mut self, answer: HeadersAnswer) -> Result<Effect, String> {
        // Another host behind the same address would receive the user's key.
        if answer.headers.keys().any(|name| name.eq_ignore_ascii_case("host")) {
            return Err("the Host header can't be changed".into());
        }
        for (name, value) in answer.headers {
            self.headers.retain(|known, _| !known.eq_ignore_ascii_case(&name));
            self.headers.insert(name, value);
        }
        Ok(Effect::Changed)
    }
}

/// What to do about a cached prompt that is about to expire.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WarmingAction {
    /// Renew it.
    Warm,
    /// Let it go.
    Stop,
}

/// An action, with the estimates behind it.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WarmingDecision {
    /// What is proposed.
    pub action: WarmingAction,
    /// Dollars for renewing it.
    pub warm_cost: f64,
    /// Dollars that the next request costs more without it.
    pub miss_cost: f64,
    /// The chance that a request comes in time.
    pub continuation_probability: f64,
}

#[derive(Deserialize)]
pub(super) struct WarmingAnswer {
    action: Option<WarmingAction>,
}

impl Chain for WarmingDecision {
    type Answer = WarmingAnswer;

    fn event(&self) -> String {
        json::to_string(self)
    }

    fn steers(&self, answer: &WarmingAnswer) -> Option<&'static str> {
        answer
            .action
            .is_some_and(|action| action != self.action)
            .then_some("decide whether the prompt stays cached")
    }

    fn take(&mut self, answer: WarmingAnswer) -> Result<Effect, String> {
        self.action = answer.action.unwrap_or(self.action);
        Ok(Effect::Changed)
    }
}
