//! `oauth`: the loopback listener that a browser is redirected to.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use pi_policy::{Action, Permission};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use url::Url;
use wasmtime::component::Resource;

use super::{Access, Error, Imports, Result, WithStore, context, http::parse_url, with};
use crate::{bindings::oauth, log::Kind, run::Wait};

const HEAD_BYTES: u64 = 64 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Browsers open spare connections that send nothing, so several are read at once.
const CONNECTIONS: usize = 16;

/// A listener for one redirect address.
pub struct Callback {
    listener: Arc<TcpListener>,
    url: Url,
}

impl oauth::Host for Imports {
    async fn listen(&mut self, port: Option<u16>, path: String) -> Result<Resource<Callback>> {
        let address = |port| format!("http://127.0.0.1:{port}/{}", path.trim_start_matches('/'));
        if !self.context.policy().held().iter().any(|held| matches!(held, Permission::Net(_))) {
            self.context.authorize(&Action::Net(&parse_url(&address(port.unwrap_or(80)))?)).await?;
        }
        let unable = |error| Error::system("listen for the browser", &error);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await.map_err(unable)?;
        let port = listener.local_addr().map_err(unable)?.port();
        self.context.link.log_once(Kind::Used, format!("listen for a browser on port {port}"));
        self.hold(Callback { listener: Arc::new(listener), url: parse_url(&address(port))? })
    }

    async fn open_browser(&mut self, url: String) -> Result<()> {
        let url = parse_url(&url)?;
        self.context.authorize(&Action::Net(&url)).await?;
        // A page counts as a large message, so that a loop opens about one a second.
        self.context.pace(8 << 20).await;
        open::that_detached(url.as_str()).map_err(|error| Error::system("open a browser", &error))
    }
}

impl oauth::HostCallback for Imports {
    async fn url(&mut self, callback: Resource<Callback>) -> String {
        self.get(&callback).url.to_string()
    }

    async fn drop(&mut self, callback: Resource<Callback>) -> wasmtime::Result<()> {
        self.release(callback)
    }
}

impl<T> oauth::HostCallbackWithStore<T> for WithStore {
    async fn wait(store: &Access<T>, callback: Resource<Callback>) -> Result<String> {
        let context = context(store);
        let (listener, url) = with(store, |imports| {
            let Callback { listener, url } = imports.get(&callback);
            (listener.clone(), url.clone())
        });
        let asked = context.waiting(Wait::Outside, redirect(&listener, &url)).await;
        asked.map(String::from).map_err(|error| Error::system("wait for the browser", &error))
    }
}

async fn redirect(listener: &TcpListener, expected: &Url) -> std::io::Result<Url> {
    let mut visitors = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if visitors.len() < CONNECTIONS => {
                visitors.push(tokio::time::timeout(HEAD_TIMEOUT, answer(accepted?.0, expected)));
            }
            Some(visit) = visitors.next() => {
                if let Ok(Some(url)) = visit {
                    return Ok(url);
                }
            }
        }
    }
}

/// Answers one connection, and returns what it asked for if that is the redirect.
async fn answer(mut connection: TcpStream, expected: &Url) -> Option<Url> {
    let mut head = BufReader::new((&mut connection).take(HEAD_BYTES)).lines();
    let request = head.next_line().await.ok()??;
    while head.next_line().await.ok()?.is_some_and(|header| !header.is_empty()) {}

    let target = request.strip_prefix("GET ").and_then(|rest| expected.join(rest.split(' ').next()?).ok());
    let asked = target.filter(|url| url.origin() == expected.origin() && url.path() == expected.path());
    let (status, page) = match asked {
        Some(_) => ("200 OK", "pi has the answer. You can close this page."),
        None => ("404 Not Found", "There is nothing here."),
    };
    let head = format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}", page.len());
    let _ = connection.write_all(format!("{head}\r\nConnection: close\r\n\r\n{page}").as_bytes()).await;
    asked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn idle_connections_and_other_paths_do_not_end_the_wait() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = listener.local_addr().unwrap();
        let expected: Url = format!("http://{address}/done").parse().unwrap();
        let browser = async {
            let _spare = TcpStream::connect(address).await.unwrap();
            for (target, status) in [("/favicon.ico", "HTTP/1.1 404"), ("/done?code=7", "HTTP/1.1 200")] {
                let (mut connection, mut page) = (TcpStream::connect(address).await.unwrap(), String::new());
                connection
                    .write_all(format!("GET {target} HTTP/1.1\r\nHost: x\r\n\r\n").as_bytes())
                    .await
                    .unwrap();
                connection.read_to_string(&mut page).await.unwrap();
                assert!(page.starts_with(status), "{page}");
            }
        };
        let (asked, ()) = tokio::join!(redirect(&listener, &expected), browser);
        assert_eq!(asked.unwrap().query(), Some("code=7"));
    }
}
