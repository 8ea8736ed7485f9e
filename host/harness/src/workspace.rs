//! Settings and resources, as a front end reads and changes them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use pi_agent::QueueModes;
use pi_config::{Level, Settings, keybindings, themes, trust};
use pi_protocol::{
    Diagnostic, Event, Image,
    client::{CommandInfo, CommandSource, Error, Extensions, Resources, Result, ToolInfo, Workspace},
    theme::{Appearance, Theme},
    ui::Ui,
};
use serde_json::Value;

use crate::Conversation;

impl Conversation {
    pub(crate) fn apply_settings(&self, settings: Arc<Settings>) {
        self.queues
            .set_modes(QueueModes { steering: settings.steering_mode, follow_up: settings.follow_up_mode });
        *self.settings.write() = settings;
        self.forget_tools();
    }

    pub(crate) fn save_setting(&self, level: Level, key: &[&str], value: Value) -> Result<()> {
        let mut settings = Arc::unwrap_or_clone(self.config());
        settings.set(level, key, value).map_err(Error::new)?;
        self.apply_settings(Arc::new(settings));
        self.tell(&Event::StateChanged);
        Ok(())
    }
}

#[async_trait]
impl Workspace for Conversation {
    async fn start(&self, ui: Arc<dyn Ui>) -> Result<()> {
        self.start_with(ui).await
    }

    async fn shutdown(&self) {
        self.end().await;
    }

    async fn reload(&self) -> Result<()> {
        self.reload_in_place().await
    }

    fn cwd(&self) -> PathBuf {
        self.loaded().cwd.to_path_buf()
    }

    fn agent_dir(&self) -> PathBuf {
        self.options.folders.agent.clone()
    }

    fn settings(&self) -> Arc<Value> {
        self.config().json().clone()
    }

    fn set_setting(&self, key: &[&str], value: Value) -> Result<()> {
        self.save_setting(Level::User, key, value)
    }

    fn keybindings(&self) -> Vec<(String, Vec<String>)> {
        let mut problems = Vec::new();
        let bindings = keybindings::load(&self.options.folders, &mut problems);
        self.notify(problems);
        bindings.into_iter().collect()
    }

    fn theme_names(&self) -> Vec<String> {
        self.loaded().themes().0.all().iter().map(|theme| theme.name.to_string()).collect()
    }

    fn theme(&self, choice: Option<&str>, terminal: Appearance) -> (Theme, Vec<Diagnostic>) {
        let resources = self.loaded();
        let (themes, problems) = resources.themes();
        let mut problems = problems.clone();
        (themes.select(choice, terminal, &mut problems), problems)
    }

    fn read_theme(&self, path: &Path) -> Result<Theme> {
        themes::read(path).map_err(|problem| Error(problem.message))
    }

    fn is_trusted(&self) -> bool {
        self.config().trust().is_trusted()
    }

    fn set_trusted(&self, trusted: bool) -> Result<()> {
        trust::save(self.config().folders(), trusted).map_err(Error::new)?;
        *self.trust_answer.lock() = None;
        Ok(())
    }

    fn resources(&self) -> Resources {
        let loaded = self.loaded();
        Resources {
            context_files: loaded.context_files.iter().map(|file| file.path.clone()).collect(),
            skills: loaded.skills.iter().map(|skill| skill.name.clone()).collect(),
            prompts: loaded.templates.iter().map(|template| template.name.clone()).collect(),
            extensions: self.extensions().into_iter().map(|extension| extension.name).collect(),
        }
    }

    fn commands(&self) -> Vec<CommandInfo> {
        let loaded = self.loaded();
        let templates = loaded.templates.iter().map(|template| CommandInfo {
            name: template.name.clone(),
            description: Some(template.description.clone()),
            argument_hint: template.argument_hint.clone(),
            source: CommandSource::Prompt,
            source_info: template.source_info.clone(),
        });
        let with_skills = self.config().skill_commands_enabled();
        let skills = loaded.skills.iter().filter(|_| with_skills).map(|skill| CommandInfo {
            name: format!("skill:{}", skill.name),
            description: Some(skill.description.clone()),
            argument_hint: None,
            source: CommandSource::Skill,
            source_info: skill.source_info.clone(),
        });
        self.shared.extensions.commands().into_iter().chain(templates).chain(skills).collect()
    }

    fn tools(&self) -> Vec<ToolInfo> {
        self.tool_infos()
    }

    fn set_active_tools(&self, names: &[String]) {
        self.activate_only(names);
    }

    fn system_prompt(&self) -> String {
        self.system_message(&self.prompt_parts()).text()
    }

    fn prepare_image(&self, bytes: &[u8]) -> Result<Image> {
        Ok(pi_tools::prepare_image(bytes, &self.image_limits()).map_err(Error::new)?.image)
    }
}
