//! Renews a token without ever losing it. A refresh token often works only once, so the renewal runs
//! under the file's lock, reads the file again first, and finishes even if its request is aborted.

use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::{Condvar, Mutex};
use pi_protocol::auth::LoginMethod;
use pi_protocol::{Failure, JsonObject};

use super::Credentials;
use super::store::Credential;
use crate::registry::Provider;
use crate::wire::fault::Fault;

const MARGIN: Duration = Duration::from_secs(5 * 60);
/// Other processes wait for the lock meanwhile.
const TIMEOUT: Duration = Duration::from_secs(25);

/// How many renewals of the whole process are under way, for a thread that is about to end it.
static UNDER_WAY: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

/// Blocks until no token is being renewed, or one that is has run out of time.
pub fn wait_for_renewals() {
    UNDER_WAY.1.wait_while_for(&mut UNDER_WAY.0.lock(), |count| *count > 0, TIMEOUT);
}

/// Counts as a renewal until it is dropped.
struct UnderWay {
    _receiver: tokio::sync::watch::Receiver<()>,
}

impl UnderWay {
    fn begin(credentials: &Credentials) -> Self {
        *UNDER_WAY.0.lock() += 1;
        Self { _receiver: credentials.renewals.subscribe() }
    }
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        *UNDER_WAY.0.lock() -= 1;
        UNDER_WAY.1.notify_all();
    }
}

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
        match self.renew(provider, &login).await {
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

    /// Waits for the renewals that have spent their refresh token to save the next one.
    pub async fn finish_renewals(&self) {
        self.renewals.closed().await;
    }

    async fn renew(&self, provider: &Provider, seen: &Credential) -> Result<Credential, Fault> {
        // An abort may still end this wait, so that no renewal begins while the program is ending.
        let lock = self.store.lock().await.map_err(file_problem)?;
        self.store.reload().map_err(file_problem)?;
        let current = self.store.get(&provider.id).filter(|stored| stored.method() == LoginMethod::Oauth);
        let mut current = current.ok_or_else(|| Fault::sign_in("Another process signed out."))?;
        if current.text("access") != seen.text("access") && current.time_left() > 0.0 {
            return Ok(current);
        }
        // On a full disk, the refresh token would be spent and its successor lost.
        let room = self.store.reserve_room().map_err(file_problem)?;
        let refreshing = tokio::time::timeout(TIMEOUT, self.refresh_of(provider)(current.clone()));
        let (store, id, under_way) = (self.store.clone(), provider.id.clone(), UnderWay::begin(self));
        let renewal = tokio::spawn(async move {
            // Bound in this order, the lock is released before the renewal counts as finished.
            let _under_way = under_way;
            let lock = lock;
            current
                .0
                .extend(refreshing.await.map_err(|_| Fault::retry("The server did not answer in time."))??);
            let renewed = Credential::new(LoginMethod::Oauth, current.0);
            drop(room);
            store.write(&lock, &id, Some(renewed.clone())).map_err(file_problem)?;
            Ok(renewed)
        });
        renewal.await.unwrap_or_else(|error| Err(Fault::fatal(error.to_string())))
    }

    fn refresh_of(&self, provider: &Provider) -> Refresh {
        if let Some(code) = provider.code().and_then(|code| code.login.clone()) {
            return Box::new(|login| {
                async move { code.refresh(login.0).await.map_err(Fault::sign_in) }.boxed()
            });
        }
        let (flow, http) = (self.flows.get(provider), self.http.clone());
        Box::new(|login| {
            async move { flow.map_err(|error| Fault::sign_in(error.to_string()))?.refresh(&http, &login).await }.boxed()
        })
    }
}

/// A full disk may pass, and signing in again would not help.
fn file_problem(error: pi_files::Error) -> Fault {
    use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match &error {
        pi_files::Error::Io { cause, .. }
            if matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge) =>
        {
            Fault::retry(error.to_string())
        }
        _ => Fault::fatal(error.to_string()),
    }
}
