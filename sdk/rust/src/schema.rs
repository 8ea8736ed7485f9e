//! Deriving a tool's schema in the plain form that every provider accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema =
        settings.with_transform(RecursiveTransform(simplify)).into_generator().root_schema_for::<T>();
    schema.remove("title");
    schema.ensure_object().entry("properties").or_insert(json!({}));
    schema.to_value()
}

fn simplify(schema: &mut Schema) {
    let Some(keys) = schema.as_object_mut() else { return };
    drop_null(keys);
    merge_choices(keys);
    // Names of Rust's number types, which mean nothing to a model.
    if keys.get("type").is_some_and(|kind| kind == "integer" || kind == "number") {
        keys.shift_remove("format");
    }
    if let Some(Value::String(description)) = keys.get_mut("description") {
        *description = unwrap_lines(description);
    }
}

/// An `Option` is a property that may be left out. It need not also be one that may be null.
fn drop_null(keys: &mut Map<String, Value>) {
    if let Some(Value::Array(kinds)) = keys.get("type")
        && let [kind, null] = kinds.as_slice()
        && null == "null"
    {
        keys["type"] = kind.clone();
    }
    if let Some(Value::Array(choices)) = keys.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if keys.get("default").is_some_and(Value::is_null) {
        keys.shift_remove("default");
    }
    if let Some(Value::Array(forms)) = keys.get("anyOf")
        && let [Value::Object(form), null] = forms.as_slice()
        && null["type"] == "null"
    {
        let form = form.clone();
        keys.shift_remove("anyOf");
        for (key, value) in form {
            keys.entry(key).or_insert(value);
        }
    }
}

/// An enum with documented variants becomes one list of strings, with their comments in its description.
fn merge_choices(keys: &mut Map<String, Value>) {
    let Some(Value::Array(forms)) = keys.get("oneOf") else { return };
    let mut choices = Vec::new();
    let mut notes: Vec<_> =
        keys.get("description").and_then(Value::as_str).map(str::to_owned).into_iter().collect();
    for form in forms {
        match (&form["const"], &form["enum"]) {
            (Value::String(choice), _) => {
                choices.push(json!(choice));
                notes.extend(form["description"].as_str().map(|note| format!("`{choice}`: {note}")));
            }
            (_, Value::Array(undocumented)) => choices.extend(undocumented.iter().cloned()),
            _ => return,
        }
    }
    keys.shift_remove("oneOf");
    keys.insert("type".into(), json!("string"));
    keys.insert("enum".into(), json!(choices));
    keys.insert("description".into(), json!(notes.join(" ")));
}

/// Joins the lines that a doc comment was wrapped into, keeping paragraphs and list items.
fn unwrap_lines(comment: &str) -> String {
    let join =
        |paragraph: &str| paragraph.split("\n- ").map(|item| item.replace('\n', " ")).collect::<Vec<_>>();
    comment.split("\n\n").map(|paragraph| join(paragraph).join("\n- ")).collect::<Vec<_>>().join("\n\n")
}
