//! The hooks, and what the guards among them are told and answer.

use std::{path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

macro_rules! hooks {
    ($($variant:ident $name:literal,)*) => {
        /// A point where an extension's answer can change what pi does.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Hook {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $variant,)*
        }

        impl Hook {
            /// Every hook.
            pub const ALL: &[Hook] = &[$(Hook::$variant,)*];

            /// Its name in an offer, which is the name of pi's event.
            pub fn name(self) -> &'static str {
                match self {
                    $(Hook::$variant => $name,)*
                }
            }
        }
    };
}

hooks! {
    ToolCall "tool_call",
    ToolResult "tool_result",
    UserBash "user_bash",
    Input "input",
    BeforeAgentStart "before_agent_start",
    Context "context",
    ContextWithSystem "context_with_system",
    MessageEnd "message_end",
    TurnEnd "turn_end",
    AgentBeforeSettle "agent_before_settle",
    BeforeProviderRequest "before_provider_request",
    BeforeProviderHeaders "before_provider_headers",
    Route "route",
    CacheWarmingDecision "cache_warming_decision",
    PrepareLoadout "prepare_loadout",
    DirectCallError "direct_call_error",
    BashOperations "bash_operations",
    ProjectTrust "project_trust",
    ResourcesDiscover "resources_discover",
    SessionBeforeSwitch "session_before_switch",
    SessionBeforeFork "session_before_fork",
    SessionBeforeCompact "session_before_compact",
    SessionBeforeTree "session_before_tree",
    Markdown "markdown",
    Autocomplete "autocomplete",
    TerminalInput "terminal_input",
}

impl Hook {
    /// The hook that [`Self::name`] calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|hook| hook.name() == name)
    }
}

/// A tool call, as guards see it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Invocation {
    /// The tool call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Its arguments.
    pub arguments: Arc<Value>,
    /// The tool call that made this one.
    pub parent_id: Option<String>,
    /// The argument that a shell will run.
    pub shell_text: Option<String>,
    /// The paths in its arguments, absolute and with links resolved.
    pub paths: Vec<PathBuf>,
    /// Whether it is the user's own `!` command.
    pub from_user: bool,
}

/// One guard's answer. The harness checks that a rewrite has `steer`.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// No objection.
    Allow,
    /// Refuses the call, with a reason for the model.
    Block(String),
    /// Refuses the call and ends the run.
    EndRun(String),
    /// Replaces the arguments.
    Rewrite(Value),
}
