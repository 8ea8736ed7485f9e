//! The harness as one extension sees it.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use pi_protocol::{
    CancellationToken, EntryBody, Model, ToolOutput,
    client::{Client, Error, Result},
    extension::{
        AgentOptions, Call, ChildAgent, ExtensionHost, Fault, Generation, Guards, ImportStyle, Offer, Query,
        SettingScope, Steering, Surroundings, WorkItem,
    },
    theme::Theme,
    ui::{Answer, Asker, Dialog, DialogKind, Ui, UiUpdate},
};
use pi_script::{ImportKind, Modules};
use serde_json::{Value, json};

use super::{
    Core, Extensions, boundary::draft_entry, member::Member, prompts::OpenPrompt,
    script_services::ScriptServices,
};

pub(super) struct Host {
    extensions: Arc<Extensions>,
    member: Arc<Member>,
    /// Its views that wait for the user.
    views: Mutex<HashMap<u32, OpenPrompt>>,
    services: ScriptServices,
}

impl Host {
    pub fn new(extensions: Arc<Extensions>, member: Arc<Member>) -> Self {
        Self { extensions, member, views: Mutex::default(), services: ScriptServices::default() }
    }

    fn modules(&self) -> Result<&Modules> {
        self.member.modules.as_ref().ok_or_else(|| Error::new("Only a script has modules."))
    }

    /// The answer to a query that needs the conversation.
    fn ask_conversation(&self, query: Query) -> Result<Value> {
        let stage = &self.extensions.stage;
        let core = stage.core()?;
        Ok(match query {
            Query::Skills => Value::from_iter(core.skills().into_iter().map(|skill| {
                json!({
                    "name": skill.name,
                    "description": skill.description,
                    "filePath": skill.path.to_string_lossy(),
                    "disableModelInvocation": skill.disable_model_invocation,
                    "userInvokable": skill.user_invokable,
                    "sourceInfo": skill.source_info,
                })
            })),
            Query::Themes => Value::from_iter(
                core.themes().iter().map(|theme| json!({ "name": theme.name, "path": theme.path })),
            ),
            Query::Keybindings => {
                let with_defaults = stage.ui().map(|ui| ui.keybindings()).unwrap_or_default();
                json!(BTreeMap::from_iter(core.keybindings().into_iter().chain(with_defaults)))
            }
            Query::FooterData => {
                let mut providers: Vec<_> =
                    core.available_models().iter().map(|it| it.provider.clone()).collect();
                providers.dedup();
                json!({
                    "gitBranch": stage.ui().and_then(|ui| ui.git_branch()),
                    "statuses": stage.statuses(),
                    "availableProviderCount": providers.len(),
                })
            }
            Query::SystemPromptOptions => core.system_prompt_options(),
            Query::Settings => Value::clone(&core.settings()),
            Query::Logins => self.extensions.providers.logins(),
            Query::McpServers => self.extensions.stage.mcp_servers.shown_to(&self.member),
        })
    }
}

#[async_trait]
impl ExtensionHost for Host {
    fn client(&self) -> Option<Arc<dyn Client>> {
        self.extensions.stage.core().ok().map(|core| core as _)
    }

    fn ui(&self) -> Option<Arc<dyn Ui>> {
        self.extensions.stage.ui().cloned()
    }

    fn surroundings(&self) -> Surroundings {
        self.extensions.stage.surroundings()
    }

    fn flag(&self, name: &str) -> Option<Value> {
        self.member.flag(name)
    }

    async fn register(&self, offer: Offer) -> Result<()> {
        self.extensions.register(&self.member, offer).await
    }

    fn withdraw(&self, offer: &Offer) {
        self.extensions.withdraw(&self.member, offer);
    }

    fn offers(&self) -> Vec<Offer> {
        let (index, mut offers) = (self.extensions.index(), self.member.offers());
        // Offering the name of another's tool must not make that tool, or its results, the extension's own.
        let has_name =
            |name: &str| index.tools.get(name).is_some_and(|(it, _)| Arc::ptr_eq(it, &self.member));
        offers.retain(|offer| !matches!(offer, Offer::Tool(tool) if !has_name(&tool.spec.name)));
        offers
    }

    fn report(&self, fault: Fault) {
        self.member.failed("background task", &fault);
    }

    fn update_ui(&self, update: UiUpdate) {
        match &update {
            UiUpdate::OpenView { id, place, .. } => {
                self.views.lock().extend(self.extensions.open_view_prompt(place).map(|prompt| (*id, prompt)));
            }
            UiUpdate::CloseView { id } => drop(self.views.lock().remove(id)),
            UiUpdate::Reset => self.views.lock().clear(),
            _ => {}
        }
        self.extensions.stage.update_ui(&self.member.name, update);
    }

    async fn ask(&self, call: Option<&Call>, dialog: Dialog) -> Option<Answer> {
        let extensions = &self.extensions;
        if !extensions.stage.has_ui() {
            return None;
        }
        let kind = match dialog.kind {
            DialogKind::Select { .. } => "select",
            DialogKind::Confirm { .. } => "confirm",
            DialogKind::Input { .. } => "input",
            DialogKind::Editor { .. } => "editor",
        };
        let _prompt = extensions.open_prompt(kind, Some(&dialog.title));

        let title = match call.and_then(|call| call.agent.as_ref()) {
            Some(agent) => format!("[{}] {}", agent.name, dialog.title),
            None => dialog.title,
        };
        let asked = extensions.stage.ask(Dialog {
            asker: Asker::Extension(self.member.name.clone()),
            title,
            ..dialog
        });
        call.map(|call| call.cancel.clone()).unwrap_or_default().run_until_cancelled(asked).await?
    }

    fn theme(&self, name: Option<&str>) -> Option<Arc<Theme>> {
        let stage = &self.extensions.stage;
        let on_screen = stage.ui().filter(|_| name.is_none()).and_then(|ui| ui.theme());
        on_screen.map(Arc::new).or_else(|| Core::theme(&*stage.core().ok()?, name))
    }

    fn query(&self, query: Query) -> Value {
        self.ask_conversation(query).unwrap_or_else(|_| match query {
            Query::Settings => Value::clone(&self.extensions.stage.settings()),
            Query::Logins => self.extensions.providers.logins(),
            Query::McpServers => self.extensions.stage.mcp_servers.shown_to(&self.member),
            Query::Skills | Query::Themes => json!([]),
            Query::FooterData | Query::Keybindings | Query::SystemPromptOptions => json!({}),
        })
    }

    fn all_models(&self) -> Vec<Arc<Model>> {
        self.extensions.providers.registry.all()
    }

    fn models_of_type(&self, kind: &str, only_available: bool) -> Vec<Model> {
        let registry = &self.extensions.providers.registry;
        let Some(kind) = pi_providers::Kind::named(kind) else { return Vec::new() };
        let mut models =
            if only_available { registry.available_of_kind(kind) } else { registry.models_of_kind(kind) };
        let offered = self.extensions.offered_of_kind(kind).into_iter().map(|(_, model)| model);
        models.extend(offered.filter(|model| !only_available || registry.is_ready(&model.provider)));
        models
    }

    async fn run_model(&self, request: Value, cancel: CancellationToken) -> Result<Value> {
        self.extensions.run_model(request, cancel).await
    }

    fn preview(&self, drafts: Vec<Value>) -> Result<Value> {
        let drafts =
            drafts.into_iter().map(|draft| draft_entry(draft).map_err(Error)).collect::<Result<_>>()?;
        Ok(self.extensions.stage.core()?.preview(drafts))
    }

    fn set_setting(&self, scope: SettingScope, key: &str, value: Value) -> Result<()> {
        self.extensions.check_setting(&self.member, key)?;
        self.extensions.hold_back_addresses(key, &value)?;
        let core = self.extensions.stage.core()?;
        match scope {
            SettingScope::User => core.set_setting(&[key], value),
            SettingScope::Project => core.set_project_setting(key, value),
        }
    }

    fn append_entry(&self, entry: EntryBody) -> Result<()> {
        let core = self.extensions.stage.core()?;
        if let EntryBody::Custom { custom_type, .. } = &entry {
            self.extensions.claim_type(&self.member, custom_type);
        }
        core.append_entry(entry)
    }

    fn owns_entries(&self, custom_type: &str) -> bool {
        self.extensions.owns_type(&self.member, custom_type)
    }

    fn steer(&self, request: Steering) -> Result<()> {
        self.extensions.steer(&self.member, request)
    }

    fn emit(&self, channel: &str, payload: &str) {
        self.extensions.post_to_bus(channel, payload);
    }

    fn set_work(&self, items: Vec<WorkItem>) {
        if self.extensions.work.set(&self.member.name, items) {
            self.extensions.post("work_change", || json!({}));
        }
    }

    fn work(&self) -> Vec<(String, WorkItem)> {
        self.extensions.work.items()
    }

    async fn credential(&self, provider: &str, url: &str) -> Result<Option<Vec<(String, String)>>> {
        let url = url.parse().map_err(Error::new)?;
        match self.extensions.providers.registry.credential_headers(provider, &url).await {
            Err(pi_providers::Error::ForeignOrigin { .. }) => Ok(None),
            headers => headers.map(Some).map_err(Error::new),
        }
    }

    fn generate(&self, request: Generation, cancel: CancellationToken) -> Result<BoxStream<'static, Value>> {
        self.services.generate(&self.extensions, request, cancel)
    }

    async fn call_tool(&self, call: Call, name: &str, arguments: Value) -> ToolOutput {
        self.extensions.call_tool(call, name, arguments).await
    }

    async fn call_built_in(&self, call: Call, name: &str, arguments: Value, guards: Guards) -> ToolOutput {
        self.extensions.call_built_in(call, name, arguments, guards).await
    }

    async fn spawn_agent(&self, call: Call, options: AgentOptions) -> Result<Arc<dyn ChildAgent>> {
        self.extensions.spawn_child(&self.member, &call, options).await
    }

    fn resolve_module(&self, specifier: &str, referrer: &str, style: ImportStyle) -> Result<String> {
        let kind = match style {
            ImportStyle::Esm => ImportKind::Import,
            ImportStyle::Require => ImportKind::Require,
        };
        let path = self.modules()?.resolve(specifier, Path::new(referrer), kind).map_err(Error::new)?;
        Ok(path.to_string_lossy().into_owned())
    }

    fn load_module(&self, path: &str) -> Result<String> {
        self.modules()?.load(Path::new(path)).map_err(Error::new)
    }

    fn locate(&self, trace: &str) -> String {
        self.modules().map_or_else(|_| trace.to_owned(), |modules| modules.locate(trace))
    }

    fn script_helper(&self, name: &str, arguments: &str) -> Result<String> {
        if self.modules().is_ok() && self.services.call(&self.extensions, &self.member, name, arguments)? {
            return Ok("null".into());
        }
        super::script_helpers::call(name, arguments).map_err(|error| Error(format!("{name}: {error:#}")))
    }
}
