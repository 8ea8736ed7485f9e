//! `pi auth`: signing in and out, and credentials for scripts.

mod inspect;
mod prompts;

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures::FutureExt;
use pi_harness::prelude::*;
use pi_harness::{Conversation, Options, SessionChoice};
use pi_protocol::auth::LoginMethod;
use pi_protocol::ui::Mode;
use pi_protocol::{Diagnostic, text};
use pi_providers::Registry;

use crate::Environment;
use crate::environment::{check, report};
use crate::modes::signals;
use inspect::{CheckArgs, Target};
use prompts::Prompts;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Sign in with an account, or save an API key (typed, or piped in)
    Login(LoginArgs),
    /// Remove a provider's entry from auth.json
    Logout {
        /// The provider's id or name
        provider: String,
    },
    /// Print ready, not_ready or invalid, and exit with 0, 1 or 2
    Check(CheckArgs),
    /// Print a provider's API key
    PrintApiKey(Target),
    /// Print an account's token, renewed if need be
    PrintBearerToken {
        #[command(flatten)]
        target: Target,
        /// How long the token must last, such as 90s, 30m or 1h
        #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = inspect::duration)]
        min_expiry: Duration,
    },
}

#[derive(clap::Args)]
struct LoginArgs {
    /// The provider's id or name
    provider: String,
    /// Save an API key instead of signing in with an account
    #[arg(long)]
    api_key: bool,
    /// Open no browser; use a device code where the provider has one
    #[arg(long, conflicts_with = "api_key")]
    no_browser: bool,
}

impl Command {
    /// Whether it is about a provider that only an extension could bring. Signing out needs no extension.
    fn needs_extensions(&self, registry: &Registry) -> bool {
        match self {
            Self::Login(args) => registry.account(&args.provider).is_err(),
            Self::Logout { .. } => false,
            Self::Check(CheckArgs { target, .. })
            | Self::PrintApiKey(target)
            | Self::PrintBearerToken { target, .. } => {
                !target.provider(registry).is_ok_and(|provider| registry.account(&provider).is_ok())
            }
        }
    }
}

pub async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let (registry, opened) = open_registry(environment)?;
    let uses_browser = matches!(&args.command, Command::Login(login) if !login.no_browser);
    let prompts = Arc::new(Prompts::new(uses_browser));
    if opened.is_err() || !args.command.needs_extensions(&registry) {
        return until_signal(&registry, perform(args, &registry, opened, prompts, environment)).await;
    }
    let conversation = match start_extensions(prompts.clone(), environment).await {
        Ok(conversation) => conversation,
        Err(error) => return perform(args, &registry, Err(error), prompts, environment).await,
    };
    let registry = conversation.registry();
    let status = until_signal(registry, perform(args, registry, Ok(()), prompts, environment)).await;
    conversation.shutdown().await;
    status
}

/// `pi update --models`.
pub async fn update_models(environment: &Environment) -> anyhow::Result<ExitCode> {
    let (registry, opened) = open_registry(environment)?;
    opened?;
    let update = async {
        let mut status = ExitCode::SUCCESS;
        for (provider, outcome) in registry.refresh_lists(None).await {
            match outcome {
                Ok(count) => writeln!(stdout(), "{} lists {count} models.", text::plain(&provider))?,
                Err(error) => {
                    report(&Diagnostic::error(error));
                    status = ExitCode::FAILURE;
                }
            }
        }
        writeln!(stdout(), "The models of other providers come with pi's releases.")?;
        Ok(status)
    };
    until_signal(&registry, update).await
}

/// The providers without extensions, and whether their configuration could be read.
fn open_registry(environment: &Environment) -> anyhow::Result<(Registry, anyhow::Result<()>)> {
    let options = pi_harness::provider_options(&environment.settings(Some(false))?);
    let (registry, diagnostics) = Registry::open(&environment.folders.agent, options);
    Ok((registry, check(diagnostics)))
}

async fn start_extensions(
    prompts: Arc<Prompts>,
    environment: &Environment,
) -> anyhow::Result<Arc<Conversation>> {
    let (bundle, offline) = (&pi_bundle::BUNDLE, environment.offline);
    // As in RPC mode, extensions have dialogs and no screen.
    let mut options =
        Options { bundle, offline, mode: Mode::Rpc, ..Options::new(environment.folders.clone()) };
    options.session.choice = SessionChoice::InMemory;
    let conversation = Conversation::open(options).await?;
    conversation.subscribe(Arc::new(|event| {
        if let Event::Notice(notice) = event {
            report(notice);
        }
    }));
    conversation.start(prompts).await?;
    Ok(conversation)
}

/// Does `work` until it ends or a signal comes, and lets a token renewal finish either way. Dropping a sign-in
/// also turns the terminal's echo back on, which dying of the signal would not.
async fn until_signal(
    registry: &Registry,
    work: impl Future<Output = anyhow::Result<ExitCode>>,
) -> anyhow::Result<ExitCode> {
    let signal = signals::watch()?;
    let status = tokio::select! {
        biased;
        status = signal => Ok(status.into()),
        status = work => status,
    };
    if registry.finish_renewals().now_or_never().is_none() {
        report(&Diagnostic::info("Finishing a token's renewal first. Interrupting it may sign you out."));
        registry.finish_renewals().await;
    }
    status
}

/// `opened` says whether the configuration could be read.
async fn perform(
    args: Args,
    registry: &Registry,
    opened: anyhow::Result<()>,
    prompts: Arc<Prompts>,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let line = match args.command {
        Command::Check(args) => return inspect::check(&args, registry, opened).await,
        _ if opened.is_err() => return opened.map(|()| ExitCode::FAILURE),
        Command::Login(args) => login(&args, registry, prompts, environment).await?,
        Command::Logout { provider } => logout(&provider, registry).await?,
        Command::PrintApiKey(target) => inspect::secret(&target, LoginMethod::ApiKey, None, registry).await?,
        Command::PrintBearerToken { target, min_expiry } => {
            inspect::secret(&target, LoginMethod::Oauth, Some(min_expiry), registry).await?
        }
    };
    writeln!(stdout(), "{}", text::plain(&line))?;
    Ok(ExitCode::SUCCESS)
}

async fn login(
    args: &LoginArgs,
    registry: &Registry,
    prompts: Arc<Prompts>,
    environment: &Environment,
) -> anyhow::Result<String> {
    let account = registry.account(&args.provider)?;
    let (id, name) = (&account.provider, &account.name);
    let takes_key = account.methods.contains(&LoginMethod::ApiKey);
    if args.api_key && !takes_key {
        bail!("{name} takes no API key. Leave out --api-key to sign in with an account.");
    }
    let wants_account = !args.api_key && account.methods.contains(&LoginMethod::Oauth);
    let method = if wants_account && (args.no_browser || !takes_key || registry.can_sign_in(id)) {
        LoginMethod::Oauth
    } else {
        if wants_account {
            report(&Diagnostic::info(format!(
                "Signing in to {name} with an account needs a client id in sign-in.json."
            )));
        }
        LoginMethod::ApiKey
    };
    prompts.begin(method);
    registry.login(id, method, prompts).await.with_context(|| format!("Could not sign in to {name}"))?;
    if !environment.offline {
        let failures =
            registry.refresh_lists(Some(id)).await.into_iter().filter_map(|(_, outcome)| outcome.err());
        failures.for_each(|error| report(&Diagnostic::warning(error)));
    }
    Ok(match method {
        LoginMethod::Oauth => format!("Signed in to {name}."),
        LoginMethod::ApiKey => format!("Saved the credentials of {name} in auth.json."),
    })
}

async fn logout(provider: &str, registry: &Registry) -> anyhow::Result<String> {
    // An entry may belong to an extension's provider, which is not loaded here.
    let id = registry.account(provider).map_or_else(|_| provider.into(), |account| account.provider);
    if !registry.logout(&id).await? {
        bail!("auth.json has no entry for {id}.");
    }
    let remark =
        if registry.is_ready(&id) { " A key in a variable or in models.json still applies." } else { "" };
    Ok(format!("Signed out of {id}.{remark}"))
}
