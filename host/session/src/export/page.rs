//! Puts the page together. Everything is rendered here; the script only shows and hides.

use std::{
    collections::{HashMap, HashSet},
    iter::successors,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use pi_protocol::SessionStats;
use sha2::{Digest, Sha256};

use super::{
    entries::{Renderer, Shown},
    escape::Text,
    outline::{self, Row},
};
use crate::Session;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const MAX_INDENT: usize = 12;

/// An entry that the page shows. The page knows it by its position, so ids never reach an attribute.
struct Item {
    shown: Shown,
    parent: Option<usize>,
    time: String,
    labels: Vec<String>,
}

/// The whole tree as one page, opened at the current branch.
pub fn html(session: &Session) -> String {
    let (items, leaf) = items(session);
    let parents: Vec<_> = items.iter().map(|item| item.parent).collect();
    let current: HashSet<_> = successors(leaf, |&node| parents[node]).collect();
    let outline: String = outline::rows(&parents)
        .iter()
        .map(|row| link(row, &items[row.node], current.contains(&row.node)))
        .collect();
    let articles: String =
        items.iter().enumerate().map(|(node, item)| article(node, item, current.contains(&node))).collect();
    format!(
        include_str!("page.html"),
        title = Text(session.name().unwrap_or("pi session")),
        facts = facts(session),
        outline = outline,
        articles = articles,
        style = STYLE,
        script = SCRIPT,
        script_hash = BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
    )
}

/// The items, and the one at the leaf. An entry that isn't shown hands its children and label to the item above it.
fn items(session: &Session) -> (Vec<Item>, Option<usize>) {
    let entries = session.entries();
    let mut renderer = Renderer::new();
    let mut items = Vec::new();
    let mut nodes: HashMap<&str, Option<usize>> = HashMap::new();
    for entry in &entries {
        let parent = entry.parent_id.as_deref().and_then(|parent| *nodes.get(parent)?);
        let node = renderer.show(entry).map(|shown| {
            items.push(Item { shown, parent, time: short_time(&entry.timestamp), labels: Vec::new() });
            items.len() - 1
        });
        nodes.insert(&entry.id, node.or(parent));
    }
    for (id, label) in session.labels() {
        if let Some(&Some(node)) = nodes.get(id.as_str()) {
            items[node].labels.push(label.text);
        }
    }
    (items, session.leaf().and_then(|leaf| *nodes.get(leaf)?))
}

fn short_time(iso: &str) -> String {
    iso.get(.."2000-01-01T00:00".len()).map(|time| time.replace('T', " ") + " UTC").unwrap_or_default()
}

fn labels(item: &Item) -> String {
    item.labels.iter().map(|label| format!("<mark>{}</mark> ", Text(label))).collect()
}

fn link(row: &Row, item: &Item, is_current: bool) -> String {
    format!(
        "<a href=\"#e{}\" class=\"{}{}{}\" style=\"--depth:{}\">{}<b>{}</b> {}</a>\n",
        row.node,
        item.shown.kind,
        if is_current { " current" } else { "" },
        if row.starts_branch { " branch" } else { "" },
        row.depth.min(MAX_INDENT),
        labels(item),
        Text(&item.shown.title),
        Text(item.shown.gist.trim_end()),
    )
}

fn article(node: usize, item: &Item, is_current: bool) -> String {
    format!(
        "<article id=\"e{node}\" class=\"{}\"{}{}><header><b>{}</b> {}<a href=\"#e{node}\">{}</a></header>{}</article>\n",
        item.shown.kind,
        item.parent.map(|parent| format!(" data-parent=\"{parent}\"")).unwrap_or_default(),
        if is_current { "" } else { " hidden" },
        Text(&item.shown.title),
        labels(item),
        Text(&item.time),
        item.shown.html,
    )
}

fn facts(session: &Session) -> String {
    let SessionStats { user_messages, assistant_messages, tool_calls, tokens, cost, .. } = session.stats();
    let header = session.header();
    let model = session.context().model.map(|(provider, id)| format!("{provider}/{id}"));
    let facts = [
        ("Started", short_time(&header.timestamp)),
        ("Folder", header.cwd.clone()),
        ("Model", model.unwrap_or_default()),
        (
            "Messages",
            format!(
                "{user_messages} from the user, {assistant_messages} from the model; tool calls: {tool_calls}"
            ),
        ),
        (
            "Tokens",
            format!(
                "{} in, {} out, {} from cache; ${cost:.3}",
                tokens.input + tokens.cache_write,
                tokens.output,
                tokens.cache_read
            ),
        ),
    ];
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    known.map(|(name, value)| format!("<dt>{name}</dt><dd>{}</dd>", Text(value))).collect()
}
