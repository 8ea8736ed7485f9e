//! `pi mcp add` and `remove`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, ensure};
use pi_bundle::BUNDLE;
use pi_config::Level;
use pi_files::Access;
use pi_harness::ResourceFlags;
use pi_protocol::Diagnostic;
use serde_json::{Map, Value, json};

use super::adapter::SOURCE;
use crate::{Environment, environment::report};

const SERVERS: &str = "mcpServers";

#[derive(clap::Args)]
pub struct Target {
    /// The server's name
    pub server: String,
    /// Use the project's .pi/mcp.json
    #[arg(short, long)]
    local: bool,
}

#[derive(clap::Args)]
pub struct AddArgs {
    #[command(flatten)]
    target: Target,
    /// The program that is the server, and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "url", conflicts_with = "Remote")]
    command: Vec<String>,
    /// Set a variable for the program. Repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, conflicts_with = "url")]
    env: Vec<(String, String)>,
    /// The program's working folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "url")]
    cwd: Option<String>,
    #[command(flatten)]
    remote: Remote,
    /// Offer its tools as ordinary ones (direct), or not at all (hidden). Others go through the mcp tool
    #[arg(long, value_parser = ["direct", "hidden", "deferred", "codemode"])]
    exposure: Option<String>,
    /// What it offers, in a sentence
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

#[derive(clap::Args)]
struct Remote {
    /// The address of an HTTP server
    #[arg(long, value_parser = web_address)]
    url: Option<String>,
    /// Send a header. Repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    header: Vec<(String, String)>,
    /// Send this variable as a bearer token
    #[arg(long, value_name = "NAME")]
    bearer_token_env_var: Option<String>,
    /// Sign in as this registered client
    #[arg(long, value_name = "ID")]
    oauth_client_id: Option<String>,
    /// That client's secret
    #[arg(long, value_name = "SECRET")]
    oauth_client_secret: Option<String>,
    /// Have the browser come back to this port
    #[arg(long, value_name = "PORT")]
    oauth_callback_port: Option<u16>,
    /// Register under this name
    #[arg(long, value_name = "NAME")]
    oauth_client_name: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// It may hold variables, so it is parsed only at use.
fn web_address(text: &str) -> Result<String, &'static str> {
    let is_plausible = ["http://", "https://", "$"].iter().any(|start| text.starts_with(start));
    is_plausible.then(|| text.to_owned()).ok_or("it must start with http:// or https://")
}

impl Target {
    fn file(&self, env: &Environment) -> PathBuf {
        env.folders.base(if self.local { Level::Project } else { Level::User }).join("mcp.json")
    }

    fn ensure_listed(&self, env: &Environment) -> anyhow::Result<()> {
        let file = self.file(env);
        let document: Value = pi_files::read_json(&file)?.unwrap_or_default();
        let server = &self.server;
        ensure!(document[SERVERS].get(server).is_some(), "{} has no server named {server}.", file.display());
        Ok(())
    }

    /// With `--local`, fails unless the project's file has the server.
    pub fn check_defined(&self, env: &Environment) -> anyhow::Result<()> {
        if self.local { self.ensure_listed(env) } else { Ok(()) }
    }

    /// The user's own file may hold secrets. A project's is shared.
    fn change<T>(
        &self,
        env: &Environment,
        change: impl FnOnce(&mut Map<String, Value>) -> T,
    ) -> anyhow::Result<T> {
        let (file, access) = (self.file(env), if self.local { Access::Usual } else { Access::Private });
        let changed = pi_files::update_json(&file, access, |document| {
            document.entry(SERVERS).or_insert_with(|| json!({})).as_object_mut().map(change)
        })?;
        changed.with_context(|| format!("{}: `{SERVERS}` must be an object.", file.display()))
    }
}

impl AddArgs {
    fn entry(&self) -> Value {
        let Self { command, remote, .. } = self;
        let bearer = remote
            .bearer_token_env_var
            .iter()
            .map(|it| ("Authorization".into(), format!("Bearer ${{{it}}}")));
        without_blanks(json!({
            "command": command.first(),
            "args": command.get(1..).filter(|arguments| !arguments.is_empty()),
            "env": Value::from_iter(self.env.iter().cloned()),
            "cwd": self.cwd,
            "url": remote.url,
            "headers": Value::from_iter(remote.header.iter().cloned().chain(bearer)),
            "oauth": without_blanks(json!({
                "clientId": remote.oauth_client_id,
                "clientSecret": remote.oauth_client_secret,
                "callbackPort": remote.oauth_callback_port,
                "clientName": remote.oauth_client_name,
            })),
            "exposure": self.exposure,
            "description": self.description,
        }))
    }
}

fn without_blanks(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null() && !value.as_object().is_some_and(Map::is_empty));
    }
    object
}

pub fn add(args: AddArgs, env: &Environment) -> anyhow::Result<ExitCode> {
    let (target, name) = (&args.target, &args.target.server);
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    ensure!(
        !name.is_empty() && name.bytes().all(is_legal),
        "A server's name has letters, digits, _ and - only."
    );
    let settings = env.settings(None)?;
    let replaced = target.change(env, |servers| servers.insert(name.clone(), args.entry()))?;
    let verb = if replaced.is_some() { "Replaced" } else { "Added" };
    writeln!(stdout(), "{verb} {name} in {}. Check it with pi mcp list.", target.file(env).display())?;
    let installed = pi_install::resolve(&settings, &BUNDLE, &ResourceFlags::default()).extensions;
    if installed.iter().all(|extension| extension.identity != SOURCE) {
        report(&Diagnostic::info("To give the model its tools, run pi install builtin:mcp"));
    }
    Ok(ExitCode::SUCCESS)
}

pub fn remove(target: &Target, env: &Environment) -> anyhow::Result<ExitCode> {
    target.ensure_listed(env)?;
    target.change(env, |servers| servers.shift_remove(&target.server))?;
    writeln!(stdout(), "Removed {} from {}.", target.server, target.file(env).display())?;
    Ok(ExitCode::SUCCESS)
}
