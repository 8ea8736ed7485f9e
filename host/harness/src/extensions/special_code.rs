//! Decision and image models that an extension's provider lists. Its own code answers them, and never a codec.

use std::sync::Arc;

use parking_lot::Mutex;
use pi_protocol::{
    CancellationToken, Model, StopReason, Usage,
    extension::{Call, Progress, ProviderRequest},
    json,
};
use pi_providers::{Kind, Outcome};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Extensions, member::Member};

impl Extensions {
    /// The models of a kind that extensions offer, each with its extension.
    pub(super) fn offered_of_kind(&self, kind: Kind) -> Vec<(Arc<Member>, Model)> {
        let mut found = Vec::new();
        for member in self.members() {
            for provider in self.providers.owned_by(&member) {
                let listed = provider.config["models"].as_array().into_iter().flatten();
                let of_kind = listed.filter(|it| it["type"].as_str().and_then(Kind::named) == Some(kind));
                for model in of_kind.filter_map(|it| Model::deserialize(it).ok()) {
                    found.push((member.clone(), Model { provider: provider.id.clone(), ..model }));
                }
            }
        }
        found
    }

    /// Has its extension answer one of those. A failure is a result too.
    pub(super) async fn run_offered(
        &self,
        (member, model): &(Arc<Member>, Model),
        context: Value,
        options: Value,
        cancel: &CancellationToken,
    ) -> (Value, Usage) {
        let done = Arc::new(Mutex::new(None));
        let sink = done.clone();
        let progress = move |news| {
            if let Progress::Event(Value::Object(mut event)) = news
                && let Some(Value::Object(result)) = event.remove("result")
            {
                *sink.lock() = Some(result);
            }
        };
        let call = Call { progress: Some(Arc::new(progress)), ..self.stage.call(cancel) };
        let asked = async {
            let mut options = if options.is_object() { options } else { json!({}) };
            if let Some(key) = self.key_for_script(member, &model.provider).await? {
                options["apiKey"] = key.into();
            }
            let request = json!({ "type": model.extra["type"], "model": model, "context": context, "options": options });
            let request = ProviderRequest::Generate(json::to_string(&request));
            let answer = async { member.guest()?.provider(call, &model.provider, request).await };
            answer.await.map_err(|fault| format!("Extension {}: {fault}", member.name))?;
            done.lock().take().ok_or_else(|| format!("Extension {} gave no result.", member.name))
        };
        let outcome = match asked.await {
            Ok(result) => {
                let mut outcome = json!(Outcome::new(model));
                result.into_iter().for_each(|(key, value)| outcome[key] = value);
                outcome
            }
            Err(why) if cancel.is_cancelled() => json!(Outcome::new(model).stopped(StopReason::Aborted, why)),
            Err(why) => json!(Outcome::new(model).stopped(StopReason::Error, why)),
        };
        let usage = Usage::deserialize(&outcome["usage"]).unwrap_or_default();
        (outcome, if usage.cost.total > 0.0 { usage } else { pi_providers::price(model, usage) })
    }

    /// A script expects the key of a provider that it added. A component has the host attach it.
    pub(super) async fn key_for_script(
        &self,
        member: &Member,
        provider: &str,
    ) -> Result<Option<String>, String> {
        if member.modules.is_none() {
            return Ok(None);
        }
        self.providers.registry.extension_secret(provider).await.map_err(|error| error.to_string())
    }
}
