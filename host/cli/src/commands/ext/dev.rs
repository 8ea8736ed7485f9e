//! `pi ext dev`.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::{ExitCode, Stdio},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::Parser;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use pi_harness::{Conversation, prelude::*};
use pi_protocol::Diagnostic;
use tokio::{process::Command, sync::Notify, time::timeout};

use super::{
    build,
    language::{KIT, Language},
};
use crate::{Environment, argv::Argv, launch};

/// The bundled package with the skill on writing extensions.
const SKILL: &str = "builtin:authoring";
/// An editor's save is several changes. A build starts once they have stopped for this long.
const QUIET: Duration = Duration::from_millis(100);
/// What builds write in a project, besides hidden files and components.
const GENERATED: [&str; 7] =
    [KIT, "target", "dist", "node_modules", "Cargo.lock", "package-lock.json", "go.sum"];
/// How much of a failed build's output is shown.
const FAILURE_LINES: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: build::Args,
    /// Flags and prompts for pi itself
    #[arg(last = true)]
    pi: Vec<OsString>,
}

pub async fn run(args: Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let folder = env.folders.resolve(&args.build.folder);
    let own = ["pi".into(), "-e".into(), folder.clone().into(), "-e".into(), SKILL.into()];
    let argv = Argv::split(own.into_iter().chain(args.pi));
    let flags = crate::args::Args::try_parse_from(argv.known)?;

    Language::of(&folder)?;
    let mut sources = Sources::watch(folder)?;
    let status = build::run(&args.build, env).await?;
    if status != ExitCode::SUCCESS {
        return Ok(status);
    }
    let rebuild_on_save = |conversation: &Arc<Conversation>| {
        let conversation = conversation.clone();
        tokio::spawn(async move {
            loop {
                let outcome = async {
                    sources.changed().await?;
                    rebuild(&sources.folder, &conversation).await
                };
                conversation.notify([match outcome.await {
                    Ok(()) => Diagnostic::info("Rebuilt and reloaded."),
                    Err(error) => Diagnostic::error(format!("{error:#}")),
                }]);
            }
        });
    };
    launch::run(flags, argv.extension_flags, env, rebuild_on_save).await
}

/// Builds in another process, which keeps the toolchain's output off the screen.
async fn rebuild(folder: &Path, conversation: &Conversation) -> anyhow::Result<()> {
    conversation.notify([Diagnostic::info("Rebuilding…")]);
    let mut build = Command::new(std::env::current_exe()?);
    build.args(["ext", "build"]).arg(folder).stdin(Stdio::null()).kill_on_drop(true);
    let output = build.output().await.context("Cannot start the build")?;
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let lines: Vec<_> = printed.lines().collect();
    let end = &lines[lines.len().saturating_sub(FAILURE_LINES)..];
    ensure!(output.status.success(), "The build failed, so nothing was reloaded.\n{}", end.join("\n"));
    conversation.idle().await;
    Ok(conversation.reload().await?)
}

/// The files of a project that its author edits.
struct Sources {
    folder: PathBuf,
    watcher: RecommendedWatcher,
    saved: Arc<Notify>,
}

impl Sources {
    fn watch(folder: PathBuf) -> anyhow::Result<Self> {
        let saved = Arc::new(Notify::new());
        let (signal, root) = (saved.clone(), folder.canonicalize()?);
        let folder = root.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            let mut paths = event.paths.iter().filter_map(|path| path.strip_prefix(&root).ok());
            if !matches!(event.kind, EventKind::Access(_)) && paths.any(is_source) {
                signal.notify_one();
            }
        })?;
        let mut sources = Self { folder, watcher, saved };
        sources.watch_folders()?;
        Ok(sources)
    }

    /// Goes folder by folder, since those that builds write can hold more than the system will watch.
    fn watch_folders(&mut self) -> anyhow::Result<()> {
        let failed = || format!("Cannot watch {}", self.folder.display());
        self.watcher.watch(&self.folder, RecursiveMode::NonRecursive).with_context(failed)?;
        for entry in self.folder.read_dir().with_context(failed)?.flatten() {
            if entry.path().is_dir() && is_source(entry.file_name().as_ref()) {
                self.watcher.watch(&entry.path(), RecursiveMode::Recursive).with_context(failed)?;
            }
        }
        Ok(())
    }

    /// Waits for a save, or returns for one that came since the last call.
    async fn changed(&mut self) -> anyhow::Result<()> {
        self.saved.notified().await;
        while timeout(QUIET, self.saved.notified()).await.is_ok() {}
        self.watch_folders()
    }
}

/// Whether a path within the project is the author's, and not a build's or an editor's own.
fn is_source(path: &Path) -> bool {
    let is_by_product = |part: &OsStr| {
        let part = part.to_string_lossy();
        part.starts_with(['.', '#'])
            || part == "__pycache__"
            || ["~", ".wasm", ".tgz"].iter().any(|end| part.ends_with(end))
    };
    path.iter().next().is_some_and(|top| GENERATED.iter().all(|name| top != *name))
        && !path.iter().any(is_by_product)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_build_or_an_editor_writes_is_no_source() {
        for path in ["src/lib.rs", "src/target/mod.rs", "package.json", "extension.py"] {
            assert!(is_source(path.as_ref()), "{path}");
        }
        for path in
            ["", "target/x", "demo.wasm", "src/.lib.rs.swp", "main.go~", "lib/__pycache__/a.pyc", "pi/wit"]
        {
            assert!(!is_source(path.as_ref()), "{path}");
        }
    }
}
