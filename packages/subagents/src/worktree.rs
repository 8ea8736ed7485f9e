//! A git worktree for one child, whose changes come back as a patch.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use pi_sdk::futures::lock::Mutex;
use pi_sdk::prelude::*;

/// git is confined to the files that the extension is granted.
pub const PERMISSIONS: [&str; 3] = ["exec:git", "read:.", "write:.git"];

pub struct Worktree {
    /// The child's own folder, which holds the tree and then the patch.
    folder: PathBuf,
    tree: PathBuf,
    base: String,
}

/// Two git commands that add or remove worktrees at once can trip over each other.
#[derive(Default)]
struct Turn(Rc<Mutex<()>>);

/// Fails unless worktrees can be made here.
pub async fn check() -> Result<()> {
    for permission in PERMISSIONS {
        ensure!(
            env::request(permission),
            "A worktree needs the permission {permission}, which the user has not given."
        );
    }
    let project = env::info().cwd;
    ensure!(fs::exists(project.join(".git"))?, "A worktree needs pi to run at the top of a git repository.");
    let changes = git(&project, &["status", "--porcelain"]).await?.text();
    ensure!(
        changes.is_empty(),
        "A worktree would lack these uncommitted changes. Commit or stash them:\n{changes}"
    );
    Ok(())
}

impl Worktree {
    pub async fn add(folder: PathBuf, base_ref: &str) -> Result<Self> {
        let (project, tree) = (env::info().cwd, folder.join("tree"));
        let commit = format!("{base_ref}^{{commit}}");
        let base = git(&project, &["rev-parse", "--verify", "--end-of-options", &commit]).await?.text();
        let base = base.trim().to_owned();
        fs::create_dir_all(&folder)?;
        in_turn(&["worktree", "add", "--detach", &tree.to_string_lossy(), &base]).await?;
        Ok(Self { folder, tree, base })
    }

    /// The place in the worktree that matches a folder of the project.
    pub fn counterpart(&self, folder: Option<&Path>) -> PathBuf {
        let inner = folder.and_then(|folder| folder.strip_prefix(env::info().cwd).ok());
        self.tree.join(inner.unwrap_or(Path::new("")))
    }

    /// Saves the patch and only then removes the tree. Returns a note on where the changes are.
    pub async fn finish(self) -> Result<String> {
        let tree = self.tree.to_string_lossy();
        let note = self.save_patch().await.with_context(|| format!("its changes are still in {tree}"))?;
        Ok(match in_turn(&["worktree", "remove", "--force", &tree]).await {
            Ok(()) => note,
            Err(error) => format!("{note}\nThe worktree {tree} could not be removed: {error:#}"),
        })
    }

    async fn save_patch(&self) -> Result<String> {
        git(&self.tree, &["add", "--all"]).await?;
        let diff = ["diff-index", "--cached", "--patch", "--binary", &self.base];
        let patch = git(&self.tree, &diff).await?.stdout;
        if patch.is_empty() {
            return Ok("It changed no file.".into());
        }
        let path = self.folder.join("changes.patch");
        fs::write(&path, patch)?;
        Ok(format!("Its changes are not in the project. To bring them in, `git apply` {}", path.display()))
    }
}

async fn in_turn(arguments: &[&str]) -> Result<()> {
    let turn = with_state(|Turn(turn)| turn.clone());
    let _turn = turn.lock().await;
    git(&env::info().cwd, arguments).await.map(drop)
}

async fn git(folder: &Path, arguments: &[&str]) -> Result<process::Output> {
    // The user's own configuration is outside the grant, and git fails on a file that it may not read.
    let command =
        process::Command::new("git", arguments.iter().copied()).env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.cwd(folder).output().await?.success().with_context(|| format!("git {} failed", arguments[0]))
}
