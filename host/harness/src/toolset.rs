//! Which tools exist, and which of them the model is offered.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use indexmap::{IndexMap, IndexSet};
use pi_agent::CheckedTool;
use pi_config::settings::{apply_tool_changes, is_tool_change};
use pi_protocol::{
    CancellationToken, Event, JsonObject, SourceInfo, Tool, ToolSpec,
    client::{Error, Result, ToolInfo},
};
use pi_tools::{ImageLimits, Toolbox};
use serde::Deserialize;

use crate::{Conversation, ToolOptions, extensions::LoadoutChanges};

#[derive(Default)]
pub(crate) struct Toolset {
    known: IndexMap<String, Known>,
    /// May name a tool that is away for now, as during a reload.
    active: IndexSet<String>,
    /// Every name that has had its default applied, so that a user's choice survives a reload.
    seen: IndexSet<String>,
    /// The version of the extensions' offers that `known` reflects.
    version: Option<u64>,
    toolbox: Option<Arc<Toolbox>>,
    changes: LoadoutChanges,
    /// Whether the extensions have been asked for `changes` since the tools last changed.
    is_prepared: bool,
}

struct Known {
    tool: Arc<CheckedTool>,
    source_info: SourceInfo,
    traits: JsonObject,
}

/// Whether other tools may call a tool, given its `exposure`.
pub(crate) fn is_callable(traits: &JsonObject, is_active: bool) -> bool {
    match traits.get("exposure").and_then(|exposure| exposure.as_str()) {
        Some("model-only") => false,
        Some("codemode" | "deferred") => true,
        _ => is_active,
    }
}

impl ToolOptions {
    /// The list, unless it only changes the default set.
    fn allowlist(&self) -> Option<&[String]> {
        self.only.as_deref().filter(|entries| !entries.iter().any(|entry| is_tool_change(entry)))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let entries = self.only.as_deref().unwrap_or_default();
        if self.allowlist().is_none() && !entries.iter().all(|entry| is_tool_change(entry)) {
            return Err(Error::new(
                "--tools takes either plain names, or +NAME and -NAME changes, but not both.",
            ));
        }
        Ok(())
    }

    fn permits(&self, name: &str) -> bool {
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        self.allowlist().is_none_or(is_in) && !is_in(&self.exclude)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let pattern = pattern.trim();
    pattern == name
        || pattern.contains('*')
            && globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

impl Conversation {
    /// The built-in tools, set up for the working folder and settings.
    pub(crate) fn toolbox(&self) -> Arc<Toolbox> {
        let cwd = self.loaded().cwd.clone();
        self.toolset.lock().toolbox.get_or_insert_with(|| Arc::new(self.toolbox_in(&cwd))).clone()
    }

    pub(crate) fn toolbox_in(&self, cwd: &Path) -> Toolbox {
        let (settings, me, reader) = (self.config(), self.weak(), self.weak());
        Toolbox::new(pi_tools::Options {
            cwd: cwd.into(),
            shell_path: settings.shell_path.as_deref().map(|path| settings.folders().resolve(path)),
            shell_prefix: settings.shell_command_prefix.clone(),
            bin_dir: Some(settings.folders().agent.join("bin")),
            images: Arc::new(move || reader.upgrade().map(|me| me.image_limits()).unwrap_or_default()),
            variables: Arc::new(move || me.upgrade().map(|me| me.session_variables()).unwrap_or_default()),
        })
    }

    /// How far images are shrunk before a model sees them.
    pub fn image_limits(&self) -> ImageLimits {
        if !self.config().images.auto_resize {
            return ImageLimits::without_resizing();
        }
        let of_model = self.model().and_then(|model| {
            ImageLimits::deserialize(model.extra.get("inputLimits")?.pointer("/images/resize")?).ok()
        });
        of_model.filter(|limits| limits.max_width > 0 && limits.max_height > 0).unwrap_or_default()
    }

    /// Has the tools built again, after the settings or the working folder changed.
    pub(crate) fn forget_tools(&self) {
        let mut toolset = self.toolset.lock();
        toolset.toolbox = None;
        toolset.version = None;
    }

    pub(crate) fn active_tools(&self) -> Vec<Arc<CheckedTool>> {
        self.with_toolset(|set| {
            set.active.iter().filter_map(|name| Some(set.known.get(name)?.tool.clone())).collect()
        })
    }

    pub(crate) fn callable_tools(&self) -> Vec<Arc<CheckedTool>> {
        self.with_toolset(|set| {
            let callable =
                set.known.iter().filter(|(name, it)| is_callable(&it.traits, set.active.contains(*name)));
            callable.map(|(_, known)| known.tool.clone()).collect()
        })
    }

    /// The active tools that the model is told of, each with what it is told.
    pub(crate) fn declared_tools(&self) -> Vec<(Arc<CheckedTool>, Arc<ToolSpec>)> {
        let tools = self.active_tools();
        let changes = &self.toolset.lock().changes;
        let declare = |tool: Arc<CheckedTool>| {
            let mut spec = tool.tool.definition().spec.clone();
            if let Some(description) = changes.descriptions.get(tool.name()) {
                Arc::make_mut(&mut spec).description.clone_from(description);
            }
            (tool, spec)
        };
        tools
            .into_iter()
            .filter(|tool| !changes.hidden_declarations.contains(tool.name()))
            .map(declare)
            .collect()
    }

    /// Lets extensions change how the tools are presented, if those have changed.
    pub(crate) async fn prepare_loadout(&self, cancel: &CancellationToken) {
        if !self.with_toolset(|set| std::mem::replace(&mut set.is_prepared, true)) {
            let changes =
                self.shared.extensions.prepare_loadout(&self.as_caller(cancel), || self.tool_infos()).await;
            let mut set = self.toolset.lock();
            set.changes = changes;
            set.is_prepared &= !cancel.is_cancelled();
        }
    }

    pub(crate) fn tool_infos(&self) -> Vec<ToolInfo> {
        self.with_toolset(|set| {
            let info = |(name, known): (&String, &Known)| ToolInfo {
                spec: known.tool.tool.definition().spec.clone(),
                active: set.active.contains(name),
                source_info: known.source_info.clone(),
                traits: known.traits.clone(),
            };
            set.known.iter().map(info).collect()
        })
    }

    pub(crate) fn activate_only(&self, names: &[String]) {
        self.with_toolset(|set| {
            set.active = names.iter().filter(|&name| set.known.contains_key(name)).cloned().collect();
            set.is_prepared = false;
        });
        self.tell(&Event::StateChanged);
    }

    fn with_toolset<T>(&self, work: impl FnOnce(&mut Toolset) -> T) -> T {
        let version = Some(self.shared.offers_version.load(Ordering::Acquire));
        if self.toolset.lock().version != version {
            self.gather_tools(version);
        }
        work(&mut self.toolset.lock())
    }

    fn gather_tools(&self, version: Option<u64>) {
        let options = &self.options.tools;
        let mut defaults = if options.no_built_in { Vec::new() } else { self.config().tools() };
        let mut known = IndexMap::new();
        let mut add = |tool: Arc<dyn Tool>, source_info, is_default: bool, mut traits: JsonObject| {
            traits.entry("exposure").or_insert("direct".into());
            traits.insert("promptGuidelines".into(), tool.definition().prompt_guidelines.clone().into());
            let tool = CheckedTool::new(tool);
            let name = tool.name().to_owned();
            defaults.extend(is_default.then(|| name.clone()));
            if options.permits(&name) {
                known.insert(name, Known { tool, source_info, traits });
            }
        };
        let own_source = |source: &str, tool: &Arc<dyn Tool>| SourceInfo {
            path: format!("<{source}:{}>", tool.definition().spec.name),
            source: source.into(),
            ..SourceInfo::default()
        };
        for tool in self.toolbox().tools() {
            add(tool.clone(), own_source("builtin", &tool), false, JsonObject::new());
        }
        for offered in self.shared.extensions.tools(&self.as_caller(&CancellationToken::new())) {
            add(offered.tool, offered.source_info, offered.default_active, offered.traits);
        }
        for tool in &options.custom {
            add(tool.clone(), own_source("sdk", tool), true, JsonObject::new());
        }

        let wanted = match options.allowlist() {
            Some(patterns) => patterns
                .iter()
                .flat_map(|it| known.keys().filter(|name| matches(it, name)))
                .cloned()
                .collect(),
            None => apply_tool_changes(defaults, options.only.as_deref().unwrap_or_default()),
        };
        let mut set = self.toolset.lock();
        for name in wanted {
            if known.contains_key(&name) && set.seen.insert(name.clone()) {
                set.active.insert(name);
            }
        }
        (set.known, set.version, set.is_prepared) = (known, version, false);
    }

    fn session_variables(&self) -> Vec<(String, String)> {
        let state = pi_protocol::client::Prompting::state(self);
        let variables = [
            ("PI_SESSION_ID", Some(state.session_id)),
            ("PI_SESSION_FILE", state.session_file.map(|path| path.to_string_lossy().into_owned())),
            ("PI_PROVIDER", state.model.as_ref().map(|model| model.provider.clone())),
            ("PI_MODEL", state.model.as_ref().map(|model| model.id.clone())),
            ("PI_REASONING_LEVEL", Some(state.thinking_level.to_string())),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}
