//! Choosing the model and its thinking level, and signing in.

use std::sync::Arc;

use async_trait::async_trait;
use pi_protocol::{
    Diagnostic, EntryBody, Event, Model, ScopedModel, ThinkingLevel,
    auth::{Account, LoginMethod, LoginUi},
    client::{Direction, Error, Models, Result},
    ui::Mode,
};
use pi_providers::Registry;
use serde_json::json;

use crate::{Conversation, ModelOptions};

#[derive(Default, Clone)]
pub(crate) struct Selection {
    pub model: Option<Arc<Model>>,
    pub thinking: ThinkingLevel,
    scope: Vec<ScopedModel>,
    /// Why there is no model, although another provider has one.
    refusal: Option<String>,
}

impl Conversation {
    pub(crate) fn model(&self) -> Option<Arc<Model>> {
        self.selection.lock().model.clone()
    }

    /// The model, or how to get one.
    pub fn require_model(&self) -> Result<Arc<Model>> {
        if let Some(model) = self.model() {
            return Ok(model);
        }
        // A provider may have gained credentials or models since the start.
        self.choose_model(&self.options.model)?;
        if let Some(refusal) = self.selection.lock().refusal.clone() {
            return Err(Error(refusal));
        }
        self.model().map_or_else(|| self.shared.registry.default_model(None).map_err(Error::new), Ok)
    }

    /// Picks the first of: the model asked for, the session's, the scope's, the default, any that is ready.
    /// Another provider stands in for the session's or the default one only if the user will see that first.
    /// Returns what the user should know about the choice.
    pub(crate) fn choose_model(&self, asked: &ModelOptions) -> Result<Vec<Diagnostic>> {
        let (registry, settings) = (&self.shared.registry, self.config());
        let patterns = if asked.scope.is_empty() { &settings.enabled_models } else { &asked.scope };
        let (scope, mut notices) =
            if patterns.is_empty() { Default::default() } else { registry.scope(patterns) };
        let (saved_model, saved_level) =
            (self.saved_model(), self.with_log(|log| log.context().thinking_level));
        let ready = |provider: &str, id: &str| {
            registry.find_saved(provider, id).filter(|_| registry.is_ready(provider))
        };
        let plain = |model| ScopedModel { model, thinking_level: None };

        let mut refusal = None;
        let chosen = if let Some(pattern) = &asked.pattern {
            let (chosen, notice) =
                registry.resolve(pattern, asked.provider.as_deref()).map_err(Error::new)?;
            notices.extend(notice);
            Some(chosen)
        } else if asked.provider.is_some() {
            Some(plain(registry.default_model(asked.provider.as_deref()).map_err(Error::new)?))
        } else if let Some(model) = saved_model.as_ref().and_then(|(provider, id)| ready(provider, id)) {
            Some(plain(model))
        } else {
            let provider = settings.default_provider.as_deref();
            let default = settings.default_model.as_deref().and_then(|id| match provider {
                Some(provider) => ready(provider, id),
                None => registry.resolve(id, None).ok().map(|(found, _)| found.model),
            });
            let in_scope = scope
                .iter()
                .find(|scoped| Some(&scoped.model) == default.as_ref())
                .or(scope.first())
                .cloned();
            let missed = match (&saved_model, provider, &settings.default_model) {
                (Some((provider, id)), ..) => {
                    Some((Some(&**provider), format!("The session's model {provider}/{id}")))
                }
                (None, _, Some(id)) if default.is_none() => {
                    Some((provider.or(id.split('/').next()), format!("The default model {id}")))
                }
                (None, Some(name), None) if registry.default_model(provider).is_err() => {
                    Some((provider, format!("The default provider {name}")))
                }
                _ => None,
            };
            let any = || registry.default_model(provider).or_else(|_| registry.default_model(None)).ok();
            let mut chosen = in_scope.or_else(|| default.or_else(any).map(plain));
            if let Some(((wanted, missed), other)) = missed.zip(chosen.clone()) {
                let (problem, instead) =
                    (format!("{missed} is unknown or has no credentials"), other.model.key());
                let is_agreed = self.options.model.is_shown_first || !asked.scope.is_empty();
                if is_agreed || wanted == Some(&*other.model.provider) {
                    notices.push(Diagnostic::warning(format!("{problem}, so {instead} is used.")));
                } else {
                    chosen = None;
                    refusal = Some(format!(
                        "{problem}. Set it up, or add --model {instead} to send the conversation there instead."
                    ));
                }
            }
            chosen
        };

        if let Some(key) = &asked.api_key {
            let chosen = chosen
                .as_ref()
                .filter(|_| asked.pattern.is_some() || asked.provider.is_some() || !asked.scope.is_empty());
            let chosen = chosen
                .ok_or(Error::new("--api-key needs to know whose key it is. Add --model or --provider."))?;
            registry.set_api_key(&chosen.model.provider, key.clone());
        }
        let thinking = chosen.as_ref().map_or(ThinkingLevel::Off, |ScopedModel { model, thinking_level }| {
            let level = asked.thinking.or(*thinking_level).or(saved_level);
            model.clamp_thinking(level.unwrap_or_else(|| settings.thinking_level(&model.key())))
        });
        *self.selection.lock() =
            Selection { model: chosen.map(|chosen| chosen.model), thinking, scope, refusal };
        Ok(notices)
    }

    /// Asks the providers that list an account's models, or only one, and says whether any answered.
    pub(crate) async fn refresh_lists(&self, only: Option<&str>) -> bool {
        if self.options.offline {
            return false;
        }
        let outcomes = Box::pin(self.shared.registry.refresh_lists(only)).await;
        self.notify(
            outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref().err().map(Diagnostic::warning)),
        );
        outcomes.iter().any(|(_, outcome)| outcome.is_ok())
    }

    /// The terminal runs long enough to use fresher lists. Should one not come, the last still serves.
    pub(crate) fn refresh_lists_meanwhile(&self) {
        if self.mode() == Mode::Tui && !self.options.offline {
            let registry = Registry::clone(&self.shared.registry);
            tokio::spawn(async move { registry.refresh_lists(None).await });
        }
    }

    /// Takes up changes to the current model's definition.
    pub(crate) fn refresh_model(&self) {
        if let Some(fresh) =
            self.model().and_then(|model| self.shared.registry.find(&model.provider, &model.id))
        {
            self.selection.lock().model = Some(fresh);
        }
    }

    /// Saves the model and level in the session, where it doesn't have them yet.
    pub(crate) fn record_selection(&self) {
        let Selection { model, thinking: thinking_level, refusal: None, .. } = self.selection.lock().clone()
        else {
            return;
        };
        let (saved_model, saved_level) =
            (self.saved_model(), self.with_log(|log| log.context().thinking_level));
        let model = model.map(|model| (model.provider.clone(), model.id.clone()));
        if let Some((provider, model_id)) = model.filter(|model| Some(model) != saved_model.as_ref()) {
            self.append(EntryBody::ModelChange { provider, model_id });
        }
        if saved_level != Some(thinking_level) {
            self.append(EntryBody::ThinkingLevelChange { thinking_level });
        }
    }

    async fn switch_model(
        &self,
        ScopedModel { model, thinking_level }: ScopedModel,
        source: &str,
    ) -> Arc<Model> {
        let previous = self.selection.lock().model.replace(model.clone());
        let level = thinking_level.or(self.config().configured_thinking_level(&model.key()));
        let current = self.selection.lock().thinking;
        self.set_thinking_level(level.unwrap_or(current)).await;
        self.tell(&Event::StateChanged);
        if previous.as_ref() != Some(&model) {
            self.announce(
                "model_select",
                || json!({"model": model, "previousModel": previous, "source": source}),
            )
            .await;
        }
        model
    }
}

#[async_trait]
impl Models for Conversation {
    fn available_models(&self) -> Vec<Arc<Model>> {
        self.shared.registry.available()
    }

    async fn refresh_models(&self) {
        self.shared.extensions.refresh_models().await;
    }

    fn scoped_models(&self) -> Vec<ScopedModel> {
        self.selection.lock().scope.clone()
    }

    fn set_scoped_models(&self, patterns: &[String]) {
        let (scope, notices) = self.shared.registry.scope(patterns);
        self.selection.lock().scope = scope;
        self.notify(notices);
    }

    async fn set_model(&self, provider: &str, id: &str) -> Result<Arc<Model>> {
        let registry = &self.shared.registry;
        let model =
            registry.find(provider, id).ok_or_else(|| Error(format!("Model not found: {provider}/{id}")))?;
        if !registry.is_ready(provider) {
            return Err(Error(format!(
                "{provider} has no credentials. Sign in with /login or pi auth login {provider}."
            )));
        }
        Ok(self.switch_model(ScopedModel { model, thinking_level: None }, "set").await)
    }

    async fn cycle_model(&self, direction: Direction) -> Option<Arc<Model>> {
        let mut ring = self.scoped_models();
        if ring.is_empty() {
            ring.extend(
                self.available_models().into_iter().map(|model| ScopedModel { model, thinking_level: None }),
            );
        }
        if direction == Direction::Backward {
            ring.reverse();
        }
        let current = self.model().map(|model| model.key());
        let is_current = |scoped: &ScopedModel| Some(scoped.model.key()) == current;
        let after = ring.iter().position(is_current).map_or(0, |index| index + 1);
        let next = ring.get(after).or(ring.first()).filter(|next| !is_current(next))?;
        Some(self.switch_model(next.clone(), "cycle").await)
    }

    async fn set_thinking_level(&self, level: ThinkingLevel) -> ThinkingLevel {
        let level = self.model().map_or(level, |model| model.clamp_thinking(level));
        let previous = std::mem::replace(&mut self.selection.lock().thinking, level);
        self.record_selection();
        if level != previous {
            self.tell(&Event::ThinkingLevelChanged { level });
            self.announce("thinking_level_select", || json!({"level": level, "previousLevel": previous}))
                .await;
        }
        level
    }

    async fn cycle_thinking_level(&self) -> Option<ThinkingLevel> {
        let levels = self.model().filter(|model| model.reasoning)?.thinking_levels();
        let current = self.selection.lock().thinking;
        let next = levels.iter().find(|&&level| level > current).or(levels.first())?;
        Some(self.set_thinking_level(*next).await)
    }

    fn accounts(&self) -> Vec<Account> {
        self.shared.registry.accounts()
    }

    async fn login(&self, provider: &str, method: LoginMethod, ui: Arc<dyn LoginUi>) -> Result<()> {
        let registry = &self.shared.registry;
        registry.login(provider, method, ui).await.map_err(Error::new)?;
        self.refresh_lists(Some(provider)).await;
        self.shared.extensions.refresh_models_of(Some(provider)).await;
        if self.model().is_none_or(|model| !registry.is_ready(&model.provider))
            && let Ok(model) = registry.default_model(Some(provider))
        {
            self.switch_model(ScopedModel { model, thinking_level: None }, "set").await;
        }
        self.tell(&Event::StateChanged);
        Ok(())
    }

    async fn logout(&self, provider: &str) -> Result<()> {
        self.shared.registry.logout(provider).await.map_err(Error::new)?;
        self.tell(&Event::StateChanged);
        Ok(())
    }
}
