//! `pi ext pack`.

use std::{
    io::{Write, stderr, stdout},
    process::ExitCode,
};

use pi_protocol::text;

use crate::Environment;

#[derive(clap::Args)]
pub struct Args {
    /// The folder with the package.json
    #[arg(default_value = ".")]
    folder: String,
    /// Where to put the tarball
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    out: String,
}

/// Lists the files on stderr, so that stdout is the tarball's path alone.
pub fn run(args: &Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let packed = pi_install::pack(&env.folders.resolve(&args.folder), &env.folders.resolve(&args.out))?;
    for file in &packed.files {
        writeln!(stderr(), "  {}", text::plain(&file.to_string_lossy()))?;
    }
    writeln!(stdout(), "{}", packed.path.display())?;
    Ok(ExitCode::SUCCESS)
}
