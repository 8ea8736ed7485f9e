//! Messages between extensions. Any extension may listen, so send no secrets.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Extension;
use crate::bindings::host;
use crate::json::encode;

impl Extension {
    /// Listens to a channel of the bus.
    pub fn on_bus<T: DeserializeOwned>(
        &mut self,
        channel: &str,
        listen: impl AsyncFn(T) -> Result<()> + 'static,
    ) {
        self.on_named(&format!("bus:{channel}"), listen);
    }
}

/// Queues a message for a channel's listeners, this extension's included.
pub fn emit(channel: &str, payload: impl Serialize) {
    host::bus::emit(channel, &encode(&payload));
}
