//! Fetching packages: for `pi install` and `pi update`, and at start-up for those that are missing.

use std::sync::Arc;

use futures::future::{join, join_all};
use pi_config::settings::PackageEntry;
use pi_config::{Level, Settings};
use pi_protocol::bundle::Bundle;
use pi_protocol::{Diagnostic, Scope, Severity};

use crate::error::{Result, refused};
use crate::git::Git;
use crate::lock::{LockFile, Record};
use crate::npm::{Registry, Unpacker, install_dependencies};
use crate::resolve::{Collector, Wanted, resolve_present};
use crate::staging::Staging;
use crate::{Configured, Manifest, Package, Resolved, ResourceFlags, Source, entries, store};

/// Starts an HTTP client with the program's proxy, certificate and timeout settings, or says why it can't.
pub type HttpSetup = Box<dyn Fn() -> std::result::Result<reqwest::ClientBuilder, String> + Send + Sync>;

/// How to reach the outside.
pub struct Network {
    /// Called only when something must be fetched.
    pub http: HttpSetup,
    /// Whether start-up must do without the network. An explicit install or update still uses it.
    pub offline: bool,
    /// Whether git and ssh may ask for a password on the terminal.
    pub attended: bool,
}

/// Fetches packages.
pub struct Installer {
    bundle: Bundle,
    network: Network,
    progress: Box<dyn Fn(&str) + Send + Sync>,
}

/// Which version a fetch is after.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Goal {
    /// What the source means now, even if that is installed.
    Fresh,
    /// What the source means now, unless that is installed.
    Changed,
    /// What the lock records, if it answers the same range or ref.
    Locked,
}

/// A package that is fetched and checked, but not yet in use. Dropping it leaves everything as it was.
pub struct Staged {
    /// What it adds. The paths of an npm or git package hold only until the commit.
    pub contents: Resolved,
    /// Its version, or the start of its commit.
    pub version: Option<String>,
    wanted: Wanted,
    fetched: Option<(Staging, Record)>,
}

impl Staged {
    /// Puts the package in place and lists it in settings, or fails and changes nothing.
    pub fn commit(self, settings: &mut Settings, bundle: &Bundle) -> Result<()> {
        let Wanted { text, source, scope } = &self.wanted;
        let level = if *scope == Scope::Project { Level::Project } else { Level::User };
        let mut list = || entries::add(settings, bundle, level, text, source);
        match self.fetched {
            Some((staging, record)) => staging.commit(source, record, list),
            None => list(),
        }
    }

    /// Puts the package in place, and leaves settings alone.
    pub fn commit_files(self) -> Result<()> {
        self.fetched
            .map_or(Ok(()), |(staging, record)| staging.commit(&self.wanted.source, record, || Ok(())))
    }
}

impl Installer {
    /// `progress` gets a line for the user at each slow step.
    pub fn new(bundle: &Bundle, network: Network, progress: Box<dyn Fn(&str) + Send + Sync>) -> Self {
        Self { bundle: *bundle, network, progress }
    }

    /// Like [`resolve`](crate::resolve), but first fetches the packages that are missing, and refreshes the `-e`
    /// sources that can move. For what is installed it makes no request.
    pub async fn resolve(&self, settings: &Settings, flags: &ResourceFlags) -> Resolved {
        let (mut resolved, missing) = resolve_present(settings, &self.bundle, flags);
        let folders = settings.folders();
        let movable = flags.extensions.iter().filter_map(|text| {
            let source = Source::parse(text, &folders.cwd, folders, &self.bundle)
                .ok()
                .filter(|source| !source.is_fixed())?;
            Some(Wanted { text: text.clone(), source, scope: Scope::Temporary })
        });
        let cached: Vec<Wanted> =
            movable.filter(|wanted| missing.iter().all(|other| other.text != wanted.text)).collect();
        if missing.is_empty() && cached.is_empty() {
            return resolved;
        }
        let restored =
            join_all(missing.iter().map(|wanted| self.fetch_at_start(settings, wanted, Goal::Locked)));
        let refreshed =
            join_all(cached.iter().map(|wanted| self.fetch_at_start(settings, wanted, Goal::Changed)));
        let (restored, refreshed) = Box::pin(join(restored, refreshed)).await;

        (resolved, _) = resolve_present(settings, &self.bundle, flags);
        let failures = missing
            .iter()
            .zip(restored)
            .filter_map(|(wanted, outcome)| Some(wanted.unavailable(outcome.err()?)));
        resolved.diagnostics.extend(failures);
        for (wanted, outcome) in cached.iter().zip(refreshed).filter(|_| !self.network.offline) {
            let stale =
                |error| Diagnostic::warning(format!("Using the earlier copy of {}: {error}", wanted.text));
            resolved.diagnostics.extend(outcome.err().map(stale));
        }
        resolved
    }

    async fn fetch_at_start(&self, settings: &Settings, wanted: &Wanted, goal: Goal) -> Result<()> {
        let is_on_this_machine = matches!(&wanted.source, Source::Git(git) if git.url.starts_with("file:"));
        if self.network.offline && !is_on_this_machine {
            return Err(refused!("It isn't installed, and pi is offline. Run pi once online to fetch it."));
        }
        self.stage_wanted(settings, wanted.clone(), goal).await?.map_or(Ok(()), Staged::commit_files)
    }

    /// Fetches and checks a source as the user typed it.
    pub async fn stage(&self, settings: &Settings, text: &str, level: Level) -> Result<Staged> {
        settings.check_writable(level)?;
        let source = Source::parse(text, &settings.folders().cwd, settings.folders(), &self.bundle)?;
        entries::check_local(&source, text)?;
        let wanted = Wanted { text: text.trim().to_owned(), source, scope: store::scope_of(level) };
        self.stage_wanted(settings, wanted, Goal::Fresh)
            .await?
            .ok_or_else(|| refused!("Nothing was fetched."))
    }

    /// Fetches what a configured source means now. `None` if that is installed already, or if it is not fetched at all.
    pub async fn stage_update(&self, settings: &Settings, package: &Configured) -> Result<Option<Staged>> {
        let source = package.source.clone().map_err(crate::Error::Refused)?;
        if store::place(&source).is_none() {
            return Ok(None);
        }
        let wanted = Wanted { text: package.text.clone(), source, scope: store::scope_of(package.level) };
        self.stage_wanted(settings, wanted, Goal::Changed).await
    }

    async fn stage_wanted(&self, settings: &Settings, wanted: Wanted, goal: Goal) -> Result<Option<Staged>> {
        let mut collector = Collector::new(settings, &self.bundle);
        let entry = PackageEntry::Whole(wanted.text.clone());
        let fetched = if store::place(&wanted.source).is_some() {
            let Some((staging, record)) = self.fetch(settings, &wanted, goal).await? else { return Ok(None) };
            let identity = store::identity(settings.folders(), &wanted.source, wanted.scope);
            collector.add_contents(Package::read(staging.package(), identity, true)?, &entry, wanted.scope);
            Some((staging, record))
        } else {
            collector.add_package(&wanted, &entry, wanted.scope);
            None
        };
        let contents = Resolved::from_collector(&mut collector);
        if let Some(problem) =
            contents.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error)
        {
            let cause = problem.message.strip_prefix(&format!("Can't load {}: ", wanted.text));
            return Err(refused!("{}", cause.unwrap_or(&problem.message)));
        }
        let version =
            fetched.as_ref().map(|(_, record)| entries::short_version(&wanted.source, &record.pin.version));
        Ok(Some(Staged { contents, version, wanted, fetched }))
    }

    /// Builds an npm or git package, with its dependencies, in a staging folder.
    async fn fetch(
        &self,
        settings: &Settings,
        wanted: &Wanted,
        goal: Goal,
    ) -> Result<Option<(Staging, Record)>> {
        let Wanted { text, source, scope } = wanted;
        let base = store::base(settings.folders(), source, *scope);
        let earlier = LockFile::read(&base)?.packages.remove(&source.key()).unwrap_or_default();
        let staging = Staging::new(base, source)?;
        let (root, target) = (staging.package(), staging.target());
        let unpacker = Arc::new(Unpacker::new(&root).map_err(pi_files::Error::io("open", &root))?);
        let registry = Registry::new(&self.network, settings, *scope)?;
        let proxy = settings.http_proxy.as_deref();
        let git = Git { network: &self.network, scratch: staging.scratch(), proxy };
        let follows_lock =
            goal == Goal::Locked && earlier.wanted == source.wanted() && !earlier.pin.version.is_empty();
        let locked = follows_lock.then_some(&earlier);
        let announce = || (self.progress)(&format!("Fetching {text}"));

        // A kill just after a package is swapped in leaves the lock behind, and only a fetch catches it up.
        let may_stay = |installed: Option<&str>| {
            goal == Goal::Changed
                && (earlier.pin.version.is_empty() || installed == Some(&earlier.pin.version))
        };

        let pin = match source {
            Source::Npm(npm) => {
                let installed = Manifest::read(&target).ok().filter(|it| may_stay(it.version.as_deref()));
                let installed = installed.unwrap_or_default();
                if source.is_fixed() && npm.range().is_some_and(|range| installed.satisfies(&range)) {
                    return Ok(None);
                }
                let release = registry.choose(npm, locked.map(|record| &*record.pin.version)).await?;
                if installed.version.as_ref() == Some(&release.version) {
                    return Ok(None);
                }
                announce();
                let unpacking = registry.unpack(&release, Some(&earlier.pin), &unpacker, "".into());
                join(unpacking, registry.look_ahead(&release.dependencies)).await.0?
            }
            Source::Git(repository) => {
                if goal == Goal::Changed
                    && let Ok(commit) = git.head(&target).await
                    && may_stay(Some(&commit))
                    && git.points_at(repository, &commit).await?
                {
                    return Ok(None);
                }
                git.check_replaceable(&target, &earlier.pin.version).await?;
                announce();
                let pin =
                    git.check_out(repository, locked.map(|record| &record.pin), &unpacker, &root).await?;
                if root.join(".gitmodules").exists() {
                    (self.progress)(
                        "It has git submodules, which aren't fetched. Whatever they hold is missing",
                    );
                }
                pin
            }
            Source::Local(_) | Source::Builtin(_) => return Ok(None),
        };
        let locked = locked.map(|record| record.dependencies.clone()).unwrap_or_default();
        let dependencies = install_dependencies(&root, &registry, &git, &unpacker, &locked).await?;
        if !dependencies.is_empty() {
            (self.progress)(&format!("Fetched its dependencies ({})", dependencies.len()));
        }
        Ok(Some((staging, Record { wanted: source.wanted().to_owned(), pin, dependencies })))
    }
}
