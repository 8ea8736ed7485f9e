//! Standing between the model and the machine.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::bindings::exported::guards::{self, Invocation};
use crate::bindings::wit::manifest::Offer;
use crate::extension::handler;
use crate::json::parse;
use crate::{Extension, ToolOutput};

impl Extension {
    /// Judges each tool call and `!` command before it runs, those of child agents too. Needs `conversation`.
    ///
    /// An error or a panic blocks the call. Waiting on a dialog is no timeout.
    pub fn on_tool_call(&mut self, judge: impl AsyncFn(ToolCall) -> Result<Verdict> + 'static) {
        self.offer_once(Offer::Hook("tool_call".into()));
        self.guards.push(handler(judge));
    }

    /// Sees each result before the model does. Needs `conversation`, and `steer` to return another in its place.
    ///
    /// An error or a panic withholds the result.
    pub fn on_tool_result(
        &mut self,
        review: impl AsyncFn(ToolCall, ToolOutput) -> Result<Option<ToolOutput>> + 'static,
    ) {
        self.offer_once(Offer::Hook("tool_result".into()));
        self.result_hooks.push(handler(async move |(call, output)| review(call, output).await));
    }
}

/// A tool call that is about to run, or has run. [`call`](crate::call) tells which agent made it, and where.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    /// The id that the model gave it.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Its arguments, after every rewrite so far.
    pub arguments: Value,
    /// The tool call that made this one, if a tool did.
    pub parent_id: Option<String>,
    /// The argument that a shell will run, if the tool has one.
    pub shell_text: Option<String>,
    /// The paths in its arguments, absolute and with links resolved.
    pub paths: Vec<PathBuf>,
    /// Whether the user typed it, as a `!` command.
    pub from_user: bool,
}

impl ToolCall {
    pub(crate) fn lift(invocation: Invocation) -> Result<Self> {
        let Invocation { id, name, arguments, parent_id, shell_text, paths, from_user } = invocation;
        let paths = paths.into_iter().map(PathBuf::from).collect();
        Ok(Self { id, name, arguments: parse(&arguments)?, parent_id, shell_text, paths, from_user })
    }
}

/// A guard's decision.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Leaves the call to the other guards.
    Allow,
    /// Refuses the call. The model reads the reason, and the run goes on.
    Block(String),
    /// Refuses the call and ends the run.
    EndRun(String),
    /// Replaces the arguments. Needs `steer`.
    Rewrite(Value),
}

impl Verdict {
    /// Refuses the call.
    pub fn block(reason: impl Into<String>) -> Self {
        Self::Block(reason.into())
    }

    /// Refuses the call if `condition` holds.
    pub fn block_if(condition: bool, reason: impl Into<String>) -> Self {
        if condition { Self::block(reason) } else { Self::Allow }
    }

    pub(crate) fn lower(self) -> guards::Verdict {
        match self {
            Self::Allow => guards::Verdict::Allow,
            Self::Block(reason) => guards::Verdict::Block(reason),
            Self::EndRun(reason) => guards::Verdict::EndRun(reason),
            Self::Rewrite(arguments) => guards::Verdict::Rewrite(arguments.to_string()),
        }
    }
}
