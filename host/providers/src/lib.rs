//! Models and the providers that serve them: the catalogue, `models.json`, credentials and sign-in, and a
//! codec per wire API.
//!
//! [`Registry`] is the way in. It sorts each failure but leaves retrying with back-off to the agent loop,
//! and it reads no settings: they arrive as [`Options`].

pub mod http;

mod auth;
mod catalogue;
mod codec;
mod pricing;
mod registry;
mod special;
mod wire;

use std::time::Duration;

use indexmap::IndexMap;
use pi_protocol::ThinkingLevel;

pub use auth::oauth::open_in_browser;
pub use auth::wait_for_renewals;
pub use http::{Http, HttpError, HttpOptions};
pub use pricing::price;
pub use registry::{ExtensionLogin, LoginInfo, Needs, ProviderExtension, Registry};
pub use special::{Kind, Outcome};
pub use wire::fault::classify;
pub use wire::fault::sort_failure;
pub use wire::replay::replay;

/// The settings that shape requests.
#[derive(Clone, Debug)]
pub struct Options {
    /// Proxy and idle timeout.
    pub http: HttpOptions,
    /// `retry.provider.maxRetries`: how often a refused request is sent again before the loop hears of it.
    pub max_retries: u32,
    /// `retry.provider.maxRetryDelayMs`: a server that asks for a longer wait fails the request for good.
    pub max_retry_delay: Option<Duration>,
    /// `thinkingBudgets`, in tokens.
    pub thinking_budgets: IndexMap<ThinkingLevel, u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            http: HttpOptions::default(),
            max_retries: 0,
            max_retry_delay: Some(Duration::from_secs(60)),
            thinking_budgets: IndexMap::new(),
        }
    }
}

/// Why the registry could not do something, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user left a sign-in.
    #[error("Sign-in was cancelled.")]
    Cancelled,
    /// A file of the agent folder can't be read or written.
    #[error(transparent)]
    File(#[from] pi_files::Error),
    /// A credential was asked for on behalf of an address that is not its provider's.
    #[error("{origin} is not an origin of {provider}, so it gets no credential.")]
    ForeignOrigin {
        /// Where the request was going.
        origin: String,
        /// The provider's id.
        provider: String,
    },
    /// Anything else.
    #[error("{0}")]
    Other(String),
}

impl From<wire::fault::Fault> for Error {
    fn from(fault: wire::fault::Fault) -> Self {
        Self::Other(fault.cleaned(&[]).message)
    }
}
