//! The lists of models that OpenRouter, Radius and Copilot give an account.
//!
//! The last one is kept in `model-lists/` in the agent folder, and takes the catalogue's place. It is read when
//! one of its provider's models is first looked for.

mod answers;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use pi_protocol::{JsonObject, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Provider, Registry};
use crate::Error;
use crate::auth::{Access, Freshness, base_url};
use crate::catalogue::Line;
use crate::codec::{Api, path_segment};
use crate::wire::fault::Fault;
use crate::wire::send::{json_headers, refusal};

const FORMAT_VERSION: u32 = 1;
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_BYTES: usize = 32 << 20;

/// A service that lists an account's models.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lister {
    OpenRouter,
    Radius,
    Copilot,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct List {
    version: u32,
    /// The `baseUrl` of `models.json` when it was fetched. Another server's list must not steer this one's key.
    configured_url: Option<String>,
    pub default_model: Option<String>,
    /// Id, name and the rest, as in the catalogue.
    chat: Vec<(String, String, Box<RawValue>)>,
    /// Decision and image models.
    pub special: Vec<JsonObject>,
}

impl List {
    pub fn read(folder: &Path, provider: &Provider) -> Option<Self> {
        // One that can't be read is only a list to fetch again.
        let list: Self = serde_json::from_slice(&std::fs::read(file(folder, provider)).ok()?).ok()?;
        (list.version == FORMAT_VERSION && list.configured_url.as_deref() == provider.configured_url())
            .then_some(list)
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.chat.iter().map(|(id, name, rest)| Line { id, name, json: rest.get() })
    }
}

fn file(folder: &Path, provider: &Provider) -> PathBuf {
    folder.join(format!("{}.json", path_segment(&provider.id)))
}

impl Registry {
    /// Fetches the list of each provider that has one and has credentials, or only that of `only`. Returns their
    /// ids, each with its number of chat models. After a failure the earlier list stays.
    pub async fn refresh_lists(&self, only: Option<&str>) -> Vec<(String, Result<usize, Error>)> {
        let listing = self.providers().into_iter().filter_map(|provider| {
            let lister = provider.lister().filter(|_| only.is_none_or(|id| id == provider.id))?;
            (self.0.credentials.is_ready(&provider) && !provider.is_taken_over()).then_some(async move {
                let refreshed = self.refresh_list(&provider, lister).await;
                let failed =
                    |error| Error::Other(format!("Could not list the models of {}: {error}", provider.id));
                (provider.id.clone(), refreshed.map_err(failed))
            })
        });
        join_all(listing).await
    }

    /// A list belongs to an account, and goes with it.
    pub(super) fn forget_list(&self, id: &str) {
        if let Some(provider) = self.provider(id).filter(|provider| provider.lister().is_some())
            && std::fs::remove_file(file(&self.0.lists, &provider)).is_ok()
        {
            self.take_up_list(id);
        }
    }

    async fn refresh_list(&self, provider: &Provider, lister: Lister) -> Result<usize, Error> {
        let access = self.0.credentials.access(provider, None, Freshness::Usual).await?;
        let fetched = self.fetch(provider, lister, &access).await;
        let list = fetched.map_err(|fault| fault.cleaned(&access.secrets()))?;
        if list.chat.is_empty() {
            return Err(Error::Other("It offers none that can be used here.".into()));
        }
        let configured_url = provider.configured_url().map(Into::into);
        let list = List { version: FORMAT_VERSION, configured_url, ..list };
        pi_files::create_private_dir(&self.0.lists)?;
        let written = json::to_string(&list);
        pi_files::write_atomic(
            &file(&self.0.lists, provider),
            written.as_bytes(),
            pi_files::Access::Private,
        )?;
        self.take_up_list(&provider.id);
        Ok(list.chat.len())
    }

    async fn fetch(&self, provider: &Provider, lister: Lister, access: &Access) -> Result<List, Fault> {
        let served_at = || {
            let route = provider.builtin.and_then(|builtin| builtin.route("", None));
            let listed = provider.configured_url().or(route.map(|route| route.base_url)).unwrap_or_default();
            let model = pi_protocol::Model {
                provider: provider.id.clone(),
                base_url: listed.into(),
                ..Default::default()
            };
            base_url(&model, access)
        };
        let url = match lister {
            Lister::OpenRouter => format!("{}/models/user", served_at()?),
            Lister::Radius => format!("{}/v1/config", served_at()?.trim_end_matches("/v1")),
            Lister::Copilot => format!("{}/models", served_at()?),
        };
        let url = url.parse().map_err(|_| Fault::fatal("Its baseUrl is not a URL."))?;
        let headers = json_headers(&access.headers(&provider.id, Api::Completions))?;
        let mut response =
            self.0.http.client(&url)?.get(url).headers(headers).timeout(TIMEOUT).send().await?;
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BYTES {
                return Err(Fault::fatal(format!("The list passes the limit of {} MiB.", MAX_BYTES >> 20)));
            }
        }
        answers::read(lister, provider, &body)
            .map_err(|error| Fault::fatal(format!("The list is unreadable: {error}")))
    }

    fn take_up_list(&self, id: &str) {
        if let Some(current) = self.0.providers.write().get_mut(id)
            && let Ok(fresh) =
                Provider::new(id, current.user.clone(), current.extension.clone(), Some(&self.0.lists))
        {
            *current = Arc::new(fresh);
        }
    }
}
