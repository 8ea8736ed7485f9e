//! Turns each service's list of models into ours. An entry that can't be read is left out.

use pi_protocol::{JsonObject, Prices};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::{List, Lister};
use crate::catalogue::Builtin;
use crate::codec::{Api, fields};
use crate::registry::Provider;

#[derive(Deserialize)]
struct Page {
    data: Vec<Value>,
}

pub(super) fn read(lister: Lister, provider: &Provider, body: &[u8]) -> serde_json::Result<List> {
    let mut list = List::default();
    match lister {
        Lister::Radius => list.add_radius(serde_json::from_slice(body)?),
        Lister::OpenRouter => list.add_openrouter(provider.builtin, serde_json::from_slice(body)?),
        Lister::Copilot => list.add_copilot(provider.builtin, serde_json::from_slice(body)?),
    }
    Ok(list)
}

fn readable<T: DeserializeOwned>(entries: Vec<Value>) -> impl Iterator<Item = T> {
    entries.into_iter().filter_map(|entry| T::deserialize(entry).ok())
}

/// The catalogue's name and fields for a model.
fn catalogued(builtin: Option<&Builtin>, id: &str) -> Option<(String, JsonObject)> {
    let line = builtin?.lines().find(|line| line.id == id)?;
    Some((line.name.into(), serde_json::from_str(line.json).ok()?))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RadiusConfig {
    base_url: String,
    default_model: Option<String>,
    models: Vec<Value>,
    decision: Option<Vec<Value>>,
    images: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct RadiusModel {
    id: String,
    name: String,
    #[serde(flatten)]
    rest: JsonObject,
}

#[derive(Deserialize)]
struct OpenRouterModel {
    id: String,
    name: Option<String>,
    context_length: Option<u64>,
    top_provider: Option<Limits>,
    pricing: Option<JsonObject>,
    supported_parameters: Option<Vec<String>>,
    #[serde(default)]
    architecture: Value,
}

#[derive(Default, Deserialize)]
struct Limits {
    context_length: Option<u64>,
    max_completion_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct CopilotModel {
    id: String,
    #[serde(default)]
    model_picker_enabled: bool,
    policy: Option<Policy>,
}

#[derive(Deserialize)]
struct Policy {
    state: String,
}

impl List {
    fn add_chat(&mut self, id: String, name: String, rest: &JsonObject) {
        self.chat.extend(to_raw_value(rest).ok().map(|rest| (id, name, rest)));
    }

    fn add_radius(&mut self, config: RadiusConfig) {
        self.default_model = config.default_model;
        let served = |mut model: RadiusModel, api: &str| {
            model.rest.extend(fields(json!({"api": api, "baseUrl": config.base_url})));
            if let Some(Value::Array(inputs)) = model.rest.get_mut("input") {
                inputs.retain(|input| input == "text" || input == "image");
            }
            model
        };
        for model in readable(config.models) {
            let RadiusModel { id, name, rest } = served(model, Api::Gateway.name());
            self.add_chat(id, name, &rest);
        }
        for (models, kind, api) in
            [(config.decision, "classifier", "pi-decision"), (config.images, "image", "pi-image")]
        {
            for model in readable(models.unwrap_or_default()) {
                let RadiusModel { id, name, mut rest } = served(model, api);
                rest.extend(fields(json!({"type": kind, "id": id, "name": name})));
                self.special.push(rest);
            }
        }
    }

    /// The list has the key's own limits and prices, and the catalogue knows each model's quirks.
    fn add_openrouter(&mut self, builtin: Option<&Builtin>, page: Page) {
        for model in readable::<OpenRouterModel>(page.data) {
            let Some((name, mut rest)) = catalogued(builtin, &model.id).or_else(|| model.described()) else {
                continue;
            };
            let limits = model.top_provider.unwrap_or_default();
            let stated = |limit: Option<u64>| limit.filter(|tokens| *tokens > 0);
            rest.extend(fields(json!({
                "contextWindow": stated(limits.context_length).or(stated(model.context_length)),
                "maxTokens": stated(limits.max_completion_tokens),
                "cost": model.pricing.as_ref().map(openrouter_prices),
            })));
            self.add_chat(model.id, name, &rest);
        }
        self.special.extend(builtin.into_iter().flat_map(Builtin::special_lines));
    }

    /// The list only says which of the catalogue's models the plan includes.
    fn add_copilot(&mut self, builtin: Option<&Builtin>, page: Page) {
        let mut models = Vec::from_iter(readable::<CopilotModel>(page.data));
        models.retain(|model| model.policy.as_ref().is_none_or(|policy| policy.state != "disabled"));
        // Some accounts have no picker at all.
        let has_picker = models.iter().any(|model| model.model_picker_enabled);
        for model in models.iter().filter(|model| model.model_picker_enabled || !has_picker) {
            if let Some((name, rest)) = catalogued(builtin, &model.id) {
                self.add_chat(model.id.clone(), name, &rest);
            }
        }
        let special = builtin.into_iter().flat_map(Builtin::special_lines);
        self.special.extend(special.filter(|line| models.iter().any(|model| line["id"] == *model.id)));
    }
}

impl OpenRouterModel {
    /// The name and fields of a model that the catalogue lacks, if it can call tools.
    fn described(&self) -> Option<(String, JsonObject)> {
        let takes = |name: &str| self.supported_parameters.iter().flatten().any(|known| known == name);
        let sees =
            self.architecture["input_modalities"].as_array().is_some_and(|it| it.contains(&json!("image")));
        let rest =
            fields(json!({"reasoning": takes("reasoning"), "input": sees.then_some(["text", "image"])}));
        takes("tools").then(|| (self.name.clone().unwrap_or_else(|| self.id.clone()), rest))
    }
}

/// OpenRouter writes dollars per token as text, and -1 for a router whose price depends on its choice.
fn openrouter_prices(pricing: &JsonObject) -> Prices {
    let rates = |listed: &JsonObject, usual: &Prices| {
        let rate = |name: &str, usual: f64| {
            let per_token = listed.get(name).and_then(|text| text.as_str()?.parse::<f64>().ok());
            per_token
                .filter(|dollars| *dollars >= 0.0)
                .map_or(usual, |dollars| (dollars * 1e12).round() / 1e6)
        };
        Prices {
            input: rate("prompt", usual.input),
            output: rate("completion", usual.output),
            cache_read: rate("input_cache_read", usual.cache_read),
            cache_write: rate("input_cache_write", usual.cache_write),
            ..Prices::default()
        }
    };
    let base = rates(pricing, &Prices::default());
    let overrides = pricing.get("overrides").and_then(Value::as_array).into_iter().flatten();
    let tiers = overrides.filter_map(Value::as_object).filter_map(|tier| {
        let input_tokens_above = tier.get("min_prompt_tokens")?.as_u64()?;
        let is_for_some_hours = tier.keys().any(|name| name.starts_with("utc_"));
        (!is_for_some_hours).then(|| Prices { input_tokens_above, ..rates(tier, &base) })
    });
    Prices { tiers: tiers.collect(), ..base }
}
