//! Finding what was built: the binary and the components.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde_json::Value;

use crate::world::files_under;

/// The `pi` under test: `PI_TEST_BINARY`, or the one built with this test's profile.
pub fn binary() -> PathBuf {
    let path = env::var_os("PI_TEST_BINARY").map_or_else(|| profile_folder().join("pi"), PathBuf::from);
    assert!(path.exists(), "{} is missing: run `cargo test --workspace`, which builds it", path.display());
    path
}

/// The root of the checkout that Cargo is testing.
pub fn repository() -> PathBuf {
    let start =
        env::var_os("CARGO_MANIFEST_DIR").map_or_else(|| env::current_dir().unwrap_or_default(), Into::into);
    let root = start.ancestors().find(|folder| folder.join("host/cli/Cargo.toml").exists());
    root.expect("a folder inside the checkout").to_owned()
}

/// The component of this crate of the guest workspace: from `PI_COMPONENTS_DIR`, or else built now.
pub fn component(name: &str) -> PathBuf {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let name = &name.replace('_', "-");
    let file = format!("{}.wasm", name.replace('-', "_"));
    if let Some(folder) = env::var_os("PI_COMPONENTS_DIR") {
        let path = Path::new(&folder).join(file);
        assert!(path.exists(), "{} is missing: build it, or unset PI_COMPONENTS_DIR", path.display());
        return path;
    }
    // The folder that `host/bundle` builds in, so that the dependencies are compiled once.
    let target = target_folder().join("guests");
    let mut built = BUILT.lock();
    // The other components are bundled, so they were built with the program.
    if !built.contains(name) && repository().join("tests/components").join(name).exists() {
        let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(["build", "--release", "--target", "wasm32-wasip2", "--package", name, "--target-dir"])
            .arg(&target)
            .current_dir(repository().join("extensions"))
            .output()
            .expect("cargo");
        assert!(output.status.success(), "cannot build {name}:\n{}", String::from_utf8_lossy(&output.stderr));
        built.insert(name.to_owned());
    }
    target.join("wasm32-wasip2/release").join(file)
}

/// The files that a folder of `packages/` or `extensions/` publishes, its component included.
///
/// Pass them to [`GitRepo::commit`](crate::GitRepo::commit) or [`Registry::publish`](crate::Registry::publish).
pub fn package_files(name: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let folders = ["packages", "extensions"].map(|parent| repository().join(parent).join(name));
    let folder = folders.iter().find(|folder| folder.join("package.json").exists()).expect("a package");
    let read = |path: &Path| fs::read(path).expect("a file of the package");
    let manifest: Value = serde_json::from_slice(&read(&folder.join("package.json"))).expect("a manifest");
    let listed = manifest["files"].as_array().into_iter().flatten().filter_map(Value::as_str);

    let mut files = Vec::new();
    for entry in listed.chain(["package.json", "README.md"]).collect::<BTreeSet<_>>() {
        let path = folder.join(entry);
        if let Some(guest) = entry.strip_suffix(".wasm") {
            files.push((entry.into(), read(&component(guest))));
            continue;
        }
        for file in if path.is_file() { vec![path] } else { files_under(&path) } {
            files.push((file.strip_prefix(folder).expect("a path in the package").to_owned(), read(&file)));
        }
    }
    files
}

/// Shared by all tests, so that each component is compiled once.
pub(crate) fn code_cache() -> PathBuf {
    env::var_os("PI_TEST_CACHE").map_or_else(|| target_folder().join("test-cache"), PathBuf::from)
}

fn profile_folder() -> PathBuf {
    let executable = env::current_exe().expect("this program's path");
    let mut folders = executable.ancestors().skip(1);
    folders.find(|folder| !folder.ends_with("deps")).expect("a profile folder").to_owned()
}

fn target_folder() -> PathBuf {
    profile_folder().parent().expect("a target folder").to_owned()
}
