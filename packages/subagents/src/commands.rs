//! The slash commands.

use pi_sdk::prelude::*;
use pi_sdk::steering::Delivery;

use crate::agents::Catalogue;
use crate::request::{Action, AgentScope, Context, Options, Request};
use crate::{actions, delivery, fleet, inspector, report, tools};

const RUN_USAGE: &str = "Usage: /run NAME[model=provider/id:level,output=FILE] TASK [--bg] [--fork]";

pub fn register(pi: &mut Extension) {
    pi.command("run", "Run one subagent on a task", run).complete(complete_agent);
    for (name, description, action) in [
        ("subagents", "List the subagents", Action::List),
        ("subagents-models", "Show the model that each subagent gets", Action::Models),
        ("subagents-doctor", "Find faults in the subagents' files, models and tools", Action::Doctor),
    ] {
        pi.command(name, description, async move |_| show(action, Request::default()).await);
    }
    pi.command("subagents-guide", "Explain how subagents work", async |topic| {
        let options = Options { topic: Some(topic).filter(|topic| !topic.is_empty()), ..Options::default() };
        show(Action::Guide, Request { options, ..Request::default() }).await
    });
    pi.command("subagents-fleet", "Read, steer and stop subagents", async |_| match view::View::panel() {
        Ok(view) => inspector::open(&view).await,
        Err(_) => show(Action::Status, Request::default()).await,
    });
    pi.command("subagents-steer", "Send a message to a running subagent", async |arguments| {
        let (id, text) =
            arguments.split_once(char::is_whitespace).context("Usage: /subagents-steer ID TEXT")?;
        show(Action::Steer, Request { id: Some(id.into()), message: Some(text.into()), ..Request::default() })
            .await
    });
    pi.command("subagents-stop", "Stop a subagent run", stop);
    pi.command("subagent-cost", "Show what the parent and its subagents have spent", cost);
}

async fn show(action: Action, request: Request) -> Result<()> {
    ui::notify(actions::perform(action, request).await?.text());
    Ok(())
}

async fn complete_agent(typed: String) -> Result<Vec<Completion>> {
    let agents = Catalogue::load(AgentScope::Both).agents.into_values();
    let matching = agents.filter(|agent| agent.name.starts_with(&typed));
    Ok(matching.map(|agent| Completion::new(agent.name).described(agent.description)).collect())
}

async fn run(arguments: String) -> Result<()> {
    let request = parse_run(&arguments)?;
    let in_background = request.in_background == Some(true);
    let text = tools::subagent(request).await?.text();
    if in_background {
        ui::notify("Started in the background. /subagents-fleet follows it.");
        return Ok(());
    }
    if !env::has_ui() {
        ui::notify(&text);
    }
    steering::send(&Message::custom(delivery::RESULT, output::head(&text)), Delivery::FollowUp)
}

fn parse_run(arguments: &str) -> Result<Request> {
    let mut request = Request { in_background: Some(false), ..Request::default() };
    let mut rest = arguments.trim();
    while let Some((before, last)) = rest.rsplit_once(char::is_whitespace) {
        match last {
            "--bg" => request.in_background = Some(true),
            "--fork" => request.options.context = Some(Context::Fork),
            _ => break,
        }
        rest = before.trim_end();
    }
    let (name, mut rest) =
        rest.split_at(rest.find(|it: char| it == '[' || it.is_whitespace()).context(RUN_USAGE)?);
    if let Some(bracketed) = rest.strip_prefix('[') {
        let (overrides, after) = bracketed.split_once(']').context(RUN_USAGE)?;
        for pair in overrides.split(',') {
            match pair.trim().split_once('=') {
                Some(("model", value)) => request.model = Some(value.into()),
                Some(("output", value)) => request.output = Some(value.into()),
                Some(("cwd", value)) => request.cwd = Some(value.into()),
                _ => bail!("`{pair}` is not an override. {RUN_USAGE}"),
            }
        }
        rest = after;
    }
    Ok(Request { agent: Some(name.into()), task: Some(rest.trim().into()), ..request })
}

async fn stop(mut id: String) -> Result<()> {
    if id.is_empty() {
        let active: Vec<_> = fleet::children().into_iter().filter(|child| child.is_active()).collect();
        ensure!(!active.is_empty(), "No subagent is running.");
        let rows: Vec<_> = active.iter().map(|child| report::row(child)).collect();
        let Some(chosen) = ui::select("Stop which subagent?", &rows).await else { return Ok(()) };
        id.clone_from(&active[chosen].id);
    }
    show(Action::Stop, Request { id: Some(id), ..Request::default() }).await
}

async fn cost(_: String) -> Result<()> {
    let total = session::stats().cost;
    let replies = session::entries()?.into_iter().filter_map(|entry| entry.message);
    let replies =
        replies.filter(|message| message.role == Role::Assistant).filter_map(|message| message.usage);
    let parent = replies.fold(0.0, |sum, usage| sum + usage.cost.total);
    let rest = (total - parent).max(0.0);
    let mut lines =
        vec![format!("Parent ${parent:.4} · children and other calls ${rest:.4} · total ${total:.4}")];
    for child in fleet::children() {
        lines.push(format!("{} · ${:.4}", report::row(&child), child.progress.borrow().state.cost));
    }
    ui::notify(lines.join("\n"));
    Ok(())
}
