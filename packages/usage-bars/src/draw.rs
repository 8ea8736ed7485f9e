//! Figures as text.

use pi_sdk::prelude::*;

use crate::cache::Record;
use crate::usage::{CREDITS, Limit, MONTH, SESSION, WEEK};

const FOOTER_CELLS: usize = 8;
const OVERVIEW_CELLS: usize = 16;

/// The footer's line: the fullest form that fits in `width`.
pub fn status(theme: &Theme, name: &str, record: &Record, width: usize) -> Option<String> {
    let Some(usage) = &record.usage else {
        return record
            .error
            .as_ref()
            .map(|_| theme.fg(Color::Dim, format!("{name} usage unavailable: see /usage")));
    };
    let line = |(bars, countdowns): (bool, bool)| {
        let mut parts = vec![title(name, record)];
        for limit in &usage.limits {
            parts.push(theme.fg(Color::Muted, &limit.label));
            parts.extend(bars.then(|| bar(theme, limit, FOOTER_CELLS)));
            parts.push(percent(theme, limit));
            parts.extend(reset(theme, limit).filter(|_| countdowns));
        }
        parts.extend(record.is_stale().then(|| theme.fg(Color::Warning, "stale")));
        parts.join(" ")
    };
    let fitting = [(true, true), (true, false)].map(line).into_iter().find(|line| text::width(line) <= width);
    Some(fitting.unwrap_or_else(|| line((false, false))))
}

/// The lines of one account in `/usage`.
pub fn section(theme: &Theme, name: &str, record: &Record, is_active: bool) -> Vec<String> {
    let mut heading = vec![theme.bold(title(name, record))];
    heading.extend(is_active.then(|| theme.fg(Color::Success, "✓")));
    heading.extend((record.usage.is_some() && record.is_stale()).then(|| theme.fg(Color::Warning, "stale")));
    let mut lines = vec![heading.join(" ")];
    for limit in record.usage.iter().flat_map(|usage| &usage.limits) {
        let label = match limit.label.as_str() {
            SESSION => "Session",
            WEEK => "Week",
            MONTH => "Month",
            CREDITS => "Credits",
            model => model,
        };
        let mut parts =
            vec![format!("  {label:7}"), bar(theme, limit, OVERVIEW_CELLS), percent(theme, limit)];
        parts.extend(reset(theme, limit));
        lines.push(parts.join(" "));
    }
    lines.extend(record.usage.iter().flat_map(|usage| &usage.note).map(|note| format!("  {note}")));
    match &record.error {
        Some(error) => lines.push(theme.fg(Color::Error, format!("  {}", one_line(error)))),
        None if record.usage.is_none() => lines.push(theme.fg(Color::Dim, "  Asking…")),
        None => {}
    }
    lines
}

fn title(name: &str, record: &Record) -> String {
    match record.usage.as_ref().and_then(|usage| usage.plan.as_deref()).map(one_line) {
        Some(plan) if plan.to_lowercase().starts_with(&name.to_lowercase()) => plan,
        Some(plan) => format!("{name} {plan}"),
        None => name.to_owned(),
    }
}

/// What a server wrote stays text.
fn one_line(text: &str) -> String {
    text::plain(text).replace('\n', " ")
}

fn color(limit: &Limit) -> Color {
    match limit.percent {
        ..70.0 => Color::Success,
        ..90.0 => Color::Warning,
        _ => Color::Error,
    }
}

fn bar(theme: &Theme, limit: &Limit, cells: usize) -> String {
    let filled = ((limit.percent / 100.0 * cells as f64).round() as usize).min(cells);
    theme.fg(color(limit), "█".repeat(filled)) + &theme.fg(Color::Dim, "░".repeat(cells - filled))
}

fn percent(theme: &Theme, limit: &Limit) -> String {
    let decimals = match limit.percent {
        _ if limit.label == CREDITS => 2,
        0.05..0.95 => 1,
        _ => 0,
    };
    theme.fg(color(limit), format!("{:.decimals$}%", limit.percent))
}

fn reset(theme: &Theme, limit: &Limit) -> Option<String> {
    Some(theme.fg(Color::Dim, format!("⟳ {}", countdown(limit.resets_at?))))
}

/// The time until an instant, in its two largest units.
pub fn countdown(instant: u64) -> String {
    let seconds = instant.saturating_sub(time::now_ms()) / 1000;
    match (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60) {
        _ if seconds == 0 => "now".into(),
        (0, 0, 0) => "<1m".into(),
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, 0) => format!("{hours}h"),
        (0, hours, minutes) => format!("{hours}h {minutes}m"),
        (days, 0, _) => format!("{days}d"),
        (days, hours, _) => format!("{days}d {hours}h"),
    }
}
