//! Runtime dependencies, laid out as Node looks for them, inside the package's own folder.
//!
//! The tree is built a level at a time. While one level downloads, the next one's metadata is fetched.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::{join, join_all};
use indexmap::IndexMap;
use nodejs_semver::Version;

use super::releases::Release;
use super::{Registry, Unpacker};
use crate::error::{Result, refused};
use crate::git::Git;
use crate::lock::Pin;
use crate::{GitSource, Manifest, NpmSource};

const MAX_LEVELS: usize = 64;
/// The host gives every extension these, so a copy would never be loaded.
const HOST_SCOPES: [&str; 2] = ["@earendil-works/", "@mariozechner/"];
const HOST_PACKAGES: [&str; 4] = ["pi-ai", "pi-agent-core", "pi-coding-agent", "pi-tui"];

/// Each dependency's version and hash, by its folder in the package.
pub(crate) type Pins = BTreeMap<PathBuf, Pin>;

/// What a dependency's range stands for.
#[derive(Debug, Clone, PartialEq)]
enum Spec {
    Npm(NpmSource),
    Git(GitSource),
}

impl Spec {
    fn parse(name: &str, written: &str) -> Result<Self> {
        let own = NpmSource::new(name, written)?;
        if let Some(alias) = written.strip_prefix("npm:") {
            NpmSource::parse(alias).map(Self::Npm)
        } else if ["git+", "git://", "git@", "github:", "gitlab:", "bitbucket:"]
            .iter()
            .any(|start| written.starts_with(start))
        {
            GitSource::parse(written.strip_prefix("git+").unwrap_or(written)).map(Self::Git)
        } else if !written.contains([':', '/']) {
            Ok(Self::Npm(own))
        } else if !written.contains(':') && !written.starts_with(['.', '/', '~']) {
            GitSource::parse(&format!("github:{written}")).map(Self::Git)
        } else {
            Err(refused!(
                "Its dependency {name} is \"{written}\". Only npm and git dependencies can be installed; bundle others."
            ))
        }
    }
}

/// One package's need for another.
struct Need {
    /// The folder of the package that has it.
    from: PathBuf,
    name: String,
    spec: Spec,
    optional: bool,
}

/// What fills a folder of the tree.
struct Occupant {
    version: Option<Version>,
    /// `None` for one that came inside an archive.
    spec: Option<Spec>,
}

struct Tree<'a> {
    root: &'a Path,
    registry: &'a Registry<'a>,
    git: &'a Git<'a>,
    unpacker: &'a Arc<Unpacker>,
    locked: &'a Pins,
    occupants: HashMap<PathBuf, Occupant>,
}

/// Installs what the package in `root` needs at run time, preferring the `locked` versions. Peers are left out.
pub(crate) async fn install_dependencies(
    root: &Path,
    registry: &Registry<'_>,
    git: &Git<'_>,
    unpacker: &Arc<Unpacker>,
    locked: &Pins,
) -> Result<Pins> {
    let mut tree = Tree { root, registry, git, unpacker, locked, occupants: HashMap::new() };
    let mut pins = Pins::new();
    let mut needs = tree.needs_of(Path::new(""), false)?;
    for _ in 0..MAX_LEVELS {
        if needs.is_empty() {
            return Ok(pins);
        }
        let placed = tree.place(needs).await?;
        let fetches =
            join_all(placed.iter().map(|(folder, need, release)| tree.fetch(folder, need, release.as_ref())));
        let next = placed.iter().filter_map(|(_, _, release)| Some(&release.as_ref()?.dependencies));
        let (fetched, _) = join(fetches, join_all(next.map(|next| registry.look_ahead(next)))).await;
        needs = Vec::new();
        for ((folder, need, _), outcome) in placed.into_iter().zip(fetched) {
            match outcome {
                Ok(pin) => {
                    needs.extend(tree.needs_of(&folder, need.optional)?);
                    pins.insert(folder, pin);
                }
                Err(_) if need.optional => {
                    let _ = unpacker.root.remove_dir_all(&folder);
                    tree.occupants.remove(&folder);
                }
                Err(error) => return Err(error),
            }
        }
    }
    Err(refused!("Its dependencies nest more than {MAX_LEVELS} deep."))
}

impl Registry<'_> {
    /// Fetches metadata that will soon be needed. A failure is reported then.
    pub async fn look_ahead(&self, dependencies: &IndexMap<String, String>) {
        let sources =
            dependencies.iter().filter(|(name, _)| !is_from_host(name)).filter_map(|(name, written)| {
                if let Ok(Spec::Npm(source)) = Spec::parse(name, written) { Some(source) } else { None }
            });
        let sources: Vec<NpmSource> = sources.collect();
        join_all(sources.iter().map(|source| self.choose(source, None))).await;
    }
}

fn is_from_host(name: &str) -> bool {
    HOST_SCOPES.iter().filter_map(|scope| name.strip_prefix(scope)).any(|name| HOST_PACKAGES.contains(&name))
}

impl Tree<'_> {
    /// Reads an unpacked package: notes the dependencies it bundles, and returns those it lists.
    fn needs_of(&mut self, folder: &Path, optional: bool) -> Result<Vec<Need>> {
        for bundled in self.packages_in(&folder.join("node_modules")) {
            let version = Manifest::read(&self.root.join(&bundled))
                .ok()
                .and_then(|it| Version::parse(it.version?).ok());
            self.occupants.insert(bundled, Occupant { version, spec: None });
        }
        let Manifest { dependencies, optional_dependencies, .. } = Manifest::read(&self.root.join(folder))?;
        let required = dependencies.iter().filter(|(name, _)| !optional_dependencies.contains_key(*name));
        let listed = required
            .map(|entry| (entry, optional))
            .chain(optional_dependencies.iter().map(|entry| (entry, true)));
        let mut needs = Vec::new();
        for ((name, written), optional) in listed.filter(|((name, _), _)| !is_from_host(name)) {
            if self.occupants.get(&folder.join("node_modules").join(name)).is_some_and(|it| it.spec.is_none())
            {
                continue;
            }
            match Spec::parse(name, written) {
                Ok(spec) => needs.push(Need { from: folder.to_owned(), name: name.clone(), spec, optional }),
                Err(_) if optional => {}
                Err(error) => return Err(error),
            }
        }
        Ok(needs)
    }

    fn packages_in(&self, modules: &Path) -> Vec<PathBuf> {
        let children = |folder: &Path| -> Vec<PathBuf> {
            let entries = self.unpacker.root.read_dir(folder).into_iter().flatten().flatten();
            entries.map(|entry| folder.join(entry.file_name())).collect()
        };
        let is_scope =
            |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
        children(modules)
            .into_iter()
            .flat_map(|path| if is_scope(&path) { children(&path) } else { vec![path] })
            .collect()
    }

    /// The folder for a need, or `None` if Node would already find something that meets it.
    /// What a tag means is known only once a version is `chosen`.
    fn folder_for(&self, need: &Need, chosen: Option<&Version>) -> Option<PathBuf> {
        let within = |folder: &Path| folder.join("node_modules").join(&need.name);
        let Some(found) = need.from.ancestors().find_map(|folder| self.occupants.get(&within(folder))) else {
            return Some(within(Path::new("")));
        };
        let is_met = match (&need.spec, &found.spec, &found.version) {
            (wanted, Some(present), _) if wanted == present => true,
            (Spec::Npm(wanted), Some(Spec::Npm(present)), _) if wanted.name != present.name => false,
            (Spec::Npm(wanted), _, Some(version)) => {
                wanted.range().map_or(chosen == Some(version), |range| version.satisfies(&range))
            }
            _ => false,
        };
        (!is_met).then(|| within(&need.from))
    }

    /// Chooses a version and a folder for each need that isn't met. Required ones go first, so that they
    /// never come to rely on an optional one, whose failure is forgiven.
    async fn place(&mut self, mut needs: Vec<Need>) -> Result<Vec<(PathBuf, Need, Option<Release>)>> {
        needs.retain(|need| self.folder_for(need, None).is_some());
        needs.sort_by_key(|need| need.optional);
        let choices = join_all(needs.iter().map(|need| self.choose(need))).await;
        let mut placed = Vec::new();
        for (need, choice) in needs.into_iter().zip(choices) {
            let release = match choice {
                Err(_) if need.optional => continue,
                Ok(Some(release)) if need.optional && !release.suits_this_machine() => continue,
                choice => choice?,
            };
            let version = release.as_ref().and_then(|release| Version::parse(&release.version).ok());
            let Some(folder) = self.folder_for(&need, version.as_ref()) else { continue };
            self.occupants.insert(folder.clone(), Occupant { version, spec: Some(need.spec.clone()) });
            placed.push((folder, need, release));
        }
        Ok(placed)
    }

    async fn choose(&self, need: &Need) -> Result<Option<Release>> {
        let Spec::Npm(source) = &need.spec else { return Ok(None) };
        let locked = need
            .from
            .ancestors()
            .find_map(|folder| self.locked.get(&folder.join("node_modules").join(&need.name)));
        self.registry.choose(source, locked.map(|pin| pin.version.as_str())).await.map(Some)
    }

    async fn fetch(&self, folder: &Path, need: &Need, release: Option<&Release>) -> Result<Pin> {
        let locked = self.locked.get(folder);
        match (&need.spec, release) {
            (_, Some(release)) => {
                self.registry.unpack(release, locked, self.unpacker, folder.to_owned()).await
            }
            (Spec::Git(source), None) => {
                // Making the folder through the unpacker proves that no link in the package leads it outside.
                self.unpacker.root.create_dir_all(folder).map_err(pi_files::Error::io("create", folder))?;
                self.git.check_out(source, locked, self.unpacker, &self.root.join(folder)).await
            }
            (Spec::Npm(source), None) => Err(refused!("No version of {} was chosen.", source.name)),
        }
    }
}
