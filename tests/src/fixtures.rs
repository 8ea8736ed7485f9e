//! What a released version stored and ran, kept so that later versions can be held to it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::world::write_with_folders;
use crate::{Registry, World, files_under, repository};

/// The folder of one version's fixtures.
///
/// `agent/` is an agent folder as that version left it, with placeholders for what differs between machines.
pub struct Fixtures(PathBuf);

impl Fixtures {
    /// The npm name of the package that holds that version's build of the `probe` component.
    pub const PACKAGE: &str = "pi-probe";

    /// Those of a version, whether or not they have been recorded.
    pub fn of(version: &str) -> Self {
        Self(Self::parent().join(version))
    }

    /// Those of every version that has any.
    pub fn all() -> Vec<Self> {
        let folders = fs::read_dir(Self::parent()).expect("the folder of fixtures").flatten();
        let all: Vec<_> = folders.map(|entry| Self(entry.path())).collect();
        assert!(!all.is_empty(), "there are no fixtures");
        all
    }

    fn parent() -> PathBuf {
        repository().join("tests/tests/release/fixtures")
    }

    /// The path of one of them.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Publishes the package of the probe, as version 1.0.0.
    pub fn publish(&self, registry: &Registry) {
        let tarball = fs::read(self.path("pi-probe.tgz")).expect("the probe's package");
        registry.publish_tarball(json!({"name": Self::PACKAGE, "version": "1.0.0"}), tarball);
    }

    /// Keeps the text files of a world's agent folder for which `wanted` holds. `server` is an address in them.
    pub fn save(&self, world: &World, server: &str, wanted: impl Fn(&Path) -> bool) {
        copy(&world.agent(), &self.path("agent"), &placeholders(world, server), wanted);
    }

    /// Puts those files into a world's agent folder, with this address for the server.
    pub fn restore(&self, world: &World, server: &str) {
        let values = placeholders(world, server).map(|(value, placeholder)| (placeholder, value));
        copy(&self.path("agent"), &world.agent(), &values, |_| true);
    }
}

/// Each value that differs between worlds, and what stands for it.
fn placeholders(world: &World, server: &str) -> [(String, String); 3] {
    let root = world.root().display().to_string();
    // As in the name of the project's folder of sessions.
    let flattened = root.trim_start_matches('/').replace(['/', ':'], "-");
    [(root, "@ROOT@".into()), (flattened, "@FLAT_ROOT@".into()), (server.into(), "@SERVER@".into())]
}

fn copy(from: &Path, to: &Path, changes: &[(String, String)], wanted: impl Fn(&Path) -> bool) {
    let change = |text: &str| changes.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    for file in files_under(from) {
        let relative = file.strip_prefix(from).expect("a path in the folder");
        if wanted(relative) {
            let text = change(&fs::read_to_string(&file).expect("a text file"));
            write_with_folders(&to.join(change(&relative.to_string_lossy())), text.as_bytes());
        }
    }
}
