//! Finds and calls decision and image models. They come from the catalogue, a gateway's list and `models.json`.

use indexmap::IndexMap;
use pi_protocol::{CancellationToken, JsonObject, Model, StopReason};
use serde_json::{Value, json};

use super::config::merge;
use super::{Provider, Registry};
use crate::auth::Freshness;
use crate::codec::fields;
use crate::special::{Kind, Link, Outcome};

impl Registry {
    /// The decision or image models, with or without credentials.
    pub fn models_of_kind(&self, kind: Kind) -> Vec<Model> {
        let models =
            self.providers().into_iter().flat_map(|provider| provider.special_models().unwrap_or_default());
        models.filter(|model| Kind::of(model) == Some(kind)).collect()
    }

    /// Those of them that the user has credentials for.
    pub fn available_of_kind(&self, kind: Kind) -> Vec<Model> {
        // OpenAI's Decisions API refuses the token of a ChatGPT plan.
        let is_on_chatgpt = self.0.credentials.login_in_use("openai").is_some();
        let mut models = self.models_of_kind(kind);
        models
            .retain(|model| self.is_ready(&model.provider) && !(is_on_chatgpt && model.provider == "openai"));
        models
    }

    /// The decision or image model with exactly this provider and id.
    pub fn find_of_kind(&self, kind: Kind, provider: &str, id: &str) -> Option<Model> {
        let models = self.provider(provider)?.special_models().ok()?;
        models.into_iter().find(|model| model.id == id && Kind::of(model) == Some(kind))
    }

    /// Asks a model from [`Self::find_of_kind`]. `context` and `options` are those of pi's `classify` or
    /// `generateImages`.
    pub async fn run(
        &self,
        model: &Model,
        context: Value,
        options: Value,
        cancel: &CancellationToken,
    ) -> Outcome {
        let (shared, mut outcome, mut secrets) = (&*self.0, Outcome::new(model), Vec::new());
        let asking = async {
            let provider = self.provider_of(model)?;
            let access = shared.credentials.access(&provider, Some(model), Freshness::Usual).await?;
            secrets = access.secrets();
            let link = Link { model, access: &access, http: &shared.http, options: &shared.options };
            link.run(context, options, &mut outcome).await
        };
        match cancel.run_until_cancelled(asking).await {
            Some(Ok(())) => outcome,
            Some(Err(fault)) => outcome.stopped(StopReason::Error, fault.cleaned(&secrets).message),
            None => outcome.stopped(StopReason::Aborted, "The request was aborted.".into()),
        }
    }
}

impl Provider {
    /// An extension's layer has no part in them, so that it can't send their key elsewhere.
    pub(super) fn special_models(&self) -> Result<Vec<Model>, String> {
        let key = |fields: &JsonObject| {
            let text = |name: &str| fields.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
            (text("type"), text("id"))
        };
        let mut models: IndexMap<_, _> = self.special_lines().into_iter().map(|it| (key(&it), it)).collect();
        if let Some(user) = &self.user {
            let shared = fields(json!({"baseUrl": self.moved_to(user), "compat": user.compat}));
            models.values_mut().for_each(|model| merge(model, &shared));
            for definition in user.special_models() {
                let model = models.entry(key(&definition.fields)).or_insert_with(|| {
                    fields(
                        json!({"name": definition.text("id"), "input": ["text"], "baseUrl": user.base_url}),
                    )
                });
                merge(model, &shared);
                merge(model, &definition.fields);
            }
            for ((kind, id), model) in &mut models {
                if let Some(changes) = user.overrides(Kind::named(kind)).get(id) {
                    merge(model, &changes.fields);
                }
            }
        }
        models.into_values().map(|fields| self.special_model(fields)).collect()
    }

    fn special_model(&self, mut fields: JsonObject) -> Result<Model, String> {
        let id = fields.get("id").and_then(Value::as_str).ok_or("a model has no \"id\"")?.to_owned();
        let image_output = fields.get("cost").and_then(|cost| cost.get("imageOutput")).cloned();
        fields.extend(image_output.map(|rate| ("imageOutputCost".into(), rate)));
        let model = self.checked_model(&id, fields)?;
        let apis = Kind::of(&model).map(Kind::apis).unwrap_or_default();
        if !apis.contains(&model.api.as_str()) || model.base_url.is_empty() {
            return Err(format!(
                "the model \"{id}\" needs a \"baseUrl\", and an \"api\" of {}.",
                apis.join(", ")
            ));
        }
        Ok(model)
    }
}
