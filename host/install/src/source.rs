//! The ways to name a package.

use std::path::{Path, PathBuf};

use nodejs_semver::{Range, Version};
use pi_config::Folders;
use pi_protocol::bundle::{Bundle, BundledPackage};
use url::Url;

use crate::error::{Result, refused};

const GIT_SCHEMES: [&str; 4] = ["https://", "http://", "ssh://", "git://"];

/// Where a package comes from.
#[derive(Debug, Clone)]
pub enum Source {
    /// `npm:name@range`.
    Npm(NpmSource),
    /// `git:host/path@ref`, or a URL.
    Git(GitSource),
    /// A file or folder, made absolute.
    Local(PathBuf),
    /// `builtin:NAME`.
    Builtin(&'static BundledPackage),
}

impl Source {
    /// Parses a source. A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path, folders: &Folders, bundle: &Bundle) -> Result<Self> {
        let text = text.trim();
        if let Some(spec) = text.strip_prefix("npm:") {
            NpmSource::parse(spec.trim()).map(Self::Npm)
        } else if let Some(name) = text.strip_prefix("builtin:") {
            let package = bundle.find(name);
            package
                .map(Self::Builtin)
                .ok_or_else(|| refused!("No bundled package has that name. `pi list` shows them."))
        } else if GIT_SCHEMES.iter().any(|scheme| text.starts_with(scheme)) {
            GitSource::parse(text).map(Self::Git)
        } else if let Some(address) = text.strip_prefix("git:") {
            GitSource::parse(address.trim()).map(Self::Git)
        } else if text.is_empty() {
            Err(refused!("The source is empty."))
        } else if let Some(path) =
            text.starts_with("file://").then(|| Url::parse(text).ok()?.to_file_path().ok()).flatten()
        {
            Ok(Self::Local(path))
        } else {
            Ok(Self::Local(folders.resolve_from(base, text)))
        }
    }

    /// The same for every spelling and version of one package.
    pub fn key(&self) -> String {
        match self {
            Self::Npm(npm) => format!("npm:{}", npm.name),
            Self::Git(git) => format!("git:{}/{}", git.host, git.path),
            Self::Local(path) => real_path(path).to_string_lossy().into_owned(),
            Self::Builtin(package) => format!("builtin:{}", package.name),
        }
    }

    /// The range, tag or ref; empty for the latest.
    pub(crate) fn wanted(&self) -> &str {
        match self {
            Self::Npm(npm) => &npm.wanted,
            Self::Git(git) => git.reference.as_deref().unwrap_or_default(),
            Self::Local(_) | Self::Builtin(_) => "",
        }
    }

    /// Whether it names one version for ever, so that there is never anything newer to fetch.
    pub fn is_fixed(&self) -> bool {
        match self {
            Self::Npm(npm) => Version::parse(&npm.wanted).is_ok(),
            Self::Git(git) => git.names_commit(),
            Self::Local(_) | Self::Builtin(_) => true,
        }
    }
}

/// With links followed, where the path exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    // A file that has gone keeps the identity that it had, behind a link too. A loop of links is another error.
    path.canonicalize().unwrap_or_else(|error| match (path.parent(), path.file_name(), path.read_link()) {
        _ if error.kind() != std::io::ErrorKind::NotFound => path.to_owned(),
        (Some(folder), _, Ok(target)) => real_path(&folder.join(target)),
        (Some(folder), Some(name), _) => real_path(folder).join(name),
        _ => path.to_owned(),
    })
}

/// Whether text is safe as one part of a path in the store.
fn is_plain_part(part: &str) -> bool {
    !matches!(part, "" | "." | "..")
        && !part.contains(|character: char| character == '\\' || character.is_control())
}

/// A package in an npm registry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NpmSource {
    /// Its name, with its scope.
    pub name: String,
    /// A version, range or tag; empty for the latest.
    pub wanted: String,
}

impl NpmSource {
    pub(crate) fn parse(spec: &str) -> Result<Self> {
        let separator = spec.match_indices('@').map(|(index, _)| index).find(|&index| index > 0);
        let (name, wanted) = separator.map_or((spec, ""), |index| (&spec[..index], &spec[index + 1..]));
        Self::new(name, wanted)
    }

    pub(crate) fn new(name: &str, wanted: &str) -> Result<Self> {
        let is_word = |word: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~!*'()".contains(&byte);
            !word.is_empty()
                && !word.starts_with('.')
                && word != "node_modules"
                && word.bytes().all(is_allowed)
        };
        let is_valid = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
            Some((scope, name)) => is_word(scope) && is_word(name),
            None => is_word(name),
        };
        if !is_valid || name.len() > 214 {
            return Err(refused!(
                "\"{name}\" is not an npm package name. Write npm:name or npm:@scope/name@range."
            ));
        }
        Ok(Self { name: name.to_owned(), wanted: wanted.trim().to_owned() })
    }

    /// The range it asks for; `None` for a tag or the latest.
    pub(crate) fn range(&self) -> Option<Range> {
        if self.wanted.is_empty() { None } else { Range::parse(&self.wanted).ok() }
    }
}

/// A git repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitSource {
    /// What git is told to clone.
    pub url: String,
    /// Its host, or `file`.
    pub host: String,
    /// Its path there, without `.git`.
    pub path: String,
    /// A branch, tag or commit.
    pub reference: Option<String>,
}

impl GitSource {
    pub(crate) fn parse(address: &str) -> Result<Self> {
        Self::try_parse(address).ok_or_else(|| {
            refused!("That is not a git address. Write git:host/path@ref, git:user@host:path, or an https, ssh or file URL.")
        })
    }

    fn try_parse(address: &str) -> Option<Self> {
        let path_start = match address.split_once("://") {
            Some((scheme, rest)) => scheme.len() + "://".len() + rest.find('/')?,
            None => address.find([':', '/'])?,
        };
        let (location, reference) = match address[path_start..].find(['@', '#']) {
            Some(offset) => (&address[..path_start + offset], Some(&address[path_start + offset + 1..])),
            None => (address, None),
        };
        let (url, host, path) = Self::locate(location)?;
        let path = path.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/');
        let is_not_option =
            |text: &str| !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_control);
        let is_valid = is_plain_part(&host)
            && path.split('/').all(is_plain_part)
            && [Some(url.as_str()), Some(host.as_str()), reference].into_iter().flatten().all(is_not_option);
        is_valid.then(|| Self {
            host: host.to_lowercase(),
            path: path.to_owned(),
            reference: reference.map(String::from),
            url,
        })
    }

    /// The URL to clone, the host and the path.
    fn locate(location: &str) -> Option<(String, String, String)> {
        if let Some((user_and_host, path)) = location.split_once(':').filter(|_| !location.contains("://")) {
            match (user_and_host, user_and_host.split_once('@')) {
                (_, Some((_, host))) if !host.contains('/') => {
                    return Some((location.into(), host.into(), path.into()));
                }
                ("github" | "gitlab", _) => return Self::locate(&format!("{user_and_host}.com/{path}")),
                ("bitbucket", _) => return Self::locate(&format!("bitbucket.org/{path}")),
                _ => {}
            }
        }
        let has_scheme = location.contains("://");
        let text = if has_scheme { location.to_owned() } else { format!("https://{location}") };
        let url = Url::parse(&text).ok()?;
        let host = match url.scheme() {
            "file" => "file",
            "https" | "http" | "ssh" | "git" => url.host_str()?,
            _ => return None,
        };
        let is_host =
            has_scheme || (host.contains('.') && !location.starts_with(['.', '/'])) || host == "localhost";
        is_host.then(|| (text.clone(), host.to_owned(), url.path().to_owned()))
    }

    pub(crate) fn names_commit(&self) -> bool {
        let is_hash = |text: &String| {
            (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        self.reference.as_ref().is_some_and(is_hash)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn every_spelling_of_a_repository_has_one_place() {
        for (address, url, reference) in [
            ("example.com/a/b", "https://example.com/a/b", None),
            ("Example.com/a/b@feature/x", "https://Example.com/a/b", Some("feature/x")),
            ("https://me:pw@example.com/a/b.git@v1", "https://me:pw@example.com/a/b.git", Some("v1")),
            ("ssh://git@example.com:2222/a/b/#v1", "ssh://git@example.com:2222/a/b/", Some("v1")),
            ("git@example.com:a/b.git@pkg@1.0", "git@example.com:a/b.git", Some("pkg@1.0")),
            ("example.com:8443/a/b", "https://example.com:8443/a/b", None),
        ] {
            let (host, path) = ("example.com".into(), "a/b".into());
            let expected = GitSource { url: url.into(), host, path, reference: reference.map(String::from) };
            assert_eq!(GitSource::parse(address).unwrap(), expected);
        }
    }

    #[test]
    fn addresses_that_git_could_misread_are_refused() {
        for address in [
            "example.com/a@--force",
            "-x@example.com:a",
            "git@example.com:../a",
            "ext::sh -c x/y",
            "a/b",
            "example.com/",
        ] {
            assert!(GitSource::parse(address).is_err(), "{address}");
        }
    }

    #[test]
    fn npm_specs_are_ranges_or_tags() {
        let range = NpmSource::parse("@a/b@~1.2 || ^0.1").unwrap();
        assert_eq!((range.name.as_str(), range.range().is_some()), ("@a/b", true));
        for tag in ["b", "b@latest", "b@next", "b@v2-beta", "b@xyz"] {
            assert_eq!(NpmSource::parse(tag).unwrap().range(), None, "{tag}");
        }
        for name in ["", "../b", "@a/..", "a/b", "@a/b/c", ".bin"] {
            assert!(NpmSource::parse(name).is_err(), "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_npm_source_is_its_name_and_range(name in "(@[a-z]{1,4}/)?[a-z][a-z._-]{0,5}", wanted in "[0-9x.^~@/]{0,6}") {
            let parsed = NpmSource::parse(&format!("{name}@{wanted}")).unwrap();
            prop_assert_eq!(parsed, NpmSource { name, wanted });
        }

        #[test]
        fn a_git_source_is_its_host_path_and_ref_however_it_is_spelled(
            form in "HOST/|HOST:8443/|me@HOST:|(https|ssh|git)://(me@)?HOST(:22)?/",
            host in r"[a-zA-Z]{1,4}\.example",
            path in "[a-z]{1,3}(/[a-z_-]{1,3}){0,2}",
            ending in r"(\.git)?/?",
            reference in prop::option::of("[@#][a-z][a-z/.@]{0,4}"),
        ) {
            let address = [form.replace("HOST", &host), path.clone(), ending, reference.clone().unwrap_or_default()];
            let git = GitSource::parse(&address.concat()).unwrap();
            let expected = (host.to_lowercase(), path, reference.map(|it| it[1..].to_owned()));
            prop_assert_eq!((git.host, git.path, git.reference), expected);
        }

        #[test]
        fn no_source_leaves_the_store_or_passes_git_an_option(
            text in r"(https://a\.b|me@a\.b:|file://|@a)?(/|/|\.\.|\.|%2e|a|-|@|#|:|\\|\.git){0,8}",
        ) {
            let mut places = Vec::from_iter(NpmSource::parse(&text).map(|npm| npm.name));
            if let Ok(git) = GitSource::parse(&text) {
                prop_assert!(git.reference.iter().chain([&git.url]).all(|word| !word.starts_with('-')));
                places.extend([git.host, git.path]);
            }
            prop_assert!(places.iter().flat_map(|place| place.split('/')).all(|part| !["", ".", ".."].contains(&part)));
        }
    }
}
