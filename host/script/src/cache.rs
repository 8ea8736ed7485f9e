//! Compiled modules on disk, so that a start needs neither oxc's time nor its pages.
//!
//! Any entry may be missing, damaged or unwritable: that only costs time.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::{Error, compile, platform};

/// Entries this old are removed when something new is compiled.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Has taken in all that decides how a source compiles. The manifest holds oxc's version.
static COMPILER: LazyLock<Sha256> = LazyLock::new(|| {
    Sha256::new()
        .chain_update(env!("CARGO_PKG_VERSION"))
        .chain_update(include_str!("../Cargo.toml"))
        .chain_update(include_str!("compile.rs"))
        .chain_update(include_str!("compile/imports.rs"))
});

/// A folder with an entry for each source file: a seal, and then the code.
pub(crate) struct Cache(PathBuf);

impl Cache {
    /// Cached code runs with its script's permissions, so a folder that anyone else could write is not used.
    pub(crate) fn open(folder: PathBuf) -> Option<Self> {
        pi_files::create_private_dir(&folder).ok()?;
        platform::is_private(&folder.metadata().ok()?).then_some(Self(folder))
    }

    /// What [`compile::script`] gives.
    pub(crate) fn script(&self, path: &Path, source: &str) -> Result<String, Error> {
        let name = Sha256::digest(path.as_os_str().as_encoded_bytes());
        let entry = self.0.join(name.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        if let Some(code) = read(&entry, source) {
            return Ok(code);
        }
        let code = compile::script(path, source)?;
        // The seal exposes a torn write, so a package of many modules needn't wait for the disk.
        drop(fs::write(entry, [&seal(source, code.as_bytes()), code.as_bytes()].concat()));
        static PRUNED: Once = Once::new();
        PRUNED.call_once(|| self.prune());
        Ok(code)
    }

    fn prune(&self) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|file| file.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                drop(fs::remove_file(entry.path()));
            }
        }
    }
}

fn read(entry: &Path, source: &str) -> Option<String> {
    let content = fs::read(entry).ok()?;
    let (found, code) = content.split_at_checked(Sha256::output_size())?;
    if found == seal(source, code) { String::from_utf8(code.to_vec()).ok() } else { None }
}

/// Says that this compiler made `code`, all of it, from `source`.
fn seal(source: &str, code: &[u8]) -> Vec<u8> {
    let inputs = COMPILER.clone().chain_update(source.len().to_le_bytes()).chain_update(source);
    inputs.chain_update(code).finalize().to_vec()
}
