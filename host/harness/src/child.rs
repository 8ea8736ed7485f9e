//! Child agents: conversations of their own that share the parent's providers, guards and spending.

use std::sync::Arc;

use pi_config::context::{SystemPrompt, context_files};
use pi_protocol::{
    EntryBody, Message,
    client::{Error, Result, Sessions},
    extension::{AgentIdentity, AgentOptions},
};
use pi_session::{NewSession, Session};

use crate::{
    Conversation, ModelOptions, Options, ToolOptions, conversation::Parent, extensions::CHILD_SESSIONS,
    resources::Resources,
};

impl Conversation {
    pub(crate) async fn spawn_child(
        &self,
        identity: Arc<AgentIdentity>,
        asked: AgentOptions,
    ) -> Result<Arc<Self>> {
        let resources = self.child_resources(&asked)?;
        let session = self.child_session(&asked, &resources)?;
        let mut options = Options { tools: self.child_tools(&asked)?, ..self.options.clone() };
        options.model.is_shown_first = false;
        let parent = Parent { conversation: self.weak(), identity };
        let child =
            Self::assemble(options, self.shared.clone(), Some(parent), self.config(), resources, session);

        let resumes_own_model = asked.resume.is_some() && asked.model.is_none();
        if asked.model.is_some() || resumes_own_model {
            child.choose_model(&ModelOptions {
                pattern: asked.model,
                thinking: asked.thinking_level,
                ..Default::default()
            })?;
        } else {
            let (model, inherited) = (self.require_model()?, self.selection.lock().thinking);
            let mut selection = child.selection.lock();
            selection.thinking = model.clamp_thinking(asked.thinking_level.unwrap_or(inherited));
            selection.model = Some(model);
        }
        child.start_without_ui().await?;
        Ok(child)
    }

    /// A child has the parent's active tools unless it names others, and never one that the user ruled out.
    fn child_tools(&self, asked: &AgentOptions) -> Result<ToolOptions> {
        let known = self.root().tool_infos();
        let active = || self.active_tools().iter().map(|tool| tool.name().to_owned()).collect();
        let only: Vec<String> = asked.tools.clone().unwrap_or_else(active);
        if let Some(missing) = only.iter().find(|&name| known.iter().all(|tool| tool.spec.name != *name)) {
            return Err(Error(format!("There is no tool named {missing} for the child agent to use.")));
        }
        Ok(ToolOptions {
            only: Some(only),
            exclude: asked.exclude_tools.clone(),
            ..self.options.tools.clone()
        })
    }

    fn root(&self) -> Arc<Self> {
        self.parent
            .as_ref()
            .and_then(|parent| parent.conversation.upgrade())
            .map_or_else(|| self.me(), |it| it.root())
    }

    fn child_resources(&self, asked: &AgentOptions) -> Result<Resources> {
        let mut resources = Arc::unwrap_or_clone(self.root().loaded());
        resources.cwd = self
            .loaded()
            .cwd
            .join(asked.cwd.clone().unwrap_or_default())
            .components()
            .collect::<std::path::PathBuf>()
            .into();
        if !resources.cwd.is_dir() {
            return Err(Error(format!(
                "The child agent's folder {} doesn't exist.",
                resources.cwd.display()
            )));
        }
        if asked.inherit_project_context == Some(false) || self.options.prompt.no_context_files {
            resources.context_files.clear();
        } else if asked.cwd.is_some() {
            resources.context_files =
                context_files(&self.config().folders().with_cwd(&*resources.cwd), &mut Vec::new());
        }
        resources
            .skills
            .retain(|skill| asked.inherit_skills != Some(false) || asked.skills.contains(&skill.name));
        if let Some(prompt) = &asked.system_prompt {
            resources.system_prompt =
                SystemPrompt { replacement: Some(prompt.clone()), ..SystemPrompt::default() };
        }
        resources.system_prompt.additions.extend(asked.append_system_prompt.clone());
        Ok(resources)
    }

    fn child_session(&self, asked: &AgentOptions, resources: &Resources) -> Result<Session> {
        if let Some(path) = &asked.resume {
            return Session::open(path, &resources.cwd).map_err(Error::new);
        }
        let folder = self.session_folder().map(|folder| folder.join(CHILD_SESSIONS));
        let parent = self.log.lock().session().path().map(|path| path.to_string_lossy().into_owned());
        let mut session = Session::create(&resources.cwd, folder.as_deref(), NewSession { id: None, parent })
            .map_err(Error::new)?;
        if asked.fork {
            inherited(self.messages()).for_each(|message| drop(session.append(EntryBody::from(message))));
        }
        Ok(session)
    }
}

/// The parent's messages without its prompt, its costs, or the unanswered reply that is starting the child.
fn inherited(mut messages: Vec<Arc<Message>>) -> impl Iterator<Item = Arc<Message>> {
    let last_reply = messages.iter().rposition(|message| message.as_assistant().is_some());
    let calls = |index: usize| messages[index].as_assistant().map_or(0, |reply| reply.tool_calls().count());
    if let Some(unanswered) = last_reply.filter(|&index| calls(index) > messages.len() - index - 1) {
        messages.truncate(unanswered);
    }
    messages.into_iter().filter(|message| !matches!(**message, Message::System(_))).map(|mut message| {
        if message.as_assistant().is_some()
            && let Message::Assistant(reply) = Arc::make_mut(&mut message)
        {
            reply.usage = Default::default();
        }
        message
    })
}
