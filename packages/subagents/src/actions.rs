//! The actions of `subagent`, which the commands share.

use std::collections::BTreeMap;

use pi_sdk::prelude::*;
use pi_sdk::steering::Delivery;

use crate::agents::{Catalogue, Definition};
use crate::child::{self, Saved, Status};
use crate::plan::{self, Plan};
use crate::request::{Action, Context, Options, Request, StatusView, SteerMode};
use crate::settings::Config;
use crate::{delivery, fleet, models, report};

const GUIDE: &str = include_str!("guide.md");
const DEFAULT_LINES: usize = 80;
const MAX_LINES: usize = 500;

pub async fn perform(action: Action, request: Request) -> Result<ToolOutput> {
    let options = request.options();
    let catalogue = || Catalogue::load(options.agent_scope.unwrap_or_default());
    let id = || request.id.as_deref().context("Give the `id` of a run or a child.");
    let message = || request.message.as_deref().context("Give a `message`.");
    let text = match action {
        Action::List => each_agent(&catalogue(), |agent| format!("{} ({})", agent.description, agent.source)),
        Action::Get => describe(catalogue().find(request.agent.as_deref().context("Give an `agent`.")?)?),
        Action::Models => each_agent(&catalogue(), model_of),
        Action::Doctor => doctor(catalogue()),
        Action::Guide => guide(options.topic.as_deref())?,
        Action::Status => status(request.id.as_deref(), &options)?,
        Action::Steer => steer(id()?, message()?, options.mode)?,
        Action::Interrupt => halt(id()?, Status::Interrupted).await?,
        Action::Stop => halt(id()?, Status::Stopped).await?,
        Action::Resume => return Ok(delivery::start(resumption(id()?, &request)?).await),
    };
    Ok(text.into())
}

fn each_agent(catalogue: &Catalogue, describe: impl Fn(&Definition) -> String) -> String {
    let lines = catalogue.agents.values().map(|agent| format!("{}: {}", agent.name, describe(agent)));
    lines.chain(catalogue.problems.iter().cloned()).collect::<Vec<_>>().join("\n")
}

fn model_of(agent: &Definition) -> String {
    match models::choose(agent, None) {
        Ok(models::Choice { model, thinking }) => {
            let thinking = thinking.map(|level| format!(", thinking {level}")).unwrap_or_default();
            format!("{}{thinking}", model.as_deref().unwrap_or("the parent's model"))
        }
        Err(error) => error.to_string(),
    }
}

fn describe(agent: &Definition) -> String {
    let Definition { name, description, source, prompt, .. } = agent;
    let tools = plan::tools_of(agent).map_or_else(|error| error.to_string(), |tools| tools.join(", "));
    format!("{name}: {description}\nSource: {source}\nModel: {}\nTools: {tools}\n\n{prompt}", model_of(agent))
}

fn doctor(Catalogue { agents, mut problems }: Catalogue) -> String {
    problems.extend(Config::load().err().map(|error| format!("{error:#}")));
    for agent in agents.values() {
        problems.extend(models::choose(agent, None).err().map(|error| format!("{}: {error:#}", agent.name)));
        problems.extend(plan::tools_of(agent).err().map(|error| error.to_string()));
    }
    if !env::info().project_trusted {
        problems.push("This project is not trusted, so its own agents are not read.".into());
    }
    let list: String = problems.iter().map(|problem| format!("\n- {problem}")).collect();
    format!("Agents: {}. Problems: {}.{list}", agents.len(), problems.len())
}

fn guide(topic: Option<&str>) -> Result<String> {
    let Some(topic) = topic else { return Ok(GUIDE.to_owned()) };
    let sections: BTreeMap<_, _> = GUIDE.split("# ").filter_map(|section| section.split_once('\n')).collect();
    let topics = sections.keys().copied().collect::<Vec<_>>().join(", ");
    Ok(sections.get(topic).with_context(|| format!("The topics are: {topics}."))?.trim().to_owned())
}

fn status(id: Option<&str>, options: &Options) -> Result<String> {
    let children =
        id.map_or_else(|| Ok(fleet::children()), |id| fleet::find(id).map(|(_, children)| children))?;
    if children.is_empty() {
        return Ok("No subagent has run in this session.".into());
    }
    if options.view != Some(StatusView::Transcript) {
        return Ok(report::rows(&children));
    }
    let kept = options.lines.unwrap_or(DEFAULT_LINES).min(MAX_LINES);
    let sections = children.iter().map(|child| {
        let lines = report::transcript(child, true);
        format!("{}\n{}", report::row(child), lines[lines.len().saturating_sub(kept)..].join("\n"))
    });
    Ok(sections.collect::<Vec<_>>().join("\n\n"))
}

fn steer(id: &str, message: &str, mode: Option<SteerMode>) -> Result<String> {
    let delivery = if mode == Some(SteerMode::FollowUp) { Delivery::FollowUp } else { Delivery::Steer };
    let (_, mut children) = fleet::find(id)?;
    children.retain(|child| child.status() == Status::Running);
    ensure!(!children.is_empty(), "Nothing in {id} is running. Use `resume` to continue a child.");
    children.iter().try_for_each(|child| child.steer(message, delivery))?;
    Ok(format!("Sent to:\n{}", report::rows(&children)))
}

async fn halt(id: &str, status: Status) -> Result<String> {
    let (_, children) = fleet::find(id)?;
    children.iter().for_each(|child| child.halt(status));
    fleet::until(|| children.iter().all(|child| !child.is_active())).await;
    if status == Status::Stopped {
        children.iter().try_for_each(|child| session::append(child::SAVED, child.saved()))?;
    }
    Ok(report::rows(&children))
}

/// A run that continues the saved session of one child.
fn resumption(id: &str, request: &Request) -> Result<Plan> {
    let mut saved = BTreeMap::new();
    let entries = session::entries()?.into_iter().filter(|entry| entry.custom_type == child::SAVED);
    let known = entries
        .flat_map(|entry| entry.data::<Saved>())
        .chain(fleet::children().into_iter().map(|it| it.saved()));
    saved.extend(known.filter(|child| fleet::names(id, &child.id)).map(|child| (child.id.clone(), child)));
    let ids = saved.keys().cloned().collect::<Vec<_>>().join(", ");
    let (_, child) = saved.pop_first().with_context(|| format!("No child has the id `{id}`."))?;
    ensure!(saved.is_empty(), "Say which child to resume: {ids}.");
    ensure!(child.status != Status::Stopped, "{} was stopped for good. Start a new run.", child.id);
    let file = child.session_file.with_context(|| format!("{} has no saved session to resume.", child.id))?;
    let is_busy = |other: &child::Child| {
        other.is_active() && (other.id == child.id || other.job.options.resume.as_ref() == Some(&file))
    };
    ensure!(!fleet::children().iter().any(|other| is_busy(other)), "{} is running. Use `steer`.", child.id);

    let mut plan = Plan::new(&Request {
        agent: Some(child.agent),
        task: Some(request.message.clone().unwrap_or_else(|| "Carry on with your task.".into())),
        model: request.model.clone().or(child.model),
        cwd: child.cwd.map(|folder| folder.display().to_string()),
        in_background: request.in_background,
        options: Options { context: Some(Context::Fresh), ..request.options() },
        ..Request::default()
    })?;
    plan.stages[0][0].options.resume = Some(file);
    Ok(plan)
}
