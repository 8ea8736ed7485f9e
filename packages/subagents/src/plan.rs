//! Turns a request into jobs. Whatever can be refused is refused here, before any model is called.

use std::cell::Cell;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use pi_sdk::prelude::*;

use crate::agents::{Catalogue, Definition, PromptMode};
use crate::request::{Context, Request, Task};
use crate::settings::{self, Config};
use crate::{fleet, models, supervisor, tools};

const WEB_TOOLS: [&str; 3] = ["web_search", "fetch_content", "get_search_content"];

/// Stages that run in order, each of jobs that run together.
pub struct Plan {
    pub stages: Vec<Vec<Job>>,
    /// For a chain, the value of `{task}`. Other runs expand nothing.
    pub chain_task: Option<String>,
    pub in_background: bool,
    pub config: Config,
}

/// All that is needed to run one child.
#[derive(Clone)]
pub struct Job {
    pub agent: String,
    pub task: String,
    /// The name of its output in a chain.
    pub name: Option<String>,
    pub options: agent::Options,
    /// Files for it to read first.
    pub reads: Vec<String>,
    pub output: Option<PathBuf>,
    pub timeout: Duration,
    /// Where its worktree starts, if it gets one.
    pub base_ref: Option<String>,
    pub limits: Limits,
}

/// What a run passes down to the runs that its children start.
#[derive(Clone)]
pub struct Limits {
    max_depth: u32,
    spawns_left: Rc<Cell<usize>>,
}

impl Plan {
    pub fn new(request: &Request) -> Result<Self> {
        let (config, stages) = (Config::load()?, stages(request)?);
        let catalogue = Catalogue::load(request.options().agent_scope.unwrap_or_default());
        let limits = limits(&config, &stages)?;
        let job = |task: &Task| Job::new(request, task, catalogue.find(&task.agent)?, &config, &limits);
        let stages: Vec<Vec<_>> =
            stages.iter().map(|stage| stage.iter().map(job).collect()).collect::<Result<_>>()?;
        check_output_names(request, &stages)?;
        limits.spawns_left.update(|left| left - stages.iter().flatten().count());

        let agents_choice = request.agent.as_ref().and_then(|name| catalogue.find(name).ok()?.in_background);
        Ok(Self {
            stages,
            chain_task: (!request.chain.is_empty()).then(|| request.task.clone().unwrap_or_default()),
            in_background: request.in_background.or(agents_choice).unwrap_or(config.async_by_default),
            config,
        })
    }
}

fn stages(request: &Request) -> Result<Vec<Vec<Task>>> {
    let stages = match (&request.agent, &request.tasks[..], &request.chain[..]) {
        (Some(agent), [], []) => {
            vec![vec![Task { agent: agent.clone(), task: request.task.clone(), ..Task::default() }]]
        }
        (None, [_, ..], []) => vec![request.tasks.clone()],
        (None, [], steps @ [_, ..]) => {
            let stages = steps.iter().map(|step| match &step.parallel[..] {
                [] => vec![step.single.clone()],
                tasks => tasks.to_vec(),
            });
            stages.collect()
        }
        _ => bail!("Give exactly one of `agent`, `tasks`, `chain` or `action`."),
    };
    let has_task =
        |task: &Task| task.task.as_ref().or(request.task.as_ref()).is_some_and(|it| !it.trim().is_empty());
    ensure!(stages[0].iter().all(has_task), "Give each child a `task`.");
    Ok(stages)
}

fn limits(config: &Config, stages: &[Vec<Task>]) -> Result<Limits> {
    let caller = call::agent();
    let inherited = caller.as_ref().and_then(|caller| fleet::child_for(&caller.id));
    let limits = inherited.map(|child| child.job.limits.clone()).unwrap_or_else(|| Limits {
        max_depth: config.max_subagent_depth,
        spawns_left: Rc::new(Cell::new(config.max_subagent_spawns_per_run)),
    });
    let (file, most) = (settings::FILE, config.parallel.max_tasks);
    ensure!(
        caller.map_or(0, |caller| caller.depth) < limits.max_depth,
        "Subagents may nest {} deep (maxSubagentDepth). Do this task yourself.",
        limits.max_depth
    );
    ensure!(
        stages.iter().all(|stage| stage.len() <= most),
        "At most {most} tasks may run in parallel (parallel.maxTasks in {file})."
    );
    ensure!(
        stages.iter().flatten().count() <= limits.spawns_left.get(),
        "This run may start only {} more children (maxSubagentSpawnsPerRun in {file}).",
        limits.spawns_left.get()
    );
    Ok(limits)
}

fn check_output_names(request: &Request, stages: &[Vec<Job>]) -> Result<()> {
    for (index, stage) in stages.iter().enumerate().filter(|_| !request.chain.is_empty()) {
        let used = stage.iter().flat_map(|job| job.task.split("{outputs.").skip(1));
        for (name, _) in used.filter_map(|rest| rest.split_once('}')) {
            let is_known = stages[..index].iter().flatten().any(|job| job.name.as_deref() == Some(name));
            ensure!(
                is_known,
                "Step {} uses {{outputs.{name}}}, but no earlier step has `as: {name}`.",
                index + 1
            );
        }
    }
    Ok(())
}

impl Job {
    fn new(
        request: &Request,
        task: &Task,
        agent: &Definition,
        config: &Config,
        limits: &Limits,
    ) -> Result<Self> {
        let asked = request.options();
        let choice = models::choose(agent, task.model.as_deref().or(request.model.as_deref()))?;
        let prompt = |mode| {
            (agent.system_prompt_mode == mode && !agent.prompt.is_empty()).then(|| agent.prompt.clone())
        };
        let options = agent::Options {
            name: Some(agent.name.clone()),
            model: choice.model,
            thinking_level: choice.thinking,
            cwd: task.cwd.as_ref().or(request.cwd.as_ref()).map(|folder| call::cwd().join(folder)),
            tools: Some(tools_of(agent)?),
            system_prompt: prompt(PromptMode::Replace),
            append_system_prompt: prompt(PromptMode::Append),
            inherit_project_context: agent.inherit_project_context,
            inherit_skills: Some(agent.inherit_skills),
            skills: Some(agent.skills.0.clone()),
            fork: forks(asked.context, agent.default_context.or(config.default_subagent_context))?,
            events: true,
            ..agent::Options::default()
        };
        let output = request.output.as_ref().or(agent.output.as_ref()).map(PathBuf::from);
        let climbs =
            |path: &Path| path.is_relative() && path.components().any(|it| it == Component::ParentDir);
        ensure!(!output.as_deref().is_some_and(climbs), "A relative `output` can't leave the run's folder.");
        let may_write = || registry::tools().iter().any(|tool| tool.name == "write");
        ensure!(
            output.as_deref().is_none_or(|path| path.is_relative() || may_write()),
            "An absolute `output` needs the write tool, which the user has ruled out."
        );

        let fallback = if request.chain.is_empty() { request.task.as_deref() } else { Some("{previous}") };
        let max_depth = limits.max_depth.min(agent.max_subagent_depth.unwrap_or(u32::MAX));
        Ok(Self {
            agent: agent.name.clone(),
            task: task.task.as_deref().or(fallback).unwrap_or_default().to_owned(),
            name: task.name.clone(),
            options,
            reads: agent.default_reads.0.clone(),
            output,
            timeout: Duration::from_millis(
                asked.timeout_ms.or(agent.timeout_ms).unwrap_or(config.timeout_ms),
            ),
            base_ref: request.worktree.then(|| asked.base_ref.unwrap_or_else(|| "HEAD".into())),
            limits: Limits { max_depth, ..limits.clone() },
        })
    }
}

/// A fork that is only a default gives way when there is nothing to fork.
fn forks(asked: Option<Context>, default: Option<Context>) -> Result<bool> {
    if asked.or(default) != Some(Context::Fork) {
        return Ok(false);
    }
    let has_conversation = session::stats().user_messages > 0;
    ensure!(has_conversation || asked.is_none(), "There is no conversation to fork yet.");
    Ok(has_conversation)
}

/// The tools that an agent gets. It can start children only if it names `subagent`.
pub fn tools_of(agent: &Definition) -> Result<Vec<String>> {
    let inherited = || registry::active_tools().into_iter().filter(|name| name != tools::SUBAGENT).collect();
    let mut names: Vec<String> = agent.tools.clone().map_or_else(inherited, |names| names.0);
    names.retain(|name| ![tools::WAIT, supervisor::ANSWER, supervisor::ASK].contains(&name.as_str()));
    names.push(supervisor::ASK.to_owned());
    names.retain(|name| !agent.exclude_tools.0.contains(name));

    let known = registry::tools();
    if let Some(missing) = names.iter().find(|name| known.iter().all(|tool| tool.name != **name)) {
        let fix = match WEB_TOOLS.contains(&missing.as_str()) {
            true => "The user can add it with `pi install builtin:web-access`.",
            false => "Install the package that has it, or take it out of the agent's `tools`.",
        };
        bail!("The agent {} needs the tool {missing}, which is not loaded. {fix}", agent.name);
    }
    Ok(names)
}
