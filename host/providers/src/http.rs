//! The HTTP set-up that every part of the program shares: proxies, certificates and timeouts.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pi_protocol::USER_AGENT;
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 5;

/// The network settings of `settings.json`.
#[derive(Clone, Debug)]
pub struct HttpOptions {
    /// `httpProxy`: used where `HTTP_PROXY` or `HTTPS_PROXY` is not set.
    pub proxy: Option<String>,
    /// `httpIdleTimeoutMs`: the longest silence before or within a response.
    pub idle_timeout: Option<Duration>,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self { proxy: None, idle_timeout: Some(Duration::from_secs(300)) }
    }
}

/// The proxy or certificate settings can't be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct HttpError(String);

/// A cheap handle to HTTP clients that are built at first use.
#[derive(Clone, Default)]
pub struct Http(Arc<Clients>);

#[derive(Default)]
struct Clients {
    options: HttpOptions,
    plain: OnceLock<Result<Client, HttpError>>,
    direct: OnceLock<Result<Client, HttpError>>,
    secure: OnceLock<Result<Client, HttpError>>,
}

impl Http {
    /// Remembers the options; builds nothing.
    pub fn new(options: HttpOptions) -> Self {
        Self(Arc::new(Clients { options, ..Clients::default() }))
    }

    /// The shared client for `url`. It follows redirects only within an origin, so that a key stays
    /// there. The system's certificates are loaded only once a connection needs them.
    pub fn client(&self, url: &Url) -> Result<Client, HttpError> {
        let proxy = self.proxy_for("http");
        let needs_roots = url.scheme() != "http" || proxy.is_some_and(|proxy| proxy.starts_with("https:"));
        let client = if is_platform_service(url) {
            self.0.direct.get_or_init(|| build(self.base_builder()?.no_proxy().tls_certs_only([])))
        } else if needs_roots {
            self.0.secure.get_or_init(|| build(self.builder()?))
        } else {
            self.0.plain.get_or_init(|| build(self.base_builder()?.tls_certs_only([])))
        };
        client.clone()
    }

    /// The same set-up, for a caller that needs a redirect policy or a resolver of its own.
    /// Building it loads the system's certificates, which takes milliseconds: keep the client.
    pub fn builder(&self) -> Result<ClientBuilder, HttpError> {
        Ok(self.base_builder()?.tls_certs_merge(extra_certificates()?))
    }

    fn base_builder(&self) -> Result<ClientBuilder, HttpError> {
        install_cryptography();
        let mut builder = Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::custom(follow_within_origin));
        if let Some(timeout) = self.0.options.idle_timeout {
            builder = builder.read_timeout(timeout);
        }
        // Naming one proxy stops reqwest from reading the variables, so both are named.
        if self.0.options.proxy.is_some() {
            let proxies =
                [self.proxy_for("http").map(Proxy::http), self.proxy_for("https").map(Proxy::https)];
            for proxy in proxies.into_iter().flatten() {
                let proxy = proxy.map_err(|_| {
                    HttpError("The proxy address is not a URL. Check httpProxy in settings.json.".into())
                })?;
                builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
            }
        }
        Ok(builder)
    }

    fn proxy_for(&self, scheme: &str) -> Option<String> {
        let variable = |prefix: &str| {
            let name = format!("{prefix}_proxy");
            std::env::var(name.to_uppercase()).or_else(|_| std::env::var(name)).ok()
        };
        [variable(scheme), self.0.options.proxy.clone(), variable("all")]
            .into_iter()
            .flatten()
            .find(|proxy| !proxy.trim().is_empty())
    }
}

/// A cloud gives a machine its credentials at a link-local address. Through a proxy, the answer would be the
/// proxy's own credentials, or none.
fn is_platform_service(url: &Url) -> bool {
    url.scheme() == "http" && matches!(url.host(), Some(url::Host::Ipv4(address)) if address.is_link_local())
}

/// Building any TLS client panics until this has run.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but spares a large C build")]
pub(crate) fn install_cryptography() {
    // This fails only when a provider is installed already, which serves as well.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn build(builder: ClientBuilder) -> Result<Client, HttpError> {
    builder.build().map_err(|error| HttpError(format!("Could not set up HTTP: {}", describe(&error))))
}

fn follow_within_origin(attempt: redirect::Attempt) -> redirect::Action {
    let same_origin = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if same_origin && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

/// The certificates that pi's users add with Node's variable.
fn extra_certificates() -> Result<Vec<Certificate>, HttpError> {
    let Some(path) = std::env::var_os("NODE_EXTRA_CA_CERTS").filter(|path| !path.is_empty()) else {
        return Ok(Vec::new());
    };
    let unusable = |error: &dyn std::error::Error| {
        HttpError(format!("Could not read {} (NODE_EXTRA_CA_CERTS): {}", path.display(), describe(error)))
    };
    let bundle = std::fs::read(&path).map_err(|error| unusable(&error))?;
    Certificate::from_pem_bundle(&bundle).map_err(|error| unusable(&error))
}

/// An error with its causes, which is where network libraries say what went wrong.
pub(crate) fn describe(error: &dyn std::error::Error) -> String {
    let mut causes: Vec<String> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}
