//! Work that goes on beside the run: the shared list, and what print mode must wait for.

use std::time::Duration;

use indexmap::IndexMap;
use pi_protocol::extension::WorkItem;
use tokio::sync::watch;

use super::Extensions;

/// How long print and JSON modes stay open for background work.
const MAX_WAIT: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub(super) struct Work {
    /// Each extension's items, by its name.
    items: watch::Sender<IndexMap<String, Vec<WorkItem>>>,
    /// Requests to steer the conversation that have yet to be carried out.
    pub requests: Count,
    /// Held by the request that is being carried out, so that they happen in order.
    pub turn: tokio::sync::Mutex<()>,
}

impl Work {
    /// Replaces an extension's items, and says whether they changed.
    pub fn set(&self, extension: &str, items: Vec<WorkItem>) -> bool {
        self.items.send_if_modified(|all| {
            let known = all.entry(extension.to_owned()).or_default();
            std::mem::replace(known, items) != *known
        })
    }

    pub fn items(&self) -> Vec<(String, WorkItem)> {
        let all = self.items.borrow();
        all.iter().flat_map(|(name, items)| items.iter().map(|item| (name.clone(), item.clone()))).collect()
    }
}

fn keeps_open(all: &IndexMap<String, Vec<WorkItem>>) -> bool {
    all.values().flatten().any(|item| item.running && item.keeps_open)
}

impl Extensions {
    /// Waits, for at most 30 minutes, until no extension has work whose result is still to come. Returns true if
    /// there was any and it ended, as its result may have started another run.
    pub async fn work_done(&self) -> bool {
        let Work { items, requests, .. } = &self.work;
        if requests.is_zero() && !keeps_open(&items.borrow()) {
            return false;
        }
        let done = async {
            drop(items.subscribe().wait_for(|all| !keeps_open(all)).await);
            requests.zero().await;
        };
        let ended = tokio::time::timeout(MAX_WAIT, done).await.is_ok();
        if !ended {
            self.stage
                .warn_once("Background work was still running after 30 minutes, and is stopped.".into());
        }
        ended
    }
}

/// How many of something are in progress.
#[derive(Default)]
pub(super) struct Count(watch::Sender<usize>);

/// One of them, until it is dropped.
pub(super) struct Entered(watch::Sender<usize>);

impl Count {
    pub fn enter(&self) -> Entered {
        self.0.send_modify(|count| *count += 1);
        Entered(self.0.clone())
    }

    pub fn get(&self) -> usize {
        *self.0.borrow()
    }

    pub fn is_zero(&self) -> bool {
        self.get() == 0
    }

    pub async fn zero(&self) {
        drop(self.0.subscribe().wait_for(|&count| count == 0).await);
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
