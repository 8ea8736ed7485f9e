//! Extensions' tools, as tools that the agent loop can call.

use std::sync::Arc;

use async_trait::async_trait;
use pi_protocol::{
    JsonObject, SourceInfo, Tool, ToolContext, ToolDefinition, ToolOutput,
    extension::{Call, Fault, Progress, ToolOffer},
};
use serde_json::Value;

use super::{Extensions, member::Member};

/// The longest tool name that every provider accepts.
const MAX_NAME_BYTES: usize = 64;
const SHOWN_OPTIONS: [&str; 4] = ["exposure", "namespace", "annotations", "outputSchema"];

/// A tool that an extension offers. One with the name of a built-in tool replaces it.
#[derive(Clone)]
pub struct OfferedTool {
    /// The tool.
    pub tool: Arc<dyn Tool>,
    /// Where it came from.
    pub source_info: SourceInfo,
    /// Whether the model is offered it without anyone switching it on.
    pub default_active: bool,
    /// What other extensions may learn of it, such as its `exposure`.
    pub traits: JsonObject,
}

struct ExtensionTool {
    member: Arc<Member>,
    definition: ToolDefinition,
    caller: Call,
}

impl Extensions {
    /// The extensions' tools, to be called by the agent that `caller` names.
    pub fn tools(&self, caller: &Call) -> Vec<OfferedTool> {
        let offered = |(member, offer): &(Arc<Member>, ToolOffer)| {
            let options = &offer.options;
            let exposure = options.extra.get("exposure").and_then(Value::as_str).unwrap_or("direct");
            let definition = ToolDefinition {
                spec: offer.spec.clone(),
                prompt_snippet: options.prompt_snippet.clone(),
                prompt_guidelines: options.prompt_guidelines.clone(),
                sequential: options.execution_mode.as_deref() == Some("sequential"),
            };
            (exposure != "hidden").then(|| OfferedTool {
                tool: Arc::new(ExtensionTool { member: member.clone(), definition, caller: caller.clone() }),
                source_info: member.info.clone(),
                traits: SHOWN_OPTIONS
                    .iter()
                    .filter_map(|&key| Some((key.into(), options.extra.get(key)?.clone())))
                    .collect(),
                default_active: options.default_active.unwrap_or(true)
                    && matches!(exposure, "direct" | "model-only"),
            })
        };
        self.index().tools.values().filter_map(offered).collect()
    }

    /// Lets a tool's extension mend the arguments before they are validated. A failure leaves them as they are.
    pub async fn prepare_arguments(&self, call: &Call, name: &str, arguments: Value) -> Value {
        let index = self.index();
        let Some((member, _)) = index.tools.get(name).filter(|(_, tool)| tool.options.prepares_arguments)
        else {
            return arguments;
        };
        let prepared =
            async { member.guest()?.prepare_arguments(call.clone(), name, &arguments).await }.await;
        prepared.inspect_err(|fault| member.report(&format!("tool {name}"), fault)).unwrap_or(arguments)
    }
}

/// Refuses a tool that would make providers refuse every request.
pub(super) fn check(tool: &ToolOffer) -> Result<(), String> {
    let name = &tool.spec.name;
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.bytes().all(is_legal) {
        return Err(format!("a tool's name has 1 to {MAX_NAME_BYTES} letters, digits, `_` or `-`"));
    }
    if !tool.spec.parameters.is_object() {
        return Err("a tool's parameters must be a JSON Schema object".into());
    }
    Ok(())
}

#[async_trait]
impl Tool for ExtensionTool {
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> ToolOutput {
        let ToolContext { call_id, cancel, progress } = context;
        let progress = Arc::new(move |news| {
            if let Progress::Output(output) = news {
                progress(*output);
            }
        });
        let call = Call {
            tool_call_id: Some(call_id.clone()),
            cancel,
            progress: Some(progress),
            ..self.caller.clone()
        };
        let (tool, extension) = (&self.definition.spec.name, &self.member.name);
        let guest = match self.member.guest() {
            Ok(guest) => guest,
            Err(fault) => {
                return ToolOutput::error(format!("Extension {extension} can't run {tool}: {fault}."));
            }
        };
        guest.execute(call, tool, &call_id, &arguments).await.unwrap_or_else(|fault| match fault {
            Fault::Error(message) => ToolOutput::error(message),
            Fault::Crashed(cause) => {
                ToolOutput::error(format!("Extension {extension} crashed in {tool}: {cause}"))
            }
            Fault::Cancelled => ToolOutput::error("The call was cancelled."),
        })
    }
}
