//! pi's lock: a `<file>.lock` folder whose holder keeps its modification time fresh.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant, SystemTime},
};

use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(5);
const REFRESH: Duration = Duration::from_secs(2);
/// How long to wait for a live holder, beyond the time it takes a dead one's lock to go stale.
const PATIENCE: Duration = Duration::from_secs(60);

/// Held while a shared file is read, changed and written. Reading alone needs no lock.
#[derive(Debug)]
pub struct Lock {
    folder: PathBuf,
    /// Dropping it ends the thread that refreshes the lock.
    _refreshing: mpsc::Sender<()>,
}

impl Lock {
    /// When pi takes over a lock on settings or trust.
    pub const STALE: Duration = Duration::from_secs(10);
    /// When pi takes over the lock on `auth.json`.
    pub const STALE_AUTH: Duration = Duration::from_secs(30);

    /// Blocks until `file` is locked, taking over a lock that nobody has refreshed for `stale`.
    pub fn acquire(file: &Path, stale: Duration) -> Result<Self> {
        let folder = file.with_added_extension("lock");
        let parent = folder.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(parent).map_err(Error::io("create", parent))?;
        let deadline = Instant::now() + stale + PATIENCE;
        while !try_take(&folder, parent, stale).map_err(Error::io("lock", file))? {
            if Instant::now() > deadline {
                return Err(Error::Locked(folder));
            }
            thread::sleep(POLL);
        }
        let (refreshing, released) = mpsc::channel();
        let held = File::open(&folder).map_err(Error::io("lock", file))?;
        thread::spawn(move || {
            while released.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                let _ = held.set_modified(SystemTime::now());
            }
        });
        Ok(Self { folder, _refreshing: refreshing })
    }
}

fn try_take(folder: &Path, parent: &Path, stale: Duration) -> std::io::Result<bool> {
    // Without this, of two processes that find a stale lock, the slower removes the faster one's new lock.
    // Some network file systems can't lock a folder; they keep that small race, as pi does everywhere.
    let _turn = File::open(parent).and_then(|parent| parent.lock().map(|()| parent));
    let age = fs::metadata(folder).and_then(|lock| lock.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_some_and(|age| age > stale) {
        let _ = fs::remove_dir(folder);
    }
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|()| true),
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.folder);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_lock_is_taken_over_and_then_released() {
        let folder = tempfile::tempdir().unwrap();
        let left_behind = folder.path().join("a.json.lock");
        fs::create_dir(&left_behind).unwrap();
        File::open(&left_behind).unwrap().set_modified(SystemTime::now() - 2 * Lock::STALE).unwrap();
        drop(Lock::acquire(&folder.path().join("a.json"), Lock::STALE).unwrap());
        assert!(!left_behind.exists());
    }
}
