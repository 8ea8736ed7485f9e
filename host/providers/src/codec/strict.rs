//! Rewrites a JSON Schema into the subset that providers can enforce while they sample.

use serde_json::{Value, json};

const NEVER_ENFORCED: &[&str] = &[
    "$ref",
    "$defs",
    "definitions",
    "allOf",
    "oneOf",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "unevaluatedProperties",
    "propertyNames",
    "contains",
    "prefixItems",
    "not",
    "if",
    "then",
    "else",
];
const CLAUDES_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// Whether an API refuses a keyword with this value, beyond those that all refuse.
pub(super) type Refuses = fn(&str, &Value) -> bool;

pub(super) fn anthropic_refuses(keyword: &str, value: &Value) -> bool {
    match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" | "maxItems"
        | "uniqueItems" | "minContains" | "maxContains" | "minProperties" | "maxProperties" => true,
        "minItems" => !matches!(value.as_u64(), Some(0 | 1)),
        "format" => !value.as_str().is_some_and(|format| CLAUDES_FORMATS.contains(&format)),
        _ => false,
    }
}

/// `parameters` with every object closed, and each optional property required but nullable. The error says
/// what has no such form.
pub(super) fn strict_schema(parameters: &Value, refuses: Refuses) -> Result<Value, String> {
    if parameters["type"] != "object" {
        return Err("its parameters are not of type object".into());
    }
    let mut schema = parameters.clone();
    tighten(&mut schema, refuses)?;
    Ok(schema)
}

fn tighten(schema: &mut Value, refuses: Refuses) -> Result<(), String> {
    let Some(node) = schema.as_object_mut() else {
        return Err("its schema has a tuple, or a part that is not an object".into());
    };
    if let Some((keyword, _)) = node
        .iter()
        .find(|(keyword, value)| NEVER_ENFORCED.contains(&keyword.as_str()) || refuses(keyword, value))
    {
        return Err(format!("the provider can't enforce its schema's `{keyword}`"));
    }
    if !["type", "anyOf", "enum"].iter().any(|&keyword| node.contains_key(keyword)) {
        return Err("a part of its schema has no type".into());
    }
    if let Some(choices) = node.get_mut("anyOf") {
        let choices = choices.as_array_mut().filter(|all| !all.is_empty() && !all.iter().any(is_structured));
        let choices = choices.ok_or("its schema has an `anyOf` that is not a list of plain types")?;
        choices.iter_mut().try_for_each(|choice| tighten(choice, refuses))?;
    }
    if let Some(items) = node.get_mut("items") {
        tighten(items, refuses)?;
    }
    match (node.get("type").is_some_and(|kind| kind == "object"), node.contains_key("properties")) {
        (true, _) => close_object(schema, refuses),
        (false, true) => Err("its schema has `properties` outside an object".into()),
        (false, false) => Ok(()),
    }
}

fn close_object(schema: &mut Value, refuses: Refuses) -> Result<(), String> {
    if schema.get("additionalProperties").is_some_and(|more| *more != false) {
        return Err("its schema allows additional properties".into());
    }
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let mut names = Vec::new();
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        tighten(property, refuses)?;
        let name = json!(name);
        if !required.contains(&name) && !allows_null(property) {
            *property = json!({"anyOf": [property.take(), {"type": "null"}]});
        }
        names.push(name);
    }
    if let Some(unknown) = required.iter().find(|name| !names.contains(name)) {
        return Err(format!("its schema requires {unknown} without describing it"));
    }
    schema["required"] = names.into();
    schema["additionalProperties"] = false.into();
    Ok(())
}

fn has_type(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|it| it == kind))
}

fn is_structured(schema: &Value) -> bool {
    has_type(schema, "object")
        || has_type(schema, "array")
        || schema.get("properties").is_some()
        || schema.get("items").is_some()
}

fn allows_null(schema: &Value) -> bool {
    has_type(schema, "null")
        || schema.get("const").is_some_and(Value::is_null)
        || schema["enum"].as_array().is_some_and(|values| values.contains(&Value::Null))
        || schema["anyOf"].as_array().is_some_and(|choices| choices.iter().any(allows_null))
}
