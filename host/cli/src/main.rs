//! The `pi` program: flags, subcommands, and the modes that present a conversation.

mod args;
mod argv;
mod commands;
mod environment;
mod inputs;
mod launch;
mod modes;

use std::{io::ErrorKind, process::ExitCode};

use clap::Parser;
pub use environment::Environment;
use pi_protocol::{Diagnostic, ui::Mode};
use tokio::runtime::Builder;

use crate::{args::Args, argv::Argv};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        environment::report(&Diagnostic::error(format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn run() -> anyhow::Result<ExitCode> {
    let argv = Argv::split(std::env::args_os());
    let mut args = Args::try_parse_from(&argv.known).unwrap_or_else(|error| {
        let _ = error.print();
        std::process::exit(error.use_stderr().into())
    });
    args.help = argv.help;
    let environment = Environment::set_up(argv.agent_dir.as_deref(), argv.offline)?;
    let command = args.command.take();

    // Threads cost start-up time, and only the terminal must keep drawing while the agent works.
    let draws = command.as_ref().map_or(args.mode() == Mode::Tui, commands::Command::draws);
    let mut builder = if draws { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let runtime = builder.worker_threads(2).enable_all().build()?;
    let status = runtime.block_on(async {
        match command {
            Some(command) => Box::pin(command.run(&environment)).await,
            None => Box::pin(launch::run(args, argv.extension_flags, &environment, |_| {})).await,
        }
    });
    // A thread that is blocked on a read must not keep the program alive.
    runtime.shutdown_background();
    status
}
