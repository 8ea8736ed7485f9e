//! [`Extension`], as calls of the contract's exports.

use std::sync::Arc;

use async_trait::async_trait;
use pi_protocol::{
    ToolOutput,
    extension::{Call, Extension, Fault, Hook, Invocation, Meter, ProviderRequest, Renderer, Verdict},
    json,
    ui::Completion,
};
use serde_json::Value;

use super::{calls::Kind, supervisor::Supervisor};
use crate::{
    bindings::{guards, manifest, types},
    convert,
    link::Link,
    load::Export,
};

pub(crate) struct Sandboxed(Supervisor);

impl Sandboxed {
    pub fn new(link: Arc<Link>) -> Self {
        Self(Supervisor::new(link))
    }
}

#[async_trait]
impl Extension for Sandboxed {
    async fn start(&self) -> Result<(), Fault> {
        self.0.start().await
    }

    async fn execute(
        &self,
        call: Call,
        name: &str,
        id: &str,
        arguments: &Value,
    ) -> Result<ToolOutput, Fault> {
        let params = |call| (call, name.to_owned(), id.to_owned(), json::to_string(arguments));
        let kind = Kind::Tool(Arc::new((name.to_owned(), arguments.clone())));
        Ok(convert::tool_output(self.0.call(Export::EXECUTE, kind, call, params).await?)?)
    }

    async fn prepare_arguments(&self, call: Call, name: &str, arguments: &Value) -> Result<Value, Fault> {
        let params = |call| (call, name.to_owned(), json::to_string(arguments));
        let prepared: String = self.0.call("tools.prepare-arguments", Kind::Hook, call, params).await?;
        Ok(convert::parse(&prepared, "arguments")?)
    }

    async fn command(&self, call: Call, name: &str, arguments: &str) -> Result<(), Fault> {
        let params = |call| (call, name.to_owned(), arguments.to_owned());
        self.0.call(Export::COMMAND, Kind::Interactive, call, params).await
    }

    async fn complete(&self, call: Call, name: &str, prefix: &str) -> Result<Vec<Completion>, Fault> {
        let params = |call| (call, name.to_owned(), prefix.to_owned());
        let items: Vec<types::Completion> =
            self.0.call("commands.complete", Kind::Hook, call, params).await?;
        Ok(items.into_iter().map(Completion::from).collect())
    }

    async fn shortcut(&self, call: Call, key: &str) -> Result<(), Fault> {
        self.0.call(Export::SHORTCUT, Kind::Interactive, call, |call| (call, key.to_owned())).await
    }

    async fn event(&self, call: Call, name: &str, payload: &str) -> Result<(), Fault> {
        self.0.event(call, name, payload).await
    }

    fn post_event(&self, call: Call, name: &str, payload: &str) {
        self.0.post_event(call, name, payload);
    }

    async fn tool_call(&self, call: Call, invocation: &Invocation) -> Result<Verdict, Fault> {
        let params = |call| (call, guards::Invocation::from(invocation));
        Ok(convert::verdict(self.0.call(Export::of_hook(Hook::ToolCall), Kind::Hook, call, params).await?)?)
    }

    async fn tool_result(
        &self,
        call: Call,
        invocation: &Invocation,
        output: &ToolOutput,
    ) -> Result<Option<ToolOutput>, Fault> {
        let params =
            |call| (call, guards::Invocation::from(invocation), types::ToolOutput::from(output.clone()));
        let replacement: Option<_> =
            self.0.call(Export::of_hook(Hook::ToolResult), Kind::Hook, call, params).await?;
        Ok(replacement.map(convert::tool_output).transpose()?)
    }

    async fn hook(&self, call: Call, hook: Hook, event: &str) -> Result<Option<Value>, Fault> {
        let kind = if hook == Hook::BashOperations { Kind::Work } else { Kind::Hook };
        let answer = self.0.call(Export::of_hook(hook), kind, call, |call| (call, event.to_owned())).await?;
        Ok(convert::parse_optional(answer, "answer")?)
    }

    async fn render(
        &self,
        call: Call,
        renderer: &Renderer,
        row: &str,
        width: u16,
    ) -> Result<Option<Vec<String>>, Fault> {
        let params = |call| (call, manifest::Renderer::from(renderer), row.to_owned(), u32::from(width));
        let lines: Option<_> = self.0.call(Export::RENDER, Kind::Hook, call, params).await?;
        Ok(lines.map(convert::clip_lines))
    }

    async fn provider(&self, call: Call, provider: &str, request: ProviderRequest) -> Result<Value, Fault> {
        let alone = |call| (call, provider.to_owned());
        let with = |text: String| move |call| (call, provider.to_owned(), text.clone());
        let answer: String = match request {
            ProviderRequest::Generate(request) => {
                return self
                    .0
                    .call("providers.generate", Kind::Work, call, with(request))
                    .await
                    .map(|()| Value::Null);
            }
            ProviderRequest::ApiKey(credential) => {
                let params = with(json::to_string(&credential));
                return self.0.call("providers.api-key", Kind::Hook, call, params).await.map(Value::String);
            }
            ProviderRequest::ListModels => {
                self.0.call("providers.list-models", Kind::Hook, call, alone).await?
            }
            ProviderRequest::SignIn => {
                self.0.call("providers.sign-in", Kind::Interactive, call, alone).await?
            }
            ProviderRequest::Refresh(credential) => {
                self.0.call(Export::REFRESH, Kind::Hook, call, with(json::to_string(&credential))).await?
            }
        };
        Ok(convert::parse(&answer, "answer")?)
    }

    async fn stop(&self) {
        self.0.stop().await;
    }

    fn meter(&self) -> Meter {
        self.0.meter()
    }
}
