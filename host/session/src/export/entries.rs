//! How each kind of entry looks in the page.

use std::collections::HashMap;

use pi_protocol::{
    AssistantMessage, BashExecution, Block, Content, Entry, EntryBody, Image, Message, StopReason,
    SystemMessage, ToolCall, ToolResultMessage, json, text::plain, text_of,
};
use serde_json::Value;

use super::{
    code::{self, Highlighter},
    escape::Text,
    markdown,
};

/// Output with more lines than this starts folded.
const UNFOLDED_LINES: usize = 16;
const GIST_CHARS: usize = 100;

/// An entry as the page shows it.
pub struct Shown {
    /// Its CSS class, by which the page also filters.
    pub kind: &'static str,
    /// Who or what it is from. Plain text.
    pub title: String,
    /// One line for the outline. Plain text.
    pub gist: String,
    pub html: String,
}

impl Shown {
    fn new(kind: &'static str, title: &str, gist: &str, html: String) -> Self {
        let gist =
            gist.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(GIST_CHARS).collect();
        Self { kind, title: title.into(), gist, html }
    }

    fn note(title: &str, text: &str) -> Self {
        Self::new("note", title, text, verbatim(text))
    }
}

pub struct Renderer<'a> {
    highlighter: Highlighter,
    /// The calls so far, by id: a result is shown in the light of its call.
    calls: HashMap<&'a str, &'a ToolCall>,
}

impl<'a> Renderer<'a> {
    pub fn new() -> Self {
        Self { highlighter: Highlighter::new(), calls: HashMap::new() }
    }

    /// `None` for bookkeeping that a reader has no use for. Call it for entries in file order.
    pub fn show(&mut self, entry: &'a Entry) -> Option<Shown> {
        Some(match &entry.body {
            EntryBody::Message { message } => return self.message(message),
            EntryBody::ModelChange { provider, model_id } => {
                Shown::note("Model", &format!("{provider}/{model_id}"))
            }
            EntryBody::ThinkingLevelChange { thinking_level } => {
                Shown::note("Thinking level", thinking_level.as_str())
            }
            EntryBody::Compaction(compaction) => self
                .summary(&format!("Compacted from {} tokens", compaction.tokens_before), &compaction.summary),
            EntryBody::BranchSummary(branch) => self.summary("Summary of another branch", &branch.summary),
            EntryBody::CustomMessage { custom_type, content, display: true, .. } => {
                self.custom(custom_type, content)
            }
            _ => return None,
        })
    }

    fn message(&mut self, message: &'a Message) -> Option<Shown> {
        Some(match message {
            Message::System(system) => self.system(system),
            Message::User(user) => {
                let text = user.content.text();
                Shown::new("user", "User", &text, verbatim(&text) + &images(&user.content.blocks()))
            }
            Message::Assistant(reply) => self.reply(reply),
            Message::ToolResult(result) => self.result(result),
            Message::BashExecution(run) => self.command(run),
            Message::Custom(custom) if custom.display => self.custom(&custom.custom_type, &custom.content),
            _ => return None,
        })
    }

    fn markdown(&self, text: &str) -> String {
        markdown::render(text, &self.highlighter)
    }

    fn system(&self, system: &SystemMessage) -> Shown {
        let mut html = folded("Prompt", &verbatim(&system.text()));
        if !system.tools_added.is_empty() {
            let describe =
                |name, description| format!("<dt>{}</dt><dd>{}</dd>", Text(name), Text(description));
            let tools: String =
                system.tools_added.iter().map(|tool| describe(&tool.name, &tool.description)).collect();
            html += &folded("Tools", &format!("<dl>{tools}</dl>"));
        }
        Shown::new("note", "System", "prompt and tools", html)
    }

    fn summary(&self, title: &str, summary: &str) -> Shown {
        Shown::new("summary", title, summary, folded("Summary", &self.markdown(summary)))
    }

    fn custom(&self, custom_type: &str, content: &Content) -> Shown {
        let text = content.text();
        Shown::new("summary", custom_type, &text, self.markdown(&text) + &images(&content.blocks()))
    }

    fn reply(&mut self, reply: &'a AssistantMessage) -> Shown {
        self.calls.extend(reply.tool_calls().map(|call| (call.id.as_str(), call)));
        let block = |block: &Block| match block {
            Block::Text(block) => self.markdown(&block.text),
            Block::Thinking(block) if !block.thinking.is_empty() => {
                format!(
                    r#"<div class="thinking">{}</div>"#,
                    folded("Thinking", &self.markdown(&block.thinking))
                )
            }
            Block::ToolCall(call) => self.call(call),
            Block::Image(picture) => image(picture),
            Block::Thinking(_) | Block::Other(_) => String::new(),
        };
        let mut html: String = reply.content.iter().map(block).collect();
        let problem = match reply.stop_reason {
            StopReason::Aborted => Some("Aborted"),
            StopReason::Length => Some("Cut off at the length limit"),
            StopReason::Error => Some(reply.error_message.as_deref().unwrap_or("Failed")),
            _ => None,
        };
        html.extend(problem.map(failure));
        let text = reply.text();
        match reply.tool_calls().next().filter(|_| text.trim().is_empty()) {
            Some(call) => Shown::new("tool", "Assistant", &format!("{} {}", call.name, subject(call)), html),
            None => Shown::new(
                "assistant",
                "Assistant",
                if text.is_empty() { problem.unwrap_or_default() } else { &text },
                html,
            ),
        }
    }

    fn call(&self, call: &ToolCall) -> String {
        let mut rest = call.arguments.as_object().cloned().unwrap_or_default();
        let mut take =
            |key| rest.get(key).is_some_and(Value::is_string).then(|| rest.shift_remove(key)).flatten();
        let path = take("path").unwrap_or_default();
        let path = path.as_str().unwrap_or_default();
        let mut body = match (call.name.as_str(), take("command"), take("content")) {
            ("bash", Some(Value::String(command)), None) => self.output(&command, "bash"),
            ("write", None, Some(Value::String(content))) => self.output(&content, path),
            (_, command, content) => {
                rest.extend(
                    [("command", command), ("content", content)]
                        .into_iter()
                        .filter_map(|(key, value)| Some((key.into(), value?))),
                );
                String::new()
            }
        };
        if !rest.is_empty() {
            let arguments = json::to_string(&rest);
            body += &match arguments.len() {
                ..=GIST_CHARS => self.highlighter.block(&arguments, "json"),
                _ => {
                    folded("Arguments", &self.highlighter.block(&format!("{:#}", Value::from(rest)), "json"))
                }
            };
        }
        format!(
            r#"<div class="call"><b>{}</b> <span class="path">{}</span>{body}</div>"#,
            Text(&call.name),
            Text(path)
        )
    }

    fn result(&self, result: &ToolResultMessage) -> Shown {
        let call = self.calls.get(result.tool_call_id.as_str());
        let text = text_of(&result.content);
        let pictures = images(&result.content);
        let is_file = result.tool_name == "read" && !result.is_error && pictures.is_empty();
        let language = call.filter(|_| is_file).and_then(|call| call.arguments["path"].as_str());
        let body = match result.details.as_ref().and_then(|details| details["diff"].as_str()) {
            Some(diff) if !result.is_error => code::diff(diff),
            _ => self.output(&text, language.unwrap_or_default()),
        };
        let kind = if result.is_error { "tool result failed" } else { "tool result" };
        let title = format!("{} {}", result.tool_name, if result.is_error { "failed" } else { "result" });
        Shown::new(kind, &title, &text, body + &pictures)
    }

    fn command(&self, run: &BashExecution) -> Shown {
        let mut html = self.output(&run.command, "bash") + &self.output(&run.result.output, "");
        match run.result.exit_code {
            _ if run.result.cancelled => html += &failure("Cancelled"),
            Some(code) if code != 0 => html += &failure(&format!("Exit code {code}")),
            _ => {}
        }
        Shown::new("user", "Command", &run.command, html)
    }

    fn output(&self, text: &str, language: &str) -> String {
        let block = self.highlighter.block(plain(text).trim_end(), language);
        match text.lines().count() {
            0 => String::new(),
            1..=UNFOLDED_LINES => block,
            lines => folded(&format!("{lines} lines"), &block),
        }
    }
}

/// What a call is about, for the outline.
fn subject(call: &ToolCall) -> &str {
    ["command", "pattern", "path"].iter().find_map(|key| call.arguments[key].as_str()).unwrap_or_default()
}

fn verbatim(text: &str) -> String {
    format!(r#"<p class="verbatim">{}</p>"#, Text(text))
}

fn failure(text: &str) -> String {
    format!(r#"<p class="verbatim failure">{}</p>"#, Text(text))
}

fn folded(caption: &str, html: &str) -> String {
    format!("<details><summary>{}</summary>{html}</details>", Text(caption))
}

fn images(blocks: &[Block]) -> String {
    blocks.iter().filter_map(Block::as_image).map(image).collect()
}

fn image(image: &Image) -> String {
    format!(r#"<img alt="Image" src="data:{};base64,{}">"#, Text(&image.mime_type), Text(&image.data))
}
