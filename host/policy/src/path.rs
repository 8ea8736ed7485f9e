//! Paths in permissions, and the folders that their placeholders stand for.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use crate::protected::{self, Guard};

/// The folder of the agent folder under which each extension keeps its own data.
pub const DATA_FOLDER: &str = "extension-data";

/// The folders of one run, all absolute.
#[derive(Debug)]
pub struct Places {
    /// What `~` stands for.
    pub home: PathBuf,
    /// What `$AGENT` stands for.
    pub agent: PathBuf,
    /// What a relative path starts from.
    pub project: PathBuf,
    /// Where compiled code is kept.
    pub cache: PathBuf,
    follow_links: fn(&Path) -> PathBuf,
    guards: OnceLock<Vec<Guard>>,
}

impl Places {
    /// Folders on a file system with no links.
    pub fn new(
        home: impl Into<PathBuf>,
        agent: impl Into<PathBuf>,
        project: impl Into<PathBuf>,
        cache: impl Into<PathBuf>,
    ) -> Self {
        let (home, agent, project, cache) = (home.into(), agent.into(), project.into(), cache.into());
        Self { home, agent, project, cache, follow_links: Path::to_path_buf, guards: OnceLock::new() }
    }

    /// Sets how to find where a path, which need not exist, really is. It is first called at the first
    /// decision about a file.
    pub fn following_links(self, follow_links: fn(&Path) -> PathBuf) -> Self {
        Self { follow_links, guards: OnceLock::new(), ..self }
    }

    pub(crate) fn real(&self, path: &Path) -> PathBuf {
        (self.follow_links)(path)
    }

    pub(crate) fn guards(&self) -> &[Guard] {
        self.guards.get_or_init(|| protected::fixed_guards(self))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Anchor {
    Root,
    Home,
    Agent,
    Project,
}

/// The argument of `read:` and `write:`: a file or tree that is absolute, under `~`, under `$AGENT`, or else
/// relative to the project.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PathPattern {
    anchor: Anchor,
    rest: PathBuf,
}

impl PathPattern {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let (first, after) = text.split_once('/').unwrap_or((text, ""));
        let (anchor, rest) = match first {
            _ if Path::new(text).is_absolute() => (Anchor::Root, text),
            "~" | "$HOME" => (Anchor::Home, after),
            "$AGENT" => (Anchor::Agent, after),
            "$PROJECT" => (Anchor::Project, after),
            _ if first.starts_with(['$', '~']) => {
                return Err("the placeholders are `~`, `$AGENT` and `$PROJECT`");
            }
            _ => (Anchor::Project, text),
        };
        let rest = normalize(Path::new(rest));
        let leaves_anchor = rest.starts_with("..") || anchor != Anchor::Root && rest.has_root();
        if leaves_anchor {
            return Err("the path leaves the folder that it starts from; give the full path instead");
        }
        Ok(Self { anchor, rest })
    }

    /// The pattern for one absolute path.
    pub fn exactly(path: &Path) -> Self {
        Self { anchor: Anchor::Root, rest: normalize(path) }
    }

    /// The absolute path that this stands for, as written.
    pub fn locate(&self, places: &Places) -> PathBuf {
        normalize(&self.base(places).join(&self.rest))
    }

    /// Whether this follows the project, so that whoever wrote the project chose what is there.
    pub fn is_in_project(&self) -> bool {
        self.anchor == Anchor::Project
    }

    /// Where the tree really is. The user's own links count, as into a dotfiles folder; a project's don't.
    pub(crate) fn real_root(&self, places: &Places) -> PathBuf {
        if self.is_in_project() {
            normalize(&places.real(&places.project).join(&self.rest))
        } else {
            places.real(&self.locate(places))
        }
    }

    /// Where the links are that [`Self::real_root`] follows, but for those that lead to the home or agent folder.
    pub(crate) fn links(&self, places: &Places) -> Vec<PathBuf> {
        let written = self.locate(places);
        if self.is_in_project() || places.real(&written) == written {
            return Vec::new();
        }
        let link = |step: &Path| {
            Some(places.real(step.parent()?).join(step.file_name()?)).filter(|at| *at != places.real(step))
        };
        let is_given = |step: &&Path| places.home.starts_with(step) || places.agent.starts_with(step);
        written.ancestors().filter(|step| !is_given(step)).filter_map(link).collect()
    }

    pub(crate) fn is_whole_project(&self) -> bool {
        self.is_in_project() && self.rest.as_os_str().is_empty()
    }

    fn base<'a>(&self, places: &'a Places) -> &'a Path {
        match self.anchor {
            Anchor::Root => Path::new(""),
            Anchor::Home => &places.home,
            Anchor::Agent => &places.agent,
            Anchor::Project => &places.project,
        }
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let anchor = match self.anchor {
            Anchor::Root => return write!(f, "{}", self.rest.display()),
            Anchor::Home => "~",
            Anchor::Agent => "$AGENT",
            Anchor::Project => ".",
        };
        f.write_str(anchor)?;
        self.rest.iter().try_for_each(|name| write!(f, "/{}", name.display()))
    }
}

/// Drops `.` and applies `..`, without looking at the file system.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match (component, clean.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => {
                clean.pop();
            }
            _ => clean.push(component),
        }
    }
    clean
}
