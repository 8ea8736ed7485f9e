//! Reads the configuration that `urls:` and `servers:` permissions follow.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use pi_policy::{
    Action, ConfigSource, Configured, ConfiguredKind, Grants, PathPattern, Permission, Policy, Request,
};
use serde_json::{Value, json};

use super::{Extensions, GrantStore, stage::Stage};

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

    /// Reads the places. A file that doesn't parse gives nothing: the extension reads it too, and says why.
    pub fn resolve(&self, policy: &Policy, grants: &Grants) -> Resolved {
        let mut resolved = Resolved::default();
        for (configured, place) in &self.0 {
            let (document, is_users_own) = match place {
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
                if is_users_own && !grants.unconfirmed.contains(&permission) {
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
    /// that the user configured, so whichever source follows that setting, loaded or not, must ask for it.
    pub(super) fn hold_back_gains(&self, key: &str, value: &Value) -> pi_files::Result<()> {
        let (before, after) = (self.stage.settings(), json!({ key: value }));
        let gains = |grants: &Grants| {
            let followed: Vec<_> = configured_in(grants.accepted.iter().chain(&grants.added))
                .filter(|configured| configured.source == ConfigSource::Settings)
                .collect();
            let given = |settings| followed.iter().flat_map(move |it| it.resolve(settings, &variable));
            let had: Vec<_> = given(&before).collect();
            given(&after).filter(|permission| !had.contains(permission)).collect::<Vec<_>>()
        };
        let store = GrantStore::new(&self.stage.agent_folder());
        let mut held_back: Vec<_> =
            store.read()?.sources.iter().map(|(it, grants)| (it.clone(), gains(grants))).collect();
        for member in self.members() {
            let gained = gains(&member.clearance.grants());
            member.clearance.change_for_now(|grants| grants.hold_back(&gained));
            held_back.push((member.source().to_owned(), gained));
        }
        held_back.retain(|(_, gained)| !gained.is_empty());
        held_back
            .iter()
            .try_for_each(|(source, gained)| store.change(source, |grants| grants.hold_back(gained)))
    }
}

fn configured_in<'a>(held: impl IntoIterator<Item = &'a Permission>) -> impl Iterator<Item = &'a Configured> {
    held.into_iter().filter_map(|held| match held {
        Permission::Configured(configured) => Some(configured),
        _ => None,
    })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
