//! The modules of one script: resolving specifiers and loading files.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use oxc_resolver::{ResolveError, ResolveOptions, Resolver};
use oxc_sourcemap::SourceMap;
use parking_lot::Mutex;

use crate::cache::Cache;
use crate::scope::{Scope, package_name};
use crate::{CODE_ENDINGS, Error, Package, compile, is_script, locate};

const MAX_SOURCE_BYTES: u64 = 32 << 20;

/// How a module is asked for, which picks the branch of an `exports` map.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImportKind {
    /// An `import` statement or `import()`.
    Import,
    /// A call of `require`.
    Require,
}

/// Answers the module requests of one script. Make a new one on reload, as lookups are cached.
pub struct Modules {
    entry: PathBuf,
    package: Package,
    scope: Mutex<Scope>,
    cache: Option<Cache>,
    for_import: OnceLock<Resolver>,
    for_require: OnceLock<Resolver>,
}

impl Modules {
    /// Prepares to load the script at `entry`; see [`Package::of`] for `home`.
    ///
    /// `off_limits` are files and folders, such as the user's credentials, that stay closed even
    /// when they lie inside the script's package.
    pub fn new(entry: &Path, home: Option<&Path>, off_limits: Vec<PathBuf>) -> Result<Self, Error> {
        let package = Package::of(entry, home)?;
        Ok(Self {
            entry: entry.canonicalize().map_err(|cause| Error::unreadable(entry, cause))?,
            scope: Mutex::new(Scope::new(&package, off_limits)),
            package,
            cache: None,
            for_import: OnceLock::new(),
            for_require: OnceLock::new(),
        })
    }

    /// Keeps compiled modules under pi's `cache` folder, for later starts.
    pub fn cached_in(self, cache: &Path) -> Self {
        Self { cache: Cache::open(cache.join("scripts")), ..self }
    }

    /// The real path of the script.
    pub fn entry(&self) -> &Path {
        &self.entry
    }

    /// The package that the script belongs to.
    pub fn package(&self) -> &Package {
        &self.package
    }

    /// The real path of the file that `specifier` means in the file `importer`.
    pub fn resolve(&self, specifier: &str, importer: &Path, kind: ImportKind) -> Result<PathBuf, Error> {
        // The script names the importer, so one outside its scope gives it no other place to search from.
        let importer = importer.canonicalize().ok().filter(|file| self.scope.lock().contains(file));
        let importer = importer.unwrap_or_else(|| self.entry.clone());
        let folder = importer.parent().unwrap_or(&importer);
        self.scope.lock().admit_dependency(specifier, folder);

        let other_kind = match kind {
            ImportKind::Import => ImportKind::Require,
            ImportKind::Require => ImportKind::Import,
        };
        // Either kind of module can load the other here, so a package with one branch serves both.
        let found = self.resolver(kind).resolve(folder, specifier);
        match found.or_else(|error| self.resolver(other_kind).resolve(folder, specifier).or(Err(error))) {
            Ok(found) if self.scope.lock().contains(found.path()) => Ok(found.into_path_buf()),
            Ok(_) => Err(self.outside(specifier)),
            Err(error) => {
                let cause = match (error, package_name(specifier)) {
                    (ResolveError::NotFound(_), Some(name)) => {
                        format!("install {name} in {}", self.package.root.display())
                    }
                    (ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..), None) => {
                        "no such file".to_owned()
                    }
                    (error, _) => error.to_string(),
                };
                Err(Error::NotFound { specifier: specifier.to_owned(), importer, cause })
            }
        }
    }

    /// The file at `path` as one JavaScript function expression, for the runtime to evaluate.
    pub fn load(&self, path: &Path) -> Result<String, Error> {
        let (path, source) = self.read(path)?;
        match &self.cache {
            _ if !is_script(&path) => compile::json(&path, &source),
            Some(cache) => cache.script(&path, &source),
            None => compile::script(&path, &source),
        }
    }

    /// Rewrites each `path:line:column` of a stack trace from the loaded code to the file as written.
    pub fn locate(&self, trace: &str) -> String {
        locate::rewrite(trace, |path| {
            let (path, source) = self.read(path).ok()?;
            let positions = compile::positions(&path, &source).ok()?;
            Some(locate::Origin { positions, source_map: self.source_map(&path) })
        })
    }

    /// The map that a bundler left beside a file.
    fn source_map(&self, file: &Path) -> Option<SourceMap<'static>> {
        let path = file.with_added_extension("map").canonicalize().ok();
        let text = read_source(&path.filter(|real| self.scope.lock().contains(real))?).ok()?;
        SourceMap::from_json_string(&text).ok().map(SourceMap::into_owned)
    }

    fn read(&self, path: &Path) -> Result<(PathBuf, String), Error> {
        let real = path.canonicalize().ok();
        let Some(real) = real.filter(|real| *real == self.entry || self.scope.lock().contains(real)) else {
            return Err(self.outside(&path.to_string_lossy()));
        };
        if !is_script(&real) && real.extension().is_none_or(|ending| ending != "json") {
            return Err(Error::Unsupported(real));
        }
        let source = read_source(&real)?;
        Ok((real, source))
    }

    fn outside(&self, specifier: &str) -> Error {
        Error::Outside { specifier: specifier.to_owned(), root: self.package.root.clone() }
    }

    fn resolver(&self, kind: ImportKind) -> &Resolver {
        match kind {
            ImportKind::Import => self.for_import.get_or_init(|| Resolver::new(options("import"))),
            ImportKind::Require => self.for_require.get_or_init(|| Resolver::new(options("require"))),
        }
    }
}

fn options(condition: &str) -> ResolveOptions {
    // TypeScript has authors write `./a.js` for `a.ts`.
    let alias = |written: &str, others: &[&str]| {
        (written.to_owned(), [written].iter().chain(others).map(|ending| (*ending).to_owned()).collect())
    };
    ResolveOptions {
        condition_names: vec!["node".to_owned(), condition.to_owned()],
        extensions: CODE_ENDINGS.iter().chain(&["json"]).map(|ending| format!(".{ending}")).collect(),
        extension_alias: vec![
            alias(".js", &[".ts", ".tsx"]),
            alias(".mjs", &[".mts"]),
            alias(".cjs", &[".cts"]),
        ],
        node_path: false,
        ..ResolveOptions::default()
    }
}

pub(crate) fn read_source(path: &Path) -> Result<String, Error> {
    let metadata = path.metadata().map_err(|cause| Error::unreadable(path, cause))?;
    if !metadata.is_file() {
        return Err(Error::unreadable(path, "it is not a regular file"));
    }
    if metadata.len() > MAX_SOURCE_BYTES {
        return Err(Error::unreadable(
            path,
            format!("a module may hold {} MiB at most", MAX_SOURCE_BYTES >> 20),
        ));
    }
    let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
    Ok(pi_files::decode(&bytes).into())
}
