//! Shows what a package adds and asks for, and obtains the user's consent before it is installed.

use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use anyhow::bail;
use pi_bundle::BUNDLE;
use pi_config::Settings;
use pi_harness::extensions::{self, Extensions, GrantStore, Inspection, describe_requests};
use pi_install::Extension;
use pi_policy::{Permission, Request};
use pi_protocol::{extension::Offer, text};

use crate::Environment;

/// The flags that answer the question beforehand.
#[derive(clap::Args, Default)]
pub struct GrantFlags {
    /// Give it all the permissions that it asks for
    #[arg(long)]
    pub grant: bool,
    /// Give it one permission, such as read:. or net:https://example.com; repeatable
    #[arg(long, value_name = "PERMISSION")]
    pub allow: Vec<Permission>,
}

/// What the user agreed to. Save it once the package is in place.
#[must_use]
pub struct Consent {
    store: GrantStore,
    /// The accepted requests, by the key of their grants.
    accepted: Vec<(String, Vec<Request>)>,
    added: Vec<Permission>,
}

impl Consent {
    /// Writes the grants.
    pub fn save(self) -> anyhow::Result<()> {
        for (identity, requests) in
            self.accepted.iter().filter(|(_, it)| !it.is_empty() || !self.added.is_empty())
        {
            self.store.change(identity, |grants| {
                grants.accept(requests);
                self.added.iter().for_each(|permission| grants.add(permission.clone()));
            })?;
        }
        Ok(())
    }
}

/// Compiles an extension, and finds out what it offers and asks for without granting it anything.
pub async fn inspect(
    env: &Environment,
    settings: &Settings,
    extension: &Extension,
) -> anyhow::Result<Inspection> {
    let options =
        extensions::Options { bundle: BUNDLE, offline: env.offline, ..extensions::Options::default() };
    Ok(Extensions::inspect(options, extension, settings).await?)
}

/// Compiles a package's extensions, prints what each adds and asks for, and asks about what is required and new.
///
/// It fails if one can't load, or if the user doesn't agree or can't be asked.
pub async fn review(
    env: &Environment,
    settings: &Settings,
    extensions: &[Extension],
    flags: &GrantFlags,
) -> anyhow::Result<Consent> {
    let store = GrantStore::new(&env.folders.agent);
    let saved = store.read()?;
    let (mut accepted, mut missing) = (Vec::new(), Vec::new());
    for extension in extensions {
        let inspection = inspect(env, settings, extension).await?;
        stdout().write_all(summary(&inspection).as_bytes())?;
        let mut grants = saved.of(&extension.identity);
        flags.allow.iter().for_each(|permission| grants.add(permission.clone()));
        let required: Vec<_> = grants.missing(&inspection.requests).into_iter().cloned().collect();
        for Request { permission, .. } in &required {
            if !missing.contains(permission) {
                missing.push(permission.clone());
            }
        }
        accepted.push((extension.identity.clone(), if flags.grant { inspection.requests } else { required }));
    }
    if !flags.grant && !missing.is_empty() {
        ask(&missing)?;
    }
    Ok(Consent { store, accepted, added: flags.allow.clone() })
}

fn ask(missing: &[Permission]) -> anyhow::Result<()> {
    let listed = |word: fn(&Permission) -> String, separator| {
        missing.iter().map(word).collect::<Vec<_>>().join(separator)
    };
    if !stdin().is_terminal() || !stderr().is_terminal() {
        let flags = listed(Permission::allow_flag, " ");
        bail!("It needs your permission. Add --grant to accept all that it asks for, or: {flags}");
    }
    write!(stderr(), "Allow {}? [y/N] ", listed(Permission::quoted, ", "))?;
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        bail!("You didn't grant the permissions that it requires.");
    }
    Ok(())
}

/// What an extension adds and asks for, as lines that are safe to print.
pub fn summary(inspection: &Inspection) -> String {
    let Inspection { name, offers, requests, is_script, problem } = inspection;
    let mut lines = format!("Extension {name}\n");
    let mut kinds: Vec<_> = Vec::new();
    for (kind, _) in offers.iter().map(Offer::key) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    for kind in kinds {
        let names: Vec<_> = offers.iter().filter(|offer| offer.key().0 == kind).map(as_typed).collect();
        lines += &format!("  {kind}s: {}\n", names.join(", ").replace('\n', " "));
    }
    if let Some(problem) = problem {
        lines += &format!(
            "  With no permission it stopped early: {}\n",
            problem.lines().next().unwrap_or_default()
        );
    }
    lines += &match requests.as_slice() {
        [] => "It asks for no permission.\n".to_owned(),
        requests => format!("It asks for:\n{}", describe_requests(requests, &[])),
    };
    if *is_script {
        lines += "As a script, it asks for files, hosts, variables and programs when it first uses them.\n";
    }
    text::plain(&lines).into_owned()
}

fn as_typed(offer: &Offer) -> String {
    let prefix = match offer {
        Offer::Command(_) => "/",
        Offer::Flag(_) => "--",
        _ => "",
    };
    format!("{prefix}{}", offer.key().1)
}
