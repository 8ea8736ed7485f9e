//! Conversions between the contract's types and the protocol's.

use std::sync::Arc;

use pi_protocol::{
    Block, Image, JsonObject, ToolOutput, ToolSpec, Usage,
    extension::{
        Call, CommandOffer, Description, FlagKind, FlagOffer, Hook, Invocation, Offer, PermissionRequest,
        ProviderOffer, Renderer, RowKind, ShortcutOffer, ToolOffer, Verdict,
    },
    json,
    ui::{Completion, Key},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    bindings::{guards, manifest, types},
    imports::{Error, Result},
    limits,
};

const NAME_BYTES: usize = 256;

/// Parses JSON from a guest. `what` names it in the error.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    json::from_slice(text.as_bytes()).map_err(|error| Error::invalid(format!("malformed {what}: {error}")))
}

/// [`parse`], for JSON that may be absent.
pub(crate) fn parse_optional<T: DeserializeOwned>(text: Option<String>, what: &str) -> Result<Option<T>> {
    text.map(|text| parse(&text, what)).transpose()
}

/// Names end up in messages, menus and flags.
pub(crate) fn checked_name(name: String, what: &str) -> Result<String> {
    if name.is_empty() || name.len() > NAME_BYTES || name.contains(char::is_control) {
        let rule = format!("1 to {NAME_BYTES} bytes with no control character");
        return Err(Error::invalid(format!("the name of {what} must be {rule}")));
    }
    Ok(name)
}

pub(crate) fn description(from: manifest::Description) -> Result<Description> {
    if from.offers.len().max(from.permissions.len()) > limits::OFFERS {
        return Err(Error::too_many("offers or permissions", limits::OFFERS));
    }
    let permission =
        |manifest::Permission { name, reason, required }| PermissionRequest { name, reason, required };
    Ok(Description {
        name: checked_name(from.name, "the extension")?,
        permissions: from.permissions.into_iter().map(permission).collect(),
        offers: from.offers.into_iter().map(offer).collect::<Result<_>>()?,
        eager: from.eager,
    })
}

pub(crate) fn offer(from: manifest::Offer) -> Result<Offer> {
    Ok(match from {
        manifest::Offer::Tool(tool) => Offer::Tool(tool_offer(tool)?),
        manifest::Offer::Command(manifest::Command { name, description, completes }) => {
            Offer::Command(CommandOffer { name: checked_name(name, "a command")?, description, completes })
        }
        manifest::Offer::Shortcut(manifest::Shortcut { key, description }) => {
            Offer::Shortcut(ShortcutOffer { key: checked_name(key, "a key")?, description })
        }
        manifest::Offer::Flag(manifest::Flag { name, description, kind }) => {
            let kind = match kind {
                manifest::FlagKind::Switch(default) => FlagKind::Switch(default),
                manifest::FlagKind::Text(default) => FlagKind::Text(default),
            };
            Offer::Flag(FlagOffer { name: checked_name(name, "a flag")?, description, kind })
        }
        manifest::Offer::Event(name) => Offer::Event(checked_name(name, "an event")?),
        manifest::Offer::Hook(name) => Offer::Hook(
            Hook::from_name(&name).ok_or_else(|| Error::invalid(format!("this pi has no hook {name:?}")))?,
        ),
        manifest::Offer::Renderer(manifest::Renderer { kind, name }) => {
            let kind = match kind {
                manifest::RowKind::ToolCall => RowKind::ToolCall,
                manifest::RowKind::ToolResult => RowKind::ToolResult,
                manifest::RowKind::Message => RowKind::Message,
                manifest::RowKind::Entry => RowKind::Entry,
            };
            Offer::Renderer(Renderer { kind, name: checked_name(name, "a renderer")? })
        }
        manifest::Offer::Provider(provider) => Offer::Provider(ProviderOffer {
            id: checked_name(provider.id, "a provider")?,
            config: parse(&provider.config, "provider configuration")?,
            generates: provider.generates,
            lists_models: provider.lists_models,
            sign_in: provider.sign_in,
        }),
        manifest::Offer::Setting(key) => Offer::Setting(checked_name(key, "a setting")?),
    })
}

fn tool_offer(tool: manifest::Tool) -> Result<ToolOffer> {
    let name = checked_name(tool.name, "a tool")?;
    let parameters: JsonObject = parse(&tool.parameters, &format!("parameters of the tool {name}"))?;
    let mut options: pi_protocol::extension::ToolOptions =
        parse_optional(tool.options, &format!("options of the tool {name}"))?.unwrap_or_default();
    let mut spec = ToolSpec::new(name, tool.description, parameters.into());
    spec.extra.extend(options.extra.shift_remove_entry("constrainedSampling"));
    Ok(ToolOffer { spec: Arc::new(spec), label: tool.label, options })
}

/// The parts of a tool's output that travel as `extra`.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OutputExtra {
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    #[serde(skip_serializing_if = "json::is_default")]
    terminate: bool,
}

pub(crate) fn tool_output(from: types::ToolOutput) -> Result<ToolOutput> {
    let block = |content| match content {
        types::Content::Text(text) => Block::text(text),
        types::Content::Image(types::Image { data, mime_type }) => Block::Image(Image { data, mime_type }),
    };
    let OutputExtra { structured_content, usage, terminate } =
        parse_optional(from.extra, "`extra` in a tool's output")?.unwrap_or_default();
    Ok(ToolOutput {
        content: from.content.into_iter().map(block).collect(),
        details: parse_optional(from.details, "`details` in a tool's output")?,
        is_error: from.is_error,
        structured_content,
        usage,
        terminate,
    })
}

impl From<ToolOutput> for types::ToolOutput {
    fn from(output: ToolOutput) -> Self {
        let ToolOutput { content, details, structured_content, usage, is_error, terminate } = output;
        let part = |block| match block {
            Block::Text(block) => Some(types::Content::Text(block.text)),
            Block::Image(Image { data, mime_type }) => {
                Some(types::Content::Image(types::Image { data, mime_type }))
            }
            _ => None,
        };
        let extra = OutputExtra { structured_content, usage, terminate };
        Self {
            content: content.into_iter().filter_map(part).collect(),
            details: details.as_ref().map(json::to_string),
            is_error,
            extra: (!json::is_default(&extra)).then(|| json::to_string(&extra)),
        }
    }
}

pub(crate) fn call(id: u64, call: &Call) -> types::Call {
    let agent = call.agent.as_ref().map(|agent| types::ChildAgent {
        id: agent.id.clone(),
        name: agent.name.clone(),
        depth: agent.depth,
    });
    types::Call { id, cwd: call.cwd.to_string_lossy().into_owned(), agent }
}

pub(crate) fn verdict(from: guards::Verdict) -> Result<Verdict> {
    Ok(match from {
        guards::Verdict::Allow => Verdict::Allow,
        guards::Verdict::Block(reason) => Verdict::Block(reason),
        guards::Verdict::EndRun(reason) => Verdict::EndRun(reason),
        guards::Verdict::Rewrite(text) => Verdict::Rewrite(parse::<JsonObject>(&text, "arguments")?.into()),
    })
}

impl From<&Invocation> for guards::Invocation {
    fn from(invocation: &Invocation) -> Self {
        Self {
            id: invocation.id.clone(),
            name: invocation.name.clone(),
            arguments: json::to_string(&invocation.arguments),
            parent_id: invocation.parent_id.clone(),
            shell_text: invocation.shell_text.clone(),
            paths: invocation.paths.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
            from_user: invocation.from_user,
        }
    }
}

impl From<&Renderer> for manifest::Renderer {
    fn from(renderer: &Renderer) -> Self {
        let kind = match renderer.kind {
            RowKind::ToolCall => manifest::RowKind::ToolCall,
            RowKind::ToolResult => manifest::RowKind::ToolResult,
            RowKind::Message => manifest::RowKind::Message,
            RowKind::Entry => manifest::RowKind::Entry,
        };
        Self { kind, name: renderer.name.clone() }
    }
}

impl From<types::Completion> for Completion {
    fn from(types::Completion { value, label, description }: types::Completion) -> Self {
        Self { value, label, description }
    }
}

impl From<Key> for types::Key {
    fn from(Key { name, raw }: Key) -> Self {
        Self { name, raw }
    }
}

/// Cuts text for the screen down to its limit.
pub(crate) fn clip(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(limits::UI_TEXT_BYTES));
    text
}

/// Cuts lines for the screen down to their limit.
pub(crate) fn clip_lines(lines: Vec<String>) -> Vec<String> {
    let mut room = limits::UI_TEXT_BYTES;
    let fit = |mut line: String| {
        // Even an empty line takes memory and a row.
        room = room.checked_sub(size_of::<String>())?;
        line.truncate(line.floor_char_boundary(room));
        room -= line.len();
        Some(line)
    };
    lines.into_iter().map_while(fit).collect()
}
