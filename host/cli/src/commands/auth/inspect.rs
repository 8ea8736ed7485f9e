//! The `pi auth` commands that scripts call.

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use pi_protocol::auth::LoginMethod;
use pi_protocol::{Diagnostic, json};
use pi_providers::Registry;
use serde::Serialize;

use crate::environment::report;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Target {
    /// The provider's id
    #[arg(long)]
    provider: Option<String>,
    /// A model, standing for its provider
    #[arg(long)]
    model: Option<String>,
}

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub target: Target,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Print the key or token too
    #[arg(long)]
    credentials: bool,
    /// Don't renew an expired token
    #[arg(long)]
    no_refresh: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    status: &'static str,
    provider: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_type: Option<LoginMethod>,
    #[serde(skip_serializing_if = "Option::is_none")]
    credentials: Option<String>,
}

impl Target {
    pub fn provider(&self, registry: &Registry) -> anyhow::Result<String> {
        Ok(match &self.model {
            Some(pattern) => registry.resolve(pattern, self.provider.as_deref())?.0.model.provider.clone(),
            None => self.as_given(),
        })
    }

    fn as_given(&self) -> String {
        self.provider.as_ref().or(self.model.as_ref()).cloned().unwrap_or_default()
    }
}

/// `opened` says whether the configuration could be read.
pub async fn check(
    args: &CheckArgs,
    registry: &Registry,
    opened: anyhow::Result<()>,
) -> anyhow::Result<ExitCode> {
    let judged = async {
        opened?;
        judge(args, registry).await
    };
    let verdict = judged.await.unwrap_or_else(|error| {
        report(&Diagnostic::error(format!("{error:#}")));
        Verdict {
            status: "invalid",
            provider: args.target.as_given(),
            reason: Some("invalid_state"),
            ..Verdict::default()
        }
    });
    let line = if args.json {
        json::to_string(&verdict)
    } else {
        verdict.credentials.unwrap_or(verdict.status.into())
    };
    writeln!(stdout(), "{line}")?;
    Ok(ExitCode::from(match verdict.status {
        "ready" => 0,
        "not_ready" => 1,
        _ => 2,
    }))
}

async fn judge(args: &CheckArgs, registry: &Registry) -> anyhow::Result<Verdict> {
    let provider = args.target.provider(registry)?;
    let not_ready = |reason| Verdict {
        status: "not_ready",
        provider: provider.clone(),
        reason: Some(reason),
        ..Verdict::default()
    };
    if registry.provider_name(&provider).is_none() {
        return Ok(not_ready("provider_not_found"));
    }
    let Some(login) = registry.login_info(&provider) else {
        return Ok(not_ready("credentials_not_configured"));
    };
    let secret = match (args.no_refresh, args.credentials) {
        (false, _) => registry.secret(&provider).await?,
        (true, true) => registry.secret_valid_for(&provider, None).await?,
        (true, false) => None,
    };
    if args.credentials && secret.is_none() {
        return Ok(not_ready("credential_not_available"));
    }
    let credentials = secret.filter(|_| args.credentials);
    Ok(Verdict { status: "ready", provider, reason: None, auth_type: Some(login.method), credentials })
}

/// The credential of the `wanted` kind.
pub async fn secret(
    target: &Target,
    wanted: LoginMethod,
    validity: Option<Duration>,
    registry: &Registry,
) -> anyhow::Result<String> {
    let provider = registry.account(&target.provider(registry)?)?.provider;
    match registry.login_info(&provider).map(|login| login.method).filter(|method| *method != wanted) {
        Some(LoginMethod::Oauth) => {
            bail!("{provider} is signed in with an account. Use `pi auth print-bearer-token`.")
        }
        Some(LoginMethod::ApiKey) => {
            bail!("{provider} is not signed in with an account. Use `pi auth print-api-key`.")
        }
        None => {}
    }
    let secret = registry.secret_valid_for(&provider, validity).await?;
    secret.with_context(|| format!("{provider} uses cloud credentials, which have no key to print."))
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let milliseconds =
        [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)].iter().find_map(|(suffix, unit)| {
            text.to_lowercase().strip_suffix(suffix)?.parse::<u64>().ok()?.checked_mul(*unit)
        });
    milliseconds
        .map(Duration::from_millis)
        .ok_or_else(|| "use a whole number and ms, s, m or h, such as 30m".into())
}
