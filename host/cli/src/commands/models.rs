//! `pi --list-models`.

use std::io::{Write, stdout};
use std::process::ExitCode;

use pi_protocol::{Model, text};
use pi_providers::Registry;

const HEADINGS: [&str; 6] = ["provider", "model", "context", "max-out", "thinking", "images"];

/// Prints the models that have credentials, or those of them that fit `search`.
pub fn list(registry: &Registry, search: &str) -> anyhow::Result<ExitCode> {
    let mut models = registry.available();
    let output = if let (true, Err(advice)) = (models.is_empty(), registry.default_model(None)) {
        format!("{advice}\n")
    } else {
        models.retain(|model| fits(model, search));
        models.sort_by_cached_key(|model| {
            let rank = model.extra.get("rank").and_then(|rank| rank.as_i64()).unwrap_or(0);
            (model.provider.to_lowercase(), rank, model.id.to_lowercase())
        });
        match models.as_slice() {
            [] => format!("No models matching \"{search}\"\n"),
            models => table(models.iter().map(|model| row(model))),
        }
    };
    stdout().write_all(text::plain(&output).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Each word of the search must appear, its letters in order but not necessarily side by side.
fn fits(model: &Model, search: &str) -> bool {
    let label = model.extra.get("label").and_then(|label| label.as_str()).unwrap_or_default();
    let searched = format!("{} {} {label}", model.provider, model.id).to_lowercase();
    search.to_lowercase().split([' ', '/']).all(|word| {
        let mut rest = searched.chars();
        word.chars().all(|wanted| rest.any(|letter| letter == wanted))
    })
}

fn row(model: &Model) -> [String; 6] {
    let yes_or_no = |holds: bool| if holds { "yes" } else { "no" }.to_owned();
    [
        model.provider.clone(),
        model.id.clone(),
        tokens(model.context_window),
        tokens(model.max_tokens),
        yes_or_no(model.reasoning),
        yes_or_no(model.sees_images()),
    ]
}

fn tokens(count: u64) -> String {
    match [(1_000_000, 'M'), (1000, 'K')].into_iter().find(|(unit, _)| count >= *unit) {
        Some((unit, letter)) if count.is_multiple_of(unit) => format!("{}{letter}", count / unit),
        Some((unit, letter)) => format!("{:.1}{letter}", count as f64 / unit as f64),
        None => count.to_string(),
    }
}

fn table(rows: impl Iterator<Item = [String; 6]>) -> String {
    let rows = Vec::from_iter([HEADINGS.map(String::from)].into_iter().chain(rows));
    let widths: [usize; 6] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 6]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        Vec::from_iter(cells).join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}
