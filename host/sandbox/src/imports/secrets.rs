//! Takes what may be a secret out of settings and models, which any extension can read.

use serde::Serialize;
use serde_json::Value;
use url::Url;

/// A string under a key that ends in one of these is withheld.
const SECRET_ENDINGS: &[&str] = &["key", "token", "secret", "password", "cookie", "authorization"];
/// Whatever is under these keys is withheld.
const SECRET_KEYS: &[&str] = &["headers", "env", "httpproxy"];

/// `value` as JSON text, less its secrets.
pub(super) fn public_json(value: &impl Serialize) -> String {
    let mut value = serde_json::to_value(value).unwrap_or_default();
    withhold(&mut value);
    pi_protocol::json::to_string(&value)
}

fn withhold(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| !is_secret(key, value));
            fields.values_mut().for_each(withhold);
        }
        Value::Array(items) => items.iter_mut().for_each(withhold),
        Value::String(text) => {
            if let Some(bare) = without_login(text) {
                *text = bare;
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn is_secret(key: &str, value: &Value) -> bool {
    let key = key.to_ascii_lowercase();
    SECRET_KEYS.contains(&&*key)
        || value.is_string() && SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

/// Text that ends in a URL with a user name or password in it, such as a package source, without them.
fn without_login(text: &str) -> Option<String> {
    let (prefix, address) = text.split_at(text.find("https://").or_else(|| text.find("http://"))?);
    let mut url =
        Url::parse(address).ok().filter(|url| !url.username().is_empty() || url.password().is_some())?;
    url.set_username("").and_then(|()| url.set_password(None)).ok()?;
    Some(format!("{prefix}{url}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_headers_and_logins_in_addresses_are_withheld() {
        let settings = json!({
            "httpProxy": "http://proxy",
            "compaction": {"reserveTokens": 5},
            "search": {"apiKey": "k", "headers": {"a": "b"}, "url": "https://example.com/a"},
            "packages": ["git:https://ada:pw@example.com/kit"],
        });
        let public = json!({
            "compaction": {"reserveTokens": 5},
            "search": {"url": "https://example.com/a"},
            "packages": ["git:https://example.com/kit"],
        });
        assert_eq!(public_json(&settings), public.to_string());
    }
}
