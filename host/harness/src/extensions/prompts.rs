//! `ui_prompt_start` and `ui_prompt_end`: one pair for as long as any extension waits for the user.

use std::sync::Arc;

use parking_lot::Mutex;
use pi_protocol::ui::ViewPlace;
use serde_json::{Value, json};

use super::Extensions;

/// How many prompts are open, and the event of the first.
#[derive(Default)]
pub(super) struct Prompts(Mutex<(usize, Value)>);

/// A dialog or a view, which is open until this is dropped.
pub(super) struct OpenPrompt(Arc<Extensions>);

impl Extensions {
    pub(super) fn open_prompt(&self, kind: &str, title: Option<&str>) -> OpenPrompt {
        let (open, first) = &mut *self.prompts.0.lock();
        *open += 1;
        if *open == 1 {
            *first = json!({ "reason": "ui_prompt", "kind": kind, "title": title });
            self.post("ui_prompt_start", || first.clone());
        }
        OpenPrompt(self.me())
    }

    /// The same for a view, unless the user can go on beside it.
    pub(super) fn open_view_prompt(&self, place: &ViewPlace) -> Option<OpenPrompt> {
        match place {
            ViewPlace::Editor => None,
            ViewPlace::Overlay(options) if options["nonCapturing"] == true => None,
            ViewPlace::Inline | ViewPlace::Overlay(_) => Some(self.open_prompt("custom", None)),
        }
    }
}

impl Drop for OpenPrompt {
    fn drop(&mut self) {
        let (open, first) = &mut *self.0.prompts.0.lock();
        *open -= 1;
        if *open == 0 {
            self.0.post("ui_prompt_end", || first.take());
        }
    }
}
