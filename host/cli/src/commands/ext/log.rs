//! `pi ext log`.

use std::{
    io::{BufWriter, Write, stdout},
    process::ExitCode,
};

use pi_protocol::{json, text};
use pi_sandbox::log::{self, Kind, LogLine};

use crate::Environment;

#[derive(clap::Args)]
pub struct Args {
    /// Only the extension with this name
    name: Option<String>,
    /// Only refusals
    #[arg(long)]
    refused: bool,
    /// How many of the newest records to show
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 200)]
    lines: usize,
    /// Print each record as a line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let mut records = log::read(&env.folders.agent);
    records.retain(|record| args.name.as_ref().is_none_or(|name| record.extension == *name));
    records.retain(|record| !args.refused || record.kind == Kind::Refused);
    let mut out = BufWriter::new(stdout().lock());
    if records.is_empty() && !args.json {
        writeln!(out, "The log has no such record.")?;
    }
    for record in &records[records.len().saturating_sub(args.lines)..] {
        writeln!(
            out,
            "{}",
            if args.json { json::to_string(record) } else { text::plain(&line(record)).into() }
        )?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn line(LogLine { time, extension, kind, text }: &LogLine) -> String {
    let kind = match kind {
        Kind::Used => "used",
        Kind::Refused => "refused",
        Kind::Output => "output",
        Kind::Crash => "crash",
    };
    // Indented, so that what an extension printed can't pass for a record.
    format!("{time} {extension} {kind}: {}", text.trim_end().replace('\n', "\n    "))
}
