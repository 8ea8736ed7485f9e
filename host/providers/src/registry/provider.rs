//! One provider, composed of up to three layers: the catalogue, `models.json`, and an extension.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use pi_protocol::{JsonObject, Model, Prices};
use serde_json::{Value, json};

use super::ProviderExtension;
use super::config::{Headers, ModelConfig, ProviderConfig, SignIn, merge};
use super::lists::{List, Lister};
use crate::catalogue::{BUILTINS, Builtin, Line};
use crate::codec::{Api, Compat};
use crate::special::Kind;

const RADIUS: &str = "https://radius.pi.dev";

pub(crate) struct Provider {
    pub id: String,
    pub builtin: Option<&'static Builtin>,
    pub user: Option<Arc<ProviderConfig>>,
    pub extension: Option<Arc<Registration>>,
    /// The models that a layer defines or changes. They are checked at once; the rest wait until used.
    custom: IndexMap<String, Arc<Model>>,
    all: OnceLock<Vec<Arc<Model>>>,
    /// Where the account's own list is kept, if the provider gives one.
    lists: Option<PathBuf>,
    list: OnceLock<Option<List>>,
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
        lists: Option<&Path>,
    ) -> Result<Self, String> {
        let builtin = BUILTINS.iter().find(|builtin| builtin.id == id);
        let (custom, all, list) = Default::default();
        let mut provider = Self { id: id.into(), builtin, user, extension, custom, all, lists: None, list };
        provider.lists = provider.lister().and(lists).map(Into::into);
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
        if provider.user.as_ref().is_some_and(|user| user.special_models().next().is_some()) {
            provider.special_models()?;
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

    pub(super) fn configured_url(&self) -> Option<&str> {
        self.user.as_ref()?.base_url.as_deref()
    }

    /// The address of the Radius gateway that it signs in to, if it is one.
    pub fn gateway(&self) -> Option<&str> {
        let own =
            self.user.as_ref().filter(|user| user.oauth == Some(SignIn::Radius)).and(self.configured_url());
        own.map(|url| url.trim_end_matches('/').trim_end_matches("/v1"))
            .or((self.id == "radius").then_some(RADIUS))
    }

    /// Where `layer` sends its models. A gateway names its models' address itself.
    pub(super) fn moved_to<'a>(&self, layer: &'a ProviderConfig) -> Option<&'a str> {
        layer.base_url.as_deref().filter(|_| layer.oauth != Some(SignIn::Radius))
    }

    /// Whether an extension gives it another address or key. The vendor's other services must then not get the key.
    pub(super) fn is_taken_over(&self) -> bool {
        self.extension.as_ref().is_some_and(|it| it.config.base_url.is_some() || it.config.api_key.is_some())
    }

    pub(super) fn lister(&self) -> Option<Lister> {
        match self.id.as_str() {
            "openrouter" => Some(Lister::OpenRouter),
            "github-copilot" => Some(Lister::Copilot),
            _ => self.gateway().map(|_| Lister::Radius),
        }
    }

    /// Every address at which its models are served.
    pub fn base_urls(&self) -> impl Iterator<Item = &str> {
        let is_moved = self.layers().any(|layer| layer.base_url.is_some());
        let routes = self.builtin.iter().filter(move |_| !is_moved).flat_map(|builtin| builtin.routes);
        let routes = routes.map(|route| route.base_url);
        routes.chain(self.layers().flat_map(ProviderConfig::base_urls))
    }

    /// The headers of every layer, then the model's own. Later ones win.
    pub fn headers<'a>(&'a self, model: Option<&'a Model>) -> impl Iterator<Item = (&'a String, &'a String)> {
        let (id, kind) = (model.map(|model| model.id.as_str()), model.and_then(Kind::of));
        let layer = if kind.is_some() { self.user.as_deref() } else { self.defining_layer() };
        let defined = layer.into_iter().flat_map(|layer| layer.models.iter().flatten());
        let defined =
            defined.filter(move |model| id.is_some() && model.text("id") == id && model.kind() == kind);
        let changes = id.and_then(|id| self.user.as_ref()?.overrides(kind).get(id));
        let models = defined.chain(changes).map(|model| &model.headers);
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
        let of_account = self.list().and_then(|list| list.default_model.as_deref());
        let given = self.layers().rev().filter_map(|layer| layer.default_model.as_deref());
        let mut usual = given.chain(of_account).chain(self.builtin.map(|builtin| builtin.default_model));
        let recommended = usual.find_map(|id| self.model(id));
        recommended.or_else(|| self.model(self.listings().min_by_key(|listing| listing.rank)?.id))
    }

    /// A model that isn't listed, with the limits of the listed one whose id starts most like it. It has a price
    /// only if `modelOverrides` gives it one.
    pub fn assumed_model(&self, id: &str) -> Option<Arc<Model>> {
        let likeness = |other: &str| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let default_id = self.builtin.map(|builtin| builtin.default_model);
        let nearest =
            self.listings().max_by_key(|listing| (likeness(listing.id), Some(listing.id) == default_id))?;
        let model = match self.custom.get(nearest.id) {
            Some(model) => Model::clone(model),
            None => self.catalogue_model(self.line(nearest.id)?, id).ok()?,
        };
        let cost = self.changes_to(id).and_then(|changes| changes.fields.get("cost").cloned());
        let cost: Prices = cost.and_then(|cost| serde_json::from_value(cost).ok()).unwrap_or_default();
        Some(Arc::new(Model { id: id.into(), name: id.into(), cost, ..model }))
    }

    /// Whether anything says what a chat model costs, if only that it is free.
    pub(super) fn states_price(&self, id: &str) -> bool {
        let has_cost = |model: &ModelConfig| model.fields.contains_key("cost");
        let defined =
            self.user.iter().flat_map(|user| user.chat_models()).find(|it| it.text("id") == Some(id));
        self.changes_to(id).is_some_and(has_cost)
            || defined.map_or_else(|| self.model(id).is_some(), has_cost)
    }

    /// Its decision and image models, before `models.json`.
    pub(super) fn special_lines(&self) -> Vec<JsonObject> {
        match self.list() {
            _ if self.is_taken_over() => Vec::new(),
            Some(list) => list.special.clone(),
            None => self.catalogue().into_iter().flat_map(Builtin::special_lines).collect(),
        }
    }

    /// An extension's list replaces every other; the list in `models.json` adds to the catalogue.
    fn defining_layer(&self) -> Option<&ProviderConfig> {
        self.layers().rev().find(|layer| layer.models.is_some())
    }

    fn list(&self) -> Option<&List> {
        self.list.get_or_init(|| List::read(self.lists.as_ref()?, self)).as_ref()
    }

    /// The catalogue knows nothing of a gateway of the user's own.
    fn catalogue(&self) -> Option<&'static Builtin> {
        self.builtin.filter(|_| self.gateway().is_none_or(|gateway| gateway == RADIUS))
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let is_replaced = self.extension.as_ref().is_some_and(|extension| extension.config.models.is_some());
        let list = self.list().filter(|_| !is_replaced);
        let catalogue = self.catalogue().filter(|_| !is_replaced && list.is_none());
        list.into_iter().flat_map(List::lines).chain(catalogue.into_iter().flat_map(Builtin::lines))
    }

    fn line(&self, id: &str) -> Option<Line<'_>> {
        self.lines().find(|line| line.id == id)
    }

    fn changes_to(&self, id: &str) -> Option<&ModelConfig> {
        self.user.as_ref()?.model_overrides.get(id)
    }

    fn catalogue_model(&self, line: Line, id: &str) -> Result<Model, String> {
        let mut own: JsonObject = serde_json::from_str(line.json).map_err(|error| error.to_string())?;
        if self.layers().any(|layer| self.moved_to(layer).is_some()) {
            own.remove("baseUrl");
        }
        // An unlisted id goes by the provider's routes, whatever its namesake speaks.
        let api = own.remove("api").filter(|_| line.id == id);
        let mut fields = self.shared_fields(id, api.as_ref().and_then(Value::as_str));
        merge(&mut fields, &own);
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
            "api": api.or(route.map(|route| route.api).or(self.gateway().map(|_| Api::Gateway)).map(Api::name)),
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
        fields.remove("type");
        self.checked_model(id, fields)
    }

    pub(super) fn checked_model(&self, id: &str, mut fields: JsonObject) -> Result<Model, String> {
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
            let provider = Provider::new(builtin.id, None, None, None).unwrap();
            assert_eq!(provider.models().len(), builtin.lines().count(), "{}", builtin.id);
            assert_eq!(provider.special_models().unwrap().len(), builtin.special_lines().count());
            let has_default = provider.model(builtin.default_model).is_some();
            assert!(has_default || provider.models().is_empty(), "{} lacks its default", builtin.id);
            assert!(provider.models().iter().all(|model| model.context_window > 0 && model.max_tokens > 0));
        }
    }
}
