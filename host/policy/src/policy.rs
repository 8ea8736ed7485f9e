//! The decision: may this extension do this?

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use url::Url;

use crate::action::{Action, Cause, Decision, Refusal, Subject};
use crate::grants::Grants;
use crate::name::is_ambient_variable;
use crate::origin::{OriginPattern, is_public_address};
use crate::path::{PathPattern, Places, normalize};
use crate::permission::{Permission, Request};
use crate::protected::{self, Guard, Protection, is_within};
use crate::wording::printable;

/// What may be done with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Reading.
    Read,
    /// Reading and changing.
    Write,
}

/// A granted file or folder, where it really is. It may not exist yet, and may hold protected paths.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tree {
    /// The top of the tree.
    pub root: PathBuf,
    /// What may be done in it.
    pub access: Access,
    /// The folder that a placeholder put at the start of `root`, which the grant therefore doesn't name.
    unnamed: Option<PathBuf>,
}

impl Tree {
    fn of(permission: &Permission, places: &Places) -> Option<Self> {
        let (pattern, access) = match permission {
            Permission::Read(pattern) => (pattern, Access::Read),
            Permission::Write(pattern) => (pattern, Access::Write),
            _ => return None,
        };
        let unnamed = pattern.is_in_project().then(|| places.real(&places.project));
        Some(Self { root: pattern.real_root(places), access, unnamed })
    }

    fn opens(&self, path: &Path, access: Access, guards: &[Guard]) -> bool {
        let names = |guard: &Guard| {
            is_within(&self.root, &guard.root)
                && !self.unnamed.as_ref().is_some_and(|unnamed| is_within(unnamed, &guard.root))
        };
        self.access >= access && path.starts_with(&self.root) && guards.iter().all(names)
    }
}

/// What one extension may do. It is a snapshot: build another when the grants change.
#[derive(Debug, Clone)]
pub struct Policy {
    subject: Subject,
    places: Arc<Places>,
    held: Vec<Permission>,
    /// Requested, but not granted yet.
    optional: Vec<Permission>,
    refused: Vec<Permission>,
    asks_for_anything: bool,
    trees: OnceLock<Vec<Tree>>,
}

impl Policy {
    /// The policy of an extension that makes `requests`, and whose source has `grants`.
    pub fn new(subject: Subject, places: Arc<Places>, requests: &[Request], grants: &Grants) -> Self {
        let open = requests.iter().map(|request| &request.permission).filter(|asked| !grants.holds(asked));
        Self {
            subject,
            places,
            held: grants.in_force(requests),
            optional: open.cloned().collect(),
            refused: grants.refused.clone(),
            asks_for_anything: false,
            trees: OnceLock::new(),
        }
    }

    /// Lets the extension ask at first use for what it never declared, as a script must.
    pub fn asking_for_anything(self) -> Self {
        Self { asks_for_anything: true, ..self }
    }

    /// Opens a tree that needs no grant: the extension's package, its data or its temporary files.
    pub fn owning(self, root: &Path, access: Access) -> Self {
        let pattern = PathPattern::exactly(root);
        self.holding([match access {
            Access::Read => Permission::Read(pattern),
            Access::Write => Permission::Write(pattern),
        }])
    }

    /// Adds permissions that follow from granted ones, such as those of a configured server.
    pub fn holding(mut self, permissions: impl IntoIterator<Item = Permission>) -> Self {
        self.held.extend(permissions);
        Self { trees: OnceLock::new(), ..self }
    }

    /// The extension that this is about.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The folders of this run.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// Every permission in force.
    pub fn held(&self) -> &[Permission] {
        &self.held
    }

    /// Whether `permission`, or one that covers it, is in force.
    pub fn holds(&self, permission: &Permission) -> bool {
        self.held.iter().any(|held| held.covers(permission))
    }

    /// The granted trees, for confining a program.
    pub fn trees(&self) -> &[Tree] {
        self.trees.get_or_init(|| self.find_trees())
    }

    /// A grant that leads through a link which the extension could have made itself opens nothing.
    fn find_trees(&self) -> Vec<Tree> {
        let places = &*self.places;
        let all: Vec<_> = self.held.iter().filter_map(|held| Some((held, Tree::of(held, places)?))).collect();
        let is_writable = |link: &PathBuf| {
            let guards = protected::guards_over(places, link, Access::Write);
            all.iter().any(|(_, tree)| tree.opens(link, Access::Write, &guards))
        };
        let is_redirected = |held: &Permission| {
            matches!(held, Permission::Read(path) | Permission::Write(path)
                if path.links(places).iter().any(is_writable))
        };
        all.iter().filter(|(held, _)| !is_redirected(held)).map(|(_, tree)| tree.clone()).collect()
    }

    /// Whether opening all of `folder` to a confined program would open credentials or the user's start-up files.
    pub fn spans_protected(&self, folder: &Path, access: Access) -> bool {
        protected::spans_protected(&self.places, folder, access)
    }

    /// Whether `folder` is on the way to a granted tree, so that it may be seen to exist, and with
    /// [`Access::Write`] be created, though not listed.
    pub fn leads_to_tree(&self, folder: &Path, access: Access) -> bool {
        self.trees()
            .iter()
            .any(|tree| tree.access >= access && tree.root.starts_with(folder) && tree.root != folder)
    }

    /// Whether a confined program gets the network. Confinement can't tell one origin from another.
    pub fn programs_get_network(&self) -> bool {
        self.held.iter().any(|held| matches!(held, Permission::Net(_)))
    }

    /// Whether a permitted program runs with full access instead of confined. One that no grant allows was allowed
    /// once, and gets what the question promised.
    pub fn runs_unconfined(&self, program: &str, args: &[String]) -> bool {
        let is_full_access = |permission: &Permission| match permission {
            Permission::Run(command) => command.matches(program, args),
            other => *other == Permission::Shell,
        };
        match self.decide(&Action::Exec(program, args)) {
            Decision::Allow => self.held.iter().any(is_full_access),
            Decision::Ask(asked) => asked.permission.as_deref().is_some_and(is_full_access),
            Decision::Deny(_) => false,
        }
    }

    /// Whether `action` may go ahead with no question.
    pub fn allows(&self, action: &Action<'_>) -> bool {
        match (action, self.file_use(action)) {
            (_, Some(file)) => !file.forbidden && self.trees().iter().any(|tree| file.is_opened_by(tree)),
            (Action::Env(name), _) if is_ambient_variable(name) => true,
            _ => self.held.iter().any(|held| self.permits(held, action)),
        }
    }

    /// Decides `action`.
    pub fn decide(&self, action: &Action<'_>) -> Decision {
        if self.allows(action) {
            return Decision::Allow;
        }
        let refusal = |permission: Option<Permission>, cause| Refusal {
            subject: Box::new(self.subject.clone()),
            action: action.to_string(),
            permission: permission.map(Box::new),
            cause,
        };
        let forbidden = self.file_use(action).is_some_and(|file| file.forbidden);
        let Some(narrowest) = action.permission().filter(|_| !forbidden) else {
            return Decision::Deny(refusal(None, Cause::Forbidden));
        };
        let requested = self.optional.iter().find(|optional| self.permits(optional, action));
        let may_ask = (requested.is_some() || self.asks_for_anything)
            && !self.refused.iter().any(|refused| self.permits(refused, action));
        let refusal = refusal(Some(requested.cloned().unwrap_or(narrowest)), self.cause(action));
        if may_ask { Decision::Ask(refusal) } else { Decision::Deny(refusal) }
    }

    /// Decides `action` where nobody can be asked.
    pub fn check(&self, action: &Action<'_>) -> Result<(), Refusal> {
        self.decide(action).refusal().map_or(Ok(()), Err)
    }

    /// Refuses a model's server that only a wildcard allows. pi's own clients don't check the addresses that a name
    /// resolves to, so the grant has to be one that reaches any: one that names the host.
    pub fn check_model_server(&self, url: &Url) -> Result<(), Refusal> {
        match self.check(&Action::Connect(url, Ipv4Addr::LOCALHOST.into())) {
            Err(refusal) if self.allows(&Action::Net(url)) => {
                let action =
                    format!("call a model at {} under a wildcard", url.origin().ascii_serialization());
                Err(Refusal { action, cause: Cause::NotGranted, ..refusal })
            }
            // Either a grant names the host, or the user has just allowed it by name.
            _ => Ok(()),
        }
    }

    /// Like [`Self::holds`], but a path also counts as held when a wider grant opens it.
    pub fn satisfies(&self, permission: &Permission) -> bool {
        match permission {
            Permission::Read(path) => self.allows(&Action::Read(&path.real_root(&self.places))),
            Permission::Write(path) => self.allows(&Action::Write(&path.real_root(&self.places))),
            _ => self.holds(permission),
        }
    }

    /// Decides on a whole permission, which the extension needs in order to do `what`.
    pub fn decide_permission(&self, permission: &Permission, what: &str) -> Decision {
        if self.satisfies(permission) {
            return Decision::Allow;
        }
        let requested = self.optional.iter().find(|optional| optional.covers(permission));
        let may_ask = (requested.is_some() || self.asks_for_anything)
            && !self.refused.iter().any(|refused| refused.covers(permission));
        let refusal = Refusal {
            subject: Box::new(self.subject.clone()),
            action: printable(what),
            permission: Some(Box::new(requested.unwrap_or(permission).clone())),
            cause: Cause::NotGranted,
        };
        if may_ask { Decision::Ask(refusal) } else { Decision::Deny(refusal) }
    }

    fn permits(&self, permission: &Permission, action: &Action<'_>) -> bool {
        let reaches = |url, must_name: bool| {
            matches!(permission, Permission::Net(pattern)
                if OriginPattern::of(url).is_some_and(|origin| pattern.covers(&origin))
                    && (!must_name || pattern.names_its_host()))
        };
        match *action {
            Action::Conversation(_) => *permission == Permission::Conversation,
            Action::Steer(_) => *permission == Permission::Steer,
            Action::Ui(_) => *permission == Permission::Ui,
            Action::Agents(_) => *permission == Permission::Agents,
            Action::Shell => *permission == Permission::Shell,
            Action::Read(_) | Action::Write(_) | Action::Move(_) => Tree::of(permission, &self.places)
                .is_some_and(|tree| self.file_use(action).is_some_and(|file| file.is_opened_by(&tree))),
            Action::Net(url) => reaches(url, false),
            Action::Connect(url, address) => reaches(url, !is_public_address(address)),
            Action::Env(name) => matches!(permission, Permission::Env(pattern) if pattern.matches(name)),
            Action::Credential(id) => {
                matches!(permission, Permission::Credential(pattern) if pattern.matches(id))
            }
            Action::Exec(program, args) => match permission {
                Permission::Exec(pattern) => pattern.matches(program),
                Permission::Run(command) => command.matches(program, args),
                other => *other == Permission::Shell,
            },
        }
    }

    fn cause(&self, action: &Action<'_>) -> Cause {
        let any_host = |held: &Permission| matches!(held, Permission::Net(pattern) if pattern.is_any_host());
        match (action, self.file_use(action)) {
            (_, Some(file)) if self.trees().iter().any(|tree| tree.opens(&file.path, file.access, &[])) => {
                Cause::Protected
            }
            (Action::Connect(url, _), _) if self.allows(&Action::Net(url)) => Cause::PrivateAddress,
            (Action::Net(url), _)
                if self.held.iter().any(any_host)
                    && OriginPattern::of(url).is_some_and(|it| it.is_private()) =>
            {
                Cause::PrivateAddress
            }
            _ => Cause::NotGranted,
        }
    }

    fn file_use(&self, action: &Action<'_>) -> Option<FileUse> {
        let (path, access) = match *action {
            Action::Read(path) => (normalize(path), Access::Read),
            Action::Write(path) | Action::Move(path) => (normalize(path), Access::Write),
            _ => return None,
        };
        let guards = protected::guards_over(&self.places, &path, access);
        let forbidden = !path.has_root()
            || guards.iter().any(|guard| matches!(guard.protection, Protection::Sealed | Protection::Cache))
            || matches!(action, Action::Move(_)) && protected::holds_protected(&self.places, &path);
        Some(FileUse { path, access, guards, forbidden })
    }
}

/// An action on a file, with the protection in its way.
struct FileUse {
    path: PathBuf,
    access: Access,
    guards: Vec<Guard>,
    forbidden: bool,
}

impl FileUse {
    fn is_opened_by(&self, tree: &Tree) -> bool {
        tree.opens(&self.path, self.access, &self.guards)
    }
}
