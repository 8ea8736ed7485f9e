//! From a source to a member: its description, its folders and its sandbox.

use std::{
    io::IsTerminal,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use pi_config::Folders;
use pi_install::{Code, Extension as Source};
use pi_policy::{Access, DATA_FOLDER, GRANTS_FILE, Grants, Permission, Places, Request, Subject};
use pi_protocol::{
    Diagnostic, Event, Scope,
    extension::{Description, PermissionRequest},
};
use pi_sandbox::{Component, Sandbox, Setup};
use pi_script::{Modules, Package};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::{
    Extensions,
    clearance::{Clearance, Terms},
    consent::one_line,
    host::Host,
    member::Member,
};

const MAX_NAME_CHARACTERS: usize = 64;

/// What a script may use without declaring it, and so what `--grant` gives it.
const SCRIPT_PERMISSIONS: [Permission; 4] =
    [Permission::Conversation, Permission::Steer, Permission::Ui, Permission::Agents];

/// Loads sources for one set of folders.
pub(super) struct Loader<'a> {
    extensions: &'a Extensions,
    folders: &'a Folders,
    places: Arc<Places>,
    sandbox: &'a Arc<Sandbox>,
    script_runtime: OnceCell<Component>,
    /// Where the home, agent and working folders really are.
    real_folders: OnceLock<[PathBuf; 3]>,
}

/// A source whose code is compiled and described.
pub(super) struct Described {
    component: Component,
    description: Description,
    requests: Vec<Request>,
    modules: Option<Modules>,
    /// Further scripts that run in the same instance.
    others: Vec<String>,
}

impl Described {
    /// Adds the sources that [`Loader::share_instance`] with this one.
    pub fn along_with(self, sources: &[Source]) -> Self {
        let others = sources.iter().filter_map(script_of).map(|path| path.to_string_lossy().into_owned());
        Self { others: others.collect(), ..self }
    }
}

fn script_of(source: &Source) -> Option<&Path> {
    match &source.code {
        Code::Script(path) => Some(path),
        Code::Component(_) | Code::Builtin(_) => None,
    }
}

impl<'a> Loader<'a> {
    pub fn new(extensions: &'a Extensions, folders: &'a Folders) -> Self {
        let Folders { home, agent, cache, cwd } = folders;
        let sandbox = extensions.stage.sandbox.get_or_init(|| {
            let places =
                pi_sandbox::Places { cache: cache.clone(), agent: agent.clone(), home: home.clone() };
            let http = extensions.providers.registry.http().clone();
            Sandbox::new(places, Arc::new(move || http.builder().map_err(|error| error.to_string())))
        });
        let places = Arc::new(Places::new(home, agent, cwd, cache).following_links(pi_sandbox::real_path));
        Self {
            extensions,
            folders,
            places,
            sandbox,
            script_runtime: OnceCell::new(),
            real_folders: OnceLock::new(),
        }
    }

    /// Whether both are scripts of one package. Those have the same grants, and often hand each other objects.
    pub fn share_instance(&self, first: &Source, second: &Source) -> bool {
        let root = |source| Some(Package::of(script_of(source)?, Some(&self.folders.home)).ok()?.root);
        first.package.is_some()
            && first.identity == second.identity
            && root(first).is_some_and(|root_of_first| Some(root_of_first) == root(second))
    }

    /// Compiles a source if need be, and reads its description.
    pub async fn describe(&self, source: &Source) -> Result<Described, String> {
        let code = match &source.code {
            Code::Script(path) => return self.describe_script(path).await,
            Code::Component(path) => pi_sandbox::Source::File(path.clone()),
            Code::Builtin(component) => pi_sandbox::Source::Embedded(component),
        };
        let component = self.compile(code, &source.source_info.path).await?;
        let description = component.description().clone();
        let requests = description.permissions.iter().map(parse_request).collect::<Result<_, _>>()?;
        Ok(Described { component, description, requests, modules: None, others: Vec::new() })
    }

    /// Gives a described source its sandbox, under a name that is not `taken`. Nothing runs yet.
    pub fn admit(
        &self,
        source: &Source,
        described: Described,
        grants: Grants,
        taken: &[Arc<Member>],
    ) -> Arc<Member> {
        let Described { component, description, requests, modules, others } = described;
        let name = free_name(&description.name, source, taken);
        let folders = pi_sandbox::Folders {
            package: self.package_folder(source, modules.as_ref()),
            data: self.folders.agent.join(DATA_FOLDER).join(data_name(&source.identity)),
            temp: std::env::temp_dir().join(format!("pi-extension-{}", uuid::Uuid::new_v4().simple())),
        };
        let readable = folders.package.as_deref().into_iter().chain(modules.as_ref().map(Modules::entry));
        let mut own = vec![(folders.data.clone(), Access::Write), (folders.temp.clone(), Access::Write)];
        own.extend(readable.map(|root| (root.to_owned(), Access::Read)));
        // Libraries read data files of their own.
        let packaged = modules.iter().filter(|_| source.package.is_some());
        own.extend(
            packaged.flat_map(|it| it.package().dependency_folders()).map(|root| (root, Access::Read)),
        );

        let terms = Terms { is_script: modules.is_some(), requests, own, ..self.bare_terms(source, &name) };
        let stage = &self.extensions.stage;
        let clearance = Arc::new(Clearance::new(terms, grants, stage.clone()));
        let start_data = modules
            .as_ref()
            .map(|modules| json!({ "script": modules.entry().to_string_lossy(), "others": others }));
        let Description { eager, offers, .. } = description;
        let member = Member::new(source, clearance.clone(), modules, eager, offers, stage.clone());
        let member = Arc::new(member);
        let host = Arc::new(Host::new(self.extensions.me(), member.clone()));
        member.set_guest(
            self.sandbox.extension(&component, Setup { name, host, gate: clearance, folders, start_data }),
        );
        member
    }

    /// A member with no code, for a source that can't be described.
    pub fn placeholder(&self, source: &Source, grants: Grants, taken: &[Arc<Member>]) -> Arc<Member> {
        let stage = &self.extensions.stage;
        let clearance =
            Clearance::new(self.bare_terms(source, &free_name("", source, taken)), grants, stage.clone());
        Arc::new(Member::new(source, clearance.into(), None, false, Vec::new(), stage.clone()))
    }

    fn bare_terms(&self, source: &Source, name: &str) -> Terms {
        let tried = source.source_info.scope == Scope::Temporary;
        let subject = Subject { name: name.to_owned(), source: source.identity.clone(), tried };
        Terms {
            subject,
            places: self.places.clone(),
            requests: Vec::new(),
            is_script: false,
            own: Vec::new(),
        }
    }

    async fn describe_script(&self, entry: &Path) -> Result<Described, String> {
        let Folders { home, agent, cache, .. } = self.folders;
        let off_limits = ["auth.json", "models.json", "settings.json", "mcp.json", GRANTS_FILE, DATA_FOLDER];
        let modules = Modules::new(entry, Some(home), off_limits.map(|name| agent.join(name)).into())
            .map_err(|error| error.to_string())?
            .cached_in(cache);
        let runtime = self.extensions.stage.options.bundle.script_runtime;
        let runtime = runtime.ok_or("this build of pi has no script runtime")?;
        let compile = || self.compile(pi_sandbox::Source::Embedded(runtime), "the script runtime");
        let component = self.script_runtime.get_or_try_init(compile).await?.clone();

        let package = modules.package();
        let mut requests = package.permissions.clone();
        let undeclared =
            |permission: &Permission| package.permissions.iter().all(|it| it.permission != *permission);
        requests
            .extend(SCRIPT_PERMISSIONS.into_iter().filter(undeclared).map(|it| Request::optional(it, "")));
        let description = Description { eager: true, ..Description::default() };
        Ok(Described { component, description, requests, modules: Some(modules), others: Vec::new() })
    }

    async fn compile(&self, code: pi_sandbox::Source, label: &str) -> Result<Component, String> {
        let stage = &self.extensions.stage;
        let on_compile = || {
            let message = format!("Compiling {} for this machine, once…", one_line(label, usize::MAX));
            if stage.has_ui() {
                stage.publish(Event::Notice(Diagnostic::info(message)));
            } else if std::io::stderr().is_terminal() {
                // No front end exists yet to show it, and the wait is now.
                eprintln!("{message}");
            }
        };
        self.sandbox.load(code, &on_compile).await.map_err(|error| error.to_string())
    }

    /// The folder that the extension may read without a grant. A loose file has none: it would be the user's.
    fn package_folder(&self, source: &Source, modules: Option<&Modules>) -> Option<PathBuf> {
        let Folders { home, agent, cwd, .. } = self.folders;
        let [home, agent, cwd] =
            self.real_folders.get_or_init(|| [home, agent, cwd].map(|it| pi_sandbox::real_path(it)));
        let root = match (&source.package, modules) {
            (Some(package), _) => &package.root,
            (None, Some(modules)) if modules.entry().file_stem().is_some_and(|stem| stem == "index") => {
                let root = &modules.package().root;
                (!cwd.starts_with(root) && !root.ends_with("extensions")).then_some(root)?
            }
            (None, _) => return None,
        };
        let real_root = pi_sandbox::real_path(root);
        (!home.starts_with(&real_root) && !agent.starts_with(&real_root)).then(|| root.clone())
    }
}

fn parse_request(request: &PermissionRequest) -> Result<Request, String> {
    let permission = request.name.parse().map_err(|error| format!("{error}. It may need a newer pi"))?;
    Ok(Request { permission, reason: request.reason.clone(), optional: !request.required })
}

/// The name that the extension gave itself, or else its source's, numbered if another has it.
fn free_name(own: &str, source: &Source, taken: &[Arc<Member>]) -> String {
    let name = match one_line(own, MAX_NAME_CHARACTERS) {
        own if own.is_empty() => one_line(&source.name, MAX_NAME_CHARACTERS),
        own => own,
    };
    let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
    candidates.find(|candidate| taken.iter().all(|member| member.name != *candidate)).unwrap_or(name)
}

/// A folder name that a person can recognise and that no other source can share.
pub(super) fn data_name(identity: &str) -> String {
    let last = identity.rsplit(['/', ':']).next().unwrap_or_default();
    let readable: String = last.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '-').take(40).collect();
    let digest: String = Sha256::digest(identity)[..12].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{readable}-{digest}")
}
