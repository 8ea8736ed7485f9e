//! The Kiro service as a provider: its sign-in, its models and its streamed replies.

mod chat;
mod frames;
mod kiro_cli;
mod login;
mod models;
mod reply;
mod request;
mod service;
mod sqlite;
mod successor;
mod tokens;

use pi_sdk::model::Model;
use pi_sdk::prelude::*;

use crate::service::{GATEWAY, ORIGINS, PROVIDER};

fn setup(pi: &mut Extension) {
    for (origin, reason) in ORIGINS {
        pi.require(&format!("net:{origin}"), reason);
    }
    pi.require(&format!("credential:{PROVIDER}"), "To send your Kiro login");
    pi.require(&format!("env:{GATEWAY}"), "To learn of a gateway, if you use one");
    pi.require(&format!("urls:env#{GATEWAY}"), "To reach that gateway");
    for folder in kiro_cli::FOLDERS {
        pi.optional(&format!("read:{folder}"), "To use the login of kiro-cli");
    }

    offer(pi, models::before_sign_in(), None).list_models(models::list);
    pi.on_start(async || match service::gateway()? {
        None => Ok(()),
        gateway => registry::add(|pi| {
            offer(pi, models::before_sign_in(), gateway).list_models(models::list);
        }),
    });
}

fn offer(pi: &mut Extension, models: Vec<Model>, gateway: Option<String>) -> &mut provider::Provider {
    let config = provider::Config {
        name: "Kiro".into(),
        base_url: "https://runtime.us-east-1.kiro.dev".into(),
        api: "kiro-api".into(),
        origins: service::TOKEN_ORIGINS.map(String::from).into_iter().chain(gateway).collect(),
        models,
        ..Default::default()
    };
    pi.provider(PROVIDER, config)
        .generate(chat::generate)
        .sign_in("Kiro", login::sign_in)
        .refresh(tokens::refresh)
        .api_key(tokens::key)
}

extension!(setup);
