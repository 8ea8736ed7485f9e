//! Changing the store all at once: a package is built in a folder beside it, then swapped in.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use pi_files::{Access, Lock};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::lock::{LockFile, Record};
use crate::{Manifest, Result, Source, platform, store};

const PREFIX: &str = ".staging-";
/// Made only once it is locked, so that finding it unlocked means its process is gone.
const OWNER_FILE: &str = "owner";

/// A scratch folder on the store's file system. It goes when this is dropped, or at the next install after a kill.
pub(crate) struct Staging {
    folder: TempDir,
    _owner: File,
    base: PathBuf,
    /// The package's folder in the store, relative to `base`.
    place: PathBuf,
}

impl Staging {
    pub fn new(base: PathBuf, source: &Source) -> Result<Self> {
        let place = store::place(source).unwrap_or_default();
        // `npm` or `git` may be a link to another disk; if it doesn't exist yet, a failure shouldn't leave it behind.
        let shelf = base.join(place.iter().next().unwrap_or_default());
        let parent = if shelf.is_dir() { &shelf } else { &base };
        let create = || {
            fs::create_dir_all(parent)?;
            [&base, &shelf].into_iter().for_each(|folder| sweep(folder));
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            let owner = tempfile::NamedTempFile::new_in(&folder)?;
            owner.as_file().lock()?;
            fs::create_dir(folder.path().join("package"))?;
            io::Result::Ok((owner.persist(folder.path().join(OWNER_FILE))?, folder))
        };
        let (_owner, folder) = create().map_err(pi_files::Error::io("write in", parent))?;
        Ok(Self { folder, _owner, base, place })
    }

    pub fn scratch(&self) -> &Path {
        self.folder.path()
    }

    /// Where the new package is built.
    pub fn package(&self) -> PathBuf {
        self.scratch().join("package")
    }

    /// Where the package is, or will be, in the store.
    pub fn target(&self) -> PathBuf {
        self.base.join(&self.place)
    }

    /// Swaps the package in and records it, then runs `finish`. If anything fails, all of it is undone.
    pub fn commit(self, source: &Source, record: Record, finish: impl FnOnce() -> Result<()>) -> Result<()> {
        let _lock = Lock::acquire(&LockFile::path(&self.base), Lock::STALE)?;
        let (package, target) = (self.package(), self.target());
        let ledgers = Ledgers::save(&self.base)?;
        self.prepare_shelf().map_err(pi_files::Error::io("create", &target))?;
        swap(&package, &target).map_err(pi_files::Error::io("replace", &target))?;
        write_records(&self.base, source, Some(record)).and_then(|()| finish()).inspect_err(|_| {
            let _ = swap(&target, &package);
            ledgers.restore();
        })
    }

    /// Runs `first`, then takes the package out of the store and its records.
    pub fn remove(self, source: &Source, first: impl FnOnce() -> Result<()>) -> Result<()> {
        let _lock = Lock::acquire(&LockFile::path(&self.base), Lock::STALE)?;
        LockFile::read(&self.base)?;
        first()?;
        write_records(&self.base, source, None)?;
        let target = self.target();
        if target.symlink_metadata().is_ok() && !is_shared_dependency(&self.base, source) {
            fs::rename(&target, self.scratch().join("removed"))
                .map_err(pi_files::Error::io("remove", &target))?;
        }
        let emptied = target.ancestors().skip(1).take(self.place.iter().count().saturating_sub(2));
        emptied.take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
        Ok(())
    }

    fn prepare_shelf(&self) -> io::Result<()> {
        fs::create_dir_all(self.target().parent().unwrap_or(&self.base))?;
        let ignore_file = self.base.join(self.place.iter().next().unwrap_or_default()).join(".gitignore");
        if ignore_file.exists() { Ok(()) } else { fs::write(ignore_file, "*\n!.gitignore\n") }
    }
}

fn sweep(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_abandoned =
            || File::open(entry.path().join(OWNER_FILE)).is_ok_and(|owner| owner.try_lock().is_ok());
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) && is_abandoned() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Moves `from` to `to`, and whatever was at `to` to `from`, in one step where the file system can.
fn swap(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return fs::rename(from, to);
    }
    platform::exchange(from, to).or_else(|_| {
        let aside = from.with_added_extension("old");
        fs::rename(to, &aside)?;
        fs::rename(from, to).inspect_err(|_| drop(fs::rename(&aside, to)))?;
        fs::rename(&aside, from)
    })
}

fn npm_manifest(base: &Path) -> PathBuf {
    base.join("npm/package.json")
}

/// Updates the lock, and the `package.json` without which pi's npm would prune the package.
fn write_records(base: &Path, source: &Source, record: Option<Record>) -> Result<()> {
    if let Source::Npm(npm) = source
        && (record.is_some() || npm_manifest(base).exists())
    {
        pi_files::update_json(&npm_manifest(base), Access::Usual, |manifest| {
            manifest.entry("name").or_insert(json!("pi-extensions"));
            manifest.entry("private").or_insert(json!(true));
            if let Value::Object(dependencies) = manifest.entry("dependencies").or_insert(json!({})) {
                match &record {
                    Some(record) => dependencies.insert(npm.name.clone(), json!(record.pin.version)),
                    None => dependencies.shift_remove(&npm.name),
                };
            }
        })?;
    }
    let mut lock = LockFile::read(base)?;
    match record {
        Some(record) => lock.packages.insert(source.key(), record),
        None => lock.packages.remove(&source.key()),
    };
    lock.write(base)
}

/// pi's npm puts dependencies beside the packages, so another package may be using this folder.
fn is_shared_dependency(base: &Path, source: &Source) -> bool {
    let Source::Npm(npm) = source else { return false };
    let installed = Manifest::read(&base.join("npm")).unwrap_or_default().dependencies;
    installed.keys().map(|name| base.join("npm/node_modules").join(name)).any(|root| {
        Manifest::read(&root).is_ok_and(|manifest| manifest.dependencies.contains_key(&npm.name))
            && !root.join("node_modules").join(&npm.name).exists()
    })
}

/// The record files as they were before a change.
struct Ledgers(Vec<(PathBuf, Option<String>)>);

impl Ledgers {
    fn save(base: &Path) -> Result<Self> {
        let paths = [LockFile::path(base), npm_manifest(base)].into_iter();
        Ok(Self(
            paths
                .map(|path| pi_files::read_text(&path).map(|text| (path, text)))
                .collect::<pi_files::Result<_>>()?,
        ))
    }

    fn restore(self) {
        for (path, text) in self.0 {
            match text {
                Some(text) => drop(pi_files::write_atomic(&path, text.as_bytes(), Access::Usual)),
                None => drop(fs::remove_file(path)),
            }
        }
    }
}
