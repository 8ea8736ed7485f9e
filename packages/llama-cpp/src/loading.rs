//! Loads and unloads a router's models.

use std::pin::pin;

use pi_sdk::futures::TryStreamExt;
use pi_sdk::futures::future::{Either, select};
use pi_sdk::prelude::*;

use crate::server::{Hosted, Server, Status};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// A line in the footer, for as long as this lives.
struct Progress {
    key: String,
}

impl Progress {
    fn show(&self, text: &str) {
        ui::set_status(&self.key, text);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        ui::clear_status(&self.key);
    }
}

/// Returns the model once it can answer.
pub async fn load(server: &Server, id: &str) -> Result<Hosted> {
    let model = server.model(id).await?;
    if !model.is_routed || matches!(model.status, Status::Loaded | Status::Sleeping) {
        return Ok(model);
    }
    let progress = Progress { key: format!("llama {id}") };
    progress.show(&format!("Loading {}…", model.name));
    if model.status != Status::Loading {
        let asked = server.send(server.request("POST", "/models/load").json(&json!({"model": id}))).await;
        // Another client may have asked first, which the router calls an error.
        if asked.is_err() && server.model(id).await?.status == model.status {
            asked?;
        }
    }
    let settled = pin!(wait_until(server, id, |status| status != Status::Loading));
    let loaded = match select(settled, pin!(show_percent(server, &model, &progress))).await {
        Either::Left((loaded, _)) => loaded?,
        Either::Right((_, settled)) => settled.await?,
    };
    let is_ready = matches!(loaded.status, Status::Loaded | Status::Sleeping);
    ensure!(is_ready, "{} failed to load. The log of {} says why.", model.name, server.label());
    Ok(loaded)
}

pub async fn unload(server: &Server, id: &str) -> Result<()> {
    server.send(server.request("POST", "/models/unload").json(&json!({"model": id}))).await?;
    wait_until(server, id, |status| matches!(status, Status::Unloaded | Status::Failed)).await.map(drop)
}

async fn wait_until(server: &Server, id: &str, is_done: fn(Status) -> bool) -> Result<Hosted> {
    let poll = async {
        loop {
            match server.model(id).await {
                Ok(model) if is_done(model.status) => return Ok(model),
                // A machine that is loading a model can be slow to answer.
                Err(error) if error.kind() != ErrorKind::TimedOut => return Err(error),
                _ => time::sleep(POLL_INTERVAL).await,
            }
        }
    };
    let outcome = time::timeout(Duration::from_millis(server.settings.polling_timeout), poll).await;
    outcome.with_context(|| {
        format!("{} is still busy with {id}. Wait, or raise pollingTimeout", server.label())
    })?
}

/// Follows the router's events. Older routers have none, and polling decides the outcome either way.
async fn show_percent(server: &Server, model: &Hosted, progress: &Progress) -> Result<()> {
    let mut events = server.send(server.request("GET", "/models/sse")).await?.events();
    while let Some(event) = events.try_next().await? {
        let event: Value = serde_json::from_str(&event.data.unwrap_or_default()).unwrap_or_default();
        if let Some(share) =
            event["data"]["progress"]["value"].as_f64().filter(|_| event["model"] == *model.id)
        {
            progress.show(&format!("Loading {}… {:.0}%", model.name, share * 100.0));
        }
    }
    Ok(())
}
