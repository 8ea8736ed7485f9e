//! Stops dangerous commands and file access before they happen.
//!
//! `shell` lists what a command would do, `rules` says which of that is dangerous, and `guard` decides the call.

mod ask;
mod commands;
mod config;
mod guard;
mod rules;
mod selector;
mod shell;
mod state;
#[cfg(test)]
mod tests;

use pi_sdk::prelude::*;

const LISTING: &str = "read:.";

fn setup(pi: &mut Extension) {
    pi.require("conversation", "To see each tool call, and block it");
    for folder in ["~/.pi", ".pi"] {
        pi.require(&format!("read:{folder}/patterns.yaml"), "To read your rules");
        pi.require(
            &format!("write:{folder}/defender.yaml"),
            "To read your rules, and save the mode and whitelist",
        );
    }

    pi.optional(LISTING, "To see which files a wildcard such as * stands for, or a search has found");

    pi.on_tool_call(guard::judge);
    pi.on_tool_result(guard::review);
    commands::register(pi);

    pi.on(async |_: event::UiStart| {
        let is_undecided = || {
            state::with(|state| state.mode.is_none())
                && state::config().default_mode == config::Mode::Interactive
        };
        if env::info().mode == env::Mode::Tui && is_undecided() {
            task::spawn(commands::select_mode());
        }
        Ok(())
    });
}

extension!(setup);
