//! Git sources, through the user's own `git` and its credentials.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::error::{Result, refused};
use crate::lock::Pin;
use crate::npm::Unpacker;
use crate::{GitSource, Network, platform};

/// A clone receives the whole history as one file.
const MAX_HISTORY_BYTES: u64 = 2 << 30;
/// Set when pi runs inside a git hook. They would point git at the user's repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];
const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// What an install adds to a checkout, ours or pi's.
const INSTALLED_PATHS: [&str; 2] = [":!node_modules", ":!package-lock.json"];
const CREDENTIAL_FAILURES: [&str; 4] =
    ["could not read", "Permission denied", "Host key", "Authentication failed"];

pub(crate) struct Git<'a> {
    pub network: &'a Network,
    /// Where git starts. It is no repository, so a project's git configuration has no say.
    pub scratch: &'a Path,
    /// The `httpProxy` setting.
    pub proxy: Option<&'a str>,
}

impl Git<'_> {
    /// Clones into an empty folder and checks out the `locked` commit, else the source's ref. Its files count
    /// toward the allowance of `unpacker`.
    pub async fn check_out(
        &self,
        source: &GitSource,
        locked: Option<&Pin>,
        unpacker: &Unpacker,
        folder: &Path,
    ) -> Result<Pin> {
        let clone =
            ["clone", "--quiet", "--no-checkout", "--origin=origin", "--", &source.url].map(OsStr::new);
        self.run(self.scratch, &[&clone[..], &[folder.as_os_str()]].concat()).await?;
        let locked_commit = locked.map(|pin| pin.version.as_str()).filter(|commit| is_hash(commit));
        let reference = locked_commit.or(source.reference.as_deref()).unwrap_or("HEAD");
        let too_large = |error| refused!("Can't check out {}: {error}.", source.url);
        // A branch other than the default one has only its remote name so far.
        if !self.count_files(folder, reference, unpacker).await.map_err(too_large)? {
            self.count_files(folder, &format!("origin/{reference}"), unpacker).await.map_err(too_large)?;
        }
        self.run(folder, &["checkout", "--quiet", "--force", reference, "--"]).await?;
        Ok(Pin { version: self.head(folder).await?, integrity: None })
    }

    /// Counts what a checkout would write, which a small repository can make endless. False if there is no such ref.
    async fn count_files(&self, folder: &Path, reference: &str, unpacker: &Unpacker) -> io::Result<bool> {
        let mut command = self.command(folder, &["ls-tree", "-rtlz", reference]);
        let mut git = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut entries = BufReader::new(git.stdout.take().ok_or(ErrorKind::BrokenPipe)?).split(0);
        while let Some(entry) = entries.next_segment().await? {
            // `MODE KIND HASH SIZE`, where a folder's size is a dash.
            let size =
                String::from_utf8_lossy(&entry).split_whitespace().nth(3).and_then(|size| size.parse().ok());
            unpacker.count(size.unwrap_or(0))?;
        }
        Ok(git.wait().await?.success())
    }

    /// The commit that is checked out in `folder`.
    pub async fn head(&self, folder: &Path) -> Result<String> {
        self.run(folder, &["--git-dir=.git", "rev-parse", "HEAD"]).await
    }

    /// Fails if the checkout in `folder` has work that replacing it would lose. `installed` is its locked commit.
    pub async fn check_replaceable(&self, folder: &Path, installed: &str) -> Result<()> {
        let status = ["--git-dir=.git", "-c", "core.fsmonitor=false", "status", "--porcelain", "--", "."];
        // What git can't read is no checkout, and installing again is how to mend it.
        let changes = self.run(folder, &[&status[..], &INSTALLED_PATHS].concat()).await.unwrap_or_default();
        let log = ["--git-dir=.git", "rev-list", "-1", "--oneline", "--ignore-missing", "HEAD", "--branches"];
        let mut published = vec!["--not", "--remotes", "--tags"];
        published.extend(Some(installed).filter(|commit| is_hash(commit)));
        let commits = self.run(folder, &[&log[..], &published].concat()).await.unwrap_or_default();
        match changes.lines().chain(commits.lines()).next() {
            None => Ok(()),
            Some(first) => Err(refused!(
                "{} has changes of its own ({first}), which replacing it would lose. \
                 Push or copy what you need, then undo them or run `pi remove`.",
                folder.display()
            )),
        }
    }

    /// Whether the source's ref still points at `commit`. Asking is far cheaper than cloning.
    pub async fn points_at(&self, source: &GitSource, commit: &str) -> Result<bool> {
        let reference = source.reference.as_deref().unwrap_or("HEAD");
        if source.names_commit() && commit.starts_with(&reference.to_lowercase()) {
            return Ok(true);
        }
        let listing = self
            .run(self.scratch, &["ls-remote", "--", &source.url, reference, &format!("{reference}^{{}}")])
            .await?;
        let names =
            [reference.to_owned(), format!("refs/heads/{reference}"), format!("refs/tags/{reference}")];
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.any(|(hash, name)| {
            hash == commit && names.iter().any(|wanted| wanted == name.trim_end_matches("^{}"))
        }))
    }

    fn command(&self, folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        // A relative `core.hooksPath` in the user's configuration would run the package's own hooks.
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "advice.detachedHead=false"]).args(arguments);
        command.current_dir(folder).env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder));
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        if let Some(proxy) = self.proxy
            && PROXY_VARIABLES.iter().all(|name| std::env::var_os(name).is_none_or(|it| it.is_empty()))
        {
            command.env("http_proxy", proxy).env("https_proxy", proxy);
        }
        if !self.network.attended {
            // Unlike `GIT_SSH_COMMAND`, these leave the user's `core.sshCommand` in force.
            command.env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS_REQUIRE", "force");
            command.env("SSH_ASKPASS", std::env::var_os("SSH_ASKPASS").unwrap_or("false".into()));
        }
        platform::limit_file_size(&mut command, MAX_HISTORY_BYTES);
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    async fn run(&self, folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let output = self.command(folder, arguments).output().await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                refused!("Git sources need the git program. Install it, or use an npm: source.")
            }
            _ => refused!("Can't run git: {error}."),
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        }
        let reason = String::from_utf8_lossy(&output.stderr);
        // The limit kills the part of git that stores a download, so it gives no cause of its own.
        if reason.trim() == "fatal: fetch-pack: invalid index-pack output" {
            return Err(refused!(
                "The repository is over the limit of {} GiB, or git could not store it. Clone it yourself, and install that folder.",
                MAX_HISTORY_BYTES >> 30
            ));
        }
        let advice = if CREDENTIAL_FAILURES.iter().any(|sign| reason.contains(sign)) {
            "Set up a git credential helper or an SSH agent, or run `pi install` in a terminal."
        } else {
            "Check the address and the ref."
        };
        Err(refused!("git failed: {}\n{advice}", reason.trim()))
    }
}

fn is_hash(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
