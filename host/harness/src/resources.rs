//! What was read from the user's and the project's folders, apart from settings.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use pi_config::{
    Settings, Skill, Template, Themes,
    context::{ContextFile, SystemPrompt, context_files},
    settings::ResourceKind,
    skills, templates,
};
use pi_install::Resolved;
use pi_protocol::{Diagnostic, Severity, SourceInfo};

use crate::{PromptOptions, extensions::Discovered};

#[derive(Clone)]
pub(crate) struct Resources {
    pub cwd: Arc<Path>,
    pub system_prompt: SystemPrompt,
    pub context_files: Vec<ContextFile>,
    pub skills: Vec<Skill>,
    pub templates: Vec<Template>,
    theme_files: Vec<SourceInfo>,
    themes: OnceLock<(Themes, Vec<Diagnostic>)>,
}

impl Resources {
    pub fn load(
        settings: &Settings,
        found: &Resolved,
        prompt: &PromptOptions,
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let folders = settings.folders();
        Self {
            cwd: folders.cwd.as_path().into(),
            system_prompt: SystemPrompt::load(settings, prompt.replace.as_deref(), &prompt.append, problems),
            context_files: if prompt.no_context_files {
                Vec::new()
            } else {
                context_files(folders, problems)
            },
            skills: skills::load(&found.skills, problems),
            templates: templates::load(&found.prompts, problems),
            theme_files: found.themes.clone(),
            themes: OnceLock::new(),
        }
    }

    /// Adds what extensions point to. A name that is taken stays with its first owner.
    pub fn extend(&mut self, discovered: Discovered, problems: &mut Vec<Diagnostic>) {
        let mut found = Resolved::default();
        let kinds = [
            (ResourceKind::Skills, discovered.skill_paths),
            (ResourceKind::Prompts, discovered.prompt_paths),
            (ResourceKind::Themes, discovered.theme_paths),
        ];
        for (kind, paths) in kinds {
            paths.iter().for_each(|path| found.add_path(kind, path, "extension", Severity::Warning));
        }
        problems.append(&mut found.diagnostics);
        let mut skills = skills::load(&found.skills, problems);
        skills.retain(|new| self.skills.iter().all(|known| known.name != new.name));
        self.skills.extend(skills);
        self.templates.extend(templates::load(&found.prompts, problems));
        self.theme_files.extend_from_slice(&found.themes);
        self.themes.take();
    }

    /// Read at first use, since most runs draw nothing.
    pub fn themes(&self) -> &(Themes, Vec<Diagnostic>) {
        self.themes.get_or_init(|| {
            let mut problems = Vec::new();
            (Themes::load(&self.theme_files, &mut problems), problems)
        })
    }
}
