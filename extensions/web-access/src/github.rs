//! Reading a GitHub repository from a shallow clone, or else through `gh`.

use std::path::{Path, PathBuf};

use pi_sdk::prelude::*;

use crate::responses::KEPT_CHARACTERS;
use crate::service::{run, split_url};

const MAX_CLONE_KILOBYTES: u64 = 350 * 1024;

/// A repository, or a folder or file in one.
pub struct Place {
    /// `owner/name`.
    repository: String,
    revision: Option<String>,
    path: String,
    is_file: bool,
}

#[derive(Default)]
struct Clones(u32);

impl Place {
    /// `None` for other pages of GitHub, such as issues, and for names that need decoding. Those are read as pages.
    pub fn at(url: &str) -> Option<Self> {
        let (_, path) = split_url(url).filter(|(host, _)| *host == "github.com")?;
        let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        let is_plain = |part: &&str| {
            !part.starts_with('-')
                && !matches!(*part, "." | "..")
                && part.chars().all(|letter| letter.is_alphanumeric() || "-_.@+".contains(letter))
        };
        let (owner, name, kind, revision, path) = match parts.as_slice() {
            _ if !parts.iter().all(is_plain) => return None,
            [owner, name] => (owner, name, "tree", None, String::new()),
            [owner, name, kind @ ("tree" | "blob"), revision, path @ ..] => {
                (owner, name, *kind, Some((*revision).to_owned()), path.join("/"))
            }
            _ => return None,
        };
        let repository = format!("{owner}/{}", name.trim_end_matches(".git"));
        Some(Self { repository, revision, path, is_file: kind == "blob" })
    }

    pub async fn read(&self, force_clone: bool) -> Result<String> {
        let cause = match self.shallow_clone(force_clone).await {
            Ok(folder) => return self.read_clone(&folder),
            Err(cause) => format!("It was not cloned: {cause:#}"),
        };
        match self.read_through_api().await {
            Ok(text) => Ok(format!("{cause}\n\n{text}")),
            Err(error) => bail!("{cause}\n{error:#}"),
        }
    }

    async fn shallow_clone(&self, force: bool) -> Result<PathBuf> {
        // Without `gh` the size is unknown, and the clone's time limit is the only bound.
        if !force
            && let Ok(size) =
                run("gh", &["api", &format!("repos/{}", self.repository), "--jq", ".size"]).await
        {
            let kilobytes: u64 = size.text().trim().parse().context("gh gave no size")?;
            ensure!(
                kilobytes <= MAX_CLONE_KILOBYTES,
                "it has {} MB, so it needs forceClone.",
                kilobytes / 1024
            );
        }
        let number = with_state(|Clones(count)| {
            *count += 1;
            *count
        });
        let name = format!("{}-{}-{number}", self.repository.replace('/', "-"), time::now_ms());
        let url = format!("https://github.com/{}.git", self.repository);
        let mut arguments = vec!["clone", "--quiet", "--depth", "1"];
        arguments.extend(self.revision.iter().flat_map(|revision| ["--branch", revision]));
        // A link in the repository must not lead the reader out of it.
        arguments.extend(["--config", "core.symlinks=false", "--", &url, &name]);
        run("git", &arguments).await?;
        Ok(env::info().temp_folder.join(name))
    }

    fn read_clone(&self, folder: &Path) -> Result<String> {
        let start_of = |file: &Path| {
            fs::read_at(file, 0, KEPT_CHARACTERS as u64).map(|bytes| match bytes.contains(&0) {
                true => "(a binary file)".to_owned(),
                false => String::from_utf8_lossy(&bytes).into_owned(),
            })
        };
        let (intro, target) = (format!("Cloned to {}", folder.display()), folder.join(&self.path));
        if fs::metadata(&target)?.kind != fs::FileKind::Folder {
            return Ok(format!("{intro}\n\n{}", start_of(&target)?));
        }
        let (mut listing, mut readme) = (String::new(), String::new());
        for entry in fs::read_dir(&target)?.iter().filter(|entry| entry.name != ".git") {
            let is_folder = entry.kind == fs::FileKind::Folder;
            listing += &format!("{}{}\n", entry.name, if is_folder { "/" } else { "" });
            if !is_folder && readme.is_empty() && entry.name.to_lowercase().starts_with("readme") {
                readme = start_of(&target.join(&entry.name))?;
            }
        }
        Ok(format!("{intro}\n\n{listing}\n{readme}"))
    }

    async fn read_through_api(&self) -> Result<String> {
        let query = self.revision.as_ref().map(|revision| format!("?ref={revision}")).unwrap_or_default();
        let endpoint = format!("repos/{}/contents/{}{query}", self.repository, self.path);
        let form =
            if self.is_file { ["-H", "Accept: application/vnd.github.raw"] } else { ["--jq", ".[].path"] };
        Ok(run("gh", &["api", &endpoint, form[0], form[1]]).await?.text())
    }
}
