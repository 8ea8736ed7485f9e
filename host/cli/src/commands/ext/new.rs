//! `pi ext new`.

use std::{
    io::{Write, stdout},
    path::Path,
    process::ExitCode,
};

use anyhow::ensure;

use super::language::Language;
use crate::Environment;

const MAX_NAME_LENGTH: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to create; its last part names the extension
    folder: String,
    /// The language to write it in
    #[arg(long, value_name = "LANGUAGE", default_value = "rust")]
    lang: Language,
}

pub fn run(args: &Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let folder = env.folders.resolve(&args.folder);
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        is_valid(&name),
        "\"{name}\" can't name an extension. Use up to {MAX_NAME_LENGTH} lower-case letters, digits, - and _, \
         starting with a letter, and neither pi nor pi-sdk."
    );
    let is_vacant = folder
        .read_dir()
        .map_or(!folder.exists(), |entries| entries.flatten().all(|entry| entry.file_name() == ".git"));
    ensure!(is_vacant, "{} is there already. Choose a new or empty folder.", folder.display());
    args.lang.write_template(&folder, &name)?;
    args.lang.write_kit(&folder)?;

    let shown =
        folder.strip_prefix(&env.folders.cwd).map_or(folder.clone(), |inside| Path::new(".").join(inside));
    let shown = shown.to_string_lossy();
    let shown = shlex::try_quote(&shown)?;
    writeln!(stdout(), "Created {name}. Build it, then try it:\n  pi ext build {shown}\n  pi -e {shown}")?;
    Ok(ExitCode::SUCCESS)
}

/// Whether npm, Cargo and Go all accept the name, beside the SDK's own.
fn is_valid(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_'))
        && !matches!(name, "pi" | "pi-sdk" | "pi_sdk")
}
