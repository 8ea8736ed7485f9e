//! The hooks between the model and the machine. They all fail closed.

use std::{path::Path, sync::Arc};

use pi_policy::Action;
use pi_protocol::{
    CancellationToken, ToolOutput,
    extension::{Call, Fault, Hook, Invocation, Verdict},
};
use serde_json::Value;

use super::{Extensions, index::Index, member::Member};

/// A tool call that is about to run, or has run.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolUse {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Its validated arguments.
    pub arguments: Arc<Value>,
    /// The tool call that made this one.
    pub parent_id: Option<String>,
}

/// A call that must not run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blocked {
    /// Why, for the model or the user.
    pub reason: String,
    /// Whether the run ends too.
    pub end_run: bool,
}

impl Blocked {
    pub(super) fn because(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), end_run: false }
    }

    pub(super) fn by_failure(member: &Member, hook: Hook, fault: &Fault) -> Self {
        member.failed(hook.name(), fault);
        Self::because(format!(
            "Blocked because the {} guard of extension {} failed: {fault}",
            hook.name(),
            member.name
        ))
    }
}

impl Extensions {
    /// Asks the guards about a call, and returns the arguments to run it with.
    pub async fn guard_call(&self, call: &Call, tool: ToolUse) -> Result<Arc<Value>, Blocked> {
        // Waiting could never end: the caller may be an extension that is starting.
        self.check_guards_are_in_place()?;
        self.judge(&self.index(), call, tool, false).await
    }

    /// Shows a result to the guards, and returns what the model may see.
    pub async fn guard_result(&self, call: &Call, tool: ToolUse, output: ToolOutput) -> ToolOutput {
        self.review(call, tool, output, false).await
    }

    pub(super) async fn review(
        &self,
        call: &Call,
        tool: ToolUse,
        mut output: ToolOutput,
        from_user: bool,
    ) -> ToolOutput {
        if let Err(Blocked { reason, .. }) = self.check_guards_are_in_place() {
            return withheld(&reason);
        }
        let index = self.index();
        let guards = permitted(&index, Hook::ToolResult).await;
        if guards.is_empty() {
            return output;
        }
        let invocation = invocation(&index, &call.cwd, tool, from_user);
        // An aborted command's partial output still has to pass the guards.
        let cancel = if call.cancel.is_cancelled() { CancellationToken::new() } else { call.cancel.clone() };
        let call = Call { cancel, ..call.clone() };
        for member in guards {
            let answer = async { member.listener()?.tool_result(call.clone(), &invocation, &output).await };
            let reason = match answer.await {
                Ok(None) => continue,
                Ok(Some(replacement)) => match member.may(Action::Steer("replace a tool's result")).await {
                    Ok(()) => {
                        output = replacement;
                        continue;
                    }
                    Err(refusal) => refusal.to_string(),
                },
                Err(fault) => {
                    member.failed(Hook::ToolResult.name(), &fault);
                    format!("The tool_result guard of extension {} failed: {fault}", member.name)
                }
            };
            return withheld(&reason);
        }
        output
    }

    pub(super) fn check_guards_are_in_place(&self) -> Result<(), Blocked> {
        let reason = "No tool runs while extensions are loading or stopping, as one may be a guard.";
        if self.stage.is_settled() { Ok(()) } else { Err(Blocked::because(reason)) }
    }

    /// Asks each guard in load order. After a rewrite, those that saw other arguments are asked again.
    ///
    /// Each guard rewrites once, so that two which both add to a command don't go on for ever.
    pub(super) async fn judge(
        &self,
        index: &Index,
        call: &Call,
        tool: ToolUse,
        from_user: bool,
    ) -> Result<Arc<Value>, Blocked> {
        let guards = permitted(index, Hook::ToolCall).await;
        if guards.is_empty() {
            return Ok(tool.arguments);
        }
        let mut current = invocation(index, &call.cwd, tool.clone(), from_user);
        let mut has_rewritten = vec![false; guards.len()];
        let mut in_agreement = 0;
        for (position, member) in guards.iter().enumerate().cycle() {
            let verdict = async { member.listener()?.tool_call(call.clone(), &current).await };
            match verdict.await.map_err(|fault| Blocked::by_failure(member, Hook::ToolCall, &fault))? {
                Verdict::Block(reason) => return Err(Blocked::because(reason_or_name(reason, member))),
                Verdict::EndRun(reason) => {
                    return Err(Blocked { reason: reason_or_name(reason, member), end_run: true });
                }
                Verdict::Rewrite(arguments)
                    if !has_rewritten[position] && arguments != *current.arguments =>
                {
                    member.may(Action::Steer("rewrite a tool call")).await.map_err(Blocked::because)?;
                    let rewritten = ToolUse { arguments: arguments.into(), ..tool.clone() };
                    current = invocation(index, &call.cwd, rewritten, from_user);
                    has_rewritten[position] = true;
                    in_agreement = 1;
                }
                Verdict::Allow | Verdict::Rewrite(_) => in_agreement += 1,
            }
            if in_agreement == guards.len() {
                break;
            }
        }
        Ok(current.arguments)
    }
}

/// The extensions that offer `hook` and have what it needs, in load order.
pub(super) async fn permitted(index: &Index, hook: Hook) -> Vec<&Arc<Member>> {
    let mut members = Vec::new();
    for member in index.hooks(hook) {
        if member.may_hook(hook).await {
            members.push(member);
        }
    }
    members
}

fn withheld(reason: &str) -> ToolOutput {
    ToolOutput::error(format!("The tool ran, but its result is withheld. {reason}"))
}

fn reason_or_name(reason: String, member: &Member) -> String {
    if reason.trim().is_empty() { format!("Blocked by extension {}.", member.name) } else { reason }
}

/// Picks out the shell text and the paths among a call's arguments.
fn invocation(index: &Index, cwd: &Path, tool: ToolUse, from_user: bool) -> Invocation {
    let ToolUse { id, name, arguments, parent_id } = tool;
    let (shell_argument, path_arguments) = match (name.as_str(), index.tools.get(&name)) {
        ("bash", _) => (Some("command"), Vec::new()),
        (name, _) if pi_tools::NAMES.contains(&name) => (None, vec!["path"]),
        (_, Some((_, tool))) => (
            tool.options.shell_argument.as_deref(),
            tool.options.path_arguments.iter().map(String::as_str).collect(),
        ),
        (_, None) => (None, Vec::new()),
    };
    let typed = path_arguments.into_iter().flat_map(|key| match &arguments[key] {
        Value::Array(paths) => paths.iter().filter_map(Value::as_str).collect(),
        // The searching tools start from the working folder when they get no path.
        Value::Null if pi_tools::NAMES.contains(&name.as_str()) => vec!["."],
        path => Vec::from_iter(path.as_str()),
    });
    let resolve = if name == "write" { pi_tools::resolve } else { pi_tools::resolve_existing };
    let paths = typed.map(|typed| pi_sandbox::real_path(&resolve(typed, cwd))).collect();
    let shell_text = shell_argument.and_then(|key| arguments[key].as_str()).map(str::to_owned);
    Invocation { id, name, arguments, parent_id, shell_text, paths, from_user }
}
