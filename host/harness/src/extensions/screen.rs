//! What a front end asks of the extensions: rows to draw, keys, suggestions and their state.

use std::sync::Arc;

use async_trait::async_trait;
use pi_policy::{Action, Permission};
use pi_protocol::{
    EntryBody, Message,
    client::{self, Error, ExtensionStatus, Result},
    extension::{Hook, Renderer, RowKind},
    json,
    ui::{Completion, Completions, Key, Renderable},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Extensions, guards::permitted, index::Index, member::Member};

/// The kinds of row that make up `item`, and the name that renderers know it by.
fn rows_of(item: &Renderable) -> Option<(&'static [RowKind], &str)> {
    match item {
        Renderable::Tool { name, output: None, .. } => Some((&[RowKind::ToolCall], name)),
        Renderable::Tool { name, .. } => Some((&[RowKind::ToolCall, RowKind::ToolResult], name)),
        Renderable::Message(message) => match &**message {
            Message::Custom(custom) => Some((&[RowKind::Message], &custom.custom_type)),
            _ => None,
        },
        Renderable::Entry(entry) => match &entry.body {
            EntryBody::Custom { custom_type, .. } => Some((&[RowKind::Entry], custom_type)),
            _ => None,
        },
        Renderable::Markdown { .. } => None,
    }
}

fn renderers<'a>(
    index: &'a Index,
    kind: RowKind,
    name: &'a str,
) -> impl Iterator<Item = &'a (Arc<Member>, Renderer)> {
    let draws =
        move |renderer: &Renderer| renderer.kind == kind && (renderer.name == name || renderer.name == "*");
    index.renderers.iter().filter(move |(_, renderer)| draws(renderer))
}

fn row(item: &Renderable, kind: RowKind, expanded: bool) -> Value {
    let mut row = match item {
        Renderable::Tool { call_id, name, args, output, partial } => {
            let is_error = output.as_ref().is_some_and(|output| output.is_error);
            let result = output.as_ref().filter(|_| kind == RowKind::ToolResult);
            json!({ "toolCallId": call_id, "toolName": name, "args": args, "result": result, "isPartial": partial, "isError": is_error })
        }
        Renderable::Message(message) => json!({ "message": message }),
        Renderable::Entry(entry) => json!({ "entry": entry }),
        Renderable::Markdown { .. } => json!({}),
    };
    row["expanded"] = expanded.into();
    row
}

impl Extensions {
    /// Has the first extension that may draw a row draw it.
    async fn draw(&self, kind: RowKind, name: &str, row: &str, columns: u16) -> Option<Vec<String>> {
        let index = self.index();
        let candidates: Vec<_> = renderers(&index, kind, name).collect();
        for (member, renderer) in candidates {
            let is_own = match kind {
                RowKind::ToolCall | RowKind::ToolResult => {
                    index.tools.get(name).is_some_and(|(owner, _)| Arc::ptr_eq(owner, member))
                }
                RowKind::Message | RowKind::Entry => self.may_draw_type(member, name),
            };
            const WHAT: &str = "draw rows that are not its own";
            if is_own
                || member.may(Action::Ui(WHAT)).await.is_ok()
                    && member.may(Action::Conversation(WHAT)).await.is_ok()
            {
                let drawn = async {
                    member.listener()?.render(self.stage.lasting_call(), renderer, row, columns).await
                };
                if let Ok(Some(lines)) = drawn.await.inspect_err(|fault| member.failed("render", fault)) {
                    return Some(lines);
                }
            }
        }
        None
    }

    async fn rewrite_markdown(&self, text: &str, message_type: &str, columns: u16) -> Option<String> {
        #[derive(Deserialize)]
        struct Answer {
            markdown: String,
        }

        let (index, call) = (self.index(), self.stage.lasting_call());
        let mut rewritten = None;
        for member in permitted(&index, Hook::Markdown).await {
            let markdown = rewritten.as_deref().unwrap_or(text);
            let event = json!({ "markdown": markdown, "messageType": message_type, "isStreaming": false, "availableWidth": columns });
            let answer =
                member.answer_or_report::<Answer>(&call, Hook::Markdown, &json::to_string(&event)).await;
            rewritten = answer.map(|answer| answer.markdown).or(rewritten);
        }
        rewritten
    }
}

#[async_trait]
impl client::Extensions for Extensions {
    fn extensions(&self) -> Vec<ExtensionStatus> {
        self.statuses()
    }

    async fn restart_extension(&self, name: &str) -> Result<()> {
        self.restart(name).await
    }

    async fn revoke(&self, name: &str, permission: &str) -> Result<()> {
        self.take_back(name, &permission.parse::<Permission>().map_err(Error::new)?).await
    }

    fn shortcuts(&self) -> Vec<(String, String)> {
        self.index()
            .shortcuts
            .iter()
            .map(|(key, (_, offer))| (key.clone(), offer.description.clone()))
            .collect()
    }

    async fn run_shortcut(&self, key: &str) {
        self.press_shortcut(key).await;
    }

    async fn complete_argument(&self, command: &str, prefix: &str) -> Vec<Completion> {
        self.suggest_arguments(command, prefix).await
    }

    async fn complete(&self, text_before_cursor: &str) -> Option<Completions> {
        let (index, call) = (self.index(), self.stage.lasting_call());
        for member in permitted(&index, Hook::Autocomplete).await {
            let lines: Vec<_> = text_before_cursor.split('\n').collect();
            // Scripts index strings in UTF-16 units.
            let column = lines.last().map_or(0, |line| line.encode_utf16().count());
            let event = json::to_string(
                &json!({ "lines": lines, "cursorLine": lines.len() - 1, "cursorCol": column }),
            );
            if let Some(found) = member.answer_or_report(&call, Hook::Autocomplete, &event).await {
                return Some(found);
            }
        }
        None
    }

    fn has_renderer(&self, item: &Renderable) -> bool {
        let index = self.index();
        match rows_of(item) {
            Some((kinds, name)) => kinds.iter().any(|&kind| renderers(&index, kind, name).next().is_some()),
            None => matches!(item, Renderable::Markdown { .. }) && self.has_hook(Hook::Markdown),
        }
    }

    async fn render(&self, item: Renderable, columns: u16, expanded: bool) -> Option<Vec<String>> {
        if let Renderable::Markdown { text, message_type } = &item {
            let markdown = self.rewrite_markdown(text, message_type, columns).await?;
            return Some(markdown.lines().map(str::to_owned).collect());
        }
        let (kinds, name) = rows_of(&item)?;
        let mut parts = Vec::new();
        for &kind in kinds {
            parts.push((
                kind,
                self.draw(kind, name, &json::to_string(&row(&item, kind, expanded)), columns).await,
            ));
        }
        let any_drawn = parts.iter().any(|(_, lines)| lines.is_some());
        let lines = parts
            .into_iter()
            .flat_map(|(kind, lines)| lines.unwrap_or_else(|| plain_row(&item, kind, expanded)));
        any_drawn.then(|| lines.collect())
    }

    fn wants_keys(&self) -> bool {
        self.has_hook(Hook::TerminalInput)
    }

    async fn filter_key(&self, mut key: Key) -> Option<Key> {
        #[derive(Deserialize)]
        struct Answer {
            #[serde(default)]
            consume: bool,
            data: Option<String>,
        }

        let (index, call) = (self.index(), self.stage.lasting_call());
        // No question is asked here: its answer would have to come through this very filter.
        for member in index.hooks(Hook::TerminalInput).iter().filter(|it| it.clearance.holds(&Permission::Ui))
        {
            let event = json::to_string(&json!({ "name": key.name, "data": key.raw }));
            match member.answer_or_report(&call, Hook::TerminalInput, &event).await {
                Some(Answer { consume: true, .. }) => return None,
                Some(Answer { data: Some(data), .. }) if data != key.raw => {
                    key = Key { name: "paste".into(), raw: data }
                }
                _ => {}
            }
        }
        Some(key)
    }

    fn display_changed(&self) {
        let Some(ui) = self.stage.ui() else { return };
        let (width, height) = ui.size();
        self.post("resize", || json!({ "width": width, "height": height }));
        self.post("theme_change", || json!({}));
    }
}

/// The half of a tool's row that its extension left to pi.
fn plain_row(item: &Renderable, kind: RowKind, expanded: bool) -> Vec<String> {
    const FOLDED_LINES: usize = 10;
    match (item, kind) {
        (Renderable::Tool { output: Some(output), .. }, RowKind::ToolResult) => {
            let limit = if expanded { usize::MAX } else { FOLDED_LINES };
            pi_protocol::text_of(&output.content).lines().take(limit).map(str::to_owned).collect()
        }
        (Renderable::Tool { name, .. }, _) => vec![name.clone()],
        _ => Vec::new(),
    }
}
