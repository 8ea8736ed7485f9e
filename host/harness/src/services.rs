//! The conversation as its extensions use it, and the extensions as a front end uses them.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use async_trait::async_trait;
use futures::{StreamExt, stream::BoxStream};
use pi_agent::CheckedTool;
use pi_config::{Level, Skill};
use pi_protocol::{
    CancellationToken, CustomMessage, EntryBody, Event, ModelRequest, StreamEvent, ToolCall, ToolContext,
    ToolOutput,
    client::{ExtensionStatus, Extensions, Result, Workspace},
    extension::{AgentIdentity, AgentOptions, Delivery},
    theme::{Appearance, Theme},
    ui::{Completion, Completions, Key, Renderable},
};
use serde_json::{Value, json};

use crate::{Conversation, extensions::Core, turns::Turns};

#[async_trait]
impl Core for Conversation {
    fn publish(&self, event: Event) {
        self.tell(&event);
    }

    fn offers_changed(&self) {
        self.shared.offers_version.fetch_add(1, Ordering::Release);
        self.tell(&Event::StateChanged);
    }

    fn run_token(&self) -> CancellationToken {
        self.activity.borrow().run.as_ref().map(CancellationToken::child_token).unwrap_or_default()
    }

    fn append_entry(&self, entry: EntryBody) -> Result<()> {
        self.append_and_tell(entry);
        Ok(())
    }

    fn send_message(&self, message: CustomMessage, delivery: Delivery) {
        self.deliver_custom(message, delivery);
    }

    fn skills(&self) -> Vec<Skill> {
        self.loaded().skills.clone()
    }

    fn preview(&self, drafts: Vec<EntryBody>) -> Value {
        self.preview_with(drafts)
    }

    fn system_prompt_options(&self) -> Value {
        json!(self.prompt_parts())
    }

    fn theme(&self, name: Option<&str>) -> Option<Arc<Theme>> {
        let theme = match name {
            Some(name) => self.loaded().themes().0.get(name)?.clone(),
            None => Workspace::theme(self, self.config().theme.as_deref(), Appearance::Dark).0,
        };
        Some(Arc::new(theme))
    }

    fn themes(&self) -> Vec<Arc<Theme>> {
        self.loaded().themes().0.all().iter().cloned().map(Arc::new).collect()
    }

    fn set_project_setting(&self, key: &str, value: Value) -> Result<()> {
        self.save_setting(Level::Project, &[key], value)
    }

    fn stream_model(&self, request: ModelRequest) -> BoxStream<'static, StreamEvent> {
        let me = self.me();
        let recorded = self.ask(request).inspect(move |event| {
            if let StreamEvent::End(reply) = event {
                me.record_usage("extension", &reply.message, None);
            }
        });
        recorded.boxed()
    }

    fn check_spending(&self) -> std::result::Result<(), String> {
        self.shared.spending.check(self.spending_limit())
    }

    fn count_spending(&self, reply: &pi_protocol::AssistantMessage) {
        self.pay(reply);
        self.record_usage("extension", reply, None);
    }

    async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
        parent_id: Option<String>,
        context: ToolContext,
    ) -> ToolOutput {
        let call =
            ToolCall { id: context.call_id.clone(), name: name.into(), arguments, ..ToolCall::default() };
        if let Some(parent_id) = &parent_id {
            self.nested_calls.begin(parent_id, &call);
        }
        let outcome =
            pi_agent::call_tool(&Turns::new(self, parent_id), &self.callable_tools(), &call, context).await;
        self.nested_calls.end(&call.id, &outcome.output);
        Arc::unwrap_or_clone(outcome.output)
    }

    async fn call_built_in(
        &self,
        name: &str,
        cwd: &Path,
        arguments: Value,
        context: ToolContext,
    ) -> ToolOutput {
        let mut tools = self.toolbox_in(cwd).tools().into_iter().map(CheckedTool::new);
        let Some(checked) = tools.find(|tool| tool.name() == name) else {
            return ToolOutput::error(format!("There is no built-in tool named {name}."));
        };
        match checked.check(arguments) {
            Ok(arguments) => checked.tool.run(arguments, context).await,
            Err(problem) => ToolOutput::error(problem),
        }
    }

    async fn child(&self, identity: Arc<AgentIdentity>, options: AgentOptions) -> Result<Arc<dyn Core>> {
        Ok(self.spawn_child(identity, options).await?)
    }
}

#[async_trait]
impl Extensions for Conversation {
    fn extensions(&self) -> Vec<ExtensionStatus> {
        self.extension_host().extensions()
    }

    async fn restart_extension(&self, name: &str) -> Result<()> {
        self.extension_host().restart_extension(name).await
    }

    async fn revoke(&self, name: &str, permission: &str) -> Result<()> {
        self.extension_host().revoke(name, permission).await
    }

    fn shortcuts(&self) -> Vec<(String, String)> {
        self.extension_host().shortcuts()
    }

    async fn run_shortcut(&self, key: &str) {
        self.extension_host().run_shortcut(key).await;
    }

    async fn complete_argument(&self, command: &str, prefix: &str) -> Vec<Completion> {
        self.extension_host().complete_argument(command, prefix).await
    }

    async fn complete(&self, text_before_cursor: &str) -> Option<Completions> {
        self.extension_host().complete(text_before_cursor).await
    }

    fn has_renderer(&self, item: &Renderable) -> bool {
        self.extension_host().has_renderer(item)
    }

    async fn render(&self, item: Renderable, columns: u16, expanded: bool) -> Option<Vec<String>> {
        self.extension_host().render(item, columns, expanded).await
    }

    fn wants_keys(&self) -> bool {
        self.extension_host().wants_keys()
    }

    async fn filter_key(&self, key: Key) -> Option<Key> {
        self.extension_host().filter_key(key).await
    }

    fn display_changed(&self) {
        self.extension_host().display_changed();
    }
}
