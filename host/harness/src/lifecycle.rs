//! Opening, starting, reloading and ending a conversation.

use std::{
    path::Path,
    sync::{Arc, atomic::AtomicU64},
};

use pi_config::{Folders, Settings, trust};
use pi_install::{Installer, Network, Resolved};
use pi_policy::Permission;
use pi_protocol::{
    Diagnostic, Event, Severity,
    client::{Error, Prompting, Result},
    ui::{Answer, Asker, Dialog, DialogKind, Mode, Ui},
};
use pi_providers::Registry;
use serde_json::json;

use crate::{
    Conversation, Options,
    conversation::Shared,
    extensions::{self, Core, Extensions, GrantStore},
    opaque::Opaque,
    prompting::Phase,
    provider_options,
    resources::Resources,
    session_files,
    spending::Spending,
};

struct NoUi;

impl Ui for NoUi {}

/// Takes the errors out of `notices`. With any, nothing starts.
fn stop_on_errors(notices: &mut Vec<Diagnostic>) -> Result<()> {
    let errors: Vec<_> =
        notices.extract_if(.., |it| it.severity == Severity::Error).map(|it| it.message).collect();
    if errors.is_empty() { Ok(()) } else { Err(Error(errors.join("\n"))) }
}

/// An error for each extension that can't load and that the user has let block tool calls.
fn missing_guards(options: &Options, found: &Resolved) -> Vec<Diagnostic> {
    if found.unloaded.is_empty() {
        return Vec::new();
    }
    // A grants file that can't be read stops the start by itself.
    let grants = GrantStore::new(&options.folders.agent).read().unwrap_or_default();
    let is_missing = |source: &str| found.unloaded.iter().any(|path| Path::new(source).starts_with(path));
    let may_guard = grants.sources.iter().filter(|(_, grants)| grants.holds(&Permission::Conversation));
    let error = |source| {
        Diagnostic::error(format!(
            "{source} can't be loaded, and it may be guarding your tool calls. Restore it, or take it out of your \
             settings (pi remove). To go on without it, run: pi permissions revoke {source}"
        ))
    };
    may_guard.map(|(source, _)| source).filter(|source| is_missing(source)).map(error).collect()
}

/// Finds the extensions and resources, fetching the packages that are missing.
async fn find_resources(
    options: &Options,
    settings: &Settings,
    registry: &Registry,
    notices: &mut Vec<Diagnostic>,
) -> Resolved {
    let (http, progress) = (registry.http().clone(), options.progress.clone());
    let http = Box::new(move || http.builder().map_err(|error| error.to_string()));
    let network = Network { http, offline: options.offline, attended: false };
    let installer = Installer::new(options.bundle, network, Box::new(move |line| progress(line)));
    let mut found = Box::pin(installer.resolve(settings, &options.resources)).await;
    notices.append(&mut found.diagnostics);
    notices.extend(missing_guards(options, &found));
    found.extensions.retain(|extension| !options.skip_extensions.contains(&extension.identity));
    notices.extend(crate::mcp_notice::about(options, settings, &found));
    found
}

impl Conversation {
    /// Reads the user's files and opens the session. No request goes to a model.
    pub async fn open(options: Options) -> Result<Arc<Self>> {
        options.tools.check()?;
        let mut notices = Vec::new();
        let mut settings = Settings::load(&options.folders, options.trust, &mut notices);
        stop_on_errors(&mut notices)?;
        let mut session_notices = Vec::new();
        let mut session = session_files::open_first(&settings, &options.session, &mut session_notices)?;
        let cwd = session_files::working_folder(&session, &options.folders.cwd, &mut session_notices);
        if cwd != options.folders.cwd {
            notices.clear();
            settings = Settings::load(&options.folders.with_cwd(cwd), options.trust, &mut notices);
        }
        notices.append(&mut session_notices);

        let (registry, problems) = Registry::open(&options.folders.agent, provider_options(&settings));
        notices.extend(problems);
        let found = find_resources(&options, &settings, &registry, &mut notices).await;
        let resources = Resources::load(&settings, &found, &options.prompt, &mut notices);
        stop_on_errors(&mut notices)?;

        let allow = options.permissions.allow.iter().map(|permission| permission.parse().map_err(Error::new));
        let extension_options = extensions::Options {
            bundle: *options.bundle,
            mode: options.mode,
            offline: options.offline,
            grant: options.permissions.grant,
            allow: allow.collect::<Result<_>>()?,
            flags: options.extension_flags.iter().cloned().collect(),
        };
        let extensions = Extensions::new(extension_options, registry.clone());
        extensions.load(&found.extensions, &settings).await?;

        if let Some(name) = &options.session.name {
            session.set_name(name);
        }
        let spending = Spending::new(&options.folders.agent);
        let shared = Arc::new(Shared {
            registry: Opaque::new(registry),
            extensions,
            spending,
            offers_version: AtomicU64::new(0),
        });
        let conversation = Self::assemble(options, shared, None, Arc::new(settings), resources, session);
        conversation.shared.extensions.attach(conversation.weak() as std::sync::Weak<dyn Core>);
        conversation.notify(notices);
        // For the first frame. The choice is final, and its problems count, once extensions have added providers.
        let _ = conversation.choose_model(&conversation.options.model);
        Ok(conversation)
    }

    /// Markdown on what is new in the packages that were updated since the last call.
    pub fn package_news(&self) -> Result<Vec<String>> {
        let settings = self.config();
        let found = pi_install::resolve(&settings, self.options.bundle, &self.options.resources);
        pi_install::news(&settings, &found.extensions).map_err(Error::new)
    }

    /// Starts it for a program that has no dialogs to show.
    pub async fn start_without_ui(&self) -> Result<()> {
        self.start_with(Arc::new(NoUi)).await
    }

    pub(crate) async fn start_with(&self, ui: Arc<dyn Ui>) -> Result<()> {
        let early = self.early_notices.lock().take();
        self.notify(early.into_iter().flatten());
        let started = self.start_extensions(ui).await;
        self.activity.send_modify(|activity| {
            activity.phase = if started.is_ok() { Phase::Started } else { Phase::Ended }
        });
        self.tell(&Event::StateChanged);
        started
    }

    async fn start_extensions(&self, ui: Arc<dyn Ui>) -> Result<()> {
        if let Some(extensions) = self.own_extensions() {
            self.settle_trust(&ui).await?;
            extensions.start(ui).await?;
            let mut chosen = self.choose_model(&self.options.model);
            let is_missing =
                chosen.as_ref().map_or(true, |notices| !notices.is_empty()) || self.model().is_none();
            if !is_missing {
                self.refresh_lists_meanwhile();
            } else if tokio::join!(extensions.refresh_models(), self.refresh_lists(None)) != (false, false) {
                chosen = self.choose_model(&self.options.model);
            }
            self.notify(chosen?);
        }
        if self.with_log(|log| log.context().model.is_none()) {
            self.record_selection();
        }
        self.greet_extensions("startup").await;
        Ok(())
    }

    /// Where nobody has decided whether to trust the project, asks the extensions and then the user.
    async fn settle_trust(&self, ui: &Arc<dyn Ui>) -> Result<()> {
        let settings = self.config();
        if settings.trust().needs_asking()
            && let Some(trusted) = self.ask_for_trust(&settings, ui).await?
        {
            *self.trust_answer.lock() = Some(trusted);
            if trusted {
                let found = self.read_folders(settings.folders()).await?;
                self.shared.extensions.load(&found.extensions, &self.config()).await?;
            }
        }
        self.notify(self.config().trust().skipped_notice());
        Ok(())
    }

    async fn ask_for_trust(&self, settings: &Settings, ui: &Arc<dyn Ui>) -> Result<Option<bool>> {
        let folders = settings.folders();
        if let Some((trusted, remember)) = self.shared.extensions.project_trust(ui.clone()).await {
            if remember {
                trust::save(folders, trusted).map_err(Error::new)?;
            }
            return Ok(Some(trusted));
        }
        if self.mode() != Mode::Tui {
            return Ok(None);
        }
        let files: Vec<_> = settings.trust().protected.iter().map(|path| path.to_string_lossy()).collect();
        let title = format!(
            "Trust {}?\nIt has configuration of its own, which can change what pi runs: {}",
            folders.cwd.display(),
            files.join(", ")
        );
        let choices = trust::choices(folders);
        let kind =
            DialogKind::Select { options: choices.iter().map(|choice| choice.label.clone()).collect() };
        let answer =
            ui.ask(Dialog { asker: Asker::Host, title, kind, timeout: None, blocked_kind: None }).await;
        let Some(choice) = choices.iter().find(|choice| answer == Some(Answer::Text(choice.label.clone())))
        else {
            return Ok(None);
        };
        choice.save(folders).map_err(Error::new)?;
        Ok(Some(choice.trusted))
    }

    /// Tells the extensions that a session has begun, and takes in the resources that they point to.
    async fn greet_extensions(&self, reason: &str) {
        let Some(extensions) = self.own_extensions() else { return };
        extensions.announce_session(json!({"reason": reason})).await;
        let discovered = extensions.discover_resources(reason).await;
        let mut problems = Vec::new();
        Arc::make_mut(&mut self.resources.write()).extend(discovered, &mut problems);
        self.notify(problems);
    }

    /// Reads settings and resources afresh. If they have an error, the old ones stay.
    async fn read_folders(&self, folders: &Folders) -> Result<Resolved> {
        let mut notices = Vec::new();
        let settings = Settings::load(folders, *self.trust_answer.lock(), &mut notices);
        let found = find_resources(&self.options, &settings, &self.shared.registry, &mut notices).await;
        let resources = Resources::load(&settings, &found, &self.options.prompt, &mut notices);
        stop_on_errors(&mut notices)?;
        *self.resources.write() = Arc::new(resources);
        self.apply_settings(Arc::new(settings));
        self.notify(notices);
        Ok(found)
    }

    /// Loads everything again for another working folder. Trust given for this run stays with the old one.
    pub(crate) async fn move_to(&self, folders: &Folders) -> Result<()> {
        *self.trust_answer.lock() = None;
        let found = self.read_folders(folders).await?;
        self.notify(self.config().trust().skipped_notice());
        self.shared.extensions.reload(&found.extensions, &self.config()).await;
        Ok(())
    }

    pub(crate) async fn reload_in_place(&self) -> Result<()> {
        if self.state().is_streaming {
            return Err(Error::new("The agent is working. Stop it or wait before reloading."));
        }
        // No run may start while the guards are being swapped.
        let _claim = self.begin_summary(Default::default())?;
        self.activity.send_modify(|activity| activity.is_reloading = true);
        let found = self.read_folders(self.config().folders()).await?;
        self.announce("session_shutdown", || json!({"reason": "reload"})).await;
        self.notify(self.shared.registry.reload());
        self.shared.extensions.reload(&found.extensions, &self.config()).await;
        self.refresh_model();
        self.greet_extensions("reload").await;
        self.tell(&Event::StateChanged);
        Ok(())
    }

    pub(crate) async fn end(&self) {
        let was_started = self.activity.borrow().phase == Phase::Started;
        self.activity.send_modify(|activity| activity.phase = Phase::Ended);
        self.abort_bash();
        self.abort().await;
        if let Some(extensions) = self.own_extensions() {
            if was_started {
                self.announce("session_shutdown", || json!({"reason": "quit"})).await;
            }
            self.shared.registry.finish_renewals().await;
            extensions.stop().await;
        }
    }
}
