//! Signing in, as a front end sees it.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

/// A way to sign in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginMethod {
    /// Paste a key.
    ApiKey,
    /// Sign in to an account, in a browser or with a device code.
    Oauth,
}

/// A provider, and whether the user is signed in to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    /// The provider's id.
    pub provider: String,
    /// Its name for people.
    pub name: String,
    /// The ways it offers.
    pub methods: Vec<LoginMethod>,
    /// What `auth.json` holds for it.
    pub stored: Option<LoginMethod>,
    /// Whether requests can be made, with a credential from any place.
    pub ready: bool,
}

/// A question during sign-in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants say it")]
pub enum LoginQuestion {
    /// A line of text, such as a pasted redirect address.
    Text { message: String },
    /// A line that must not be shown.
    Secret { message: String },
    /// One of `options`, answered with its text.
    Select { message: String, options: Vec<String> },
}

/// News during sign-in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "the variants say it")]
pub enum LoginNews {
    /// Open this page.
    AuthUrl { url: String, instructions: Option<String> },
    /// Enter this code on that page.
    DeviceCode { user_code: String, verification_uri: String },
    /// Anything else.
    Progress { message: String },
}

/// The user's side of a sign-in.
#[async_trait]
pub trait LoginUi: Send + Sync {
    /// Asks; `None` cancels the sign-in. The future is dropped when the answer arrives another way.
    async fn ask(&self, question: LoginQuestion) -> Option<String>;
    /// Shows news, and opens the browser if there is one.
    fn tell(&self, news: LoginNews);
}
