//! pi's RPC commands, each as a call on the conversation.

use std::path::PathBuf;

use pi_harness::{Conversation, prelude::*};
use pi_protocol::{Image, Message, QueueMode, ThinkingLevel, json::to_string};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tree;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Command {
    Prompt(Input),
    Steer(Input),
    FollowUp(Input),
    Abort,
    ClearQueue,
    NewSession {
        parent_session: Option<String>,
    },
    GetState,
    GetMessages,
    SetModel {
        provider: String,
        model_id: String,
    },
    CycleModel,
    GetAvailableModels,
    SetThinkingLevel {
        level: ThinkingLevel,
    },
    CycleThinkingLevel,
    GetAvailableThinkingLevels,
    SetSteeringMode {
        mode: QueueMode,
    },
    SetFollowUpMode {
        mode: QueueMode,
    },
    Compact {
        custom_instructions: Option<String>,
    },
    SetAutoCompaction {
        enabled: bool,
    },
    SetAutoRetry {
        enabled: bool,
    },
    AbortRetry,
    Bash {
        command: String,
        exclude_from_context: Option<bool>,
    },
    AbortBash,
    GetSessionStats,
    ExportHtml {
        output_path: Option<PathBuf>,
    },
    SwitchSession {
        session_path: PathBuf,
    },
    Fork {
        entry_id: String,
    },
    Clone,
    GetForkMessages,
    GetEntries {
        since: Option<String>,
    },
    GetTree,
    GetLastAssistantText,
    SetSessionName {
        name: String,
    },
    GetCommands,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    message: String,
    images: Option<Vec<Image>>,
    streaming_behavior: Option<Queue>,
}

impl From<Input> for Prompt {
    fn from(input: Input) -> Self {
        Self {
            text: input.message,
            images: input.images.unwrap_or_default(),
            when_busy: input.streaming_behavior,
            source: InputSource::Rpc,
            verbatim: false,
        }
    }
}

impl Command {
    /// Runs it and returns the response's `data` as JSON, if it has any.
    pub async fn run(self, pi: &Conversation, id: Option<&Value>) -> Result<Option<String>> {
        Ok(match self {
            Self::Prompt(input) => field("disposition", pi.prompt(input.into()).await?),
            Self::Steer(input) => field("disposition", pi.enqueue(input.into(), Queue::Steer).await?),
            Self::FollowUp(input) => field("disposition", pi.enqueue(input.into(), Queue::FollowUp).await?),
            Self::Abort => {
pi.abort().await;
None
}
            Self::ClearQueue => data(pi.clear_queue()),
            Self::NewSession { parent_session } => data(pi.new_session(parent_session).await?),
            Self::GetState => data(pi.state()),
            Self::GetMessages => field("messages", pi.messages()),
            Self::SetModel { provider, model_id } => data(pi.set_model(&provider, &model_id).await?),
            Self::CycleModel => data(pi.cycle_model(Direction::Forward).await.map(|model| {
                json!({"model": model, "thinkingLevel": pi.state().thinking_level, "isScoped": !pi.scoped_models().is_empty()})
            })),
            Self::GetAvailableModels => field("models", pi.available_models()),
            Self::SetThinkingLevel { level } => nothing(pi.set_thinking_level(level).await),
            Self::CycleThinkingLevel => data(pi.cycle_thinking_level().await.map(|level| json!({"level": level}))),
            Self::GetAvailableThinkingLevels => {
                field("levels", pi.state().model.map_or(vec![ThinkingLevel::Off], |model| model.thinking_levels()))
            }
            Self::SetSteeringMode { mode } => nothing(pi.set_setting(&["steeringMode"], json!(mode))?),
            Self::SetFollowUpMode { mode } => nothing(pi.set_setting(&["followUpMode"], json!(mode))?),
            Self::Compact { custom_instructions } => data(pi.compact(custom_instructions).await?),
            Self::SetAutoCompaction { enabled } => nothing(pi.set_setting(&["compaction", "enabled"], enabled.into())?),
            Self::SetAutoRetry { enabled } => nothing(pi.set_setting(&["retry", "enabled"], enabled.into())?),
            Self::AbortRetry => {
pi.abort_retry();
None
}
            Self::Bash { command, exclude_from_context } => {
                let id = id.and_then(Value::as_str).map(String::from);
                data(pi.bash(BashRequest { command, exclude_from_context, id }).await?)
            }
            Self::AbortBash => {
pi.abort_bash();
None
}
            Self::GetSessionStats => data(pi.stats()),
            Self::ExportHtml { output_path } => field("path", pi.export(output_path).await?.to_string_lossy()),
            Self::SwitchSession { session_path } => data(pi.switch_session(&session_path).await?),
            Self::Fork { entry_id } => data(pi.fork(&entry_id, ForkPosition::Before).await?),
            Self::Clone => {
                let leaf = pi.leaf_id().ok_or(Error::new("The session is empty, so there is nothing to clone."))?;
                data(pi.fork(&leaf, ForkPosition::At).await?)
            }
            Self::GetForkMessages => field("messages", fork_messages(pi)),
            Self::GetEntries { since } => with_leaf(pi, "entries", entries_since(pi, since)?),
            Self::GetTree => with_leaf(pi, "tree", tree::encode(&pi.entries())),
            Self::GetLastAssistantText => field("text", pi.last_assistant_text()),
            Self::SetSessionName { name } => nothing(pi.set_session_name(&name).await?),
            Self::GetCommands => field("commands", pi.commands()),
            Self::Unknown => return Err(Error::new("Unknown command")),
        })
    }
}

fn data(value: impl Serialize) -> Option<String> {
    Some(to_string(&value))
}

fn field(key: &str, value: impl Serialize) -> Option<String> {
    Some(format!("{{\"{key}\":{}}}", to_string(&value)))
}

fn nothing<T>(_unreported: T) -> Option<String> {
    None
}

fn with_leaf(pi: &Conversation, key: &str, encoded: String) -> Option<String> {
    Some(format!("{{\"{key}\":{encoded},\"leafId\":{}}}", to_string(&pi.leaf_id())))
}

fn entries_since(pi: &Conversation, since: Option<String>) -> Result<String> {
    let entries = pi.entries();
    let first = match since {
        Some(id) => {
            1 + entries
                .iter()
                .rposition(|entry| entry.id == id)
                .ok_or(Error(format!("Entry not found: {id}")))?
        }
        None => 0,
    };
    Ok(to_string(&entries[first..]))
}

fn fork_messages(pi: &Conversation) -> Vec<Value> {
    let entries = pi.entries();
    let prompts = entries.iter().filter_map(|entry| match &**entry.message()? {
        Message::User(user) => Some((&entry.id, user.content.text())),
        _ => None,
    });
    prompts
        .filter(|(_, text)| !text.is_empty())
        .map(|(id, text)| json!({"entryId": id, "text": text}))
        .collect()
}
