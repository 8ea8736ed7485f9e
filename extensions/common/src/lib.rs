//! What several of the bundled extensions share. It uses only the public SDK.

pub mod jobs;

use std::any::TypeId;
use std::collections::BTreeSet;

use pi_sdk::prelude::*;

/// A duration as `42s`, `1m5s` or `2h3m`.
pub fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// The start of a text, as one unstyled line of at most `cells`.
pub fn one_line(text: &str, cells: usize) -> String {
    let start = text::plain(first_characters(text.trim_start(), cells * 4));
    text::truncate(&start.split_whitespace().collect::<Vec<_>>().join(" "), cells)
}

/// At most the first `count` characters of a text.
pub fn first_characters(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

#[derive(Default)]
struct Registered(BTreeSet<TypeId>);

/// Registers handlers at run time, unless this function has done so before.
///
/// A listener or hook in the set-up function starts the extension in every run. One added here costs nothing until then.
pub fn register_once<F: FnOnce(&mut Extension) + 'static>(register: F) -> Result<()> {
    let is_new = with_state(|Registered(known)| known.insert(TypeId::of::<F>()));
    if is_new { registry::add(register) } else { Ok(()) }
}

/// A message as plain text under its role, with its tool calls. Each part is cut to `limit` characters.
pub fn describe(message: &Message, limit: usize) -> String {
    let cut = |text: &str| match first_characters(text, limit) {
        start if start.len() < text.len() => format!("{start}…"),
        whole => whole.to_owned(),
    };
    let parts = message.content.iter().filter_map(|part| match part {
        Part::Text { text, .. } => Some(cut(text)),
        Part::ToolCall { name, arguments, .. } => Some(cut(&format!("calls {name} {arguments}"))),
        Part::Image { .. } => Some("(an image)".to_owned()),
        Part::Thinking { .. } | Part::Other(_) => None,
    });
    let body = parts.collect::<Vec<_>>().join("\n");
    let field = |key: &str| cut(message.rest.get(key).and_then(Value::as_str).unwrap_or_default());
    match message.role {
        Role::User => format!("[user] {body}"),
        Role::Assistant => format!("[assistant] {body}"),
        Role::ToolResult => format!("[result of {}] {body}", message.tool_name),
        Role::BashExecution => format!("[user ran {}] {}", field("command"), field("output")),
        Role::BranchSummary | Role::CompactionSummary => format!("[earlier summary] {}", message.summary),
        Role::System | Role::Custom | Role::Other(_) => format!("[note] {body}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_use_their_two_largest_units() {
        let texts = [0, 59, 65, 3599, 7380].map(|seconds| brief(Duration::from_secs(seconds)));
        assert_eq!(texts, ["0s", "59s", "1m5s", "59m59s", "2h3m"]);
    }
}
