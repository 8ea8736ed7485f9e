//! The HTTP clients that extensions share. None follows a redirect by itself, since each hop is judged.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    sync::Arc,
};

use parking_lot::Mutex;
use pi_policy::is_public_address;
use reqwest::{
    Client, ClientBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use url::Url;

use crate::imports::{Error, Result};

/// Makes a builder that has the user's proxy and certificate settings.
pub type HttpBuilder = Arc<dyn Fn() -> std::result::Result<ClientBuilder, String> + Send + Sync>;

/// Which addresses a request may connect to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Public,
    Any,
}

/// A name led to an address that only a grant for that very host allows.
#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address")]
pub(super) struct PrivateAddress(pub IpAddr);

pub(crate) struct HttpClients {
    builder: HttpBuilder,
    /// By reach, and by whether they have loaded the system's certificates.
    clients: Mutex<HashMap<(Reach, bool), Client>>,
    resolver: PublicResolver,
}

impl HttpClients {
    pub fn new(builder: HttpBuilder) -> Self {
        Self { builder, clients: Mutex::default(), resolver: PublicResolver::default() }
    }

    pub(super) fn get(&self, url: &Url, reach: Reach) -> Result<Client> {
        if reach == Reach::Public {
            self.resolver.servers.lock().extend(url.domain().map(str::to_owned));
        }
        let is_secure = url.scheme() == "https";
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&(reach, is_secure)) {
            return Ok(client.clone());
        }
        let mut builder = (self.builder)().map_err(Error::failed)?.redirect(redirect::Policy::none());
        if !is_secure {
            builder = builder.tls_certs_only([]);
        }
        if reach == Reach::Public {
            builder = builder.dns_resolver(self.resolver.clone());
        }
        let client =
            builder.build().map_err(|error| Error::failed(format!("could not set up HTTP: {error}")))?;
        clients.insert((reach, is_secure), client.clone());
        Ok(client)
    }
}

/// Checks the very addresses that the connection then uses, so a name can't change its meaning in between.
#[derive(Clone, Default)]
struct PublicResolver {
    /// The hosts of requests. Any other name is the user's proxy, which may well be private.
    servers: Arc<Mutex<HashSet<String>>>,
}

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let is_server = self.servers.lock().contains(name.as_str());
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            match addresses.iter().find(|address| is_server && !is_public_address(address.ip())) {
                Some(private) => Err(PrivateAddress(private.ip()).into()),
                None => Ok(Box::new(addresses.into_iter()) as Addrs),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_servers_name_may_not_lead_to_a_private_address_but_a_proxys_may() {
        let resolver = PublicResolver::default();
        assert!(resolver.resolve("localhost".parse().unwrap()).await.is_ok());

        resolver.servers.lock().insert("localhost".to_owned());
        let error = resolver.resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert!(error.downcast_ref::<PrivateAddress>().is_some_and(|private| private.0.is_loopback()));
    }
}
