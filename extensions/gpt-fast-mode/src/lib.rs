//! Asks OpenAI for its faster service tier, on the models that have one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pi_common::register_once;
use pi_sdk::prelude::*;

const STATUS: &str = "gpt-fast-mode";
const DEFAULT_KEY: &str = "ctrl+alt+m";
const DESCRIPTION: &str = "Switch the fast service tier of GPT models on or off";

/// One provider's entry in `tiers.json`.
#[derive(Deserialize)]
struct Offering {
    tier: String,
    models: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    enabled: bool,
}

#[derive(Default, Deserialize)]
struct Keybindings {
    #[serde(rename = "pi-gpt-fast-mode")]
    toggle: Option<Binding>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a key, a list of keys or false")]
enum Binding {
    One(String),
    Several(Vec<String>),
    Default(bool),
}

fn setup(pi: &mut Extension) {
    pi.require("steer", "To set the service tier of requests");
    pi.require("write:$AGENT/gpt-fast-mode.json", "To remember whether fast mode is on");
    pi.require("read:$AGENT/keybindings.json", "To find the key that you chose");
    pi.command("fast", DESCRIPTION, async |_| toggle().await);
    for provider in offerings().keys() {
        pi.on_provider_request(provider, async || register_once(|pi| pi.hook(set_tier)));
    }
    pi.on(async |_: event::UiStart| {
        let keys = keys()?;
        register_once(move |pi| {
            keys.iter().for_each(|key| pi.shortcut(key, DESCRIPTION, toggle));
            pi.on(async |_: event::ModelSelect| show_mark());
        })?;
        show_mark()
    });
}

fn keys() -> Result<Vec<String>> {
    let bindings: Option<Keybindings> = config::read(env::info().agent_folder.join("keybindings.json"))?;
    Ok(match bindings.unwrap_or_default().toggle {
        Some(Binding::One(key)) => vec![key],
        Some(Binding::Several(keys)) => keys,
        Some(Binding::Default(false)) => Vec::new(),
        Some(Binding::Default(true)) | None => vec![DEFAULT_KEY.to_owned()],
    })
}

fn config_path() -> PathBuf {
    env::info().agent_folder.join("gpt-fast-mode.json")
}

fn is_enabled() -> Result<bool> {
    Ok(config::read::<Config>(config_path())?.unwrap_or_default().enabled)
}

fn offerings() -> BTreeMap<String, Offering> {
    pi_sdk::serde_json::from_str(include_str!("tiers.json")).expect("a valid table")
}

fn tier_of(model: &model::Model) -> Option<String> {
    offerings().remove(&model.provider).filter(|it| it.models.contains(&model.id)).map(|it| it.tier)
}

async fn set_tier(request: hook::BeforeProviderRequest) -> Result<Option<hook::BodyChange>> {
    Ok(tier_in_force(&request.model)?.map(|tier| hook::BodyChange::set("service_tier", tier)))
}

fn tier_in_force(model: &model::Model) -> Result<Option<String>> {
    Ok(match tier_of(model) {
        Some(tier) if is_enabled()? => Some(tier),
        _ => None,
    })
}

async fn toggle() -> Result<()> {
    let enabled = !is_enabled()?;
    config::set(config_path(), &["enabled"], enabled).await?;
    let model = model::current().unwrap_or_default();
    match (enabled, tier_of(&model)) {
        (false, _) => ui::notify("Fast mode is off."),
        (true, Some(tier)) => ui::notify(format!("Fast mode is on: requests ask for the {tier} tier.")),
        (true, None) => ui::warn(format!("Fast mode is on, but {} has no fast tier.", model.full_id())),
    }
    show_mark()
}

fn show_mark() -> Result<()> {
    match tier_in_force(&model::current().unwrap_or_default())? {
        Some(_) => ui::set_status(STATUS, Theme::current().fg(Color::Accent, "⚡ fast")),
        None => ui::clear_status(STATUS),
    }
    Ok(())
}

extension!(setup);
