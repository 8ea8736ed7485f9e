//! Checks a call's arguments against the tool's schema, forgiving the slips that models make.

use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use pi_protocol::Tool;
use serde_json::Value;

/// More problems than this don't help a model mend its call.
const MAX_PROBLEMS: usize = 10;

/// A tool with its schema, which is compiled at the first call.
pub struct CheckedTool {
    /// The tool itself.
    pub tool: Arc<dyn Tool>,
    validator: OnceLock<Result<Validator, String>>,
}

impl CheckedTool {
    /// Wraps a tool. Nothing is compiled yet.
    pub fn new(tool: Arc<dyn Tool>) -> Arc<Self> {
        Arc::new(Self { tool, validator: OnceLock::new() })
    }

    /// The name that calls use.
    pub fn name(&self) -> &str {
        &self.tool.definition().spec.name
    }

    /// Returns arguments that fit the schema, or says what is wrong in words for the model.
    pub fn check(&self, arguments: Value) -> Result<Value, String> {
        let (name, schema) = (self.name(), &self.tool.definition().spec.parameters);
        let compile = || {
            jsonschema::validator_for(schema)
                .map_err(|error| format!("The schema of {name} is broken: {error}"))
        };
        let validator = self.validator.get_or_init(compile).as_ref().map_err(String::clone)?;
        let mut arguments = self.tool.prepare_arguments(arguments);
        if validator.is_valid(&arguments) {
            return Ok(arguments);
        }
        coerce(&mut arguments, schema);
        let problems: String = validator
            .iter_errors(&arguments)
            .take(MAX_PROBLEMS)
            .map(|error| format!("\n- arguments{}: {}", error.instance_path(), error.masked()))
            .collect();
        if problems.is_empty() {
            return Ok(arguments);
        }
        Err(format!(
            "{name} did not run, because its arguments are invalid:{problems}\nCall it again with those mended."
        ))
    }
}

/// Converts values that have the wrong type but only one sensible reading, such as `"42"` for a number.
fn coerce(value: &mut Value, schema: &Value) {
    let choices = ["anyOf", "oneOf"].iter().filter_map(|&key| schema[key].as_array()).flatten();
    let schemas: Vec<&Value> = std::iter::once(schema).chain(choices).collect();
    let Some(schema) = schemas.iter().find(|schema| types(schema).any(|kind| has_type(value, kind))) else {
        if let Some(converted) =
            schemas.iter().flat_map(|schema| types(schema)).find_map(|kind| convert(value, kind))
        {
            *value = converted;
            coerce(value, schema);
        }
        return;
    };
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| coerce(item, &schema["items"])),
        Value::Object(fields) => {
            let is_required =
                |key: &str| schema["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
            let takes_null = |key: &str| types(&schema["properties"][key]).any(|kind| kind == "null");
            fields.retain(|key, field| !field.is_null() || is_required(key) || takes_null(key));
            fields.iter_mut().for_each(|(key, field)| coerce(field, &schema["properties"][key]));
        }
        _ => {}
    }
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let kinds = &schema["type"];
    kinds.as_array().map_or(std::slice::from_ref(kinds), Vec::as_slice).iter().filter_map(Value::as_str)
}

fn has_type(value: &Value, kind: &str) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => {
            kind == "number" || kind == "integer" && number.as_f64().is_some_and(|it| it.fract() == 0.0)
        }
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

fn convert(value: &Value, kind: &str) -> Option<Value> {
    match value {
        Value::String(text) => serde_json::from_str(text).ok().filter(|parsed| has_type(parsed, kind)),
        Value::Number(_) | Value::Bool(_) if kind == "string" => Some(value.to_string().into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_unambiguous_slips_are_mended() {
        let schema = json!({"type": "object", "required": ["needed"], "properties": {
            "count": {"type": "integer"}, "half": {"type": "integer"}, "flag": {"type": "boolean"},
            "name": {"type": "string"}, "list": {"type": "array", "items": {"type": "number"}},
            "either": {"anyOf": [{"type": "number"}, {"type": "string"}]},
            "optional": {"type": "string"}, "needed": {"type": "string"},
        }});
        let mut arguments = json!({
            "count": "42", "half": "1.5", "flag": "true", "name": 7, "list": "[\"1\", 2]", "either": "3",
            "optional": null, "needed": null,
        });
        coerce(&mut arguments, &schema);
        let mended = json!({"count": 42, "half": "1.5", "flag": true, "name": "7", "list": [1, 2], "either": "3", "needed": null});
        assert_eq!(arguments, mended);
    }
}
