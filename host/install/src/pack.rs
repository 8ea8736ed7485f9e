//! Making the tarball that `npm publish` takes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use ignore::WalkBuilder;
use ignore::gitignore::GitignoreBuilder;
use nodejs_semver::Version;
use pi_config::settings::ResourceKind;
use pi_files::Access;

use crate::error::{Result, refused};
use crate::npm::MAX_PACKED_BYTES;
use crate::{Manifest, NpmSource, Package};

/// Never packed, whatever `files` says: history, credentials and what an install brings.
const NEVER: [&str; 7] =
    [".git", ".npmrc", ".npmignore", ".gitignore", ".DS_Store", "node_modules", "package-lock.json"];
/// Files at the top whose names start so are always packed.
const ALWAYS: [&str; 4] = ["package.json", "readme", "license", "licence"];
/// The time npm gives every entry, so that the same files make the same tarball.
const FIXED_TIME: u64 = 499_162_500;

/// A finished tarball.
#[derive(Debug)]
pub struct Packed {
    /// The `.tgz` file.
    pub path: PathBuf,
    /// What is in it, relative to the package.
    pub files: Vec<PathBuf>,
}

/// Packs the package in `root` as `NAME-VERSION.tgz` in `destination`. It runs no script.
///
/// It takes what `files` lists, else what `.npmignore` or `.gitignore` leaves, and always the resources that
/// the package declares, since built components are usually ignored by git.
pub fn pack(root: &Path, destination: &Path) -> Result<Packed> {
    let root = root.canonicalize().map_err(pi_files::Error::io("open", root))?;
    let package = Package::read(root.clone(), String::new(), false)?;
    let Manifest { name: Some(name), version: Some(version), .. } = &package.manifest else {
        return Err(refused!("{} needs a \"name\" and a \"version\".", root.join("package.json").display()));
    };
    NpmSource::new(name, "")?;
    Version::parse(version).map_err(|_| refused!("The version \"{version}\" should look like 1.0.0."))?;
    let file_name = format!("{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-"));

    let mut files = chosen_files(&root, &package.manifest)?;
    files.extend(declared_files(&package)?);
    let tarball = archive(&root, &files).map_err(pi_files::Error::io("pack", &root))?;
    if tarball.len() as u64 > MAX_PACKED_BYTES {
        return Err(refused!(
            "The package is over the limit of {} MiB. List what it needs under \"files\".",
            MAX_PACKED_BYTES >> 20
        ));
    }
    let path = destination.join(file_name);
    pi_files::write_atomic(&path, &tarball, Access::Usual)?;
    Ok(Packed { path, files: files.into_iter().collect() })
}

fn declared_files(package: &Package) -> Result<Vec<PathBuf>> {
    let mut absent = Vec::new();
    let declared = ResourceKind::ALL.map(|kind| package.declared(kind, &package.root, &mut absent));
    if let Some(path) = absent.first() {
        return Err(refused!("package.json lists {}, which isn't there. Build it first.", path.display()));
    }
    let inside = |path: PathBuf| {
        let relative = path.strip_prefix(&package.root).map(Path::to_owned);
        relative.map_err(|_| refused!("package.json lists {}, which is outside the package.", path.display()))
    };
    declared.into_iter().flatten().map(inside).collect()
}

/// `.env` and its kin, such as `.env.local`, but not the pattern for them.
fn holds_variables(name: &str) -> bool {
    name == ".env"
        || name.strip_prefix(".env.").is_some_and(|kind| !["example", "sample", "template"].contains(&kind))
}

fn chosen_files(root: &Path, manifest: &Manifest) -> Result<BTreeSet<PathBuf>> {
    let unreadable = |error: ignore::Error| refused!("Can't list the files of {}: {error}.", root.display());
    let mut listed = GitignoreBuilder::new(root);
    for pattern in manifest.files.iter().flatten() {
        let (negation, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
        listed
            .add_line(None, &format!("{negation}/{}", path.trim_start_matches("./").trim_start_matches('/')))
            .map_err(unreadable)?;
    }
    let listed = listed.build().map_err(unreadable)?;

    let mut walk = WalkBuilder::new(root);
    let build_output = root.join("Cargo.toml").exists().then(|| root.join("target"));
    walk.standard_filters(false).filter_entry(move |entry| {
        let name = entry.file_name().to_string_lossy();
        !NEVER.contains(&&*name) && !holds_variables(&name) && Some(entry.path()) != build_output.as_deref()
    });
    if manifest.files.is_none() {
        walk.add_custom_ignore_filename(if root.join(".npmignore").exists() {
            ".npmignore"
        } else {
            ".gitignore"
        });
    }
    let mut files = BTreeSet::from([PathBuf::from("package.json")]);
    for entry in walk.build() {
        let entry = entry.map_err(unreadable)?;
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let lower_case = path.to_string_lossy().to_lowercase();
        let is_wanted = match manifest.files {
            _ if entry.depth() == 1 && ALWAYS.iter().any(|start| lower_case.starts_with(start)) => true,
            Some(_) => listed.matched_path_or_any_parents(path, false).is_ignore(),
            None => entry.depth() > 1 || !lower_case.ends_with(".tgz"),
        };
        if is_wanted && entry.file_type().is_some_and(|kind| kind.is_file()) {
            files.insert(path.to_owned());
        }
    }
    Ok(files)
}

fn archive(root: &Path, files: &BTreeSet<PathBuf>) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for path in files {
        let file = File::open(root.join(path))?;
        let mut header = tar::Header::new_gnu();
        header.set_metadata_in_mode(&file.metadata()?, tar::HeaderMode::Deterministic);
        header.set_mtime(FIXED_TIME);
        builder.append_data(&mut header, Path::new("package").join(path), file)?;
    }
    builder.into_inner()?.finish()
}
