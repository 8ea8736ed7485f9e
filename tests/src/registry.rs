//! A stand-in for an npm registry.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::{Request, Response, Server, World};

/// Serves the metadata and tarballs of what a test publishes.
pub struct Registry {
    server: Server,
    store: Arc<Mutex<Store>>,
}

#[derive(Default)]
struct Store {
    metadata: HashMap<String, Value>,
    tarballs: HashMap<String, Vec<u8>>,
}

impl Store {
    fn answer(&self, request: &Request) -> Response {
        let name = request.path[1..].replace("%2f", "/").replace("%2F", "/").replace("%40", "@");
        match (self.metadata.get(&name), self.tarballs.get(&name)) {
            (Some(metadata), _) => Response::json(metadata.clone()),
            (_, Some(tarball)) => Response::ok("application/octet-stream", tarball.clone()),
            _ => Response::json(json!({"error": "Not found"})).with_status(404),
        }
    }
}

impl Registry {
    /// Starts an empty registry, and names it in the world's `~/.npmrc`.
    pub fn start(world: &World) -> Self {
        let store = Arc::new(Mutex::new(Store::default()));
        let served = store.clone();
        let server = Server::start(move |request| served.lock().answer(request));
        world.write("~/.npmrc", format!("registry={}/\n", server.url()));
        Self { server, store }
    }

    /// The underlying server, for its URL and requests.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// Packs and publishes these files, one of which is `package.json`, as the latest version.
    #[track_caller]
    pub fn publish(&self, files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) {
        let files: Vec<_> = files.into_iter().collect();
        let manifest =
            files.iter().find(|(path, _)| path.as_ref() == "package.json").expect("a package.json");
        let manifest = serde_json::from_slice(manifest.1.as_ref()).expect("a valid package.json");
        self.publish_tarball(manifest, tarball(files));
    }

    /// Publishes any bytes under this manifest, as the latest version.
    #[track_caller]
    pub fn publish_tarball(&self, mut manifest: Value, tarball: Vec<u8>) {
        let name = manifest["name"].as_str().expect("a package name").to_owned();
        let version = manifest["version"].as_str().expect("a package version").to_owned();
        let path = format!("{name}/-/{version}.tgz");
        manifest["dist"] = json!({
            "tarball": format!("{}/{path}", self.server.url()),
            "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&tarball))),
        });
        self.store.lock().tarballs.insert(path, tarball);
        self.edit(&name, |metadata| {
            metadata["versions"][&version] = manifest;
            metadata["dist-tags"]["latest"] = json!(version);
        });
    }

    /// Changes a package's metadata, such as its `dist-tags` or a version's `dist.integrity`.
    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Value)) {
        change(self.store.lock().metadata.entry(name.to_owned()).or_insert_with(|| json!({"name": name})));
    }
}

/// These files under `package/`, as `npm pack` would archive them.
pub fn tarball(files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.as_ref().len() as u64);
        header.set_mode(0o644);
        archive
            .append_data(&mut header, Path::new("package").join(path), content.as_ref())
            .expect("an entry");
    }
    archive.into_inner().and_then(GzEncoder::finish).expect("an archive in memory")
}
