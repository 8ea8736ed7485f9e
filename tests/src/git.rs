//! A local git repository to install from.

use std::path::{Path, PathBuf};

use crate::world::write_with_folders;
use crate::{Pi, World};

/// A repository on the branch `main`, inside a [`World`].
pub struct GitRepo {
    folder: PathBuf,
    git: Pi,
}

impl GitRepo {
    /// Creates an empty repository outside the project and the home folder.
    pub fn new(world: &World, name: &str) -> Self {
        Self::at(world, world.root().join("repositories").join(name))
    }

    /// Makes a repository of this folder of the world, such as `.` for the project.
    pub fn at(world: &World, folder: impl AsRef<Path>) -> Self {
        let folder = world.path(folder);
        std::fs::create_dir_all(&folder).expect("the repository's folder");
        let repository = Self { git: world.program("git").cwd(&folder), folder };
        repository.git(["init", "--quiet", "--initial-branch=main"]);
        repository.git(["config", "user.name", "Test"]);
        repository.git(["config", "user.email", "test@example.com"]);
        repository
    }

    /// The working tree.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Its `file://` URL.
    pub fn url(&self) -> String {
        url::Url::from_file_path(&self.folder).expect("an absolute path").into()
    }

    /// Writes these files, commits everything, and returns the commit's id.
    pub fn commit(&self, files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> String {
        for (path, content) in files {
            write_with_folders(&self.folder.join(path), content.as_ref());
        }
        self.git(["add", "--all"]);
        self.git(["commit", "--quiet", "--allow-empty", "--message=Change files"]);
        self.git(["rev-parse", "HEAD"])
    }

    /// Runs git here, and returns its trimmed output.
    #[track_caller]
    pub fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> String {
        self.git.clone().args(arguments).run().success().stdout.trim().to_owned()
    }
}
