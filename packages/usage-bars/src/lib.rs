//! Shows how much of each subscription is spent.
//!
//! `services` asks each provider, through a `cache` that all pi processes share. The `footer` shows the active
//! provider and the `overview` all of them.

mod cache;
mod draw;
mod footer;
mod overview;
mod services;
#[cfg(test)]
mod tests;
mod usage;

use pi_sdk::prelude::*;

fn setup(pi: &mut Extension) {
    services::require_permissions(pi);
    pi.command("usage", "Show how much of each subscription is spent", async |_| overview::show().await);
    pi.on(async |_: event::UiStart| footer::start());
}

extension!(setup);
