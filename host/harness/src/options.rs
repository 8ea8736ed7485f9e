//! What a conversation is opened with. Anything left out comes from the user's settings.

use std::sync::Arc;

pub use pi_config::{Folders, settings::SpendingLimit};
pub use pi_install::ResourceFlags;
use pi_protocol::{
    ThinkingLevel, Tool,
    bundle::Bundle,
    client::{Error, Result},
    ui::Mode,
};

static NO_BUNDLE: Bundle = Bundle { packages: &[], script_runtime: None };

/// Everything that [`Conversation::open`](crate::Conversation::open) takes.
#[derive(Clone)]
pub struct Options {
    /// The working folder, and where the user's files are.
    pub folders: Folders,
    /// The `builtin:` packages and the TypeScript runtime. The `pi-bundle` crate has the program's own.
    pub bundle: &'static Bundle,
    /// What extensions are told about the front end.
    pub mode: Mode,
    /// Whether to make no request but those to the model.
    pub offline: bool,
    /// Whether to trust the project, whatever was saved.
    pub trust: Option<bool>,
    /// The model to start with.
    pub model: ModelOptions,
    /// The session to start or continue.
    pub session: SessionOptions,
    /// The tools to offer.
    pub tools: ToolOptions,
    /// Extensions, skills, templates and themes to add or leave out.
    pub resources: ResourceFlags,
    /// Extensions to leave out, by source, such as `builtin:mcp-adapter`.
    pub skip_extensions: Vec<String>,
    /// What the added extensions may do.
    pub permissions: PermissionOptions,
    /// Flags for extensions, by name without the dashes.
    pub extension_flags: Vec<(String, Option<String>)>,
    /// The system prompt.
    pub prompt: PromptOptions,
    /// Limits that replace those in the settings.
    pub spending_limit: SpendingLimit,
    /// Gets a line for the user at each slow step of opening, such as fetching a package.
    pub progress: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Options {
    /// The defaults, in `folders`.
    pub fn new(folders: Folders) -> Self {
        Self {
            folders,
            bundle: &NO_BUNDLE,
            mode: Mode::Print,
            offline: false,
            trust: None,
            model: ModelOptions::default(),
            session: SessionOptions::default(),
            tools: ToolOptions::default(),
            resources: ResourceFlags::default(),
            skip_extensions: Vec::new(),
            progress: Arc::new(|_| {}),
            permissions: PermissionOptions::default(),
            extension_flags: Vec::new(),
            prompt: PromptOptions::default(),
            spending_limit: SpendingLimit::default(),
        }
    }

    /// The defaults, in this process's working folder and the user's agent folder.
    pub fn from_env() -> Result<Self> {
        Folders::from_env().map(Self::new).map_err(Error::new)
    }
}

/// The model to start with.
#[derive(Clone, Default)]
pub struct ModelOptions {
    /// An id, `provider/id` or part of a name, with an optional `:thinking`.
    pub pattern: Option<String>,
    /// The only provider to look at.
    pub provider: Option<String>,
    /// Overrides the pattern's level.
    pub thinking: Option<ThinkingLevel>,
    /// Patterns for the models to cycle through.
    pub scope: Vec<String>,
    /// A key for the chosen model's provider. It is never saved.
    pub api_key: Option<String>,
    /// Whether the user sees the choice before anything is sent. Only then may another provider stand in for the
    /// session's, or the default one, when that can't be used.
    pub is_shown_first: bool,
}

/// The session to start or continue.
#[derive(Debug, Clone, Default)]
pub struct SessionOptions {
    /// Which one.
    pub choice: SessionChoice,
    /// The id of a new session. With [`SessionChoice::New`], a session that has this id is continued.
    pub id: Option<String>,
    /// Where sessions are kept.
    pub folder: Option<String>,
    /// A name to give it.
    pub name: Option<String>,
}

/// Which session a conversation starts in.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum SessionChoice {
    /// A new one.
    #[default]
    New,
    /// A new one that is never saved.
    InMemory,
    /// The working folder's latest, or else a new one.
    Latest,
    /// One named by its file or the start of its id. It continues in its own working folder.
    Open(String),
    /// A copy of one that is named in the same way.
    Fork(String),
}

/// The tools to offer.
#[derive(Clone, Default)]
pub struct ToolOptions {
    /// The only tools, as names or `*` patterns; or `+name` and `-name` changes to the default set.
    pub only: Option<Vec<String>>,
    /// Names or patterns of tools that are never offered.
    pub exclude: Vec<String>,
    /// Whether the built-in tools start switched off.
    pub no_built_in: bool,
    /// The program's own tools.
    pub custom: Vec<Arc<dyn Tool>>,
}

/// What the extensions in [`Options::resources`] may do, for this conversation only.
#[derive(Debug, Clone, Default)]
pub struct PermissionOptions {
    /// Whether they get all that they ask for.
    pub grant: bool,
    /// Further permissions, such as `read:.`.
    pub allow: Vec<String>,
}

/// The system prompt. Each text may also be the path of a file that holds it.
#[derive(Debug, Clone, Default)]
pub struct PromptOptions {
    /// Takes the default prompt's place.
    pub replace: Option<String>,
    /// Follows it.
    pub append: Vec<String>,
    /// Whether to skip `AGENTS.md` and `CLAUDE.md`.
    pub no_context_files: bool,
}
