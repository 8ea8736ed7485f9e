//! Requests to npm registries.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pi_config::Settings;
use pi_protocol::Scope;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, LOCATION};
use reqwest::{Client, Response, StatusCode, redirect};
use tokio::sync::{OnceCell, Semaphore};
use url::Url;

use super::config::Config;
use super::releases::{Release, Releases};
use super::{Unpacker, integrity};
use crate::error::{Result, refused};
use crate::lock::Pin;
use crate::{Network, NpmSource};

pub(crate) const MAX_PACKED_BYTES: u64 = 512 << 20;
const MAX_REDIRECTS: usize = 10;
const REQUESTS_AT_ONCE: usize = 16;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(200);
/// The short form of a package's metadata, where the registry has it.
const ABBREVIATED: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";

type SharedReleases = Arc<OnceCell<std::result::Result<Arc<Releases>, String>>>;

/// The registries of one scope's configuration. Each package's metadata is fetched once.
pub(crate) struct Registry<'a> {
    network: &'a Network,
    config: Config,
    plain_client: OnceCell<Client>,
    secure_client: OnceCell<Client>,
    requests: Semaphore,
    known: Mutex<HashMap<String, SharedReleases>>,
}

enum Failure {
    /// Worth another try.
    Passing(crate::Error),
    Final(crate::Error),
}

impl<'a> Registry<'a> {
    pub fn new(network: &'a Network, settings: &Settings, scope: Scope) -> Result<Self> {
        Ok(Self {
            network,
            config: Config::read(settings, scope)?,
            plain_client: OnceCell::new(),
            secure_client: OnceCell::new(),
            requests: Semaphore::new(REQUESTS_AT_ONCE),
            known: Mutex::default(),
        })
    }

    /// The version that a source means now.
    pub async fn choose(&self, source: &NpmSource, locked: Option<&str>) -> Result<Release> {
        let cell = self
            .known
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(source.name.clone())
            .or_default()
            .clone();
        let fetch =
            || async { self.releases(&source.name).await.map(Arc::new).map_err(|error| error.to_string()) };
        cell.get_or_init(fetch).await.clone().map_err(crate::Error::Refused)?.choose(source, locked)
    }

    async fn releases(&self, name: &str) -> Result<Releases> {
        let registry = self.config.registries.get_registry_url(name);
        let url = registry
            .join(&name.replace('/', "%2f"))
            .map_err(|_| refused!("The registry's address can't be used."))?;
        let minimum_age = self.config.registries.min_release_age_days.filter(|days| *days > 0);
        let body =
            self.get(url, name, if minimum_age.is_some() { "application/json" } else { ABBREVIATED }).await?;
        let mut releases: Releases = serde_json::from_slice(&body).map_err(|error| {
            refused!(
                "{} didn't answer for {name} as an npm registry does ({error}). Check .npmrc.",
                origin(registry)
            )
        })?;
        if let Some(days) = minimum_age {
            let cutoff = jiff::Timestamp::now().checked_sub(Duration::from_secs(days.saturating_mul(86_400)));
            releases.keep_published_by(cutoff.unwrap_or(jiff::Timestamp::MIN));
        }
        Ok(releases)
    }

    /// Downloads a release, checks it against the registry's hash and the lock's, and unpacks it into `folder`.
    pub async fn unpack(
        &self,
        release: &Release,
        locked: Option<&Pin>,
        unpacker: &Arc<Unpacker>,
        folder: PathBuf,
    ) -> Result<Pin> {
        let label = format!("{}@{}", release.name, release.version);
        let url = Url::parse(&release.dist.tarball)
            .map_err(|_| refused!("The registry gives no URL for {label}."))?;
        let url = self.config.registries.replace_tarball_url(url, &release.name);
        let tarball = self.get(url, &release.name, "*/*").await?;

        let locked_hash =
            locked.filter(|pin| pin.version == release.version).and_then(|pin| pin.integrity.clone());
        let (published, version, unpacker) =
            (release.dist.clone(), release.version.clone(), unpacker.clone());
        let task = tokio::task::spawn_blocking(move || {
            let hash = integrity::verify(&tarball, &published).map_err(|problem| {
                refused!("{label} failed its integrity check: {problem}. Nothing was changed.")
            })?;
            if locked_hash.is_some_and(|locked| locked != hash) {
                return Err(refused!(
                    "{label} failed its integrity check: it differs from the same version in packages-lock.json. \
                     If you trust the change, remove the package and install it again."
                ));
            }
            unpacker
                .unpack(&tarball, &folder)
                .map_err(|error| refused!("The archive of {label} was refused: {error}."))?;
            Ok(Pin { version, integrity: Some(hash) })
        });
        task.await.map_err(|error| refused!("Unpacking stopped: {error}."))?
    }

    async fn get(&self, url: Url, package: &str, accept: &str) -> Result<Vec<u8>> {
        let _turn = self.requests.acquire().await;
        let mut retries = 0;
        loop {
            match self.try_get(url.clone(), package, accept).await {
                Ok(body) => return Ok(body),
                Err(Failure::Passing(_)) if retries < self.config.retries() => {}
                Err(Failure::Passing(error) | Failure::Final(error)) => return Err(error),
            }
            tokio::time::sleep(FIRST_RETRY_DELAY * 2u32.pow(retries.min(6))).await;
            retries += 1;
        }
    }

    /// Redirects are followed here, so that each address gets its own credentials and no other's.
    async fn try_get(
        &self,
        mut url: Url,
        package: &str,
        accept: &str,
    ) -> std::result::Result<Vec<u8>, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let mut request =
                self.client(&url).await.map_err(Failure::Final)?.get(url.clone()).header(ACCEPT, accept);
            if let Some(credentials) = self.config.authorization(&url, package) {
                request = request.header(AUTHORIZATION, credentials);
            }
            let response = request.send().await.map_err(|error| unreachable(&url, error))?;
            let location =
                response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
            match (response.status(), location) {
                (status, _) if status.is_success() => return read_body(response, package).await,
                (status, Some(next))
                    if status.is_redirection() && (url.scheme() == "http" || next.scheme() == "https") =>
                {
                    url = next
                }
                (status, _) => return Err(bad_status(status, &url, package)),
            }
        }
        Err(Failure::Final(refused!("{} redirects without end for {package}.", origin(&url))))
    }

    async fn client(&self, url: &Url) -> Result<&Client> {
        // Loading the system's certificates takes time, and fails where there are none.
        let needs_tls = url.scheme() != "http" || self.config.has_secure_proxy();
        let build = || async {
            let builder = self.config.apply((self.network.http)().map_err(crate::Error::Refused)?)?;
            let builder = if needs_tls { builder } else { builder.tls_certs_only([]) };
            builder
                .redirect(redirect::Policy::none())
                .build()
                .map_err(|error| refused!("Can't set up HTTP: {}.", root_cause(error)))
        };
        if needs_tls { &self.secure_client } else { &self.plain_client }.get_or_try_init(build).await
    }
}

async fn read_body(mut response: Response, package: &str) -> std::result::Result<Vec<u8>, Failure> {
    let url = response.url().clone();
    let announced = response
        .headers()
        .get(CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok())
        .unwrap_or(0u64);
    let mut body = Vec::new();
    while announced.max(body.len() as u64) <= MAX_PACKED_BYTES {
        match response.chunk().await.map_err(|error| unreachable(&url, error))? {
            Some(chunk) => body.extend_from_slice(&chunk),
            None => return Ok(body),
        }
    }
    Err(Failure::Final(refused!("{package} is over the limit of {} MiB packed.", MAX_PACKED_BYTES >> 20)))
}

fn bad_status(status: StatusCode, url: &Url, package: &str) -> Failure {
    let advice = match status {
        StatusCode::NOT_FOUND => "Check the name, and the registry and token in .npmrc.",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            "Put a valid token for it in .npmrc, as `npm login` does."
        }
        _ => "Try again later.",
    };
    let error = refused!("{} answered {status} for {package}. {advice}", origin(url));
    let is_passing = status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT);
    if is_passing { Failure::Passing(error) } else { Failure::Final(error) }
}

fn unreachable(url: &Url, error: reqwest::Error) -> Failure {
    // After a timeout the user has waited long enough.
    let kind = if error.is_timeout() { Failure::Final } else { Failure::Passing };
    kind(refused!(
        "Can't reach {}: {}. Check the network, the proxy and .npmrc.",
        origin(url),
        root_cause(error)
    ))
}

fn root_cause(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// The rest of a URL may hold a secret.
fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
