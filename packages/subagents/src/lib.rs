//! Gives the model focused child agents.
//!
//! A `request` is checked against the `agents` and `settings` and becomes a `plan`. The `runner` carries it out, the
//! `fleet` keeps track of its children, and `delivery` gets its result to the parent exactly once.

mod actions;
mod agents;
mod child;
mod commands;
mod delivery;
mod fleet;
mod inspector;
mod models;
mod plan;
mod report;
mod request;
mod runner;
mod settings;
mod supervisor;
#[cfg(test)]
mod tests;
mod tools;
mod worktree;

use pi_sdk::prelude::*;

fn setup(pi: &mut Extension) {
    pi.require("agents", "To run child agents");
    pi.require("steer", "To deliver the results of background runs");
    pi.require("conversation", "To start a child from the conversation so far");
    for folder in ["$AGENT/agents", ".agents", ".pi/agents"] {
        pi.require(&format!("read:{folder}"), "To read your agents");
    }
    for folder in ["$AGENT/npm", "$AGENT/git"] {
        pi.require(&format!("read:{folder}"), "To read the agents of installed packages");
    }
    pi.require(&format!("read:$AGENT/{}", settings::FILE), "To read its configuration");
    for permission in worktree::PERMISSIONS {
        pi.optional(permission, "To give a child a git worktree of its own");
    }

    tools::register(pi);
    supervisor::register(pi);
    commands::register(pi);
}

extension!(setup);
