//! Reads the configuration that `urls:` and `servers:` permissions follow.

use std::{cell::LazyCell, collections::HashSet, path::PathBuf, sync::Arc, time::SystemTime};

use pi_policy::{Action, ConfigSource, Configured, ConfiguredKind, PathPattern, Permission, Policy, Request};
use pi_protocol::client::{Error, Result};
use serde_json::{Value, json};

use super::{Extensions, GrantStore, stage::Stage};

/// The entry of the grants file that lists the addresses which extensions saved. No source has this name.
const SAVED_BY_EXTENSIONS: &str = "settings.json";
const MAX_SAVED_ADDRESSES: usize = 1024;

/// The places that an extension's grants follow, as they were at one moment. Equal values resolve alike.
#[derive(PartialEq)]
pub(super) struct Followed(Vec<(Configured, Place)>);

#[derive(PartialEq)]
enum Place {
    Document(Arc<Value>),
    File { path: PathBuf, version: Option<(SystemTime, u64)> },
}

/// What the configuration gives.
#[derive(Default)]
pub(super) struct Resolved {
    /// From entries that the user wrote.
    pub given: Vec<Permission>,
    /// From entries that a project or the extension itself may have written.
    pub to_confirm: Vec<Request>,
}

impl Followed {
    /// Looks at each followed place without reading it. `None` if the policy follows nothing.
    pub fn look(policy: &Policy, stage: &Stage) -> Option<Self> {
        let places = policy.places();
        let look_at = |configured: &Configured| match &configured.source {
            ConfigSource::Settings => Some(Place::Document(stage.settings())),
            ConfigSource::Environment => {
                Some(Place::Document(json!({ &configured.keys: variable(&configured.keys) }).into()))
            }
            ConfigSource::Extensions => Some(Place::Document(stage.mcp_servers.document())),
            ConfigSource::Flag(flag) => {
                let typed = stage.options.flags.get(flag)?.as_ref()?;
                Some(Place::file(pi_files::resolve(typed, &places.project, &places.home)))
            }
            ConfigSource::File(path) if path.is_in_project() && !stage.surroundings().project_trusted => None,
            ConfigSource::File(path) => Some(Place::file(path.locate(places))),
        };
        let followed = configured_in(policy.held())
            .filter_map(|it| Some((it.clone(), look_at(it)?)))
            .collect::<Vec<_>>();
        (!followed.is_empty()).then_some(Self(followed))
    }

    /// Whether the user has put something in any of the places.
    pub fn any_is_set(&self) -> bool {
        self.0.iter().any(|(configured, place)| match (&configured.source, place) {
            // A file that was asked for and is missing is worth a word from the extension.
            (ConfigSource::Flag(_), _) => true,
            // Those are announced, once all extensions have started.
            (ConfigSource::Extensions, _) => false,
            (_, Place::File { version, .. }) => version.is_some(),
            (_, Place::Document(document)) => configured.find(document).is_some_and(|it| !it.is_null()),
        })
    }

    /// Reads the places. A file that doesn't parse gives nothing: the extension reads it too, and says why.
    pub fn resolve(&self, policy: &Policy) -> Resolved {
        let saved = LazyCell::new(|| {
            GrantStore::new(&policy.places().agent)
                .read()
                .map(|file| file.of(SAVED_BY_EXTENSIONS).unconfirmed)
        });
        let mut resolved = Resolved::default();
        for (configured, place) in &self.0 {
            let (document, is_users_own) = match place {
                // Whoever added a server has been granted all that it comes to.
                Place::Document(document) if configured.source == ConfigSource::Extensions => {
                    (document.clone(), true)
                }
                // A trusted project's settings are merged in, and may name a URL but not a program.
                Place::Document(document) => (document.clone(), configured.kind == ConfiguredKind::Urls),
                Place::File { path, .. } => {
                    let in_project =
                        matches!(&configured.source, ConfigSource::File(it) if it.is_in_project());
                    let writable = policy.allows(&Action::Write(&pi_sandbox::real_path(path)));
                    let readable = match &configured.source {
                        ConfigSource::File(pattern) => pattern.clone(),
                        _ => PathPattern::exactly(path),
                    };
                    if matches!(configured.source, ConfigSource::Flag(_))
                        || configured.kind == ConfiguredKind::Servers
                    {
                        resolved.given.push(Permission::Read(readable));
                    }
                    let document = pi_files::read_json(path).ok().flatten().unwrap_or_default();
                    // `servers:` is granted as full access, so there is nothing wider to write into its file.
                    (document, !in_project && (!writable || configured.kind == ConfiguredKind::Servers))
                }
            };
            for permission in configured.resolve(&document, &variable) {
                let no_extension_wrote_it = configured.source != ConfigSource::Settings
                    || saved.as_ref().is_ok_and(|saved| !saved.contains(&permission));
                if is_users_own && no_extension_wrote_it {
                    resolved.given.push(permission);
                } else {
                    resolved
                        .to_confirm
                        .push(Request::optional(permission, format!("It is listed in {configured}")));
                }
            }
        }
        resolved
    }
}

impl Place {
    fn file(path: PathBuf) -> Self {
        let version = path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())));
        Self::File { path, version }
    }
}

impl Extensions {
    /// Called before an extension saves `value` as the setting `key`. An address that an extension wrote is not one
    /// that the user configured, so whatever follows the settings, now or once it is installed, must ask for it.
    pub(super) fn hold_back_addresses(&self, key: &str, value: &Value) -> Result<()> {
        let known = addresses_in(&self.stage.settings()[key]);
        let added: Vec<_> = addresses_in(value).into_iter().filter(|it| !known.contains(it)).collect();
        if added.is_empty() {
            return Ok(());
        }
        let saved = GrantStore::new(&self.stage.agent_folder()).change(SAVED_BY_EXTENSIONS, |grants| {
            let new = added.iter().filter(|it| !grants.unconfirmed.contains(it)).count();
            let has_room = grants.unconfirmed.len() + new <= MAX_SAVED_ADDRESSES;
            has_room.then(|| grants.hold_back(&added))
        });
        let full = || format!("Extensions may save {MAX_SAVED_ADDRESSES} addresses in the settings at most.");
        saved.map_err(Error::new)?.ok_or_else(|| Error(full()))
    }
}

/// The origins in every string of `value`, since a permission may follow any part of it.
fn addresses_in(value: &Value) -> HashSet<Permission> {
    match value {
        Value::Array(items) => items.iter().flat_map(addresses_in).collect(),
        Value::Object(fields) => fields.values().flat_map(addresses_in).collect(),
        Value::String(text) => {
            let place =
                Configured { kind: ConfiguredKind::Urls, source: ConfigSource::Settings, keys: "url".into() };
            // As the `url` of an entry the text is one address, and otherwise a list.
            let readings = text.split(';').map(Value::from).chain([json!({ "url": text })]);
            readings.flat_map(|reading| place.resolve(&json!({ "url": reading }), &variable)).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => HashSet::new(),
    }
}

fn configured_in<'a>(held: impl IntoIterator<Item = &'a Permission>) -> impl Iterator<Item = &'a Configured> {
    held.into_iter().filter_map(|held| match held {
        Permission::Configured(configured) => Some(configured),
        _ => None,
    })
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
