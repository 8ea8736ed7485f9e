//! Where sessions are kept, and how they are found.

use std::{
    cmp::Reverse,
    fs,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use pi_protocol::{SessionHeader, SessionSummary};
use sha2::{Digest, Sha256};

use crate::{Error, Result, Session, error::failed_to, header, legacy, listing::Lister, source::Source};

/// What most file systems allow for one name.
const MAX_NAME_BYTES: usize = 255;
const IDS_NAMED: usize = 5;

/// The folders that hold a user's sessions.
#[derive(Debug, Clone)]
pub struct Store {
    agent_dir: PathBuf,
    custom: Option<PathBuf>,
}

/// A session that was found by its id.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    /// Its file.
    pub path: PathBuf,
    /// The working folder that its header names.
    pub cwd: PathBuf,
    /// Whether that is the folder which the search started from.
    pub is_local: bool,
}

impl Store {
    /// Sessions go in `custom` if there is one, or else in a folder per working folder under `agent_dir`.
    pub fn new(agent_dir: impl Into<PathBuf>, custom: Option<PathBuf>) -> Self {
        Self { agent_dir: agent_dir.into(), custom }
    }

    /// The folder for new sessions of `cwd`. It may not exist yet.
    pub fn folder(&self, cwd: &Path) -> PathBuf {
        self.custom.clone().unwrap_or_else(|| self.agent_dir.join("sessions").join(folder_name(cwd)))
    }

    /// The session of `cwd` that was written last.
    pub fn most_recent(&self, cwd: &Path) -> Option<PathBuf> {
        headers(newest_first([self.folder(cwd)]))
            .find(|(_, header)| works_in(header, cwd))
            .map(|(path, _)| path)
    }

    /// The session of `cwd` with exactly this id.
    pub fn find_exact(&self, cwd: &Path, id: &str) -> Option<PathBuf> {
        let mut candidates = headers(newest_first([self.folder(cwd)]));
        candidates.find(|(_, header)| header.id == id && works_in(header, cwd)).map(|(path, _)| path)
    }

    /// The session whose id is `prefix` or starts with it, looking among those of `cwd` first.
    pub fn find(&self, cwd: &Path, prefix: &str) -> Result<Option<Found>> {
        let local = headers(newest_first([self.folder(cwd)])).filter(|(_, header)| works_in(header, cwd));
        let found = match choose(local, prefix)? {
            Some(found) => Some(found),
            None => choose(headers(newest_first(self.all_folders())), prefix)?,
        };
        Ok(found.map(|(path, header)| Found {
            path,
            is_local: works_in(&header, cwd),
            cwd: header.cwd.into(),
        }))
    }

    /// The sessions of `cwd`, newest first.
    pub fn list(&self, cwd: &Path) -> Vec<SessionSummary> {
        Lister::new(&self.agent_dir).list(newest_first([self.folder(cwd)]), |header| works_in(header, cwd))
    }

    /// The sessions of every working folder, newest first.
    pub fn list_all(&self) -> Vec<SessionSummary> {
        Lister::new(&self.agent_dir).list(newest_first(self.all_folders()), |_| true)
    }

    fn all_folders(&self) -> Vec<PathBuf> {
        match &self.custom {
            Some(folder) => vec![folder.clone()],
            None => children(&self.agent_dir.join("sessions")).collect(),
        }
    }
}

/// Names the session in `path`, which this process does not have open.
pub fn rename(path: &Path, name: &str) -> Result<()> {
    legacy::load(path)?;
    let mut session = Session::open(path, Path::new(""))?;
    session.set_name(name);
    session.flush()
}

/// Deletes the session in `path`. A file that is not a session is refused.
pub fn delete(path: &Path) -> Result<()> {
    legacy::load(path)?;
    fs::remove_file(path).map_err(failed_to("delete the session", path))
}

/// pi's name for the folder. One that is too long for a file system is cut, and ends in a hash of the whole.
fn folder_name(cwd: &Path) -> String {
    let cwd = cwd.to_string_lossy();
    let flat = cwd.strip_prefix(['/', '\\']).unwrap_or(&cwd).replace(['/', '\\', ':'], "-");
    let name = format!("--{flat}--");
    if name.len() <= MAX_NAME_BYTES {
        return name;
    }
    let hash: String = Sha256::digest(cwd.as_bytes())[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{}-{hash}--", &name[..name.floor_char_boundary(200)])
}

/// `a/b` and `a-b` share a folder, so only the header can say whose a session is. The oldest ones don't say.
fn works_in(header: &SessionHeader, cwd: &Path) -> bool {
    let named = Path::new(&header.cwd);
    header.cwd.is_empty()
        || named == Path::new(&*cwd.to_string_lossy())
        || named.canonicalize().is_ok_and(|named| cwd.canonicalize().is_ok_and(|cwd| cwd == named))
}

/// A file that may be a session, and when it was written, in Unix milliseconds.
pub(crate) struct Candidate {
    pub path: PathBuf,
    pub modified: i64,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}

fn newest_first(folders: impl IntoIterator<Item = PathBuf>) -> Vec<Candidate> {
    let mut files: Vec<_> = folders
        .into_iter()
        .flat_map(|folder| children(&folder))
        .filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
        .filter_map(|path| Some(Reverse((fs::metadata(&path).ok()?.modified().ok()?, path))))
        .collect();
    files.sort_unstable();
    let candidate = |Reverse((time, path)): Reverse<(SystemTime, _)>| Candidate {
        path,
        modified: time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64,
    };
    files.into_iter().map(candidate).collect()
}

/// One file that can't be read must not hide the others, so it is passed over.
fn headers(files: Vec<Candidate>) -> impl Iterator<Item = (PathBuf, SessionHeader)> {
    files.into_iter().filter_map(|Candidate { path, .. }| {
        let start = header::read(&Source::open(&path).ok()?).ok()??;
        Some((path, start.header))
    })
}

fn choose(
    sessions: impl Iterator<Item = (PathBuf, SessionHeader)>,
    prefix: &str,
) -> Result<Option<(PathBuf, SessionHeader)>> {
    let mut matches = Vec::new();
    for session in sessions.filter(|(_, header)| header.id.starts_with(prefix)) {
        if session.1.id == prefix {
            return Ok(Some(session));
        }
        matches.push(session);
    }
    if matches.iter().any(|(_, header)| header.id != matches[0].1.id) {
        let ids = matches.into_iter().take(IDS_NAMED).map(|(_, header)| header.id).collect();
        return Err(Error::Ambiguous { prefix: prefix.into(), ids });
    }
    Ok(matches.into_iter().next())
}
