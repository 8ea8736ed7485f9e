//! The list of background work that all extensions share.

use serde_json::Value;

use crate::bindings::{host, wit};
use crate::json::promised;

/// A child agent, a process or any other job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    /// Unique within the extension.
    pub id: String,
    /// Such as `subagent` or `terminal`.
    pub kind: String,
    /// One line about it.
    pub title: String,
    /// Whether it is still going.
    pub running: bool,
    /// While it runs, print and JSON modes stay open for its result.
    pub keeps_open: bool,
    /// Anything more for those who list it.
    pub details: Option<Value>,
}

impl Item {
    pub(crate) fn lift(item: wit::work::Item) -> Self {
        let wit::work::Item { id, kind, title, running, keeps_open, details } = item;
        Self { id, kind, title, running, keeps_open, details: details.as_deref().map(promised) }
    }

    pub(crate) fn lower(self) -> wit::work::Item {
        let Self { id, kind, title, running, keeps_open, details } = self;
        wit::work::Item {
            id,
            kind,
            title,
            running,
            keeps_open,
            details: details.as_ref().map(Value::to_string),
        }
    }
}

/// Adds an item, or replaces the one with its id.
pub fn put(item: Item) {
    host::work::put(&item.lower());
}

/// Removes one of the extension's items.
pub fn remove(id: &str) {
    host::work::remove(id);
}

/// All items, each with the name of its extension.
pub fn items() -> Vec<(String, Item)> {
    host::work::items().into_iter().map(|(extension, item)| (extension, Item::lift(item))).collect()
}
