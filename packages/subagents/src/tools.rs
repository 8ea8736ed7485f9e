//! The tools that start and await runs, and the reviewer's view of the diff.

use pi_sdk::prelude::*;

use crate::plan::Plan;
use crate::request::Request;
use crate::{actions, delivery, fleet, worktree};

pub const SUBAGENT: &str = "subagent";
pub const WAIT: &str = "bg_wait";

const DEFAULT_WAIT_MS: u64 = 30 * 60 * 1000;

/// Wait for background subagent runs, and get their results. Use it only when you can't go on without them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Wait {
    /// One run. Without it, the first to end.
    id: Option<String>,
    /// Wait for every run.
    all: bool,
    timeout_ms: Option<u64>,
}

/// Show the status of the working tree, and its diff.
#[derive(Deserialize, JsonSchema)]
struct Diff {
    /// The commit or branch to compare with; HEAD by default.
    base: Option<String>,
}

pub fn register(pi: &mut Extension) {
    pi.tool(SUBAGENT, subagent).label("Subagent").snippet("Hand a task to a focused child agent");
    pi.tool(WAIT, wait);
    pi.tool("subagent_diff", diff).inactive();
}

pub async fn subagent(request: Request) -> Result<ToolOutput> {
    ensure!(request.workflow.is_none(), "Workflow scripts are not supported. Use `tasks` or `chain`.");
    if let Some(action) = request.action {
        return actions::perform(action, request).await;
    }
    let plan = Plan::new(&request)?;
    if request.worktree {
        worktree::check().await?;
    }
    Ok(delivery::start(plan).await)
}

async fn wait(Wait { id, all, timeout_ms }: Wait) -> Result<String> {
    let mut runs = match id {
        Some(id) => vec![fleet::find(&id)?.0],
        None => fleet::runs().into_iter().filter(|run| !run.is_collected.get()).collect(),
    };
    runs.retain(|run| !run.is_nested);
    if runs.is_empty() {
        return Ok("No background run is left to wait for.".into());
    }
    Ok(delivery::wait(&runs, all, Duration::from_millis(timeout_ms.unwrap_or(DEFAULT_WAIT_MS))).await)
}

async fn diff(Diff { base }: Diff) -> Result<ToolOutput> {
    let base = base.unwrap_or_else(|| "HEAD".into());
    let is_plain = base.chars().all(|character| character.is_alphanumeric() || "/._-~^@".contains(character));
    ensure!(is_plain && base.starts_with(char::is_alphanumeric), "`{base}` is not the name of a commit.");
    let command = format!("git status --short && git diff --no-ext-diff '{base}' --");
    agent::call_built_in("bash", json!({"command": command})).await
}
