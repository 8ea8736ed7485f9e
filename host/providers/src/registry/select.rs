//! Turns what a user types for `--model` and `--models` into models.

use std::sync::Arc;

use globset::GlobBuilder;
use pi_protocol::{Diagnostic, Model, ScopedModel, ThinkingLevel};

use super::provider::Listing;
use super::{Provider, Registry};
use crate::Error;

const NO_MODEL: &str = "No model is set up. Sign in with `pi auth login PROVIDER` (or /login), set a key such as \
    ANTHROPIC_API_KEY or OPENAI_API_KEY, or add a local server to models.json in the agent folder.";

impl Registry {
    /// The model for `--model`: `provider/id`, an id, or part of an id or name, each with an optional
    /// `:thinking`. An unknown id on a known provider is used as it is, with a warning.
    pub fn resolve(
        &self,
        pattern: &str,
        provider: Option<&str>,
    ) -> Result<(ScopedModel, Option<Diagnostic>), Error> {
        let pattern = pattern.trim();
        let providers = match provider {
            Some(name) => vec![self.named_provider(name)?],
            None => self.providers(),
        };
        let (matches, thinking_level) = self.search_with_level(pattern, &providers);
        if let [_, _, ..] = matches[..] {
            let names =
                Vec::from_iter(matches.iter().map(|found| format!("{}/{}", found.provider.id, found.id)));
            return Err(Error::Other(format!(
                "\"{pattern}\" names several models. Choose one of {}.",
                names.join(", ")
            )));
        }
        if let Some(model) = matches.first().and_then(|found| found.provider.model(found.id)) {
            return Ok((ScopedModel { model, thinking_level }, None));
        }

        let (text, thinking_level) = split_level(pattern);
        let target = split_provider(text, &providers).or(provider.map(|_| (&*providers[0], text)));
        let assumed =
            target.filter(|(_, id)| !id.is_empty()).and_then(|(provider, id)| provider.assumed_model(id));
        let mut model = assumed.ok_or_else(|| {
            Error::Other(format!(
                "The model \"{pattern}\" was not found. `pi --list-models` lists those you can use."
            ))
        })?;
        Arc::make_mut(&mut model).reasoning |= thinking_level > Some(ThinkingLevel::Off);
        let warning = format!(
            "{} lists no model \"{}\". Its limits are guessed, and its price is unknown.",
            model.provider, model.id
        );
        Ok((ScopedModel { model, thinking_level }, Some(Diagnostic::warning(warning))))
    }

    /// The models for `--models` and `enabledModels`, among those with credentials. Patterns may be globs.
    pub fn scope(&self, patterns: &[String]) -> (Vec<ScopedModel>, Vec<Diagnostic>) {
        let (mut scope, mut diagnostics) = (Vec::<ScopedModel>::new(), Vec::new());
        if patterns.is_empty() {
            return (scope, diagnostics);
        }
        let providers = Vec::from_iter(self.ready_providers());
        for pattern in patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty()) {
            let (mut matches, mut thinking_level) = self.search_with_level(pattern, &providers);
            if matches.is_empty() && pattern.contains(['*', '?', '[']) {
                let (glob, level) = split_level(pattern);
                (matches, thinking_level) = (glob_matches(glob, &providers), level);
            }
            if matches.is_empty() {
                diagnostics
                    .push(Diagnostic::warning(format!("No model that you can use matches \"{pattern}\".")));
            }
            for found in matches {
                if !scope
                    .iter()
                    .any(|known| known.model.id == found.id && known.model.provider == found.provider.id)
                {
                    scope.extend(
                        found.provider.model(found.id).map(|model| ScopedModel { model, thinking_level }),
                    );
                }
            }
        }
        (scope, diagnostics)
    }

    /// The model to use when none was chosen: the usual one of `provider`, or of the first provider that
    /// has credentials.
    pub fn default_model(&self, provider: Option<&str>) -> Result<Arc<Model>, Error> {
        let usual = |provider: Arc<Provider>| {
            let on_plan = self.0.credentials.models_on_plan(&provider.id).unwrap_or_default();
            let default = provider.default_model()?;
            let other =
                on_plan.iter().filter(|_| !on_plan.contains(&default.id)).find_map(|id| provider.model(id));
            other.or(Some(default))
        };
        let model = match provider {
            Some(name) => usual(self.named_provider(name)?),
            None => self.ready_providers().find_map(usual),
        };
        model.ok_or_else(|| {
            let is_keyless = |it: &Arc<Provider>| it.builtin.is_none() && it.user.is_some() && !self.is_ready(&it.id);
            Error::Other(match self.providers().into_iter().find(is_keyless) {
                Some(keyless) => format!(
                    "No model is set up, as {0} in models.json has no key. Give it an \"apiKey\" (any text, if its \
                     server needs none), or run `pi auth login {0}`.",
                    keyless.id
                ),
                None => NO_MODEL.into(),
            })
        })
    }

    /// The provider with this id or name, in any case.
    pub(super) fn named_provider(&self, name: &str) -> Result<Arc<Provider>, Error> {
        let is_named = |provider: &Arc<Provider>| {
            [&provider.id, provider.name()].iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        self.provider(name).or_else(|| self.providers().into_iter().find(is_named)).ok_or_else(|| {
            let ids = Vec::from_iter(self.0.providers.read().keys().cloned());
            let nearest = ids
                .iter()
                .min_by_key(|id| strsim::levenshtein(id, name))
                .filter(|id| strsim::levenshtein(id, name) <= 2);
            Error::Other(match nearest {
                Some(id) => format!("Unknown provider \"{name}\". Did you mean \"{id}\"?"),
                None => format!("Unknown provider \"{name}\". The providers are {}.", ids.join(", ")),
            })
        })
    }

    /// An id may hold a colon itself, so the whole pattern is tried first.
    fn search_with_level<'a>(
        &self,
        pattern: &str,
        providers: &'a [Arc<Provider>],
    ) -> (Vec<Listing<'a>>, Option<ThinkingLevel>) {
        match (self.search(pattern, providers), split_level(pattern)) {
            (matches, (text, level @ Some(_))) if matches.is_empty() => (self.search(text, providers), level),
            (matches, _) => (matches, None),
        }
    }

    /// The best match, or one for each provider among which nothing decides.
    fn search<'a>(&self, text: &str, providers: &'a [Arc<Provider>]) -> Vec<Listing<'a>> {
        if text.is_empty() {
            return Vec::new();
        }
        let is_ready = |listing: &Listing| self.0.credentials.is_ready(listing.provider);
        let in_named_provider = split_provider(text, providers).and_then(|(provider, id)| {
            exact(provider, id).or_else(|| exact(provider, text)).or_else(|| best(loose(provider, id)))
        });
        if let Some(named) = in_named_provider.filter(is_ready) {
            return vec![named];
        }
        // `openai/gpt-5` is also an id on gateways, and means that when only a gateway has a key.
        let mut matches = Vec::from_iter(providers.iter().filter_map(|provider| exact(provider, text)));
        if let Some(named) = in_named_provider.filter(|_| !matches.iter().any(is_ready)) {
            return vec![named];
        }
        let is_loose = matches.is_empty();
        if is_loose {
            matches.extend(providers.iter().filter_map(|provider| best(loose(provider, text))));
        }
        if matches.iter().any(is_ready) {
            matches.retain(is_ready);
        } else if let Some(&maker) = matches.iter().find(|found| is_loose && is_makers_id(found)) {
            // With no credentials to go by, a reseller is the less likely place. Makers are listed first.
            return vec![maker];
        }
        let chosen = best(matches.iter().copied()).map(|listing| listing.id);
        matches.retain(|listing| chosen.is_some_and(|id| id.eq_ignore_ascii_case(listing.id)));
        matches
    }
}

/// Resellers put the maker's name before a model's id.
fn is_makers_id(listing: &Listing) -> bool {
    !listing.id.contains('/') && listing.provider.id != "amazon-bedrock"
}

fn split_level(pattern: &str) -> (&str, Option<ThinkingLevel>) {
    let split = pattern.rsplit_once(':').and_then(|(text, level)| Some((text, Some(level.parse().ok()?))));
    split.unwrap_or((pattern, None))
}

/// A provider's id may hold slashes, so the longest that fits wins.
fn split_provider<'a, 't>(text: &'t str, providers: &'a [Arc<Provider>]) -> Option<(&'a Provider, &'t str)> {
    let split = |provider: &'a Arc<Provider>| {
        let (prefix, rest) = text.split_at_checked(provider.id.len())?;
        prefix.eq_ignore_ascii_case(&provider.id).then_some((&**provider, rest.strip_prefix('/')?))
    };
    providers.iter().filter_map(split).max_by_key(|(provider, _)| provider.id.len())
}

fn exact<'a>(provider: &'a Provider, id: &str) -> Option<Listing<'a>> {
    provider
        .listings()
        .filter(|listing| listing.id.eq_ignore_ascii_case(id))
        .max_by_key(|listing| listing.id == id)
}

fn loose<'a>(provider: &'a Provider, part: &str) -> impl Iterator<Item = Listing<'a>> {
    let holds = move |text: &str| {
        !part.is_empty()
            && text.as_bytes().windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
    };
    provider.listings().filter(move |listing| holds(listing.id) || holds(listing.name))
}

/// The lowest rank, then an alias before a dated snapshot, then the id that sorts last.
fn best<'a>(matches: impl Iterator<Item = Listing<'a>>) -> Option<Listing<'a>> {
    let is_dated =
        |id: &str| id.rsplit('-').next().is_some_and(|end| end.len() == 8 && end.parse::<u32>().is_ok());
    // OpenRouter marks its moving aliases with `~`, which should not sort them above all else.
    let order = |id: &str| id.trim_start_matches('~').to_lowercase();
    matches.max_by_key(|listing| (std::cmp::Reverse(listing.rank), !is_dated(listing.id), order(listing.id)))
}

fn glob_matches<'a>(pattern: &str, providers: &'a [Arc<Provider>]) -> Vec<Listing<'a>> {
    let Ok(glob) = GlobBuilder::new(pattern).case_insensitive(true).build() else { return Vec::new() };
    let glob = glob.compile_matcher();
    let listings = providers.iter().flat_map(|provider| provider.listings());
    listings
        .filter(|found| {
            glob.is_match(found.id) || glob.is_match(format!("{}/{}", found.provider.id, found.id))
        })
        .collect()
}
