//! One provider, composed of up to three layers: the catalogue, `models.json`, and an extension.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use pi_protocol::{JsonObject, Model};
use serde_json::{Value, json};

use super::ProviderExtension;
use super::config::{Headers, ModelConfig, ProviderConfig, merge};
use crate::catalogue::{BUILTINS, Builtin, Line};
use crate::codec::Compat;

pub(crate) struct Provider {
    pub id: String,
    pub builtin: Option<&'static Builtin>,
    pub user: Option<Arc<ProviderConfig>>,
    pub extension: Option<Arc<Registration>>,
    /// The models that a layer defines or changes. They are checked at once; the rest wait until used.
    custom: IndexMap<String, Arc<Model>>,
    all: OnceLock<Vec<Arc<Model>>>,
}

pub(crate) struct Registration {
    pub config: ProviderConfig,
    pub code: ProviderExtension,
}

/// Enough of a model to search by.
#[derive(Clone, Copy)]
pub(super) struct Listing<'a> {
    pub provider: &'a Provider,
    pub id: &'a str,
    pub name: &'a str,
    pub rank: i64,
}

impl Provider {
    pub fn new(
        id: &str,
        user: Option<Arc<ProviderConfig>>,
        extension: Option<Arc<Registration>>,
    ) -> Result<Self, String> {
        let builtin = BUILTINS.iter().find(|builtin| builtin.id == id);
        let mut provider =
            Self { id: id.into(), builtin, user, extension, custom: IndexMap::new(), all: OnceLock::new() };
        let mut models = Vec::new();
        for (id, _) in provider.user.iter().flat_map(|user| &user.model_overrides) {
            models.extend(provider.line(id).map(|line| provider.catalogue_model(line, id)).transpose()?);
        }
        if let Some(layer) = provider.defining_layer() {
            for definition in layer.chat_models() {
                models.push(provider.defined_model(definition, layer)?);
            }
        }
        for layer in provider.layers() {
            Compat::of(&Model { compat: layer.compat.clone(), ..Model::default() })?;
        }
        provider.custom = models.into_iter().map(|model| (model.id.clone(), Arc::new(model))).collect();
        Ok(provider)
    }

    /// Adds models that no layer defines, which hide any with their ids.
    pub(super) fn with_models(mut self, models: IndexMap<String, Arc<Model>>) -> Self {
        self.custom.extend(models);
        self
    }

    /// Whether it exists only to list virtual models, and so needs no credential.
    pub fn is_virtual(&self) -> bool {
        self.builtin.is_none() && self.layers().next().is_none()
    }

    /// `models.json`, then the extension, which wins.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &ProviderConfig> {
        self.user.as_deref().into_iter().chain(self.extension.as_deref().map(|extension| &extension.config))
    }

    pub fn name(&self) -> &str {
        let given = self.layers().rev().find_map(|layer| layer.name.as_deref());
        given.or(self.builtin.map(|builtin| builtin.name)).unwrap_or(&self.id)
    }

    pub fn code(&self) -> Option<&ProviderExtension> {
        self.extension.as_deref().map(|extension| &extension.code)
    }

    /// Every address at which its models are served.
    pub fn base_urls(&self) -> impl Iterator<Item = &str> {
        let is_moved = self.layers().any(|layer| layer.base_url.is_some());
        let routes = self.builtin.iter().filter(move |_| !is_moved).flat_map(|builtin| builtin.routes);
        let routes = routes.map(|route| route.base_url);
        routes.chain(self.layers().flat_map(ProviderConfig::base_urls))
    }

    /// The headers of every layer, then the model's own. Later ones win.
    pub fn headers(&self, model_id: Option<&str>) -> impl Iterator<Item = (&String, &String)> {
        let defined = self.defining_layer().into_iter().flat_map(ProviderConfig::chat_models);
        let defined = defined.filter(move |model| model_id.is_some() && model.text("id") == model_id);
        let models = defined.chain(model_id.and_then(|id| self.changes_to(id))).map(|model| &model.headers);
        self.layers().map(|layer| &layer.headers).chain(models).flat_map(Headers::iter)
    }

    pub(super) fn listings(&self) -> impl Iterator<Item = Listing<'_>> {
        let unchanged = self.lines().filter(|line| !self.custom.contains_key(line.id));
        let custom = self.custom.values().map(|model| {
            let rank = model.extra.get("rank").and_then(Value::as_i64).unwrap_or(0);
            Listing { provider: self, id: &model.id, name: &model.name, rank }
        });
        unchanged.map(|Line { id, name, .. }| Listing { provider: self, id, name, rank: 0 }).chain(custom)
    }

    pub fn model(&self, id: &str) -> Option<Arc<Model>> {
        self.custom.get(id).cloned().or_else(|| self.catalogue_model(self.line(id)?, id).ok().map(Arc::new))
    }

    pub fn models(&self) -> &[Arc<Model>] {
        self.all.get_or_init(|| {
            let unchanged = self.lines().filter(|line| !self.custom.contains_key(line.id));
            let unchanged =
                unchanged.filter_map(|line| self.catalogue_model(line, line.id).ok().map(Arc::new));
            unchanged.chain(self.custom.values().cloned()).collect()
        })
    }

    pub fn default_model(&self) -> Option<Arc<Model>> {
        let recommended = self.builtin.and_then(|builtin| self.model(builtin.default_model));
        recommended.or_else(|| self.model(self.listings().min_by_key(|listing| listing.rank)?.id))
    }

    /// A model that isn't listed, described like the listed one whose id starts most like it.
    pub fn assumed_model(&self, id: &str) -> Option<Arc<Model>> {
        let likeness = |other: &str| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let default_id = self.builtin.map(|builtin| builtin.default_model);
        let nearest =
            self.listings().max_by_key(|listing| (likeness(listing.id), Some(listing.id) == default_id))?;
        let model = match self.custom.get(nearest.id) {
            Some(model) => Model::clone(model),
            None => self.catalogue_model(self.line(nearest.id)?, id).ok()?,
        };
        Some(Arc::new(Model { id: id.into(), name: id.into(), ..model }))
    }

    /// An extension's list replaces every other; the list in `models.json` adds to the catalogue.
    fn defining_layer(&self) -> Option<&ProviderConfig> {
        self.layers().rev().find(|layer| layer.models.is_some())
    }

    fn lines(&self) -> impl Iterator<Item = Line> {
        let is_replaced = self.extension.as_ref().is_some_and(|extension| extension.config.models.is_some());
        self.builtin.filter(|_| !is_replaced).into_iter().flat_map(Builtin::lines)
    }

    fn line(&self, id: &str) -> Option<Line> {
        self.lines().find(|line| line.id == id)
    }

    fn changes_to(&self, id: &str) -> Option<&ModelConfig> {
        self.user.as_ref()?.model_overrides.get(id)
    }

    fn catalogue_model(&self, line: Line, id: &str) -> Result<Model, String> {
        let mut fields = self.shared_fields(id, None);
        merge(&mut fields, &serde_json::from_str(line.json).map_err(|error| error.to_string())?);
        fields.insert("name".into(), line.name.into());
        self.finish(id, fields, None)
    }

    fn defined_model(&self, definition: &ModelConfig, layer: &ProviderConfig) -> Result<Model, String> {
        let id = definition.text("id").filter(|id| !id.is_empty()).ok_or("a model has no \"id\"")?;
        let api = definition.text("api").or(layer.api.as_deref());
        let model = self.finish(id, self.shared_fields(id, api), Some(definition))?;
        let has_address = !model.base_url.is_empty()
            || self.builtin.is_some()
            || self.code().is_some_and(|code| code.client.is_some());
        let problem = if model.api.is_empty() {
            "has no \"api\". Set it on the provider or the model, for example to \"openai-completions\""
        } else if !has_address {
            "has no \"baseUrl\". Set it on the provider or the model"
        } else if model.context_window == 0 || model.max_tokens == 0 {
            "needs a \"contextWindow\" and a \"maxTokens\" above 0"
        } else {
            return Ok(model);
        };
        Err(format!("the model \"{id}\" {problem}."))
    }

    /// What a model has before its own fields are laid over it.
    fn shared_fields(&self, id: &str, api: Option<&str>) -> JsonObject {
        let route = self.builtin.and_then(|builtin| builtin.route(id, api));
        let base_url = self.layers().rev().find_map(|layer| layer.base_url.as_deref());
        let compat = self.builtin.and_then(|builtin| serde_json::from_str::<Value>(builtin.compat).ok());
        crate::codec::fields(json!({
            "name": id,
            "api": api.or(route.map(|route| route.api.name())),
            "baseUrl": base_url.or(route.map(|route| route.base_url)),
            "input": ["text"],
            "contextWindow": 128_000,
            "maxTokens": 16_384,
            "compat": compat,
        }))
    }

    fn finish(
        &self,
        id: &str,
        mut fields: JsonObject,
        definition: Option<&ModelConfig>,
    ) -> Result<Model, String> {
        for layer in self.layers().filter(|layer| !layer.compat.is_empty()) {
            merge(&mut fields, &JsonObject::from_iter([("compat".into(), layer.compat.clone().into())]));
        }
        for changes in definition.into_iter().chain(self.changes_to(id)) {
            merge(&mut fields, &changes.fields);
        }
        // JavaScript, and so pi, can't tell 32000.0 from 32000.
        for limit in ["contextWindow", "maxTokens"] {
            if let Some(tokens) = fields.get_mut(limit).filter(|tokens| tokens.is_f64()) {
                *tokens = (tokens.as_f64().unwrap_or(0.0) as u64).into();
            }
        }
        let in_model = |problem: String| format!("in the model \"{id}\", {problem}");
        let model: Model = serde_path_to_error::deserialize(Value::Object(fields))
            .map_err(|error| in_model(error.to_string()))?;
        Compat::of(&model).map_err(in_model)?;
        Ok(Model { id: id.into(), provider: self.id.clone(), ..model })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_catalogue_is_a_model_and_every_default_is_listed() {
        for builtin in BUILTINS {
            let provider = Provider::new(builtin.id, None, None).unwrap();
            assert_eq!(provider.models().len(), builtin.lines().count(), "{}", builtin.id);
            assert!(provider.model(builtin.default_model).is_some(), "{} lacks its default", builtin.id);
            assert!(provider.models().iter().all(|model| model.context_window > 0 && model.max_tokens > 0));
        }
    }
}
