//! Shell completions and the manual page, both derived from the flags.

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use clap::{Command, CommandFactory};
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

use crate::args::Args;

const ENVIRONMENT: &[(&str, &str)] = &[
    ("PI_CODING_AGENT_DIR", "The agent folder, in place of ~/.pi/agent"),
    ("PI_CODING_AGENT_SESSION_DIR", "The same as --session-dir"),
    ("PI_OFFLINE", "If 1, the same as --offline"),
    ("ANTHROPIC_API_KEY, OPENAI_API_KEY and the like", "A provider's key"),
    ("HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY", "The proxy for requests"),
];

const FILES: &[(&str, &str)] = &[
    ("~/.pi/agent/settings.json, .pi/settings.json", "Your settings, and a trusted project's"),
    ("~/.pi/agent/models.json", "Local servers, proxies and further models"),
    ("~/.pi/agent/auth.json", "Saved keys and sign-ins"),
    ("~/.pi/agent/permissions.json", "What you have granted to extensions"),
    ("~/.pi/agent/sessions", "Saved conversations"),
    ("AGENTS.md", "Standing instructions, from the working folder and those above it"),
    ("~/.cache/pi-wasm", "Compiled extensions; safe to delete"),
];

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "pi", &mut script);
    stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints one page that covers the subcommands too.
pub fn page() -> anyhow::Result<ExitCode> {
    let mut command = Args::command();
    command.build();
    let man = Man::new(command.clone()).source(format!("pi {}", pi_protocol::VERSION));
    let out = &mut stdout();
    man.render_title(out)?;
    man.render_name_section(out)?;

    let mut synopsis = Roff::new();
    synopsis.control("SH", ["SYNOPSIS"]).text([bold("pi"), roman(" [OPTIONS] [MESSAGE]...")]);
    synopsis.control("br", []).text([bold("pi"), roman(" COMMAND [ARGUMENTS]")]).to_writer(out)?;
    man.render_options_section(out)?;

    let mut rest = Roff::new();
    rest.control("SH", ["COMMANDS"]);
    command.get_subcommands_mut().for_each(|subcommand| describe(subcommand, &mut rest));
    for (title, entries) in [("ENVIRONMENT", ENVIRONMENT), ("FILES", FILES)] {
        rest.control("SH", [title]);
        entries.iter().for_each(|(term, meaning)| define(term, meaning, &mut rest));
    }
    rest.to_writer(out)?;
    Ok(ExitCode::SUCCESS)
}

fn describe(command: &mut Command, page: &mut Roff) {
    let usage = command.render_usage().to_string();
    let usage = usage.lines().next().unwrap_or_default().trim_start_matches("Usage: ");
    define(usage, &command.get_about().unwrap_or_default().to_string(), page);
    page.control("RS", []);
    for argument in command.get_arguments().filter(|it| !it.is_hide_set() && it.get_id() != "help") {
        let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
        define(&format!("{short}{argument}"), &argument.get_help().unwrap_or_default().to_string(), page);
    }
    page.control("RE", []);
    let subcommands = command.get_subcommands_mut().filter(|it| !it.is_hide_set());
    subcommands.for_each(|subcommand| describe(subcommand, page));
}

fn define(term: &str, meaning: &str, page: &mut Roff) {
    page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}
