//! Takes what may be a secret out of settings and models, which any extension can read.

use serde::Serialize;
use serde_json::Value;
use url::Url;

/// Text under a key that ends in one of these, or in its plural, is withheld.
const SECRET_ENDINGS: &[&str] =
    &["key", "token", "secret", "password", "passphrase", "cookie", "authorization", "credential"];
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
    SECRET_KEYS.contains(&&*key.to_ascii_lowercase()) || names_a_secret(key) && has_text(value)
}

fn names_a_secret(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    SECRET_ENDINGS.iter().any(|ending| key.strip_suffix('s').unwrap_or(&key).ends_with(ending))
}

/// Counts of tokens are no secret.
fn has_text(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(has_text),
        Value::Array(items) => items.iter().any(has_text),
        other => other.is_string(),
    }
}

/// Text that ends in a URL with a login or a key in it, such as a package source, without those.
fn without_login(text: &str) -> Option<String> {
    let before_scheme = text[..text.find("://")?].trim_end_matches(|it: char| it.is_ascii_alphanumeric());
    let mut url = Url::parse(&text[before_scheme.len()..]).ok()?;
    let (secret, public): (Vec<_>, Vec<_>) =
        url.query_pairs().into_owned().partition(|(key, _)| names_a_secret(key));
    if secret.is_empty() && url.username().is_empty() && url.password().is_none() {
        return None;
    }
    url.set_username("").and_then(|()| url.set_password(None)).ok()?;
    url.set_query(None);
    if !public.is_empty() {
        url.query_pairs_mut().extend_pairs(public);
    }
    Some(format!("{before_scheme}{url}"))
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
            "store": {"apiKeys": {"a": "k"}, "at": ["postgres://ada:pw@db/main", "https://db/?api_key=k&page=2"]},
        });
        let public = json!({
            "compaction": {"reserveTokens": 5},
            "search": {"url": "https://example.com/a"},
            "packages": ["git:https://example.com/kit"],
            "store": {"at": ["postgres://db/main", "https://db/?page=2"]},
        });
        assert_eq!(public_json(&settings), public.to_string());
    }
}
