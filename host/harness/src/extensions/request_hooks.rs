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

const RESPONSE_EVENT: &str = "after_provider_response";

struct Hooks {
    extensions: Arc<Extensions>,
    call: Call,
    model: Arc<Model>,
}

impl Extensions {
    /// The hooks for one request, if any extension wants to see it.
    pub fn request_hooks(&self, call: &Call, model: &Arc<Model>) -> Option<Arc<dyn RequestHooks>> {
        let wanted = self.has_hook(Hook::BeforeProviderRequest)
            || self.has_hook(Hook::BeforeProviderHeaders)
            || !self.index().subscribers(RESPONSE_EVENT).is_empty();
        wanted
            .then(|| Arc::new(Hooks { extensions: self.me(), call: call.clone(), model: model.clone() }) as _)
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
