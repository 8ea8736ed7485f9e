//! Runs and children as text, for the model and for the screen.

use std::rc::Rc;

use pi_sdk::prelude::*;

use crate::child::{Child, Line, Status};
use crate::fleet::Run;

const MAX_WIDGET_ROWS: usize = 6;

fn status_name(status: Status) -> String {
    format!("{status:?}").to_lowercase()
}

/// One line: the agent, what it is doing, its tokens and its time.
pub fn row(child: &Child) -> String {
    let progress = child.progress.borrow();
    let doing = progress.tool.clone().unwrap_or_else(|| status_name(progress.status));
    let mut row = format!("{} {} · {doing}", child.id, child.job.agent);
    if let Some(started) = progress.started {
        let seconds =
            progress.ended.unwrap_or_else(time::now).duration_since(started).unwrap_or_default().as_secs();
        let tokens = match progress.state.tokens.total {
            few @ ..1000 => few.to_string(),
            many => format!("{:.1}k", many as f64 / 1000.0),
        };
        row += &format!(" · {tokens} tokens · {}:{:02}", seconds / 60, seconds % 60);
    }
    text::plain(&row)
}

pub fn rows<'a>(children: impl IntoIterator<Item = &'a Rc<Child>>) -> String {
    children.into_iter().map(|child| row(child)).collect::<Vec<_>>().join("\n")
}

/// The summary beside the editor; nothing when no child is active.
pub fn widget(active: &[Rc<Child>]) -> Vec<String> {
    if active.is_empty() {
        return Vec::new();
    }
    let theme = Theme::current();
    let title = theme.fg(Color::Accent, format!("Subagents: {} active", active.len()));
    let rows =
        active.iter().take(MAX_WIDGET_ROWS).map(|child| theme.fg(Color::Muted, format!("  {}", row(child))));
    std::iter::once(title + &theme.fg(Color::Dim, " · /subagents-fleet")).chain(rows).collect()
}

/// Every child's outcome, in the order they were given. It is an error if none succeeded, or a chain broke.
pub fn result(run: &Run) -> ToolOutput {
    let text = run.children().map(|child| outcome(child)).collect::<Vec<_>>().join("\n\n");
    let is_error = !run.stages.last().into_iter().flatten().any(|child| child.status() == Status::Done);
    ToolOutput { is_error, ..text.into() }.with_details(details(run))
}

pub fn outcome(child: &Child) -> String {
    let progress = child.progress.borrow();
    let mut parts = vec![format!("## {} ({}): {}", child.job.agent, child.id, status_name(progress.status))];
    parts.extend(progress.error.as_ref().map(|error| format!("Reason: {error}")));
    match progress.status {
        _ if progress.output.is_empty() => {}
        Status::Done => parts.push(progress.output.clone()),
        _ => parts.push(format!("Last output:\n{}", progress.output)),
    }
    parts.extend(progress.notes.iter().cloned());
    parts.join("\n\n")
}

/// The figures of a run, for clients and other extensions.
pub fn details(run: &Run) -> Value {
    let states = || run.children().map(|child| child.progress.borrow().state.clone());
    json!({
        "runId": run.id,
        "detail": rows(run.children()),
        "tokens": states().map(|state| state.tokens.total).sum::<u64>(),
        "cost": states().map(|state| state.cost).sum::<f64>(),
        "children": run.children().map(|child| child.saved()).collect::<Vec<_>>(),
    })
}

/// What a child has said and done, a line each. Without `detail`, a call takes one line and its result none.
pub fn transcript(child: &Child, detail: bool) -> Vec<String> {
    let progress = child.progress.borrow();
    let texts = progress.transcript.iter().filter_map(|line| match line {
        Line::Prompt(text) => Some(format!("> {text}")),
        Line::Reply(text) => Some(text.clone()),
        Line::Call(call) => {
            Some(format!("→ {}", if detail { call.clone() } else { text::truncate(call, 76) }))
        }
        Line::Result(text) => detail.then(|| format!("← {text}")),
    });
    let texts = texts.chain(progress.error.as_ref().map(|error| format!("Failed: {error}")));
    texts.flat_map(|text| text::plain(&text).lines().map(str::to_owned).collect::<Vec<_>>()).collect()
}
