//! Offers the models of running llama.cpp servers as providers, and loads and unloads them.

mod browse;
mod editors;
mod loading;
mod providers;
mod requests;
mod server;
mod settings;

use pi_sdk::prelude::*;

use crate::server::Server;
use crate::settings::{DEFAULT_URL, KEY, VARIABLE};

fn setup(pi: &mut Extension) {
    let places =
        [format!("settings#{KEY}.servers"), "settings#llamaServerUrl".into(), format!("env#{VARIABLE}")];
    for place in places {
        pi.require(&format!("urls:{place}"), "To reach the servers that are listed there");
    }
    pi.require(&format!("net:{DEFAULT_URL}"), "To reach a server at llama.cpp's usual address");
    pi.require(&format!("env:{VARIABLE}"), "To learn where your servers are");
    pi.require("credential:llama-server*", "To send a server its key, if you have set one");
    pi.require("steer", "To switch model, and to set the thinking budget of its requests");
    pi.setting(KEY);

    for name in ["models", "llama"] {
        pi.command(name, "Browse, load and unload llama.cpp models", browse::run)
            .choices(&browse::SUBCOMMANDS);
    }
    requests::register(pi);

    // If the user has named other servers, pi starts this before a model is chosen.
    providers::offer(pi, &Server::usual(), None);
    pi.on_start(async || {
        providers::register_all().unwrap_or_else(|error| ui::warn(format!("{error:#}")));
        Ok(())
    });
}

extension!(setup);
