//! Command lines for ketch, and what its exit codes mean.

use std::fmt::Display;

use pi_sdk::prelude::*;
use pi_sdk::process::{Child, Command, Exit, Output};
use serde::de::DeserializeOwned;

pub const CACHE: &str = "~/.cache/ketch";
const NOTHING_FOUND: i32 = 3;
const KEPT_ERROR_BYTES: usize = 2000;

/// A command line. A value is joined to its flag and operands follow `--`, so neither can pass for a flag.
pub struct Ketch(Vec<String>);

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl Ketch {
    pub fn new(subcommand: &str) -> Self {
        Self(vec![subcommand.to_owned()])
    }

    pub fn json(subcommand: &str) -> Self {
        Self::new(subcommand).switch("json", true)
    }

    pub fn switch(mut self, name: &str, is_on: bool) -> Self {
        self.0.extend(is_on.then(|| format!("--{name}")));
        self
    }

    pub fn option(mut self, name: &str, value: Option<impl Display>) -> Self {
        self.0.extend(value.map(|value| format!("--{name}={value}")));
        self
    }

    pub fn list(self, name: &str, values: &[String]) -> Self {
        self.option(name, (!values.is_empty()).then(|| values.join(",")))
    }

    pub fn operands(mut self, operands: impl IntoIterator<Item = String>) -> Self {
        self.0.extend(std::iter::once("--".to_owned()).chain(operands));
        self
    }

    fn command(self) -> Result<Command> {
        // A confined program can use only a folder that exists. Without it, ketch works uncached.
        drop(fs::create_dir_all(CACHE));
        let program = env::var("KETCH_BIN")?.filter(|path| !path.is_empty()).unwrap_or("ketch".into());
        let command = Command::new(program, self.0).env("KETCH_NO_UPDATE_NOTIFIER", "1");
        Ok(env::var("GITHUB_TOKEN")?.into_iter().fold(command, |it, token| it.env("GITHUB_TOKEN", token)))
    }

    pub fn spawn(self) -> Result<Child> {
        self.command()?.spawn().map_err(explain)
    }

    pub async fn output(self, seconds: u64) -> Result<Output> {
        let output = self.command()?.timeout(Duration::from_secs(seconds)).output().await.map_err(explain)?;
        ensure!(!output.exit.killed, "ketch did not finish within {seconds} seconds.");
        Ok(output)
    }

    /// Its results, and the warnings about those that it could not get.
    pub async fn results<T: DeserializeOwned>(self, seconds: u64) -> Result<(Vec<T>, String)> {
        let output = self.output(seconds).await?;
        check(&output.exit, &output.stderr)?;
        let mut results = Vec::new();
        for value in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
            match value
                .context("ketch's output is not the expected JSON. It must be version 0.11 or later")?
            {
                Some(OneOrMany::Many(many)) => results.extend(many),
                Some(OneOrMany::One(one)) => results.push(one),
                None => {}
            }
        }
        Ok((results, last_words(&output.stderr)))
    }
}

fn explain(error: pi_sdk::Error) -> pi_sdk::Error {
    match error.kind() {
        ErrorKind::NotFound => {
            error.context("Install ketch 0.11 or later (github.com/1broseidon/ketch), or set KETCH_BIN")
        }
        _ => error,
    }
}

/// Finding nothing is no failure.
pub fn check(exit: &Exit, stderr: &[u8]) -> Result<()> {
    let problem = match exit.code {
        Some(0 | NOTHING_FOUND) => return Ok(()),
        Some(2) => "refused the input".into(),
        Some(4) => "got no answer from the backend; another may work".into(),
        Some(5) => "needs setting up, which /ketch-doctor explains to the user".into(),
        Some(6) => "was cancelled".into(),
        _ => exit.to_string(),
    };
    bail!("ketch {problem}: {}", last_words(stderr))
}

pub fn last_words(stderr: &[u8]) -> String {
    String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(KEPT_ERROR_BYTES)..]).trim().to_owned()
}

/// ketch takes anything else for a file of URLs.
pub fn web_url(url: String) -> Result<String> {
    let is_web =
        url.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()));
    ensure!(is_web, "{url} is not an HTTP or HTTPS URL.");
    Ok(url)
}
