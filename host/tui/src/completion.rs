//! Suggestions for the text before the cursor: what to look for, the files to offer, and the list.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::WalkState;
use parking_lot::Mutex;
use pi_protocol::ui::{Completion, Completions};

use crate::context::Context;
use crate::fuzzy;
use crate::panels::{Row, list_rows};
use crate::text::Line;

const MAX_INDEXED_FILES: usize = 200_000;
const MAX_SUGGESTIONS: usize = 100;

/// What the text before the cursor asks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// A command that starts like this.
    Command(String),
    Argument {
        command: String,
        prefix: String,
    },
    /// A file anywhere in the project. The token starts with `@`.
    File(String),
    /// A path that starts like this.
    Path(String),
}

impl Wanted {
    /// Paths are completed only on request.
    pub fn of(before_cursor: &str, is_requested: bool) -> Option<Self> {
        let token = last_token(before_cursor);
        let command = before_cursor.strip_prefix('/').filter(|line| !line.contains('\n'));
        let command =
            command.map(|line| line.split_once(' ').map_or((line, None), |(name, rest)| (name, Some(rest))));
        match command.filter(|(name, _)| !name.contains('/')) {
            _ if token.starts_with('@') => Some(Self::File(token.into())),
            Some((name, None)) => Some(Self::Command(name.into())),
            Some((name, Some(prefix))) if !is_requested => {
                Some(Self::Argument { command: name.into(), prefix: prefix.into() })
            }
            _ => is_requested.then(|| Self::Path(token.into())),
        }
    }
}

/// The word before the cursor, or all since an open quote.
fn last_token(text: &str) -> &str {
    let line = text.rsplit('\n').next().unwrap_or(text);
    let word_start = |text: &str| {
        text.trim_end_matches(|character: char| !character.is_whitespace() && !"('=".contains(character))
            .len()
    };
    match line.rfind('"').filter(|_| line.matches('"').count() % 2 == 1) {
        Some(quote)
            if matches!(&line[word_start(&line[..quote])..quote], "" | "@") && !line.ends_with(' ') =>
        {
            &line[word_start(&line[..quote])..]
        }
        _ => line[word_start(line)..].trim_start_matches('!'),
    }
}

/// A path as it goes into the prompt. A folder stays open for more.
fn inserted(path: &str) -> String {
    match (path.contains(' '), path.ends_with('/')) {
        (false, true) => path.into(),
        (false, false) => format!("{path} "),
        (true, true) => format!("\"{path}"),
        (true, false) => format!("\"{path}\" "),
    }
}

/// The entries of the folder that `token` names, which start as its last part does.
pub fn paths(token: &str, cwd: &Path) -> Completions {
    let typed = token.trim_start_matches('@').trim_start_matches('"');
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let resolved = pi_files::resolve(folder, cwd, &std::env::home_dir().unwrap_or_default());
    let suggest = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let is_wanted = name.to_lowercase().starts_with(&start.to_lowercase())
            && (!start.is_empty() || !name.starts_with('.'));
        let label = is_wanted.then(|| if entry.path().is_dir() { name + "/" } else { name })?;
        Some(Completion { value: inserted(&format!("{folder}{label}")), label, description: None })
    };
    let mut items: Vec<_> = resolved.read_dir().into_iter().flatten().flatten().filter_map(suggest).collect();
    items.sort_by_cached_key(|item| (!item.label.ends_with('/'), item.label.to_lowercase()));
    Completions { prefix: token.into(), items }
}

/// The project's files and folders, listed at the first search.
pub struct FileIndex {
    root: PathBuf,
    paths: OnceLock<Vec<String>>,
    /// The token that is wanted now. Typing outruns the listing, and only the last search counts.
    latest: Mutex<String>,
}

impl FileIndex {
    pub fn new(root: PathBuf) -> Self {
        Self { root, paths: OnceLock::new(), latest: Mutex::default() }
    }

    /// A search for `token`, to run on another thread. It finds nothing once a later one has been made.
    pub fn search(self: &Arc<Self>, token: String) -> impl FnOnce() -> Completions + use<> {
        self.latest.lock().clone_from(&token);
        let index = self.clone();
        move || index.matches(&token)
    }

    /// The best matches for an `@` token. A query that leads out of the project is completed as a path.
    fn matches(&self, token: &str) -> Completions {
        let query = token.trim_start_matches('@').trim_start_matches('"');
        if ["/", "~/", "./", "../"].iter().any(|start| query.starts_with(start)) {
            return paths(token, &self.root);
        }
        let paths = self.paths.get_or_init(|| self.walk());
        if *self.latest.lock() != token {
            return Completions::default();
        }
        let suggest = |index: usize| {
            let path = &paths[index];
            let (folder, name) =
                path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1));
            (path != query || !path.ends_with('/')).then(|| Completion {
                value: inserted(path),
                label: name.into(),
                description: Some(folder.into()),
            })
        };
        let mut ranked = fuzzy::scores(query, paths);
        // Among equals: the shortest or, with nothing typed yet, the shallowest.
        let order = |(index, score): &(usize, u32)| {
            let path = &paths[*index];
            let size =
                if query.is_empty() { path.trim_end_matches('/').matches('/').count() } else { path.len() };
            (Reverse(*score), size, path)
        };
        if ranked.len() > MAX_SUGGESTIONS {
            ranked.select_nth_unstable_by_key(MAX_SUGGESTIONS, order);
            ranked.truncate(MAX_SUGGESTIONS);
        }
        ranked.sort_unstable_by_key(order);
        let items = ranked.into_iter().filter_map(|(index, _)| suggest(index)).collect();
        Completions { prefix: token.into(), items }
    }

    fn walk(&self) -> Vec<String> {
        let mut walk = ignore::WalkBuilder::new(&self.root);
        walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
        // Entries start with the root as given, and cutting text is far cheaper than comparing paths.
        let root_length = self.root.join("").as_os_str().len();
        let relative = |entry: ignore::DirEntry| {
            let path = str::from_utf8(entry.path().as_os_str().as_encoded_bytes().get(root_length..)?).ok();
            let path = path.filter(|path| !path.is_empty())?;
            Some([path, if entry.file_type()?.is_dir() { "/" } else { "" }].concat())
        };
        let paths = Mutex::new(Vec::new());
        walk.build_parallel().run(|| {
            Box::new(|entry| {
                let path = entry.ok().and_then(relative);
                let mut paths = paths.lock();
                paths.extend(path);
                if paths.len() < MAX_INDEXED_FILES { WalkState::Continue } else { WalkState::Quit }
            })
        });
        paths.into_inner()
    }
}

/// The list below the editor.
pub struct Popup {
    /// `None` when an extension made the list, unless it is of commands.
    pub wanted: Option<Wanted>,
    /// The text before the cursor that the list was made for.
    pub made_for: String,
    pub prefix: String,
    pub items: Vec<Completion>,
    pub cursor: usize,
}

impl Popup {
    pub fn render(&self, context: &Context, width: usize, height: usize) -> Vec<Line> {
        let label =
            |item: &Completion| if item.label.is_empty() { item.value.clone() } else { item.label.clone() };
        let row = |item: &Completion| Row::new(label(item), item.description.clone().unwrap_or_default());
        let mut rows: Vec<_> = self.items.iter().map(row).collect();
        let height = height.min(context.settings.visible_completions);
        if rows.len() > height {
            rows[self.cursor].note = format!("{}/{}", self.cursor + 1, self.items.len());
        }
        list_rows(rows.len(), |index| &rows[index], self.cursor, context, (width, height))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_before_the_cursor_says_what_to_suggest() {
        let argument = Wanted::Argument { command: "model".into(), prefix: "a/b".into() };
        assert_eq!(Wanted::of("/mo", false), Some(Wanted::Command("mo".into())));
        assert_eq!(Wanted::of("/model a/b", false), Some(argument));
        assert_eq!(Wanted::of("see (@src", false), Some(Wanted::File("@src".into())));
        assert_eq!(Wanted::of("see \"my dir/a", true), Some(Wanted::Path("\"my dir/a".into())));
        assert_eq!(Wanted::of("/usr/bi", true), Some(Wanted::Path("/usr/bi".into())));
        assert_eq!(Wanted::of("mail me@example.com", false), None);
    }

    #[test]
    fn files_are_found_loosely_and_ignored_ones_are_not() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("my src")).unwrap();
        for (path, text) in [("my src/parser.rs", ""), ("parser.log", ""), (".gitignore", "*.log")] {
            std::fs::write(root.path().join(path), text).unwrap();
        }
        let values = |found: Completions| found.items.into_iter().map(|item| item.value).collect::<Vec<_>>();
        assert_eq!(
            values(Arc::new(FileIndex::new(root.path().into())).search("@prsr".into())()),
            ["\"my src/parser.rs\" "]
        );
        assert_eq!(values(paths("", root.path())), ["\"my src/", "parser.log "]);
    }
}
