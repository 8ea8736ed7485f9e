//! The `grep` and `find` tools, and the walk over a folder that they share.

mod find;
mod grep;

use std::{
    fs,
    path::{Path, PathBuf},
};

pub use find::Find;
pub use grep::Grep;
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;
use pi_protocol::CancellationToken;

use crate::{Error, Result, error::failed_to, truncate::Listing};

/// A walk that visits hidden files, but not `.git` or what ignore files exclude.
struct Walk {
    root: PathBuf,
    is_folder: bool,
    builder: WalkBuilder,
}

/// Things that could not be read. They don't stop a search, but "no matches" would mislead without a word.
#[derive(Default)]
struct Unreadable {
    count: usize,
    first: Option<String>,
}

impl Walk {
    fn new(root: PathBuf, own_ignore_file: &str) -> Result<Self> {
        let is_folder = fs::metadata(&root).map_err(failed_to("search", &root))?.is_dir();
        // Inside a repository its rules stop at a nested one, as in git. Outside one, `.gitignore` still counts.
        let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut builder = WalkBuilder::new(&root);
        builder
            .hidden(false)
            .require_git(is_in_repository)
            .current_dir(&root)
            .add_custom_ignore_filename(own_ignore_file)
            .filter_entry(|entry| !entry.path().as_os_str().as_encoded_bytes().ends_with(b"/.git"));
        Ok(Self { root, is_folder, builder })
    }

    /// Gives every entry to a visitor, on several threads that each make their own.
    fn run<V>(&self, cancel: &CancellationToken, new_visitor: impl Fn() -> V) -> Result<Unreadable>
    where
        V: FnMut(&DirEntry) -> std::result::Result<WalkState, String> + Send,
    {
        let unreadable = &Mutex::new(Unreadable::default());
        self.builder.build_parallel().run(|| {
            let mut visit = new_visitor();
            // A token of its own, so that the threads don't contend for one lock at every file.
            let cancel = cancel.child_token();
            Box::new(move |entry| {
                if cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                entry.map_err(|error| error.to_string()).and_then(|entry| visit(&entry)).unwrap_or_else(
                    |error| {
                        let mut unreadable = unreadable.lock();
                        unreadable.count += 1;
                        unreadable.first.get_or_insert(error);
                        WalkState::Continue
                    },
                )
            })
        });
        if cancel.is_cancelled() { Err(Error::Aborted) } else { Ok(std::mem::take(&mut unreadable.lock())) }
    }

    /// How results name `path`: from the root, or by its own name if it is the root.
    fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        let relative = path.strip_prefix(&self.root).ok().filter(|_| self.is_folder);
        relative.or(path.file_name().map(Path::new)).unwrap_or(path)
    }
}

impl Unreadable {
    fn note_in(self, listing: &mut Listing) {
        listing
            .notes
            .extend(self.first.map(|first| format!("{} could not be read, such as {first}", self.count)));
    }
}
