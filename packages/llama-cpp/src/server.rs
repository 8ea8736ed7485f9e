//! One llama.cpp server: a router of many models, or a process with one.

use std::fmt;

use pi_sdk::futures::try_join;
use pi_sdk::prelude::*;

use crate::settings::{DEFAULT_URL, Listed, Order, Settings};

const USUAL_CONTEXT: u64 = 128_000;

#[derive(Clone)]
pub struct Server {
    pub listed: Listed,
    pub settings: Settings,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Loaded,
    Loading,
    Failed,
    Sleeping,
    Unloaded,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Loaded => "loaded",
            Self::Loading => "loading",
            Self::Failed => "failed",
            Self::Sleeping => "sleeping",
            Self::Unloaded => "unloaded",
        })
    }
}

/// A model as the server has it now.
pub struct Hosted {
    pub id: String,
    pub name: String,
    pub status: Status,
    pub context_size: u64,
    pub sees_images: bool,
    /// Only a router loads and unloads.
    pub is_routed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    data: Vec<Described>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Described {
    id: String,
    aliases: Vec<String>,
    status: Process,
    architecture: Architecture,
    meta: Option<Meta>,
    max_model_len: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    value: Option<String>,
    args: Vec<String>,
    failed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Architecture {
    input_modalities: Vec<String>,
}

#[derive(Deserialize)]
struct Meta {
    n_ctx: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Properties {
    role: String,
    is_sleeping: bool,
    modalities: Modalities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Modalities {
    vision: bool,
}

impl Described {
    fn context_size(&self) -> u64 {
        let argument = |names: &[&str]| {
            let pair = self.status.args.windows(2).find(|pair| names.contains(&&*pair[0]))?;
            pair[1].parse().ok()
        };
        let reported = self.meta.as_ref().and_then(|meta| meta.n_ctx);
        let sizes = [reported, argument(&["--ctx-size", "-c"]), argument(&["--fit-ctx"]), self.max_model_len];
        sizes.into_iter().flatten().find(|size| *size > 0).unwrap_or(USUAL_CONTEXT)
    }

    fn hosted(self, server: &Properties) -> Hosted {
        let status = match self.status.value.as_deref() {
            Some("loading" | "downloading") => Status::Loading,
            Some("sleeping") => Status::Sleeping,
            None if server.is_sleeping => Status::Sleeping,
            Some("loaded") | None => Status::Loaded,
            Some(_) if self.status.failed => Status::Failed,
            Some(_) => Status::Unloaded,
        };
        Hosted {
            name: self.aliases.first().unwrap_or(&self.id).clone(),
            status,
            context_size: self.context_size(),
            sees_images: server.modalities.vision
                || self.architecture.input_modalities.iter().any(|it| it == "image"),
            is_routed: server.role == "router",
            id: self.id,
        }
    }
}

impl Server {
    /// The one at llama.cpp's own default address.
    pub fn usual() -> Self {
        Self {
            listed: Listed { url: DEFAULT_URL.into(), ..Listed::default() },
            settings: Settings::default(),
        }
    }

    pub fn all() -> Result<Vec<Self>> {
        let settings = Settings::read()?;
        Ok(settings
            .servers_in_force()?
            .into_iter()
            .map(|listed| Self { listed, settings: settings.clone() })
            .collect())
    }

    /// The server behind a model, if it is one of ours.
    pub fn of(model: &model::Model) -> Option<Self> {
        Self::all().ok()?.into_iter().find(|server| server.provider() == model.provider)
    }

    pub fn url(&self) -> &str {
        let url = self.listed.url.trim_end_matches('/');
        url.strip_suffix("/v1").unwrap_or(url)
    }

    pub fn provider(&self) -> String {
        self.listed.id.clone().unwrap_or_else(|| format!("llama-server={}", self.url()))
    }

    pub fn label(&self) -> &str {
        self.listed.name.as_deref().unwrap_or(self.url())
    }

    /// Starts a request that carries the server's key.
    pub fn request(&self, method: &str, path: &str) -> http::Request {
        let (request, provider) = (http::request(method, format!("{}{path}", self.url())), self.provider());
        if env::is_granted(&format!("credential:{provider}")) {
            request.credential(&provider)
        } else {
            request
        }
    }

    /// Sends a request, and explains the usual failures.
    pub async fn send(&self, request: http::Request) -> Result<http::Response> {
        let (label, provider) = (self.label(), self.provider());
        let advice = "Start llama-server there, or run /models servers";
        let response = request.send().await.with_context(|| format!("{label} doesn't answer. {advice}"))?;
        ensure!(
            response.status != 401,
            "{label} wants a key. Set one with /login {provider}; the package needs credential:{provider} to send it."
        );
        response.success().await.with_context(|| format!("{label} refused"))
    }

    /// Its models, in the order that the user chose.
    pub async fn models(&self) -> Result<Vec<Hosted>> {
        let limit = Duration::from_millis(self.settings.server_timeout);
        let listing = async {
            self.send(self.request("GET", "/v1/models").timeout(limit)).await?.json::<Listing>().await
        };
        let properties = async {
            // Servers that only imitate llama.cpp have none.
            let Ok(response) = self.send(self.request("GET", "/props").timeout(limit)).await else {
                return Ok(Properties::default());
            };
            Ok(response.json().await.unwrap_or_default())
        };
        let (listing, properties) = try_join!(listing, properties)?;
        let mut models: Vec<_> = listing.data.into_iter().map(|model| model.hosted(&properties)).collect();
        match self.settings.sort_by {
            Order::Asc | Order::Desc => models.sort_by_cached_key(|model| model.id.to_lowercase()),
            Order::AscName | Order::DescName => models.sort_by_cached_key(|model| model.name.to_lowercase()),
            Order::Api => {}
        }
        if matches!(self.settings.sort_by, Order::Desc | Order::DescName) {
            models.reverse();
        }
        Ok(models)
    }

    pub async fn model(&self, id: &str) -> Result<Hosted> {
        let found = self.models().await?.into_iter().find(|model| model.id == id);
        found.with_context(|| format!("{} has no model {id}.", self.label()))
    }
}
