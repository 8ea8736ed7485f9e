//! Finding the session that the user named, and listing the saved ones.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pi_config::Settings;
use pi_protocol::{
    Diagnostic, SessionSummary,
    client::{Error, Folders, Result, SessionList},
};
use pi_session::{NewSession, Session, Store};

use crate::{SessionChoice, SessionOptions};

/// Where sessions are kept: the option, else the variable, else the setting, else the agent folder.
pub(crate) fn store(settings: &Settings, options: &SessionOptions) -> Store {
    let variable = || std::env::var("PI_CODING_AGENT_SESSION_DIR").ok().filter(|folder| !folder.is_empty());
    let custom = options.folder.clone().or_else(variable).or_else(|| settings.session_dir.clone());
    Store::new(&settings.folders().agent, custom.map(|folder| settings.folders().resolve(&folder)))
}

/// The session that a conversation starts in.
pub(crate) fn open_first(
    settings: &Settings,
    options: &SessionOptions,
    notices: &mut Vec<Diagnostic>,
) -> Result<Session> {
    let (store, cwd) = (store(settings, options), &settings.folders().cwd);
    let folder = store.folder(cwd);
    let create = |folder| Session::create(cwd, folder, NewSession { id: options.id.clone(), parent: None });
    let open_or_create =
        |path: Option<PathBuf>| path.map_or_else(|| create(Some(&folder)), |path| Session::open(&path, cwd));
    let with_id = || options.id.as_ref().and_then(|id| store.find_exact(cwd, id));
    let fork = |path: &Path| Session::fork(path, cwd, Some(&folder), options.id.clone());

    let session = match &options.choice {
        SessionChoice::InMemory => create(None),
        SessionChoice::New => open_or_create(with_id()),
        SessionChoice::Latest => open_or_create(store.most_recent(cwd)),
        SessionChoice::Fork(_) if with_id().is_some() => {
            return Err(Error::new(
                "This folder has a session with that id already. Choose another --session-id.",
            ));
        }
        SessionChoice::Fork(name) => fork(&locate(settings, &store, name)?.0),
        SessionChoice::Open(name) => match locate(settings, &store, name)? {
            (path, None) => Session::open(&path, cwd),
            (path, Some(elsewhere)) => {
                let notice = format!(
                    "Session {name} belongs to {}, so this folder gets a fork of it.",
                    elsewhere.display()
                );
                notices.push(Diagnostic::info(notice));
                fork(&path)
            }
        },
    };
    session.map_err(Error::new)
}

/// The file that a path or an id names, and for an id of another working folder, that folder.
fn locate(settings: &Settings, store: &Store, name: &str) -> Result<(PathBuf, Option<PathBuf>)> {
    if name.contains(std::path::is_separator) || name.ends_with(".jsonl") {
        return Ok((settings.folders().resolve(name), None));
    }
    let found = store.find(&settings.folders().cwd, name).map_err(Error::new)?;
    let found =
        found.ok_or_else(|| Error(format!("No session's id starts with \"{name}\". pi -r lists them.")))?;
    Ok((found.path, (!found.is_local).then_some(found.cwd)))
}

/// The folder that `session` works in: its own, unless that is gone.
pub(crate) fn working_folder(session: &Session, current: &Path, notices: &mut Vec<Diagnostic>) -> PathBuf {
    let own = Path::new(&session.header().cwd);
    if own == current || own.is_dir() {
        return own.into();
    }
    let notice =
        format!("The session's folder {} is gone, so it continues in {}.", own.display(), current.display());
    notices.push(Diagnostic::warning(notice));
    current.into()
}

/// The saved sessions, for a picker that comes before any conversation.
pub fn saved_sessions(settings: &Settings, options: &SessionOptions) -> Arc<dyn SessionList> {
    Arc::new(Saved { store: store(settings, options), cwd: settings.folders().cwd.clone() })
}

struct Saved {
    store: Store,
    cwd: PathBuf,
}

impl SessionList for Saved {
    fn list(&self, folders: Folders) -> Vec<SessionSummary> {
        match folders {
            Folders::Current => self.store.list(&self.cwd),
            Folders::All => self.store.list_all(),
        }
    }

    fn dialogue(&self, path: &Path) -> String {
        pi_session::dialogue(path).unwrap_or_default()
    }

    fn rename(&self, path: &Path, name: &str) -> Result<()> {
        pi_session::rename(path, name).map_err(Error::new)
    }

    fn delete(&self, path: &Path) -> Result<()> {
        pi_session::delete(path).map_err(Error::new)
    }
}
