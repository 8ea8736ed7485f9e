//! What each tool's `constrainedSampling` comes to for one request.

use std::collections::HashMap;

use pi_protocol::{ToolCall, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use super::strict::{Refuses, anthropic_refuses, strict_schema};
use super::{Api, Call};
use crate::wire::fault::Fault;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Asked {
    JsonSchema {
        #[serde(default)]
        strict: Strictness,
    },
    Grammar {
        #[serde(default)]
        variants: Variants,
    },
}

/// How much a tool wants its schema enforced.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Strictness {
    #[default]
    Prefer,
    Require,
}

#[derive(Default, Deserialize)]
struct Variants {
    openai_lark: Option<String>,
    openai_regex: Option<String>,
}

/// The tools that are called with bare text, each with the parameter that the text stands for.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct TextInputs(HashMap<String, String>);

impl TextInputs {
    pub fn has(&self, tool: &str) -> bool {
        self.0.contains_key(tool)
    }

    /// A tool that was not declared so gets OpenAI's own name for the text.
    pub fn parameter(&self, tool: &str) -> &str {
        self.0.get(tool).map_or("input", String::as_str)
    }

    /// The text of a call, if its tool takes one.
    pub fn text<'a>(&self, call: &'a ToolCall) -> Option<&'a str> {
        self.0.get(&call.name).map(|parameter| call.arguments[parameter].as_str().unwrap_or_default())
    }
}

#[derive(Default)]
pub(crate) struct Constraints {
    schemas: HashMap<String, Value>,
    grammars: HashMap<String, Value>,
    pub text_inputs: TextInputs,
    /// Whether some schema is strict though its tool can do without.
    pub can_relax: bool,
}

impl Constraints {
    /// Schemas are strict for the tools that want it at least as much as `least`.
    pub fn of(call: &Call, least: Strictness) -> Result<Self, Fault> {
        let mut all = Self::default();
        // A gateway is sent the tools as they are, and decides for itself.
        for tool in call.tools.iter().filter(|_| call.api != Api::Gateway) {
            let added = match tool.extra.get("constrainedSampling").map(Asked::deserialize) {
                Some(Ok(Asked::JsonSchema { strict })) if strict >= least => {
                    all.add_schema(call, tool, strict)
                }
                Some(Ok(Asked::Grammar { variants })) if takes_grammars(call) => {
                    all.add_grammar(tool, variants)
                }
                _ => Ok(()),
            };
            added.map_err(|why| {
                Fault::fatal(format!(
                    "The tool {} can't have its constrainedSampling on {}: {why}. Change the model or the tool.",
                    tool.name,
                    call.model.key()
                ))
            })?;
        }
        Ok(all)
    }

    /// The schema to declare, and `Some(true)` if it is to be enforced.
    pub fn schema<'a>(&'a self, tool: &'a ToolSpec) -> (&'a Value, Option<bool>) {
        self.schemas.get(&tool.name).map_or((&tool.parameters, None), |schema| (schema, Some(true)))
    }

    pub fn any_is_strict(&self) -> bool {
        !self.schemas.is_empty()
    }

    /// `{syntax, definition}`.
    pub fn grammar(&self, tool: &ToolSpec) -> Option<&Value> {
        self.grammars.get(&tool.name)
    }

    fn add_schema(&mut self, call: &Call, tool: &ToolSpec, wanted: Strictness) -> Result<(), String> {
        let refuses: Refuses = if call.api == Api::Anthropic { anthropic_refuses } else { |_, _| false };
        let schema = if call.api.codec(call).enforces_schemas() {
            strict_schema(&tool.parameters, refuses)
        } else {
            Err("the model is not known to enforce schemas".into())
        };
        match schema {
            Ok(schema) => {
                self.schemas.insert(tool.name.clone(), schema);
                self.can_relax |= wanted == Strictness::Prefer;
                Ok(())
            }
            Err(_) if wanted == Strictness::Prefer => Ok(()),
            Err(why) => Err(why),
        }
    }

    fn add_grammar(&mut self, tool: &ToolSpec, variants: Variants) -> Result<(), String> {
        let (syntax, definition) = [("lark", variants.openai_lark), ("regex", variants.openai_regex)]
            .into_iter()
            .find_map(|(syntax, text)| Some((syntax, text.filter(|text| !text.trim().is_empty())?)))
            .ok_or("its grammar has neither openai_lark nor openai_regex")?;
        let parameter = match tool.parameters["required"].as_array().map(Vec::as_slice) {
            Some([Value::String(only)]) if tool.parameters["properties"][only]["type"] == "string" => only,
            _ => return Err("a grammar needs exactly one required parameter, a string".into()),
        };
        self.grammars.insert(tool.name.clone(), json!({"syntax": syntax, "definition": definition}));
        self.text_inputs.0.insert(tool.name.clone(), parameter.clone());
        Ok(())
    }
}

fn takes_grammars(call: &Call) -> bool {
    call.compat.supports_grammar_tools
        && matches!(call.api, Api::Completions | Api::Responses | Api::AzureResponses | Api::CodexResponses)
}
