//! The built-in providers and their models.
//!
//! `models/` is written by `cargo xtask catalogue`: a line per model, holding its id, its name and the
//! rest as JSON. Only the lines of models that are used are ever parsed.

mod providers;

use pi_protocol::JsonObject;

pub(crate) use providers::BUILTINS;

use crate::codec::Api;

pub(crate) struct Builtin {
    pub id: &'static str,
    pub name: &'static str,
    /// The variables that may hold its key, the strongest first. A plan with none takes only a sign-in.
    pub key_variables: &'static [&'static str],
    models: &'static str,
    pub default_model: &'static str,
    /// The first one without a prefix takes every model that names no API of its own.
    pub routes: &'static [Route],
    /// JSON.
    pub compat: &'static str,
}

/// Where the models whose ids start with `prefix` are served.
pub(crate) struct Route {
    pub prefix: &'static str,
    pub api: Api,
    /// Empty where it depends on the user's account.
    pub base_url: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub json: &'a str,
}

impl Builtin {
    pub fn lines<'a>(&self) -> impl Iterator<Item = Line<'a>> {
        self.models.lines().filter_map(|line| {
            let (id, rest) = line.split_once('\t')?;
            let (name, json) = rest.split_once('\t')?;
            Some(Line { id, name, json })
        })
    }

    /// Its decision and image models, in the fields of `models.json`.
    pub fn special_lines(&self) -> impl Iterator<Item = JsonObject> {
        let lines = include_str!("models/decision-and-image.tsv").lines();
        lines.filter_map(|line| serde_json::from_str(line.strip_prefix(self.id)?.strip_prefix('\t')?).ok())
    }

    /// The route for `api` if one is named and known, or else the one for the model's id.
    pub fn route(&self, model_id: &str, api: Option<&str>) -> Option<&'static Route> {
        let by_api = self.routes.iter().find(|route| Some(route.api.name()) == api);
        by_api.or_else(|| self.routes.iter().find(|route| model_id.starts_with(route.prefix)))
    }

    /// The variables besides the key that its address needs.
    pub fn required_variables(&self) -> impl Iterator<Item = &'static str> {
        let base_url = self.routes[0].base_url;
        URL_VARIABLES.into_iter().filter(move |name| base_url.contains(name))
    }
}

/// The variables that a base URL may name in braces.
pub(crate) const URL_VARIABLES: [&str; 2] = ["CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"];
