//! Renews a token without ever losing it. A refresh token often works only once, so the renewal runs
//! under the file's lock, reads the file again first, and finishes even if its request is aborted.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use pi_protocol::auth::LoginMethod;
use pi_protocol::{Failure, JsonObject};

use super::Credentials;
use super::store::{Credential, Store};
use crate::registry::Provider;
use crate::wire::fault::Fault;

const MARGIN: Duration = Duration::from_secs(5 * 60);
/// Other processes wait for the lock meanwhile.
const TIMEOUT: Duration = Duration::from_secs(25);

/// How long a token must still last.
#[derive(Clone, Copy)]
pub(crate) enum Freshness {
    /// It is used as it is.
    Any,
    /// It is renewed shortly before it expires, and used until then if that fails.
    Usual,
    AtLeast(Duration),
}

type Refresh = Box<dyn FnOnce(Credential) -> BoxFuture<'static, Result<JsonObject, Fault>> + Send>;

impl Credentials {
    pub(super) async fn renewed(
        &self,
        provider: &Provider,
        login: Credential,
        freshness: Freshness,
    ) -> Result<Credential, Fault> {
        let (wanted, needed) = match freshness {
            Freshness::Any => return Ok(login),
            Freshness::Usual => (MARGIN, Duration::ZERO),
            Freshness::AtLeast(validity) => (validity.max(MARGIN), validity),
        };
        let lasts = |login: &Credential, time: Duration| login.time_left() > time.as_millis() as f64;
        if lasts(&login, wanted) {
            return Ok(login);
        }
        let id = &provider.id;
        let renewal =
            tokio::spawn(renew(self.store.clone(), id.clone(), login.clone(), self.refresh_of(provider)));
        match renewal.await.unwrap_or_else(|error| Err(Fault::fatal(error.to_string()))) {
            Ok(renewed) if needed.is_zero() || lasts(&renewed, needed) => Ok(renewed),
            Ok(_) => {
                Err(Fault::fatal(format!("Even a new token of {id} expires sooner than was asked for.")))
            }
            Err(_) if lasts(&login, needed) => Ok(login),
            Err(fault) => {
                let secrets = Vec::from_iter(
                    ["access", "refresh"].iter().filter_map(|key| login.text(key)).map(String::from),
                );
                let Fault { failure, message } = fault.cleaned(&secrets);
                let message = format!("The sign-in of {id} could not be renewed: {message}");
                Err(match failure {
                    Failure::Retry(_) => Fault { failure, message },
                    _ => Fault::sign_in(format!("{message}\nSign in again with `pi auth login {id}`.")),
                })
            }
        }
    }

    fn refresh_of(&self, provider: &Provider) -> Refresh {
        if let Some(code) = provider.code().and_then(|code| code.login.clone()) {
            return Box::new(|login| {
                async move { code.refresh(login.0).await.map_err(Fault::sign_in) }.boxed()
            });
        }
        let (flow, http) = (self.flows.get(&provider.id), self.http.clone());
        Box::new(|login| {
            async move { flow.map_err(|error| Fault::sign_in(error.to_string()))?.refresh(&http, &login).await }.boxed()
        })
    }
}

async fn renew(
    store: Arc<Store>,
    provider: String,
    seen: Credential,
    refresh: Refresh,
) -> Result<Credential, Fault> {
    let file_problem = |error: pi_files::Error| Fault::fatal(error.to_string());
    let lock = store.lock().await.map_err(file_problem)?;
    store.reload().map_err(file_problem)?;
    let current = store.get(&provider).filter(|stored| stored.method() == LoginMethod::Oauth);
    let mut current = current.ok_or_else(|| Fault::sign_in("Another process signed out."))?;
    if current.text("access") != seen.text("access") && current.time_left() > 0.0 {
        return Ok(current);
    }
    let refreshing = tokio::time::timeout(TIMEOUT, refresh(current.clone()));
    current.0.extend(refreshing.await.map_err(|_| Fault::retry("The server did not answer in time."))??);
    let renewed = Credential::new(LoginMethod::Oauth, current.0);
    store.write(&lock, &provider, Some(renewed.clone())).map_err(file_problem)?;
    Ok(renewed)
}
