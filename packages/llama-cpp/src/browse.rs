//! `/models`.

use pi_sdk::futures::future::join_all;
use pi_sdk::prelude::*;

use crate::server::{Hosted, Server, Status};
use crate::{editors, loading, providers};

pub const SUBCOMMANDS: [&str; 5] = ["info", "unload", "settings", "servers", "overrides"];

struct Row {
    server: Server,
    model: Hosted,
}

#[derive(Clone, Copy)]
enum Action {
    Switch,
    Unload,
    Info,
}

impl Row {
    fn line(&self) -> String {
        format!("{} ({}) on {}", self.model.name, self.model.status, self.server.label())
    }

    fn info(&self) -> String {
        let model = providers::describe(&self.server, &self.model);
        let (id, provider, size, input) =
            (model.id, self.server.provider(), model.context_window, model.input.join(", "));
        format!(
            "{}\n  id: {id}\n  provider: {provider}\n  context: {size} tokens\n  input: {input}",
            self.line()
        )
    }

    fn can_unload(&self) -> bool {
        self.model.is_routed && !matches!(self.model.status, Status::Unloaded | Status::Failed)
    }

    async fn unload(&self) -> Result<()> {
        loading::unload(&self.server, &self.model.id).await?;
        ui::notify(format!("Unloaded {}.", self.model.name));
        Ok(())
    }

    async fn switch(&self) -> Result<()> {
        let Self { server, model } = self;
        loading::load(server, &model.id).await?;
        providers::register(server, Some(&server.models().await?))?;
        model::select(&server.provider(), &model.id).await?;
        ui::notify(format!("Switched to {}.", model.name));
        Ok(())
    }
}

pub async fn run(typed: String) -> Result<()> {
    match typed.trim() {
        "" if env::has_ui() => choose(&rows().await?).await?,
        "" => ui::notify(rows().await?.iter().map(Row::line).collect::<Vec<_>>().join("\n")),
        "info" => ui::notify(rows().await?.iter().map(Row::info).collect::<Vec<_>>().join("\n")),
        "unload" => {
            let loaded: Vec<_> = rows().await?.into_iter().filter(Row::can_unload).collect();
            if loaded.is_empty() {
                ui::notify("No router has a model loaded.");
            }
            join_all(loaded.iter().map(Row::unload)).await.into_iter().collect::<Result<()>>()?;
        }
        "settings" => editors::settings().await?,
        "servers" => editors::servers().await?,
        "overrides" => editors::overrides().await?,
        _ => bail!("/models takes nothing, or one of {}.", SUBCOMMANDS.join(", ")),
    }
    Ok(())
}

/// Asks every server at once. One that is down is reported, and hides no other.
async fn rows() -> Result<Vec<Row>> {
    let (servers, mut rows, mut failures) = (Server::all()?, Vec::new(), Vec::new());
    for (server, models) in servers.iter().zip(join_all(servers.iter().map(Server::models)).await) {
        match models.and_then(|models| providers::register(server, Some(&models)).map(|()| models)) {
            Ok(models) if models.is_empty() => failures.push(format!("{} has no models.", server.label())),
            Ok(models) => rows.extend(models.into_iter().map(|model| Row { server: server.clone(), model })),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    ensure!(!rows.is_empty(), failures.join("\n"));
    failures.iter().for_each(ui::warn);
    Ok(rows)
}

async fn choose(rows: &[Row]) -> Result<()> {
    let lines: Vec<_> = rows.iter().map(Row::line).collect();
    let Some(row) = ui::select("llama.cpp models", &lines).await.map(|at| &rows[at]) else { return Ok(()) };
    let switch = match row.model.status {
        Status::Unloaded => "Load and switch",
        Status::Failed => "Retry",
        Status::Loaded | Status::Loading | Status::Sleeping => "Switch",
    };
    let offers = [
        Some((switch, Action::Switch)),
        row.can_unload().then_some(("Unload", Action::Unload)),
        Some(("Info", Action::Info)),
    ];
    let (labels, actions): (Vec<_>, Vec<_>) = offers.into_iter().flatten().unzip();
    match ui::select(row.line(), &labels).await.map(|at| actions[at]) {
        Some(Action::Switch) => row.switch().await?,
        Some(Action::Unload) => row.unload().await?,
        Some(Action::Info) => ui::notify(row.info()),
        None => {}
    }
    Ok(())
}
