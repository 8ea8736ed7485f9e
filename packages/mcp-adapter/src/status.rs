//! The state of the servers, in words.

use std::fmt;
use std::path::PathBuf;

use pi_sdk::prelude::*;

use crate::names;
use crate::servers::Pool;

pub const NO_SERVERS: &str = "No MCP server is configured. Add one with `pi mcp add` or /mcp setup.";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Connected,
    Idle,
    NeedsAuth,
    Failed,
    Disabled,
}

#[derive(Serialize)]
pub struct Report {
    pub name: String,
    pub state: State,
    /// `None` until it has connected once.
    pub tools: Option<Vec<String>>,
    pub source: PathBuf,
    pub description: Option<String>,
    pub error: Option<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.state {
            State::Connected => "connected",
            State::Idle => "starts at first use",
            State::NeedsAuth => "needs a sign-in",
            State::Failed => "failed",
            State::Disabled => "disabled",
        };
        write!(formatter, "{}: {state}", self.name)?;
        match self.tools.as_ref().map(Vec::len) {
            Some(1) => write!(formatter, ", 1 tool"),
            Some(count) => write!(formatter, ", {count} tools"),
            None => Ok(()),
        }
    }
}

pub fn reports(pool: &Pool) -> Vec<Report> {
    let offered = names::offered(pool);
    let reports = pool.servers.iter().map(|server| {
        let (state, error) = server.state();
        let own = offered.iter().filter(|tool| tool.server.name() == server.name());
        let is_known = state != State::Disabled && server.catalogue().is_some();
        Report {
            name: server.name().to_owned(),
            state,
            tools: is_known.then(|| own.map(|tool| tool.name.clone()).collect()),
            source: server.listed.source.clone(),
            description: server.listed.definition.description.clone(),
            error,
        }
    });
    reports.collect()
}

/// A line for each server, with what is wrong.
pub fn overview(pool: &Pool) -> String {
    let mut lines = Vec::new();
    for report in reports(pool) {
        lines.push(report.to_string());
        let notes = report.description.iter().chain(&report.error).flat_map(|note| note.lines());
        lines.extend(notes.map(|line| format!("  {line}")));
    }
    lines.extend(pool.problems.iter().cloned());
    if lines.is_empty() { NO_SERVERS.into() } else { lines.join("\n") }
}

/// Counts the connected servers in the footer.
pub fn show() {
    let pool = Pool::current();
    match pool.enabled().filter(|server| server.state().0 == State::Connected).count() {
        0 => ui::clear_status("mcp"),
        connected => ui::set_status("mcp", format!("MCP {connected}/{}", pool.enabled().count())),
    }
}
