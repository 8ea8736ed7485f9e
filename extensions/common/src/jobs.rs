//! Background jobs: how they appear in the shared list of work, and how their results reach the model.

use std::cell::{Cell, RefCell};

use pi_sdk::futures::FutureExt;
use pi_sdk::futures::channel::oneshot;
use pi_sdk::futures::future::Shared;
use pi_sdk::prelude::*;

/// The `details` of a [`work::Item`], as `/ps` reads them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Such as `running` or `done`.
    pub state: String,
    /// All the tokens that an agent has used.
    pub tokens: Option<u64>,
    /// What an agent has cost, in dollars.
    pub cost: Option<f64>,
    /// What `/ps ID` shows.
    pub detail: String,
}

/// Something that happens once, which any number of handlers can wait for.
pub struct Signal {
    sender: RefCell<Option<oneshot::Sender<()>>>,
    receiver: Shared<oneshot::Receiver<()>>,
}

impl Default for Signal {
    fn default() -> Self {
        let (sender, receiver) = oneshot::channel();
        Self { sender: RefCell::new(Some(sender)), receiver: receiver.shared() }
    }
}

impl Signal {
    /// Wakes those who wait, now and later.
    pub fn raise(&self) {
        self.sender.take();
    }

    /// Waits until it is raised.
    pub async fn raised(&self) {
        // Dropping the sender is the signal, so the outcome says nothing.
        let _ = self.receiver.clone().await;
    }
}

/// Tells the model how a job ended, unless it has `collected` the result by itself.
///
/// The message waits until the agent is idle. Until then the model may still ask for the result, and a compaction
/// may be under way.
pub async fn report(message: &Message, collected: &Cell<bool>, wake: bool) -> Result<()> {
    if !collected.get() {
        session::wait_for_idle().await;
    }
    match (collected.replace(true), wake) {
        (true, _) => Ok(()),
        (false, true) => steering::send_and_wake(message, steering::Delivery::FollowUp),
        (false, false) => steering::send(message, steering::Delivery::FollowUp),
    }
}
