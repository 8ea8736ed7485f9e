//! Choosing a model, and signing in to its provider.

use std::sync::Arc;

use async_trait::async_trait;

use super::Result;
use crate::{
    Model, ScopedModel, ThinkingLevel,
    auth::{Account, LoginMethod, LoginUi},
};

/// Models, thinking levels and accounts. A choice lasts for the session; defaults are settings.
#[async_trait]
pub trait Models: Send + Sync {
    /// The models whose provider has credentials.
    fn available_models(&self) -> Vec<Arc<Model>>;

    /// Waits until the extensions that list their providers' models have done so again.
    async fn refresh_models(&self);

    /// The models that cycling visits. Empty means all the available ones.
    fn scoped_models(&self) -> Vec<ScopedModel>;

    /// Sets those from patterns, as `--models` takes them.
    fn set_scoped_models(&self, patterns: &[String]);

    /// Switches model from the next request on.
    async fn set_model(&self, provider: &str, id: &str) -> Result<Arc<Model>>;

    /// Switches to the next or previous model. `None` when there is no other.
    async fn cycle_model(&self, direction: Direction) -> Option<Arc<Model>>;

    /// Sets the level, clamped to the model's, and returns the result.
    async fn set_thinking_level(&self, level: ThinkingLevel) -> ThinkingLevel;

    /// Moves to the model's next level. `None` when it doesn't think.
    async fn cycle_thinking_level(&self) -> Option<ThinkingLevel>;

    /// Every provider that one can sign in to.
    fn accounts(&self) -> Vec<Account>;

    /// Signs in and saves the credential. With no model yet, picks one. Drop the future to cancel.
    async fn login(&self, provider: &str, method: LoginMethod, ui: Arc<dyn LoginUi>) -> Result<()>;

    /// Removes the saved credential.
    async fn logout(&self, provider: &str) -> Result<()>;
}

/// Which way to cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To the next.
    Forward,
    /// To the previous.
    Backward,
}
