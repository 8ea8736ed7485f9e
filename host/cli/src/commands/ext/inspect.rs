//! `pi ext inspect`.

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::ensure;
use pi_protocol::json;
use serde_json::json;

use crate::{
    Environment,
    commands::{packages, permissions},
    environment,
};

#[derive(clap::Args)]
pub struct Args {
    /// Anything that -e takes
    pub(super) source: String,
    /// Print a line of JSON for each extension, with its tools' schemas
    #[arg(long)]
    pub(super) json: bool,
}

pub async fn run(args: Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let settings = env.settings(None)?;
    let resolved =
        packages::installer(env, &settings).resolve(&settings, &permissions::only(&args.source)).await;
    environment::check(resolved.diagnostics)?;
    ensure!(!resolved.extensions.is_empty(), "{} has no extension.", args.source);
    let mut all_ran = true;
    for extension in &resolved.extensions {
        let inspection = permissions::inspect(env, &settings, extension).await?;
        all_ran &= inspection.problem.is_none();
        let report = if args.json {
            let described = json!({
                "name": inspection.name,
                "source": extension.identity,
                "offers": inspection.offers,
                "permissions": inspection.requests,
                "problem": inspection.problem,
            });
            json::to_string(&described) + "\n"
        } else {
            permissions::summary(&inspection)
        };
        stdout().write_all(report.as_bytes())?;
    }
    Ok(if all_ran { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
