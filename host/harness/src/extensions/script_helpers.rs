//! The pure functions that pi's modules export to scripts, answered by the host's own code.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context as _, Result, bail};
use pi_config::{Skill, frontmatter::Document, skills};
use pi_protocol::{
    AssistantMessage, Entry, Failure, Message, Model, SourceInfo, StopReason, UserMessage, json,
};
use pi_session::{Context, compaction};
use pi_tools::{Options, Replacement, Toolbox, truncate};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// Calls the function `name` on a JSON array of arguments, and returns its result as JSON.
pub(super) fn call(name: &str, arguments: &str) -> Result<String> {
    let given = Arguments(json::from_slice::<Vec<Value>>(arguments.as_bytes())?.into_iter());
    Ok(json::to_string(&answer(name, given)?))
}

struct Arguments(std::vec::IntoIter<Value>);

impl Arguments {
    /// As in JavaScript, an argument that was left out is null.
    fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_value(self.0.next().unwrap_or_default()).context("an argument is malformed")
    }
}

fn answer(name: &str, mut given: Arguments) -> Result<Value> {
    Ok(match name {
        "truncateHead" => truncated(truncate::head, given)?,
        "truncateTail" => truncated(truncate::tail, given)?,
        "formatSize" => json!(truncate::format_size(given.next::<f64>()? as u64)),
        "builtInTool" => built_in_tool(&given.next::<String>()?)?,
        "applyEdits" => {
            let (text, edits): (String, Vec<Replacement>) = (given.next()?, given.next()?);
            json!(String::from_utf8(pi_tools::apply_edits(text.as_bytes(), &edits)?)?)
        }
        "generateDiffString" => {
            let (old, new): (String, String) = (given.next()?, given.next()?);
            json!(pi_tools::diff("", old.as_bytes(), new.as_bytes()))
        }
        "parseFrontmatter" => {
            let Document { fields, body } = Document::parse(&given.next::<String>()?);
            json!({ "frontmatter": fields, "body": body })
        }
        "formatSkillsForPrompt" => json!(skill_listing(given.next()?)),
        "convertToLlm" => {
            json!(given.next::<Vec<_>>()?.into_iter().filter_map(for_model).collect::<Vec<_>>())
        }
        "serializeConversation" => {
            json!(compaction::transcript_pieces(&given.next::<Vec<_>>()?, u64::MAX).concat())
        }
        "estimateTokens" => json!(compaction::estimate_tokens(&given.next()?)),
        "buildSessionProjection" => projection(given.next()?),
        "calculateCost" => {
            json!(pi_providers::price(&Model { cost: given.next()?, ..Model::default() }, given.next()?).cost)
        }
        "isContextOverflow" => {
            let (reply, window): (AssistantMessage, Option<u64>) = (given.next()?, given.next()?);
            let prompt = reply.usage.input.saturating_add(reply.usage.cache_read);
            json!(
                failure_of(&reply) == Some(Failure::Overflow) || window.is_some_and(|window| prompt > window)
            )
        }
        "isRetryableAssistantError" => json!(matches!(failure_of(&given.next()?), Some(Failure::Retry(_)))),
        _ => bail!("pi has no helper of that name"),
    })
}

fn truncated(cut: fn(&str, usize, usize) -> truncate::Truncation, mut given: Arguments) -> Result<Value> {
    /// Floats, since scripts compute these.
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Limits {
        max_lines: Option<f64>,
        max_bytes: Option<f64>,
    }
    let (text, limits): (String, Option<Limits>) = (given.next()?, given.next()?);
    let Limits { max_lines, max_bytes } = limits.unwrap_or_default();
    let or = |limit: Option<f64>, default| limit.map_or(default, |limit| limit as usize);
    Ok(json!(cut(&text, or(max_lines, truncate::MAX_LINES), or(max_bytes, truncate::MAX_BYTES))))
}

fn built_in_tool(name: &str) -> Result<Value> {
    let tools = Toolbox::new(Options::new("/")).tools();
    let tool = tools.iter().map(|tool| tool.definition()).find(|tool| tool.spec.name == name);
    let tool = tool.context("there is no such built-in tool")?;
    Ok(json!({
        "name": name,
        "label": name,
        "description": tool.spec.description,
        "parameters": tool.spec.parameters,
        "promptSnippet": tool.prompt_snippet,
        "promptGuidelines": tool.prompt_guidelines,
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedSkill {
    name: String,
    description: String,
    file_path: PathBuf,
    #[serde(default)]
    disable_model_invocation: bool,
}

fn skill_listing(listed: Vec<ListedSkill>) -> String {
    let skill = |ListedSkill { name, description, file_path, disable_model_invocation }| Skill {
        name,
        description,
        path: file_path,
        disable_model_invocation,
        user_invokable: true,
        source_info: SourceInfo::default(),
    };
    skills::listing(&listed.into_iter().map(skill).collect::<Vec<_>>(), "read").unwrap_or_default()
}

/// A message in one of the roles that a model knows.
fn for_model(message: Message) -> Option<Message> {
    if matches!(
        message,
        Message::System(_) | Message::User(_) | Message::Assistant(_) | Message::ToolResult(_)
    ) {
        return Some(message);
    }
    let timestamp = json!(message)["timestamp"].as_i64().unwrap_or_default();
    Some(Message::User(UserMessage { content: message.user_content()?.into_owned(), timestamp }))
}

/// What a branch, root first, gives a model.
fn projection(branch: Vec<Arc<Entry>>) -> Value {
    let context = Context::of_branch(branch);
    let entries =
        context.entries.iter().map(|kept| json!({ "sourceEntry": kept.entry, "messages": kept.messages }));
    json!({
        "entries": entries.collect::<Value>(),
        "messages": context.messages(),
        "thinkingLevel": context.thinking_level.map_or(json!("off"), |level| json!(level)),
        "model": context.model.as_ref().map(|(provider, id)| json!({ "provider": provider, "modelId": id })),
    })
}

fn failure_of(reply: &AssistantMessage) -> Option<Failure> {
    let message = reply.error_message.as_deref().filter(|_| reply.stop_reason == StopReason::Error)?;
    let status =
        message.split(|character: char| !character.is_ascii_digit()).filter_map(|word| word.parse().ok());
    Some(pi_providers::classify(status.take(1).find(|status| (400..600).contains(status)), message))
}
