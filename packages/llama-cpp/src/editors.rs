//! `/models settings`, `servers` and `overrides`. They edit the JSON as written, so unknown keys stay.

use pi_sdk::prelude::*;
use serde_json::Map;

use crate::providers;
use crate::settings::{KEY, Settings, VARIABLE};

const ORDERS: [&str; 5] = ["asc", "desc", "asc-name", "desc-name", "api"];

fn written() -> Result<Value> {
    ensure!(env::has_ui(), "This editor asks questions. Edit `{KEY}` in settings.json instead.");
    Ok(env::setting::<Map<String, Value>>(KEY)?.into())
}

fn save(settings: &Value) -> Result<()> {
    Settings::deserialize(settings).context("Nothing was saved")?;
    env::set_setting(env::Scope::User, KEY, settings)?;
    ui::notify(format!("Saved `{KEY}`."));
    providers::register_all()
}

pub async fn settings() -> Result<()> {
    let mut written = written()?;
    let current: Vec<(String, Value)> = Map::deserialize(json!(Settings::read()?))?.into_iter().collect();
    let rows: Vec<_> = current.iter().map(|(key, value)| format!("{key}: {value}")).collect();
    let Some((key, value)) = ui::select("llama.cpp settings", &rows).await.map(|at| &current[at]) else {
        return Ok(());
    };
    let answer = match value {
        Value::Bool(is_on) => Some(json!(!is_on)),
        Value::String(_) => ui::select(key.as_str(), &ORDERS).await.map(|at| json!(ORDERS[at])),
        _ => {
            let typed = ui::input(format!("{key}, in milliseconds"), Some(&value.to_string())).await;
            typed
                .map(|it| it.trim().parse::<u64>())
                .transpose()
                .context("Give a whole number")?
                .map(Value::from)
        }
    };
    let Some(answer) = answer else { return Ok(()) };
    written[key] = answer;
    save(&written)
}

fn listed_in(written: &Value) -> (Vec<Value>, Vec<String>) {
    let servers = written["servers"].as_array().cloned().unwrap_or_default();
    let urls = servers.iter().map(|server| server["url"].as_str().unwrap_or_default().to_owned()).collect();
    (servers, urls)
}

pub async fn servers() -> Result<()> {
    let mut written = written()?;
    if env::var(VARIABLE)?.is_some() {
        ui::warn(format!("{VARIABLE} is set, and takes the place of this list."));
    }
    let (mut servers, urls) = listed_in(&written);
    let rows: Vec<_> = urls.iter().map(|url| format!("Remove {url}")).collect();
    match ui::select("llama.cpp servers", &[vec!["Add a server".to_owned()], rows].concat()).await {
        None => return Ok(()),
        Some(0) => {
            let Some(url) = ui::input("Its URL", None).await else { return Ok(()) };
            let url = url.trim();
            ensure!(
                url.starts_with("http://") || url.starts_with("https://"),
                "A URL starts with http:// or https://."
            );
            let Some(name) = ui::input("Its name, if you like", None).await else { return Ok(()) };
            servers.push(if name.trim().is_empty() {
                json!({"url": url})
            } else {
                json!({"url": url, "name": name.trim()})
            });
        }
        Some(row) => drop(servers.remove(row - 1)),
    }
    written["servers"] = servers.into();
    save(&written)
}

pub async fn overrides() -> Result<()> {
    let mut written = written()?;
    // Refuses entries that aren't objects, which can't be indexed.
    Settings::read()?;
    let (servers, urls) = listed_in(&written);
    ensure!(!servers.is_empty(), "Overrides belong to a listed server. Add one with /models servers.");
    let Some(row) = ui::select("Overrides of", &urls).await else { return Ok(()) };
    let title = "By the start of a model's id: cost, capabilities, reasoning, contextSize, maxTokens, compat";
    let current = servers[row].get("overrides").cloned().unwrap_or_else(|| json!({}));
    let Some(edited) = ui::edit(title, format!("{current:#}")).await else { return Ok(()) };
    written["servers"][row]["overrides"] = serde_json::from_str(&edited).context("Nothing was saved")?;
    save(&written)
}
