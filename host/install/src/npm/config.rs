//! `.npmrc` files and npm's environment variables.

use std::collections::HashMap;
use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use deno_npmrc::{NpmRc, NpmRegistryUrl, RegistryConfig, ResolvedNpmRc};
use pi_config::{Level, Settings};
use pi_protocol::Scope;
use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy};
use sys_traits::impls::RealSys;
use url::Url;

use crate::error::{Result, refused};

/// npm's configuration for one scope.
pub(super) struct Config {
    pub registries: ResolvedNpmRc,
    /// Every key, for those that `deno_npmrc` leaves alone.
    options: Options,
}

struct Options(HashMap<String, String>);

impl Options {
    fn of(text: &str) -> Self {
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        Self(pairs.map(|(key, value)| (key.trim().into(), value.trim().into())).collect())
    }

    fn get(&self, key: &str) -> Option<String> {
        let written = self.0.get(key).filter(|value| !matches!(value.as_str(), "" | "null" | "false"))?;
        // Read as `registry`, a value gets the parser's unquoting and `${VARIABLE}` expansion.
        let expanded =
            NpmRc::parse(&RealSys, &format!("registry={written}")).ok().and_then(|parsed| parsed.registry);
        Some(expanded.unwrap_or_else(|| written.clone()))
    }
}

impl Config {
    pub fn read(settings: &Settings, scope: Scope) -> Result<Self> {
        let variables = from_environment();
        let mut text = String::new();
        for path in files(settings, scope, &variables)? {
            text += &read_file(&path)?;
        }
        text.extend(variables.iter().map(|(key, value)| format!("{key}={value}\n")));
        let parsed =
            NpmRc::parse(&RealSys, &text).map_err(|_| refused!("An npm_config_ variable can't be read."))?;
        let default = NpmRegistryUrl { from_env: false, ..NpmRegistryUrl::for_npm(&RealSys) };
        let registries = (parsed.as_resolved(&default))
            .map_err(|error| refused!("A registry in .npmrc or npm's variables is not a URL ({error})."))?;
        Ok(Self { registries, options: Options::of(&text) })
    }

    /// How often a failed request is tried again.
    pub fn retries(&self) -> u32 {
        self.options.get("fetch-retries").and_then(|count| count.parse().ok()).unwrap_or(2)
    }

    /// Whether npm's own proxy setting needs TLS.
    pub fn has_secure_proxy(&self) -> bool {
        self.proxy().is_some_and(|proxy| proxy.starts_with("https:"))
    }

    fn proxy(&self) -> Option<String> {
        self.options.get("https-proxy").or_else(|| self.options.get("proxy"))
    }

    /// Adds npm's own proxy and certificate settings.
    pub fn apply(&self, mut builder: ClientBuilder) -> Result<ClientBuilder> {
        if let Some(address) = self.proxy() {
            let proxy = Proxy::all(address)
                .map_err(|_| refused!("npm's proxy setting is not a URL. Check .npmrc."))?;
            let exceptions = self
                .options
                .get("noproxy")
                .map_or_else(NoProxy::from_env, |hosts| NoProxy::from_string(&hosts));
            builder = builder.no_proxy().proxy(proxy.no_proxy(exceptions));
        }
        if let Some(path) = self.options.get("cafile").map(PathBuf::from) {
            let bundle = std::fs::read(&path).map_err(pi_files::Error::io("read npm's cafile", &path))?;
            let certificates = Certificate::from_pem_bundle(&bundle)
                .map_err(|error| pi_files::Error::invalid(&path, error))?;
            builder = builder.tls_certs_merge(certificates);
        }
        Ok(builder)
    }

    /// The `Authorization` header for a request on behalf of `package`, if the user configured one for that URL.
    pub fn authorization(&self, url: &Url, package: &str) -> Option<String> {
        let RegistryConfig { auth_token, auth, username, password, .. } =
            &**self.registries.tarball_config_for_package(url, package)?;
        if let Some(token) = auth_token {
            return Some(format!("Bearer {token}"));
        }
        let from_parts = || {
            let password = BASE64.decode(password.as_ref()?).ok()?;
            Some(BASE64.encode([username.as_ref()?.as_bytes(), b":", &password].concat()))
        };
        Some(format!("Basic {}", auth.clone().or_else(from_parts)?))
    }
}

/// One file's lines, in a form that the parser takes. A missing file has none.
fn read_file(path: &Path) -> Result<String> {
    let content = pi_files::read_text(path)?.unwrap_or_default().replace("\r\n", "\n") + "\n";
    let content = settle_optional_variables(&content);
    // The parser's own message quotes the line, which may hold a token.
    NpmRc::parse(&RealSys, &content)
        .map_err(|_| pi_files::Error::invalid(path, "a line is not key=value"))?;
    Ok(content)
}

/// To npm, `${NAME?}` is `${NAME}` if that is set and otherwise empty. The parser lacks that form.
fn settle_optional_variables(text: &str) -> String {
    let mut pieces = text.split("${");
    let mut settled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(inside, rest)| Some((inside.strip_suffix('?')?, rest))) {
            Some((name, rest)) if env::var_os(name).is_some() => settled.extend(["${", name, "}", rest]),
            Some((_, rest)) => settled += rest,
            None => settled.extend(["${", piece]),
        }
    }
    settled
}

/// The folder above the `bin` that holds Node, unless `PREFIX` names another.
fn default_prefix() -> Option<PathBuf> {
    let above_node = || Some(which::which("node").ok()?.canonicalize().ok()?.parent()?.parent()?.to_owned());
    env::var_os("PREFIX").filter(|prefix| !prefix.is_empty()).map(PathBuf::from).or_else(above_node)
}

/// The files to read; a later one wins.
fn files(settings: &Settings, scope: Scope, variables: &[(String, String)]) -> Result<Vec<PathBuf>> {
    let folders = settings.folders();
    let variable = |key: &str| variables.iter().rfind(|(name, _)| name == key).map(|(_, it)| it.clone());
    let user = folders.resolve(variable("userconfig").as_deref().unwrap_or("~/.npmrc"));
    let users_options = Options::of(&read_file(&user)?);
    let named = |key| variable(key).or_else(|| users_options.get(key)).map(|path| folders.resolve(&path));
    // A company's registry is often set here. Passing it over would send private names to the public one.
    let global =
        named("globalconfig").or_else(|| Some(named("prefix").or_else(default_prefix)?.join("etc/npmrc")));
    let mut files = Vec::from_iter(global.filter(|path| File::open(path).is_ok()));
    files.push(user);
    // A repository that nobody chose to trust must not pick the registry that the user's own packages come from.
    if scope == Scope::Project || settings.trust().decision == Some(true) {
        files.push(folders.cwd.join(".npmrc"));
    }
    let level = if scope == Scope::Project { Level::Project } else { Level::User };
    files.push(folders.base(level).join("npm/.npmrc"));
    Ok(files)
}

/// `npm_config_https_proxy` sets `https-proxy`. The prefix may be in either case.
fn from_environment() -> Vec<(String, String)> {
    const PREFIX: &str = "npm_config_";
    let variables = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    (variables.filter(|(_, value)| !value.is_empty() && !value.contains('\n')))
        .filter_map(|(name, value)| {
            let (_, key) = name
                .split_at_checked(PREFIX.len())
                .filter(|(prefix, _)| prefix.eq_ignore_ascii_case(PREFIX))?;
            Some((
                if key.starts_with("//") { key.to_owned() } else { key.to_lowercase().replace('_', "-") },
                value,
            ))
        })
        .filter(|(key, _)| !key.is_empty())
        .collect()
}
