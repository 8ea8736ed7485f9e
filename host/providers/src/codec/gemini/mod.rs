//! `google-generative-ai` and `google-vertex`, which differ only in address and credentials.

mod decode;

use pi_protocol::{Block, Content, Image, ThinkingLevel};
use serde_json::{Value, json};

use super::compat::GeminiThinking;
use super::{Api, Call, Codec, Decoder, Draft, fields, non_empty, parts, path_segment, sparse};
use crate::wire::fault::Fault;
use crate::wire::history::{Outcome, has_text};

/// Google's documented stand-in for the signature of a call that another model made.
pub(super) const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) struct Gemini<'a>(pub &'a Call<'a>);

impl Gemini<'_> {
    /// The `3` of `gemini-3.1-pro`.
    fn generation(&self) -> Option<u32> {
        let (_, rest) = self.0.model.id.split_once("gemini-")?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    /// Gemini 3 and later, and those named without a number, such as `gemini-flash-latest`.
    fn is_recent(&self) -> bool {
        self.generation().map_or(self.0.model.id.contains("gemini-"), |generation| generation >= 3)
    }

    fn sent_id<'a>(&self, id: &'a str) -> Option<&'a str> {
        let hosted = ["claude-", "gpt-oss-"].iter().any(|family| self.0.model.id.starts_with(family));
        self.0.compat.requires_tool_call_id.unwrap_or(hosted || self.is_recent()).then_some(id)
    }

    fn thinking_config(&self) -> Option<Value> {
        let call = self.0;
        let takes_level = match call.compat.thinking_config {
            Some(style) => style == GeminiThinking::Level,
            None => self.is_recent() || call.model.id.contains("gemma-4"),
        };
        match call.effort() {
            Some(level) if takes_level => {
                Some(json!({"includeThoughts": true, "thinkingLevel": level.to_uppercase()}))
            }
            Some(_) => Some(json!({"includeThoughts": true, "thinkingBudget": self.budget()})),
            None => call.can_stop_thinking().then(|| json!({"thinkingBudget": 0})),
        }
    }

    /// Within the ranges that Gemini 2.5's models accept; others are left to choose.
    fn budget(&self) -> Value {
        let id = &self.0.model.id;
        match (self.0.chosen_budget(), self.0.request.thinking) {
            (Some(chosen), _) => chosen.into(),
            _ if !id.contains("2.5-") => (-1).into(),
            (_, ThinkingLevel::Minimal) => if id.contains("lite") { 512 } else { 128 }.into(),
            (_, ThinkingLevel::Low | ThinkingLevel::Medium) => self.0.budget().into(),
            _ => if id.contains("pro") { 32768 } else { 24576 }.into(),
        }
    }

    /// An id is a plain name, or a resource such as `tunedModels/NAME` or `projects/…/endpoints/ID`.
    fn model_url(&self) -> Result<String, Fault> {
        let id = self.0.wire_id.trim_start_matches("models/");
        if id.split('/').any(|segment| segment == "..") {
            return Err(Fault::fatal(format!("The model id {id} can't be used: it contains \"..\".")));
        }
        let path = Vec::from_iter(id.split('/').map(path_segment)).join("/");
        if self.0.api == Api::Gemini {
            let collection = if path.starts_with("tunedModels/") { "" } else { "models/" };
            return Ok(format!("{}/{collection}{path}", self.0.base_url));
        }
        let root = self.vertex_root()?;
        Ok(match path.split_once('/') {
            Some(("projects", _)) => {
                format!("{}/{path}", root.split_once("/projects/").map_or(&*root, |(api_root, _)| api_root))
            }
            Some(("publishers", _)) => format!("{root}/{path}"),
            Some((publisher, name)) => format!("{root}/publishers/{publisher}/models/{name}"),
            None => format!("{root}/publishers/google/models/{path}"),
        })
    }

    fn vertex_root(&self) -> Result<String, Fault> {
        let Call { base_url, access, .. } = self.0;
        let is_version =
            |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
        Ok(if base_url.is_empty() && access.key.is_some() {
            "https://aiplatform.googleapis.com/v1".to_owned()
        } else if base_url.is_empty() {
            crate::auth::google::project_url(&access.variables)?
        } else if base_url.split('/').skip(3).any(is_version) {
            base_url.clone()
        } else {
            format!("{base_url}/v1")
        })
    }
}

impl Codec for Gemini<'_> {
    fn enforces_schemas(&self) -> bool {
        self.0.compat.supports_strict_mode.unwrap_or(self.generation() >= Some(3))
    }

    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        let mut stand_in = self.is_recent().then_some(UNSIGNED);
        let parts = blocks.iter().filter_map(|block| match block {
            Block::Text(block) if has_text(&block.text) || block.text_signature.is_some() => {
                Some(sparse!({"text": block.text, "thoughtSignature": block.text_signature}))
            }
            Block::Thinking(block) if has_text(&block.thinking) || block.thinking_signature.is_some() => {
                Some(sparse!({"thought": true, "text": block.thinking, "thoughtSignature": block.thinking_signature}))
            }
            Block::ToolCall(call) => {
                // Only the first call of a reply is checked for a signature.
                let signature = call.thought_signature.as_deref().or(stand_in.take());
                let call = sparse!({"name": call.name, "args": call.arguments, "id": self.sent_id(&call.id)});
                Some(sparse!({"functionCall": call, "thoughtSignature": signature}))
            }
            _ => None,
        });
        items.push(json!({"role": "model", "parts": Value::from_iter(parts)}));
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        let takes_images = self.generation().is_none_or(|generation| generation >= 3);
        let responses = results.iter().map(|result| {
            let key = if result.is_error { "error" } else { "output" };
            let images = non_empty(result.images().filter(|_| takes_images).map(image_part));
            let id = self.sent_id(&result.id);
            json!({"functionResponse": sparse!({"name": result.name, "response": {key: result.text()}, "parts": images, "id": id})})
        });
        items.push(json!({"role": "user", "parts": Value::from_iter(responses)}));
        let left_over = results.iter().flat_map(Outcome::images).filter(|_| !takes_images);
        if let Some(mut parts) = non_empty(left_over.map(image_part)) {
            parts.insert(0, text_part("The images of those results:"));
            items.push(json!({"role": "user", "parts": parts}));
        }
    }

    fn prompt(&self, content: &Content, items: &mut Vec<Value>) {
        items.push(json!({"role": "user", "parts": parts(&content.blocks(), text_part, image_part)}));
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let call = self.0;
        let declarations = non_empty(call.tools.iter().map(|tool| {
            let mut schema = call.constraints.schema(tool).0.clone();
            constants_to_enums(&mut schema);
            json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": schema})
        }));
        let body = fields(json!({
            "systemInstruction": call.system_prompt().map(|prompt| json!({"parts": [text_part(prompt)], "role": "user"})),
            "tools": declarations.map(|declarations| json!([{"functionDeclarations": declarations}])),
            "toolConfig": call.constraints.any_is_strict().then(|| json!({"functionCallingConfig": {"mode": "VALIDATED"}})),
            "generationConfig": sparse!({"maxOutputTokens": call.max_tokens(room), "thinkingConfig": self.thinking_config()}),
        }));
        let url = format!("{}:streamGenerateContent?alt=sse", self.model_url()?);
        Ok(Draft { url, headers: Vec::new(), fields: body, history_key: "contents", leading: None })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(decode::Chunks::default())
    }
}

fn text_part(text: &str) -> Value {
    json!({"text": text})
}

fn image_part(image: &Image) -> Value {
    json!({"inlineData": {"mimeType": image.mime_type, "data": image.data}})
}

/// Gemini ignores `const`. A parameter of that name has an object for its value, so it is left alone.
fn constants_to_enums(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(constants_to_enums),
        Value::Object(keywords) => {
            if keywords.get("const").is_some_and(|value| value.is_string() || value.is_number()) {
                let only = Value::from_iter(keywords.shift_remove("const"));
                keywords.entry("enum").or_insert(only);
            }
            let nested = keywords
                .iter_mut()
                .filter(|(key, _)| !matches!(key.as_str(), "default" | "examples" | "enum"));
            nested.for_each(|(_, value)| constants_to_enums(value));
        }
        _ => {}
    }
}
