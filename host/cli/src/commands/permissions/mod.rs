//! `pi permissions`: lists, grants and revokes what extensions may do.

mod review;

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::bail;
use pi_bundle::BUNDLE;
use pi_config::Settings;
use pi_harness::extensions::{GrantStore, describe_requests};
use pi_install::{Extension, ResourceFlags, Source};
use pi_policy::{Grants, Permission, Request};
use pi_protocol::text;

pub use self::review::{GrantFlags, inspect, review, summary};
use crate::Environment;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the saved grants (the default)
    List {
        /// Only this package, file or extension
        source: Option<String>,
    },
    /// Save permissions for an extension; with none named, all that it asks for
    Grant {
        /// A package source, a file, or the name of an installed extension
        source: String,
        /// Such as conversation, read:~/notes or net:https://example.com
        permissions: Vec<Permission>,
    },
    /// Take permissions back, or forget a "never"; with none named, all of them
    Revoke {
        /// A package source, a file, or the name of an installed extension
        source: String,
        permissions: Vec<Permission>,
    },
}

pub async fn run(args: Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let store = GrantStore::new(&env.folders.agent);
    let report = match args.action.unwrap_or(Action::List { source: None }) {
        Action::List { source } => list(env, &store, source.as_deref())?,
        Action::Grant { source, permissions } => grant(env, &store, &source, permissions).await?,
        Action::Revoke { source, permissions } => revoke(env, &store, &source, &permissions)?,
    };
    stdout().write_all(text::plain(&report).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Drops the grants of a package that was removed.
pub fn forget(env: &Environment, identity: &str) -> anyhow::Result<()> {
    let store = GrantStore::new(&env.folders.agent);
    if !store.read()?.of(identity).is_empty() {
        store.change(identity, |grants| *grants = Grants::default())?;
    }
    Ok(())
}

fn list(env: &Environment, store: &GrantStore, source: Option<&str>) -> anyhow::Result<String> {
    let mut saved = store.read()?.sources;
    if let Some(source) = source {
        let identities = Named::find(&env.settings(None)?, store, source)?.identities;
        saved.retain(|identity, _| identities.contains(identity));
    }
    if saved.is_empty() {
        return Ok(
            "No permissions are saved. `pi ext inspect SOURCE` shows what an extension asks for.\n".into()
        );
    }
    Ok(saved
        .iter()
        .map(|(identity, grants)| format!("{identity}\n{}", describe(grants)))
        .collect::<Vec<_>>()
        .join("\n"))
}

fn describe(grants: &Grants) -> String {
    let added = grants.added.iter().filter(|added| !grants.accepted.contains(added));
    let held: Vec<_> =
        grants.accepted.iter().chain(added).map(|it| Request::required(it.clone(), "")).collect();
    let refused = grants.refused.iter().map(|permission| format!("  {permission} (never allowed)\n"));
    let waiting = grants.unconfirmed.iter().filter(|permission| !grants.holds(permission));
    let waiting = waiting.map(|permission| format!("  {permission} (asked for at first use)\n"));
    std::iter::once(describe_requests(&held, &[])).chain(refused).chain(waiting).collect()
}

async fn grant(
    env: &Environment,
    store: &GrantStore,
    source: &str,
    named: Vec<Permission>,
) -> anyhow::Result<String> {
    let settings = env.settings(None)?;
    let Named { identities, extensions } = Named::find(&settings, store, source)?;
    if named.is_empty() {
        if extensions.is_empty() {
            bail!("{source} has no extension here to ask. Install it, or name the permissions to grant.");
        }
        for extension in &extensions {
            let requests = inspect(env, &settings, extension).await?.requests;
            store.change(&extension.identity, |grants| grants.accept(&requests))?;
        }
    }
    let mut report = String::new();
    for identity in identities {
        let now = store.change(&identity, |grants| {
            named.iter().for_each(|permission| grants.add(permission.clone()));
            describe(grants)
        })?;
        report += &if now.is_empty() {
            format!("{identity} needs no permission.\n")
        } else {
            format!("{identity} now has:\n{now}")
        };
    }
    Ok(report)
}

fn revoke(
    env: &Environment,
    store: &GrantStore,
    source: &str,
    named: &[Permission],
) -> anyhow::Result<String> {
    let saved = store.read()?;
    let mut identities = Named::find(&env.settings(None)?, store, source)?.identities;
    identities.retain(|identity| saved.sources.contains_key(identity));
    if identities.is_empty() {
        bail!("{source} has no saved permission. `pi permissions` lists them.");
    }
    let is_saved = |permission| identities.iter().any(|identity| saved.of(identity).revoke(permission));
    if let Some(absent) = named.iter().find(|permission| !is_saved(permission)) {
        bail!(
            "{absent} is not saved for {source}. `pi permissions` lists what is, as it must be written here."
        );
    }
    for identity in &identities {
        store.change(identity, |grants| match named {
            [] => *grants = Grants::default(),
            named => named.iter().for_each(|permission| _ = grants.revoke(permission)),
        })?;
    }
    let what = named.iter().map(ToString::to_string).reduce(|all, next| format!("{all}, {next}"));
    let what = what.unwrap_or_else(|| "every permission".into());
    Ok(format!("Revoked {what} from {}. A running pi follows after /reload.\n", identities.join(", ")))
}

/// What a source on the command line stands for.
struct Named {
    /// The keys of its grants.
    identities: Vec<String>,
    /// Its extensions, as far as they are on this machine.
    extensions: Vec<Extension>,
}

impl Named {
    fn find(settings: &Settings, store: &GrantStore, source: &str) -> anyhow::Result<Self> {
        let mut extensions = pi_install::resolve(settings, &BUNDLE, &ResourceFlags::default()).extensions;
        // A name is the weakest match: any package can give its files any name.
        extensions.retain(|it| it.identity == source || it.name == source && !source.contains([':', '/']));
        if extensions.is_empty() {
            extensions = pi_install::resolve(settings, &BUNDLE, &only(source)).extensions;
        } else if extensions.iter().any(|other| other.identity != extensions[0].identity) {
            let identities: Vec<_> = extensions.iter().map(|extension| extension.identity.as_str()).collect();
            bail!("Several extensions are named {source}. Give one of: {}", identities.join(", "));
        }
        let mut identities: Vec<_> = extensions.iter().map(|extension| extension.identity.clone()).collect();
        identities.dedup();
        if identities.is_empty() {
            let folders = settings.folders();
            let parsed = Source::parse(source, &folders.cwd, folders, &BUNDLE)?;
            let key = parsed.key();
            if matches!(parsed, Source::Local(_)) && !store.read()?.sources.contains_key(&key) {
                bail!("{source} is no installed extension, package source or extension file.");
            }
            identities.push(key);
        }
        Ok(Self { identities, extensions })
    }
}

/// The flags that load `source` as `-e` does, and no other extension.
pub fn only(source: &str) -> ResourceFlags {
    ResourceFlags { extensions: vec![source.to_owned()], no_extensions: true, ..ResourceFlags::default() }
}
