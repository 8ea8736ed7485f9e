//! Lets the model hand a task to a fresh child agent.

mod choice;
mod run;

use std::rc::Rc;

use pi_common::register_once;
use pi_sdk::futures::future::join_all;
use pi_sdk::prelude::*;

use crate::run::Run;

const WITHHELD_TOOLS: [&str; 4] = ["delegate_run", "delegate_session", "subagent", "ask_questions"];

const BRIEFING: &str = "Another agent has handed you one task. Nobody can answer questions, so decide for yourself \
    and say what you assumed. Others may be changing the same files: leave their work alone. Your last message is \
    all that the other agent will see, so make it a complete report.";

/// Hand a self-contained task to a fresh agent that has your tools but none of this conversation. Calls in one
/// reply run in parallel and share the files, so give them separate files to change.
#[derive(Deserialize, JsonSchema)]
struct Delegate {
    /// All that the agent needs to know: the goal, the files, the constraints and how to check the result.
    task: String,
    /// Return at once. The result then arrives as a message, so don't poll.
    #[serde(default)]
    background: bool,
    /// Its working folder. By default, yours.
    cwd: Option<String>,
    /// `provider/id`. Leave it out unless the user named a model.
    model: Option<String>,
    /// How hard it thinks. By default, `fast`.
    effort: Option<Effort>,
    /// The form that its report should have.
    output_format: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Effort {
    Fast,
    Thorough,
}

/// Manage delegates: list them, get their status, wait for their results, send one a message, or cancel them.
#[derive(Deserialize, JsonSchema)]
struct Manage {
    action: Action,
    /// For `status`, `wait` and `cancel`.
    #[serde(default)]
    ids: Vec<String>,
    /// For `send`: a running delegate, such as `delegate-1`.
    id: Option<String>,
    /// For `send`: what it should read before its next step.
    message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Status,
    Wait,
    Send,
    Cancel,
}

#[derive(Default)]
struct Runs {
    all: Vec<Rc<Run>>,
    started: u32,
}

/// Stops a run when the call that waits for it is cancelled.
struct CancelOnDrop(Rc<Run>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn setup(pi: &mut Extension) {
    pi.require("agents", "To run child agents");
    pi.require("steer", "To give the model the results of background tasks");
    pi.require("read:.pi/delegate.json", "To find the project's choice of model");
    pi.tool("delegate_run", delegate).snippet("Hand a task to a fresh agent").path_arguments(&["cwd"]);
    pi.tool("delegate_session", manage);
}

async fn delegate(request: Delegate) -> Result<ToolOutput> {
    ensure!(!request.task.trim().is_empty(), "The task is empty.");
    ensure!(
        !request.background || call::agent().is_none(),
        "A child agent can't delegate in the background."
    );
    register_once(|pi| pi.on(close_all))?;
    let cwd = request.cwd.map_or_else(call::cwd, |folder| call::cwd().join(folder));
    let choice = choice::choose(request.model.as_deref(), &cwd)?;
    let id = with_state(|runs: &mut Runs| {
        runs.started += 1;
        format!("delegate-{}", runs.started)
    });
    let options = agent::Options {
        name: Some(id.clone()),
        model: choice.model,
        thinking_level: Some(match request.effort {
            Some(Effort::Thorough) => model::ThinkingLevel::High,
            Some(Effort::Fast) | None => model::ThinkingLevel::Low,
        }),
        cwd: Some(cwd),
        exclude_tools: WITHHELD_TOOLS.map(String::from).into(),
        append_system_prompt: Some(BRIEFING.to_owned()),
        events: true,
        ..Default::default()
    };
    let task = match request.output_format {
        Some(format) => format!("{}\n\nGive your report in this form:\n{format}", request.task),
        None => request.task,
    };
    let run = Run::start(id, task, agent::Agent::spawn(&options).await?, request.background);
    with_state(|runs: &mut Runs| runs.all.push(run.clone()));

    if request.background {
        return Ok(format!("{}Started {} in the background.", choice.notes, run.id).into());
    }
    let _guard = CancelOnDrop(run.clone());
    run.ended().await;
    Ok(ToolOutput { is_error: !run.has_succeeded(), ..(choice.notes + &run.collect()).into() })
}

async fn manage(Manage { action, ids, id, message }: Manage) -> Result<String> {
    let named = ids.iter().chain(&id).map(|id| find(id)).collect::<Result<Vec<_>>>()?;
    match (action, named.as_slice()) {
        (Action::List, _) => {
            let lines: Vec<_> =
                with_state(|runs: &mut Runs| runs.all.iter().map(|run| run.headline()).collect());
            return Ok(if lines.is_empty() {
                "There are no delegates.".to_owned()
            } else {
                lines.join("\n")
            });
        }
        (Action::Send, [run]) => {
            run.send(&message.filter(|text| !text.trim().is_empty()).context("`send` needs a `message`.")?)?;
            return Ok(format!("{} will read it before its next step.", run.id));
        }
        (Action::Send, _) => bail!("`send` needs one `id`."),
        (_, []) => bail!("This action needs `ids`."),
        (Action::Status, _) => {}
        (Action::Wait, runs) => all_ended(runs).await,
        (Action::Cancel, runs) => {
            runs.iter().for_each(|run| run.cancel());
            all_ended(runs).await;
        }
    }
    Ok(named.iter().map(|run| run.collect()).collect::<Vec<_>>().join("\n\n"))
}

async fn all_ended(runs: &[Rc<Run>]) {
    join_all(runs.iter().map(|run| run.ended())).await;
}

fn find(id: &str) -> Result<Rc<Run>> {
    let run = with_state(|runs: &mut Runs| runs.all.iter().find(|run| run.id == id).cloned());
    run.with_context(|| format!("There is no {id}. The action `list` gives the ids."))
}

async fn close_all(_: event::SessionShutdown) -> Result<()> {
    let runs = with_state(|runs: &mut Runs| std::mem::take(&mut runs.all));
    runs.iter().for_each(|run| run.forget());
    all_ended(&runs).await;
    Ok(())
}

extension!(setup);
