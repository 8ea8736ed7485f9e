//! Shows the background work of all extensions, and what it has cost.

use pi_common::jobs::Summary;
use pi_common::one_line;
use pi_sdk::prelude::*;

const ENTRY: &str = "process-status";
const CONVERSATION: &str = "conversation";

/// What `/ps` printed, in its two forms.
#[derive(Serialize, Deserialize)]
struct Listing {
    collapsed: String,
    expanded: String,
}

struct Job {
    item: work::Item,
    summary: Summary,
}

impl Job {
    fn all() -> Vec<Self> {
        let job = |(_, mut item): (String, work::Item)| {
            // Other extensions may put anything in `details`.
            let summary = item.details.take().and_then(|details| Summary::deserialize(details).ok());
            Self { item, summary: summary.unwrap_or_default() }
        };
        work::items().into_iter().map(job).collect()
    }

    fn line(&self) -> String {
        let Self { item, summary } = self;
        let state = match summary.state.as_str() {
            "" if item.running => "running",
            "" => "finished",
            state => state,
        };
        let mut fields = vec![item.id.clone(), item.kind.clone(), state.to_owned()];
        fields.extend(summary.tokens.map(|tokens| format!("{tokens} tokens")));
        fields.extend(summary.cost.map(|cost| format!("${cost:.4}")));
        fields.extend((!item.title.is_empty()).then(|| one_line(&item.title, 60)));
        fields.join(" · ")
    }
}

fn setup(pi: &mut Extension) {
    pi.optional(CONVERSATION, "To show what each job was asked to do, and to find the child agents' costs");
    pi.command("ps", "List background agents and terminals, or show one", async |id| show(id.trim()))
        .complete(async |typed| {
            let jobs = Job::all().into_iter().filter(|job| job.item.id.starts_with(&typed));
            Ok(jobs.map(|job| Completion::new(job.item.id).described(job.item.title)).collect())
        });
    pi.render(RowKind::Entry, ENTRY, |row| {
        let listing: Listing = row.entry.context("the row has no entry")?.data()?;
        let text = if row.expanded { listing.expanded } else { listing.collapsed };
        Ok(Some(text::wrap(&text::plain(&text), row.width)))
    });
    pi.tool("session_usage", async |_: NoArguments| {
        let usage = usage()?;
        Ok(ToolOutput::from(usage.to_string()).with_details(usage))
    })
    .description(
        "Get this session's cost so far in dollars: in all, for the main agent, and for its child agents.",
    );
}

fn usage() -> Result<Value> {
    let total = session::stats().cost;
    if !env::request(CONVERSATION) {
        return Ok(json!({"totalUsd": total}));
    }
    let records =
        session::entries()?.into_iter().filter(|entry| entry.kind == "usage").map(|entry| json!(entry.rest));
    let of_children = records.filter(|record| record["kind"] == "child_agent");
    let delegates = of_children
        .filter_map(|record| record["usage"]["cost"]["total"].as_f64())
        .fold(0.0, |sum, cost| sum + cost);
    Ok(json!({"totalUsd": total, "mainUsd": (total - delegates).max(0.0), "delegatesUsd": delegates}))
}

fn show(id: &str) -> Result<()> {
    // Without it the jobs are listed with no text.
    env::request(CONVERSATION);
    let listing = if id.is_empty() { overview() } else { detail(id)? };
    if env::info().mode == env::Mode::Tui {
        return session::append(ENTRY, listing);
    }
    ui::notify(listing.expanded);
    Ok(())
}

fn overview() -> Listing {
    let (active, finished): (Vec<_>, Vec<_>) = Job::all().into_iter().partition(|job| job.item.running);
    let lines = |jobs: &[Job]| jobs.iter().map(Job::line).collect::<Vec<_>>().join("\n");
    let active = if active.is_empty() { "Nothing is running.".to_owned() } else { lines(&active) };
    if finished.is_empty() {
        return Listing { collapsed: active.clone(), expanded: active };
    }
    let key = ui::keys_of("app.tools.expand").and_then(|keys| keys.into_iter().next());
    let hint = key.map(|key| format!(" ({key} shows them)")).unwrap_or_default();
    Listing {
        collapsed: format!("{active}\n{} finished{hint}", finished.len()),
        expanded: format!("{active}\n{}", lines(&finished)),
    }
}

fn detail(id: &str) -> Result<Listing> {
    let job = Job::all().into_iter().find(|job| job.item.id == id);
    let job = job.with_context(|| format!("Nothing has the id {id}. /ps lists the ids."))?;
    let text = format!("{}\n{}", job.line(), job.summary.detail).trim_end().to_owned();
    Ok(Listing { collapsed: text.clone(), expanded: text })
}

extension!(setup);
