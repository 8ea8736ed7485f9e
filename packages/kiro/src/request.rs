//! A conversation in the shape that `generateAssistantResponse` takes.

use pi_sdk::model::{Request, ThinkingLevel};
use pi_sdk::prelude::*;

use crate::models::Traits;

/// The service refuses a turn with no text.
const NO_TEXT: &str = "(no text)";
const ONLY_RESULTS: &str = "The tools' results are attached.";

/// All that one side said before the other spoke.
#[derive(Default)]
struct Turn {
    texts: Vec<String>,
    images: Vec<Value>,
    tool_uses: Vec<Value>,
    tool_results: Vec<Value>,
}

impl Turn {
    fn add(&mut self, message: &Message, sees_images: bool) {
        let text = Some(message.text()).filter(|text| !text.trim().is_empty());
        if message.role == Role::ToolResult {
            self.tool_results.push(json!({
                "toolUseId": message.tool_call_id,
                "status": if message.is_error { "error" } else { "success" },
                "content": [{"text": text.as_deref().unwrap_or(NO_TEXT)}],
            }));
        } else {
            self.texts.extend(text);
        }
        for part in &message.content {
            match part {
                Part::Image { data, mime_type } if sees_images => {
                    self.images.push(
                        json!({"format": mime_type.trim_start_matches("image/"), "source": {"bytes": data}}),
                    );
                }
                Part::Image { .. } => self.texts.push("(an image, which this model can't see)".into()),
                Part::ToolCall { id, name, arguments, .. } => {
                    self.tool_uses.push(json!({"name": name, "toolUseId": id, "input": arguments}));
                }
                _ => {}
            }
        }
    }

    fn content(&self) -> String {
        match (self.texts.is_empty(), self.tool_results.is_empty()) {
            (false, _) => self.texts.join("\n\n"),
            (true, false) => ONLY_RESULTS.into(),
            (true, true) => NO_TEXT.into(),
        }
    }

    fn of_user(self, model_id: &str, tools: Vec<Value>) -> Value {
        let message = json!({
            "content": self.content(),
            "modelId": model_id,
            "origin": "KIRO_CLI",
            "images": self.images,
            "userInputMessageContext": compact(json!({"tools": tools, "toolResults": self.tool_results})),
        });
        json!({"userInputMessage": compact(message)})
    }

    fn of_assistant(self) -> Value {
        json!({"assistantResponseMessage": compact(json!({"content": self.content(), "toolUses": self.tool_uses}))})
    }
}

/// Drops the keys that hold nothing.
fn compact(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        });
    }
    object
}

pub fn body(request: &Request, profile_arn: Option<&str>) -> Result<Value> {
    let (model, context) = (request.model.as_ref().context("no model was named")?, &request.context);
    let traits: Traits = serde_json::from_value(model.compat.clone().into())?;
    let model_id = traits.kiro_model_id.as_deref().unwrap_or(&model.id);

    // The sides must alternate, from the user's to the user's. So the user's have the even places.
    let texts = context.system_prompt.iter().filter(|prompt| !prompt.is_empty()).cloned().collect();
    let (mut earlier, mut turn) = (Vec::new(), Turn { texts, ..Turn::default() });
    for message in &context.messages {
        if (message.role == Role::Assistant) == earlier.len().is_multiple_of(2) {
            earlier.push(std::mem::take(&mut turn));
        }
        turn.add(message, model.input.iter().any(|kind| kind == "image"));
    }
    if !earlier.len().is_multiple_of(2) {
        earlier.push(std::mem::take(&mut turn));
    }
    let history = earlier.into_iter().enumerate().map(|(place, turn)| {
        if place.is_multiple_of(2) { turn.of_user(model_id, Vec::new()) } else { turn.of_assistant() }
    });
    let tools = context.tools.iter().map(|tool| {
        json!({"toolSpecification": {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.parameters}}})
    });
    Ok(compact(json!({
        "profileArn": profile_arn,
        "agentMode": "vibe",
        "additionalModelRequestFields": effort_fields(&traits, request.options.reasoning.unwrap_or_default()),
        "conversationState": compact(json!({
            "chatTriggerType": "MANUAL",
            "agentTaskType": "vibe",
            "conversationId": request.options.session_id,
            "history": history.collect::<Vec<_>>(),
            "currentMessage": turn.of_user(model_id, tools.collect()),
        })),
    })))
}

/// The model's highest effort that is not above `level`, or else its lowest.
fn effort_fields(traits: &Traits, level: ThinkingLevel) -> Option<Value> {
    let field = traits.kiro_effort_field.as_deref().filter(|_| level != ThinkingLevel::Off)?;
    let known = traits.kiro_efforts.iter().filter_map(|effort| effort.parse::<ThinkingLevel>().ok());
    let effort = known.clone().filter(|effort| *effort <= level).max().or(known.min());
    Some(json!({field: {"effort": effort.unwrap_or(level.max(ThinkingLevel::Low))}}))
}
