//! Shell completions and the manual page, both derived from the flags.

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use clap::CommandFactory;

use crate::args::Args;

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "pi", &mut script);
    stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn page() -> anyhow::Result<ExitCode> {
    clap_mangen::Man::new(Args::command())
        .source(format!("pi {}", pi_protocol::VERSION))
        .render(&mut stdout())?;
    Ok(ExitCode::SUCCESS)
}
