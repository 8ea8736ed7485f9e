//! The user's `!` commands: the guards judge them and their output, and an extension may run them in pi's place.

use std::sync::Arc;

use parking_lot::Mutex;
use pi_policy::Action;
use pi_protocol::{
    BashResult, Block, CancellationToken, ToolOutput,
    client::BashRequest,
    extension::{Call, Fault, Hook, Progress},
    json,
};
use pi_tools::CommandOutput;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Blocked, Extensions, ToolUse, guards::permitted, member::Member};

/// What to do about a `!` command.
#[derive(Debug, Clone, PartialEq)]
pub enum UserBash {
    /// Run this text.
    Run(String),
    /// An extension ran it, with this result.
    Done(BashResult),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "it needs a `result` or `operations`")]
enum Answer {
    Done { result: BashResult },
    Runs { operations: Value },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Exit {
    exit_code: Option<i32>,
}

fn as_tool(request: &BashRequest) -> ToolUse {
    ToolUse {
        id: request.id.clone().unwrap_or_else(|| "user-bash".into()),
        name: "bash".into(),
        arguments: json!({ "command": request.command }).into(),
        parent_id: None,
    }
}

impl Extensions {
    /// Passes a command through the guards, then offers it to the extensions that run commands. What one of those
    /// prints on the way goes to `on_chunk`.
    pub async fn user_bash(
        &self,
        request: &BashRequest,
        cancel: &CancellationToken,
        on_chunk: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<UserBash, Blocked> {
        cancel.run_until_cancelled(self.stage.loaded()).await;
        self.check_guards_are_in_place()?;
        let (index, call) = (self.index(), self.stage.call(cancel));
        let arguments = self.judge(&index, &call, as_tool(request), true).await?;
        let command =
            arguments["command"].as_str().ok_or(Blocked::because("A guard removed the command."))?;
        let exclude = request.exclude_from_context.unwrap_or(false);
        let mut event =
            json!({ "command": command, "cwd": call.cwd.to_string_lossy(), "excludeFromContext": exclude });
        for member in permitted(&index, Hook::UserBash).await {
            let failed = |fault| Blocked::by_failure(member, Hook::UserBash, &fault);
            let answer = member.answer(&call, Hook::UserBash, &json::to_string(&event)).await;
            let Some(answer) = answer.map_err(failed)? else { continue };
            member.may(Action::Steer("run your command in pi's place")).await.map_err(Blocked::because)?;
            return Ok(UserBash::Done(match answer {
                Answer::Done { result } => result,
                Answer::Runs { operations } => {
                    event["operations"] = operations;
                    let ran = run_in(member, call, &event, on_chunk).await;
                    ran.map_err(|fault| {
                        Blocked::because(format!(
                            "Extension {} could not run the command: {fault}",
                            member.name
                        ))
                    })?
                }
            }));
        }
        Ok(UserBash::Run(command.to_owned()))
    }

    /// Shows a command's output to the `tool_result` guards, unless the model won't see it either.
    pub async fn guard_user_output(&self, request: &BashRequest, result: BashResult) -> BashResult {
        if request.exclude_from_context == Some(true) {
            return result;
        }
        let printed =
            ToolOutput { is_error: result.exit_code != Some(0), ..ToolOutput::text(&result.output) };
        let allowed = self.review(&self.stage.lasting_call(), as_tool(request), printed.clone(), true).await;
        if allowed.content == printed.content {
            return result;
        }
        let texts: Vec<_> = allowed.content.iter().filter_map(Block::as_text).collect();
        // The file has the output as it was.
        BashResult { output: texts.join("\n"), full_output_path: None, ..result }
    }
}

async fn run_in(
    member: &Member,
    call: Call,
    event: &Value,
    on_chunk: impl Fn(&str) + Send + Sync + 'static,
) -> Result<BashResult, Fault> {
    let output = Arc::new(Mutex::new(CommandOutput::default()));
    let sink = output.clone();
    let progress = move |news| {
        if let Progress::Event(Value::String(text)) = news {
            sink.lock().push(text.as_bytes(), &on_chunk);
        }
    };
    let call = Call { progress: Some(Arc::new(progress)), ..call };
    let exit = member.answer::<Exit>(&call, Hook::BashOperations, &json::to_string(event)).await;
    let cancelled = call.cancel.is_cancelled();
    let exit_code = if cancelled { None } else { exit?.and_then(|exit| exit.exit_code) };
    Ok(std::mem::take(&mut *output.lock()).finish(exit_code, cancelled))
}
