//! The JSON that crosses the contract.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Declares structs in the shapes of pi's JSON: keys in camel case, and any of them may be absent.
macro_rules! shapes {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        #[allow(missing_docs, reason = "the fields are pi's; those whose names don't say enough have a comment")]
        $(#[$meta])*
        pub struct $name {
            $($(#[$field_meta])* #[serde(skip_serializing_if = "crate::json::is_default")] pub $field: $type,)*
        }
    )*};
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).with_context(|| format!("cannot read {}", std::any::type_name::<T>()))
}

/// Parses an answer whose shape the contract promises.
pub fn promised<T: DeserializeOwned>(json: &str) -> T {
    parse(json).unwrap_or_else(|error| panic!("pi broke the extension contract: {error:#}"))
}

/// Panics, as `json!` does, on the few values that JSON can't hold, such as a map with struct keys.
pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a value that JSON can hold")
}
