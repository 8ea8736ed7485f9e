//! The session's tree, for `/tree`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi_protocol::theme::Token;
use pi_protocol::ui::Answer;
use pi_protocol::{Entry, EntryBody, Message, ToolCall, text_of};

use super::{DialogPanel, Panel, Picked, Picker, Row};
use crate::context::Context;
use crate::input::{Action, Input};
use crate::settings::TreeFilter;
use crate::text::{Block, format};
use crate::transcript::subject_of;

const FILTERS: [(TreeFilter, Action); 5] = [
    (TreeFilter::Default, Action::FilterDefault),
    (TreeFilter::NoTools, Action::FilterNoTools),
    (TreeFilter::UserOnly, Action::FilterUser),
    (TreeFilter::LabeledOnly, Action::FilterLabeled),
    (TreeFilter::All, Action::FilterAll),
];
/// Deeper branches are not indented further.
const MAX_INDENT: usize = 24;

/// What the user wants done with an entry.
#[derive(Debug, PartialEq)]
pub enum TreeChoice {
    GoTo(String),
    Label(String, Option<String>),
    Copy(String),
    Cancelled,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Prompt,
    Said,
    Tool,
    Bookkeeping,
}

struct Node {
    entry: Arc<Entry>,
    parent: Option<usize>,
    kind: Kind,
    summary: String,
    /// The text and when it was set.
    label: Option<(String, String)>,
    is_active: bool,
}

/// Every entry of a session, with the active branch first at each fork.
pub struct TreePicker {
    picker: Picker,
    nodes: Vec<Node>,
    /// The node on each row, and the row's parent.
    rows: Vec<(usize, Option<usize>)>,
    filter: TreeFilter,
    folded: HashSet<usize>,
    shows_label_times: bool,
    labelling: Option<(DialogPanel, usize)>,
}

impl TreePicker {
    pub fn new(entries: &[Arc<Entry>], leaf: Option<&str>, filter: TreeFilter, cwd: PathBuf) -> Self {
        use Action::*;
        let others: Vec<_> =
            FILTERS.iter().map(|(_, action)| *action).chain([FilterPrevious, TreeLabelTimes]).collect();
        let mut picker = Picker::new("", Vec::new())
            .with_actions(&[FilterNext, TreeLabel, TreeFold, TreeUnfold, CopyMessage], &others);
        (picker.keeps_order, picker.confirm_hint) = (true, Some("goes there"));
        let nodes = nodes(entries, leaf, &cwd);
        let leaf = nodes.iter().rposition(|node| node.is_active);
        let (rows, folded) = Default::default();
        let mut tree =
            Self { picker, nodes, rows, filter, folded, shows_label_times: false, labelling: None };
        tree.refresh(leaf);
        tree
    }

    fn passes(&self, node: &Node) -> bool {
        match self.filter {
            TreeFilter::Default => node.kind != Kind::Bookkeeping || node.label.is_some(),
            TreeFilter::NoTools => matches!(node.kind, Kind::Prompt | Kind::Said),
            TreeFilter::UserOnly => node.kind == Kind::Prompt,
            TreeFilter::LabeledOnly => node.label.is_some(),
            TreeFilter::All => true,
        }
    }

    /// Lists the nodes that pass the filter, and selects `focus` or its nearest listed ancestor.
    fn refresh(&mut self, focus: Option<usize>) {
        // For each node, the nearest one at or above it that is listed. Parents come before children.
        let mut nearest: Vec<Option<usize>> = Vec::with_capacity(self.nodes.len());
        let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let above = node.parent.and_then(|parent| nearest[parent]);
            if self.passes(node) {
                children.entry(above).or_default().push(index);
            }
            nearest.push(if self.passes(node) { Some(index) } else { above });
        }
        self.rows.clear();
        let mut rows = Vec::new();
        let mut stack = vec![(None, None, String::new(), String::new())];
        while let Some((node, parent_row, lead, indent)) = stack.pop() {
            let mut below = children.remove(&node).unwrap_or_default();
            let own_row = node.map(|_| rows.len());
            if let Some(node) = node {
                let is_folded = self.folded.contains(&node) && !below.is_empty();
                rows.push(self.row(node, lead, is_folded));
                self.rows.push((node, parent_row));
                below.retain(|_| !is_folded);
            }
            below.sort_by_key(|child| !self.nodes[*child].is_active);
            for (position, child) in below.iter().enumerate().rev() {
                let (branch, rail) = match position + 1 == below.len() {
                    _ if below.len() == 1 || indent.chars().count() > MAX_INDENT => ("", ""),
                    true => ("└ ", "  "),
                    false => ("├ ", "│ "),
                };
                stack.push((Some(*child), own_row, format!("{indent}{branch}"), format!("{indent}{rail}")));
            }
        }
        let shown =
            FILTERS.iter().find(|(filter, _)| *filter == self.filter).map_or("", |(_, action)| action.help());
        self.picker.title = format!("Session tree: {shown}");
        self.picker.set_rows(rows);
        let focus = focus.and_then(|node| nearest[node]);
        self.picker.select(self.rows.iter().position(|(node, _)| Some(*node) == focus).unwrap_or(0));
    }

    fn row(&self, node: usize, lead: String, is_folded: bool) -> Row {
        let Node { kind, summary, label, is_active, .. } = &self.nodes[node];
        let tag = label.as_ref().map(|(label, _)| format!("[{label}] ")).unwrap_or_default();
        let time = label.as_ref().filter(|_| self.shows_label_times).and_then(|(_, time)| time.get(..16));
        let mark = if is_folded {
            "▸ "
        } else if *is_active {
            "• "
        } else {
            "  "
        };
        let tone = match kind {
            _ if label.is_some() => Token::Warning,
            Kind::Prompt => Token::MdLink,
            Kind::Said => Token::Text,
            Kind::Tool | Kind::Bookkeeping => Token::Dim,
        };
        Row { lead: lead + mark, tone: Some(tone), ..Row::new(tag + summary, "") }
            .noted(time.unwrap_or_default().replace('T', " "))
    }

    fn act(&mut self, action: Action, row: Option<usize>) -> Option<TreeChoice> {
        let mut focus = row.map(|row| self.rows[row].0);
        let position = FILTERS.iter().position(|(filter, _)| *filter == self.filter).unwrap_or(0);
        match action {
            Action::FilterNext => self.filter = FILTERS[(position + 1) % FILTERS.len()].0,
            Action::FilterPrevious => self.filter = FILTERS[(position + FILTERS.len() - 1) % FILTERS.len()].0,
            Action::TreeLabelTimes => self.shows_label_times = !self.shows_label_times,
            Action::CopyMessage => return Some(TreeChoice::Copy(full_text(&self.nodes[focus?].entry))),
            Action::TreeLabel => {
                let label = self.nodes[focus?].label.as_ref().map_or("", |(label, _)| label);
                self.labelling = Some((DialogPanel::line("Label (empty removes it)", label, false), focus?));
            }
            Action::TreeFold | Action::TreeUnfold => {
                focus = Some(self.fold_or_move(row?, action == Action::TreeFold))
            }
            _ => {
                let chosen = FILTERS.iter().find(|(_, bound)| *bound == action)?.0;
                self.filter = if chosen == self.filter { TreeFilter::Default } else { chosen };
            }
        }
        self.refresh(focus);
        None
    }

    /// Folds or unfolds the branch that starts on `row`, or else moves to the start of the next branch up or down.
    fn fold_or_move(&mut self, row: usize, upward: bool) -> usize {
        let mut child_counts = vec![0; self.rows.len()];
        self.rows.iter().filter_map(|(_, parent)| *parent).for_each(|parent| child_counts[parent] += 1);
        let starts_branch = |row: &usize| self.rows[*row].1.is_none_or(|parent| child_counts[parent] > 1);
        let node = self.rows[row].0;
        let target = match upward {
            true if starts_branch(&row) && child_counts[row] > 0 && self.folded.insert(node) => row,
            true => (0..row).rfind(starts_branch).unwrap_or(0),
            false if self.folded.remove(&node) => row,
            false => (row + 1..self.rows.len()).find(starts_branch).unwrap_or(self.rows.len() - 1),
        };
        self.rows[target].0
    }
}

impl Panel for TreePicker {
    type Outcome = TreeChoice;

    fn input(&mut self, input: &Input, context: &Context) -> Option<TreeChoice> {
        if let Some((dialog, _)) = &mut self.labelling {
            let answer = dialog.input(input, context)?;
            let (_, node) = self.labelling.take()?;
            let Answer::Text(text) = answer? else { return None };
            let label = Some(text.trim().to_owned()).filter(|label| !label.is_empty());
            self.nodes[node].label = label.clone().map(|label| (label, pi_protocol::now_iso()));
            self.refresh(Some(node));
            return Some(TreeChoice::Label(self.nodes[node].entry.id.clone(), label));
        }
        match self.picker.input(input, context)? {
            Picked::Chose(row) => Some(TreeChoice::GoTo(self.nodes[self.rows[row].0].entry.id.clone())),
            Picked::Cancelled => Some(TreeChoice::Cancelled),
            Picked::Acted(action, row) => self.act(action, row),
            Picked::Moved(_) => None,
        }
    }

    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        match &mut self.labelling {
            Some((dialog, _)) => dialog.render(context, width, height),
            None => self.picker.render(context, width, height),
        }
    }
}

fn nodes(entries: &[Arc<Entry>], leaf: Option<&str>, cwd: &Path) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::with_capacity(entries.len());
    let mut by_id = HashMap::new();
    let mut calls = HashMap::new();
    for entry in entries {
        if let Some(reply) = entry.message().and_then(|message| message.as_assistant()) {
            calls.extend(reply.tool_calls().map(|call| (call.id.as_str(), call)));
        }
        if let EntryBody::Label { target_id, label } = &entry.body
            && let Some(target) = by_id.get(target_id.as_str()).copied()
        {
            let target: &mut Node = &mut nodes[target];
            target.label = label.clone().map(|label| (label, entry.timestamp.clone()));
        }
        let parent = entry.parent_id.as_deref().and_then(|id| by_id.get(id).copied());
        let (kind, summary) = describe(entry, &calls, cwd);
        by_id.insert(entry.id.as_str(), nodes.len());
        nodes.push(Node { entry: entry.clone(), parent, kind, summary, label: None, is_active: false });
    }
    let mut active = leaf.and_then(|id| by_id.get(id).copied());
    while let Some(index) = active {
        nodes[index].is_active = true;
        active = nodes[index].parent;
    }
    nodes
}

fn describe(entry: &Entry, calls: &HashMap<&str, &ToolCall>, cwd: &Path) -> (Kind, String) {
    let said = |kind, who: &str, text: &str| (kind, format!("{who}: {}", format::excerpt(text)));
    match &entry.body {
        EntryBody::Message { message } => match &**message {
            Message::User(user) => said(Kind::Prompt, "you", &user.content.text()),
            Message::Assistant(reply) if !reply.text().trim().is_empty() => {
                said(Kind::Said, "pi", &reply.text())
            }
            Message::Assistant(reply) if reply.is_unfinished() => {
                said(Kind::Said, "pi", reply.error_message.as_deref().unwrap_or("stopped"))
            }
            Message::Assistant(_) => said(Kind::Bookkeeping, "pi", "(calls tools)"),
            Message::ToolResult(result) => {
                let subject = calls
                    .get(result.tool_call_id.as_str())
                    .map(|call| subject_of(&call.name, &call.arguments, cwd));
                said(Kind::Tool, &result.tool_name, &subject.unwrap_or_default())
            }
            Message::BashExecution(run) => said(Kind::Said, "shell", &run.command),
            _ => (Kind::Bookkeeping, "system".into()),
        },
        EntryBody::Compaction(compaction) => said(Kind::Said, "compaction", &compaction.summary),
        EntryBody::BranchSummary(branch) => said(Kind::Said, "branch summary", &branch.summary),
        EntryBody::CustomMessage { custom_type, content, .. } => {
            said(Kind::Said, custom_type, &content.text())
        }
        EntryBody::ModelChange { model_id, .. } => said(Kind::Bookkeeping, "model", model_id),
        EntryBody::ThinkingLevelChange { thinking_level } => {
            said(Kind::Bookkeeping, "thinking", thinking_level.as_str())
        }
        EntryBody::Label { label, .. } => {
            said(Kind::Bookkeeping, "label", label.as_deref().unwrap_or("(removed)"))
        }
        EntryBody::SessionInfo { name } => {
            said(Kind::Bookkeeping, "name", name.as_deref().unwrap_or("(removed)"))
        }
        EntryBody::Custom { custom_type, .. } => said(Kind::Bookkeeping, "extension", custom_type),
        EntryBody::Usage(_) | EntryBody::ContextEdit { .. } | EntryBody::Other(_) => {
            (Kind::Bookkeeping, "record".into())
        }
    }
}

fn full_text(entry: &Entry) -> String {
    match &entry.body {
        EntryBody::Message { message } => match &**message {
            Message::Assistant(reply) => reply.text().into(),
            Message::ToolResult(result) => text_of(&result.content).into(),
            other => other.user_content().map(|content| content.text().into()).unwrap_or_default(),
        },
        EntryBody::Compaction(compaction) => compaction.summary.clone(),
        EntryBody::BranchSummary(branch) => branch.summary.clone(),
        EntryBody::CustomMessage { content, .. } => content.text().into(),
        _ => String::new(),
    }
}
