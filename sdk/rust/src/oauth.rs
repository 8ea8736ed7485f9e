//! The browser's part in an OAuth sign-in.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::bindings::host;

/// A listener on 127.0.0.1 for the browser's redirect. Dropping it closes the port.
pub struct Callback(host::oauth::Callback);

impl Callback {
    /// Listens for `path` on a port, or on any free one. Needs a `net:` grant of any kind.
    pub fn listen(port: Option<u16>, path: &str) -> Result<Self> {
        Ok(Self(host::oauth::listen(port, path)?))
    }

    /// The `redirect_uri` to send.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// Waits for the browser, and returns the parameters that it brought, such as `code` and `state`.
    pub async fn wait(&self) -> Result<BTreeMap<String, String>> {
        Ok(parameters(&self.0.wait().await?))
    }
}

/// The parameters in the query of a URL, such as one that the user pasted.
pub fn parameters(url: &str) -> BTreeMap<String, String> {
    let query = url.split('#').next().and_then(|url| url.split_once('?')).map_or("", |(_, query)| query);
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

/// Opens a page in the user's browser. Needs `net:` for its origin.
pub fn open_browser(url: &str) -> Result<()> {
    Ok(host::oauth::open_browser(url)?)
}
