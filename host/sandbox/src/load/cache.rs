//! Compiled code and descriptions on disk. Any of it may be missing, damaged or unwritable: that only costs time.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use pi_files::Access;
use wasmtime::component::Component;

use super::{Facts, Runtime};

/// Files that have not been read for this long are removed when something new is compiled.
const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// What another release learnt about a component may not hold for this one.
const FACTS_EXTENSION: &str = concat!(env!("CARGO_PKG_VERSION"), ".json");

pub(super) struct Cache {
    folder: PathBuf,
    private: OnceLock<bool>,
}

impl Cache {
    pub fn new(cache: &Path) -> Self {
        Self { folder: cache.join("components"), private: OnceLock::new() }
    }

    /// Cached code runs as it is, so a folder that anyone else could write is not used at all.
    fn file(&self, name: &str) -> Option<PathBuf> {
        let is_private = || {
            let folder = fs::metadata(&self.folder).or_else(|_| {
                let _ = pi_files::create_private_dir(&self.folder);
                fs::metadata(&self.folder)
            });
            folder.is_ok_and(|it| crate::platform::is_private(&it))
        };
        self.private.get_or_init(is_private).then(|| self.folder.join(name))
    }

    pub fn facts(&self, key: &str) -> Option<Facts> {
        serde_json::from_slice(&fs::read(self.file(&format!("{key}.{FACTS_EXTENSION}"))?).ok()?).ok()
    }

    pub fn store_facts(&self, key: &str, facts: &Facts) {
        self.store(&format!("{key}.{FACTS_EXTENSION}"), pi_protocol::json::to_string(facts).as_bytes());
    }

    pub fn code(&self, runtime: &Runtime, sha256: &str) -> Option<Component> {
        let path = self.file(&code_name(runtime, sha256))?;
        // SAFETY: only `store_code` puts files in this private folder, which no grant opens. It publishes by
        // rename, so a mapped file never changes, and wasmtime rejects one from another build or cut short.
        #[expect(unsafe_code, reason = "mapping compiled code is what makes start-up fast")]
        unsafe { Component::deserialize_file(&runtime.engine, path) }.ok()
    }

    pub fn store_code(&self, runtime: &Runtime, sha256: &str, code: &Component) {
        if let Ok(bytes) = code.serialize() {
            self.store(&code_name(runtime, sha256), &bytes);
        }
        self.prune();
    }

    /// Blocks until no other process is compiling this component.
    pub fn lock(&self, sha256: &str) -> Option<File> {
        let file = File::create(self.file(&format!("{sha256}.lock"))?).ok()?;
        file.lock().ok().map(|()| file)
    }

    fn store(&self, name: &str, content: &[u8]) {
        if let Some(path) = self.file(name) {
            let _ = pi_files::write_atomic(&path, content, Access::Private);
        }
    }

    fn prune(&self) {
        let Some(Ok(entries)) = self.file("").map(fs::read_dir) else { return };
        for entry in entries.flatten() {
            let last_use = entry.metadata().and_then(|file| Ok(file.accessed()?.max(file.modified()?)));
            if last_use.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > UNUSED_FOR)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn code_name(runtime: &Runtime, sha256: &str) -> String {
    format!("{sha256}.{:016x}.cwasm", runtime.fingerprint)
}
