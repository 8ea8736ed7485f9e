//! Hooks that may change what pi does. Add one with [`Extension::hook`].
//!
//! Unless stated, a hook needs `conversation` to be called and `steer` for its answer to count. `None` changes
//! nothing, and a hook that fails is reported and skipped. For tool calls, see [`Extension::on_tool_call`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::bindings::wit::manifest::Offer;
use crate::extension::handler;
use crate::json::{encode, parse};
use crate::model::{Model, ThinkingLevel};
use crate::registry::ToolInfo;
use crate::{Completion, Entry, Extension, Message, Part, Usage};

/// What a hook is told.
pub trait Hook: DeserializeOwned + 'static {
    /// The hook's name in the contract.
    const NAME: &str;
    /// What it may answer.
    type Answer: Serialize;
}

impl Extension {
    /// Adds the hook that the handler takes: `pi.hook(async |input: hook::Input| …)`.
    ///
    /// Of one extension's handlers for a hook, the first to answer decides.
    pub fn hook<H: Hook>(&mut self, answer: impl AsyncFn(H) -> Result<Option<H::Answer>> + 'static) {
        self.offer_once(Offer::Hook(H::NAME.to_owned()));
        let answer =
            handler(async move |event: String| Ok(answer(parse(&event)?).await?.as_ref().map(encode)));
        self.hooks.push((H::NAME, answer));
    }
}

macro_rules! hooks {
    ($($(#[$meta:meta])* $name:literal => $type:ident { $($fields:tt)* } -> $answer:ty;)*) => {$(
        shapes! { $(#[$meta])* pub struct $type { $($fields)* } }

        impl Hook for $type {
            const NAME: &str = $name;
            type Answer = $answer;
        }
    )*};
}

hooks! {
    /// A prompt was submitted, and templates have not expanded yet.
    "input" => Input {
        pub text: String,
        #[serde(deserialize_with = "crate::message::parts")]
        pub images: Vec<Part>,
        /// `interactive`, `rpc` or `extension`.
        pub source: String,
    } -> InputAction;

    /// A run is beginning.
    "before_agent_start" => BeforeAgentStart {
        pub prompt: String,
        pub system_prompt: String,
        pub system_prompt_options: Value,
    } -> RunSetup;

    /// A request is about to carry these messages. An answer changes that request alone.
    "context" => Context { pub messages: Vec<Message>, } -> Context;

    /// Like [`Context`] and after it, with the system messages included.
    "context_with_system" => ContextWithSystem { pub messages: Vec<Message>, } -> ContextWithSystem;

    /// A finished message is about to be saved. An answer must have the same role.
    "message_end" => MessageEnd { pub message: Message, } -> MessageEnd;

    /// A reply and its tool calls are done.
    "turn_end" => TurnEnd {
        pub turn_index: u64,
        pub message: Message,
        pub tool_results: Vec<Message>,
        /// `completed`, `aborted` or `error`.
        pub outcome: String,
        /// What earlier hooks want appended.
        pub entries: Vec<Entry>,
    } -> NextStep;

    /// The run has nothing left to do.
    "agent_before_settle" => AgentBeforeSettle {
        /// `completed`, `aborted` or `error`.
        pub outcome: String,
        /// What earlier hooks want appended.
        pub entries: Vec<Entry>,
    } -> NextStep;

    /// The guards allowed a `!` command. An answer takes the place of running it, and a failure stops it.
    "user_bash" => UserBash { pub command: String, pub cwd: PathBuf, pub exclude_from_context: bool, } -> BashAnswer;

    /// A [`UserBash`] hook answered with `operations`. Run the command, and pass its output to
    /// [`call::print`](crate::call::print) as it comes. It is cancelled like a tool.
    "bash_operations" => BashOperations { pub command: String, pub cwd: PathBuf, pub operations: Value, } -> BashExit;

    /// The tools have changed, and a request is about to go out. Needs only `steer`, and that only for an answer
    /// about another's tool.
    "prepare_loadout" => PrepareLoadout {
        /// The active tools.
        pub declared: Vec<String>,
        /// Those that [`agent::call_tool`](crate::agent::call_tool) runs.
        pub callable: Vec<String>,
        pub registered: Vec<ToolInfo>,
    } -> LoadoutChanges;

    /// The model has called a tool that it was not offered. Needs no permission.
    "direct_call_error" => DirectCallError {
        pub tool_name: String,
        pub declared: Vec<String>,
        pub callable: Vec<String>,
        pub registered: Vec<ToolInfo>,
    } -> Explanation;

    /// A request is for one of the extension's [virtual models](crate::registry::add_virtual_model), and fails
    /// without an answer. Needs only `steer`, but has no messages without `conversation`.
    "route" => Route {
        /// The virtual model.
        pub model: Model,
        pub thinking_level: ThinkingLevel,
        /// `user`, `continuation`, `retry`, or `direct` outside a run.
        pub reason: String,
        /// Where the last good reply came from.
        pub previous: Option<Dispatch>,
        /// Where the request that is being retried went.
        pub failed: Option<Dispatch>,
        /// What was last answered as `state` on this branch of the session.
        pub state: Value,
        pub messages: Vec<Message>,
    } -> Destination;

    /// The provider's copy of the prompt is about to expire. Needs only `steer`.
    "cache_warming_decision" => CacheWarmingDecision {
        /// `warm` or `stop`.
        pub action: String,
        pub warm_cost: f64,
        pub miss_cost: f64,
        pub continuation_probability: f64,
    } -> Warming;

    /// A body is about to go to a provider. Needs only `steer`, but `payload` is null without `conversation`.
    "before_provider_request" => BeforeProviderRequest { pub payload: Value, pub model: Model, } -> BodyChange;

    /// Headers are about to go to a provider, credentials left out. Needs only `steer`.
    "before_provider_headers" => BeforeProviderHeaders {
        pub headers: BTreeMap<String, Option<String>>,
        pub model: Model,
    } -> HeaderChanges;

    /// The user is about to be asked whether to trust a project. Needs only `steer`.
    "project_trust" => ProjectTrust { pub cwd: PathBuf, } -> Trust;

    /// pi is looking for resources. Needs only the right to read the paths in the answer.
    "resources_discover" => ResourcesDiscover {
        pub cwd: PathBuf,
        /// `startup` or `reload`.
        pub reason: String,
    } -> Resources;

    /// Another session is about to open. Needs only `steer`.
    "session_before_switch" => SessionBeforeSwitch {
        /// `new` or `resume`.
        pub reason: String,
        pub target_session_file: Option<PathBuf>,
    } -> Cancel;

    /// The session is about to be forked. Needs only `steer`.
    "session_before_fork" => SessionBeforeFork {
        pub entry_id: String,
        /// `before` or `at`.
        pub position: String,
    } -> Cancel;

    /// The context is about to be compacted.
    "session_before_compact" => SessionBeforeCompact {
        pub preparation: CompactionPlan,
        pub branch_entries: Vec<Entry>,
        /// `manual`, `threshold` or `overflow`.
        pub reason: String,
        pub custom_instructions: Option<String>,
    } -> CompactionChoice;

    /// The session is about to move to another branch.
    "session_before_tree" => SessionBeforeTree { pub preparation: TreePlan, } -> TreeChoice;

    /// A message is about to be drawn. Needs `ui` and `conversation`.
    "markdown" => Markdown {
        pub markdown: String,
        pub message_type: String,
        pub is_streaming: bool,
        pub available_width: usize,
    } -> MarkdownChange;

    /// The user is typing. Needs only `ui`.
    "autocomplete" => Autocomplete {
        pub lines: Vec<String>,
        pub cursor_line: usize,
        pub cursor_col: usize,
    } -> Suggestions;

    /// A key was pressed, and pi has not handled it yet. Needs only `ui`.
    "terminal_input" => TerminalInput { pub name: String, pub data: String, } -> KeyChange;
}

/// What becomes of a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum InputAction {
    /// It goes on in another form.
    Transform {
        /// The new text.
        text: String,
        /// The images to go with it.
        images: Vec<Part>,
    },
    /// It ends here.
    Handled,
}

/// How a request's body changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum BodyChange {
    /// Replaces it.
    Payload(Value),
    /// Sets top-level keys.
    Set(Map<String, Value>),
}

impl BodyChange {
    /// Sets one top-level key.
    pub fn set(key: &str, value: impl Into<Value>) -> Self {
        Self::Set(Map::from_iter([(key.to_owned(), value.into())]))
    }
}

shapes! {
    /// Changes to a run that is beginning.
    pub struct RunSetup {
        /// Replaces the system prompt for this run.
        pub system_prompt: Option<String>,
        /// A [`Message::custom`] to add.
        pub message: Option<Message>,
    }

    /// What follows a turn or a run.
    pub struct NextStep {
        /// Replaces the list of entries to append, so keep those of earlier hooks.
        pub entries: Option<Vec<Entry>>,
        /// Asks for another request.
        #[serde(rename = "continue")]
        pub go_on: bool,
    }

    /// The outcome of a `!` command that an extension ran itself, or any value to get in [`BashOperations`].
    pub struct BashAnswer { pub result: Option<BashResult>, pub operations: Value, }

    /// How a command ended.
    pub struct BashExit { pub exit_code: Option<i32>, }

    /// Changes to what the model is told of its tools.
    pub struct LoadoutChanges {
        /// By the tool's name.
        pub descriptions: BTreeMap<String, String>,
        /// Tools that stay active and callable, but that the model is not told of.
        pub hidden_declarations: Vec<String>,
    }

    /// What the model reads.
    pub struct Explanation { pub message: String, }

    /// An earlier request.
    pub struct Dispatch {
        pub model: Model,
        pub thinking_level: ThinkingLevel,
        /// The reply, if it failed.
        pub message: Option<Message>,
    }

    /// Where a request goes.
    pub struct Destination {
        /// Only its provider and id count.
        pub model: Model,
        pub thinking_level: ThinkingLevel,
        /// Saved for later requests, unless it is null.
        pub state: Value,
    }

    /// Whether to keep the prompt cached.
    pub struct Warming {
        /// `warm` or `stop`.
        pub action: String,
    }

    /// What a command printed, and how it ended.
    pub struct BashResult { pub output: String, pub exit_code: Option<i32>, pub cancelled: bool, pub truncated: bool, }

    /// Headers to set, or with `None` to remove.
    pub struct HeaderChanges { pub headers: BTreeMap<String, Option<String>>, }

    /// A decision about a project.
    pub struct Trust {
        /// `yes` or `no`.
        pub trusted: String,
        pub remember: bool,
    }

    /// Further files and folders to load.
    pub struct Resources {
        pub skill_paths: Vec<PathBuf>,
        pub prompt_paths: Vec<PathBuf>,
        pub theme_paths: Vec<PathBuf>,
    }

    /// Whether to stop the action.
    pub struct Cancel { pub cancel: bool, }

    /// What pi's own compaction would do.
    pub struct CompactionPlan {
        pub first_kept_entry_id: String,
        pub messages_to_summarize: Vec<Message>,
        pub turn_prefix_messages: Vec<Message>,
        pub is_split_turn: bool,
        pub tokens_before: u64,
        pub previous_summary: Option<String>,
        pub file_ops: Value,
        pub settings: Value,
    }

    /// Stops a compaction, or supplies it.
    pub struct CompactionChoice { pub cancel: bool, pub compaction: Option<Compaction>, }

    /// A summary, and where the messages that are kept begin.
    pub struct Compaction {
        pub summary: String,
        pub first_kept_entry_id: String,
        pub tokens_before: u64,
        pub details: Option<Value>,
        pub usage: Option<Usage>,
    }

    /// A move that is about to happen.
    pub struct TreePlan {
        pub target_id: String,
        pub old_leaf_id: Option<String>,
        pub common_ancestor_id: Option<String>,
        pub entries_to_summarize: Vec<Entry>,
        pub user_wants_summary: bool,
    }

    /// Stops a move, or changes how the branch that is left gets summarised.
    pub struct TreeChoice {
        pub cancel: bool,
        pub summary: Option<BranchSummary>,
        pub custom_instructions: Option<String>,
        pub label: Option<String>,
    }

    /// What happened on the branch that is left.
    pub struct BranchSummary { pub summary: String, pub details: Option<Value>, }

    /// What to draw instead.
    pub struct MarkdownChange { pub markdown: Option<String>, }

    /// A completion list. Choosing an item replaces `prefix`.
    pub struct Suggestions { pub prefix: String, pub items: Vec<Completion>, }

    /// Drops a key, or replaces it.
    pub struct KeyChange { pub consume: bool, pub data: Option<String>, }
}
