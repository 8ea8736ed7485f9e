//! Routing pi's calls to the handlers that were registered.

use anyhow::Result;

use crate::bindings::exported::{
    commands, events, guards, lifecycle, model_hooks, providers, request_hooks, run_hooks, session_hooks,
    tool_hooks, tools, ui_hooks,
};
use crate::bindings::wit::manifest::{Description, Renderer};
use crate::bindings::wit::types::{self, Call};
use crate::call::{scope, tool_scope};
use crate::extension::Handler;
use crate::provider::Provider;
use crate::{Completion, ErrorKind, Extension, HostError, ToolCall, ToolOutput, Verdict};

type Answer<T> = Result<T, HostError>;

/// The component's exports.
pub struct Component;

/// Handlers are cloned out, so that one may register more while it runs.
fn find<A, R>(
    what: &str,
    name: &str,
    pick: impl FnOnce(&Extension) -> Option<&Handler<A, R>>,
) -> Answer<Handler<A, R>> {
    Extension::installed(|extension| pick(extension).cloned())
        .ok_or_else(|| HostError::new(ErrorKind::NotFound, format!("the extension has no {what} {name:?}")))
}

fn named<H: Clone>(handlers: &[(impl AsRef<str>, H)], name: &str) -> Vec<H> {
    handlers.iter().filter(|(key, _)| key.as_ref() == name).map(|(_, handler)| handler.clone()).collect()
}

impl lifecycle::Guest for Component {
    fn describe() -> Description {
        Extension::installed(|extension| extension.description())
    }

    async fn start(_: Option<String>) -> Answer<()> {
        #[cfg(target_family = "wasm")]
        crate::bindings::host::enter_working_folder();
        for start in Extension::installed(|extension| extension.starts.clone()) {
            start(()).await?;
        }
        Ok(())
    }
}

impl tools::Guest for Component {
    async fn execute(call: Call, name: String, id: String, arguments: String) -> Answer<types::ToolOutput> {
        let run = find("tool", &name, |it| Some(&it.tools.iter().rfind(|tool| tool.name == name)?.run))?;
        Ok(tool_scope(call, Some(id), run(arguments)).await?.lower())
    }

    async fn prepare_arguments(call: Call, name: String, arguments: String) -> Answer<String> {
        let prepare =
            find("tool", &name, |it| it.tools.iter().rfind(|tool| tool.name == name)?.prepare.as_ref())?;
        scope(call, prepare(arguments)).await
    }
}

impl commands::Guest for Component {
    async fn run(call: Call, name: String, arguments: String) -> Answer<()> {
        let run = find("command", &name, |it| Some(&it.commands.iter().rfind(|it| it.name == name)?.run))?;
        scope(call, run(arguments)).await
    }

    async fn complete(call: Call, name: String, typed: String) -> Answer<Vec<types::Completion>> {
        let complete =
            find("command", &name, |it| it.commands.iter().rfind(|it| it.name == name)?.complete.as_ref())?;
        let lower =
            |Completion { value, label, description }| types::Completion { value, label, description };
        Ok(scope(call, complete(typed)).await?.into_iter().map(lower).collect())
    }

    async fn shortcut(call: Call, key: String) -> Answer<()> {
        let run =
            find("shortcut", &key, |it| Some(&it.shortcuts.iter().rfind(|(known, _)| *known == key)?.1))?;
        scope(call, run(())).await
    }
}

impl events::Guest for Component {
    async fn on_event(call: Call, name: String, payload: String) -> Answer<()> {
        let listeners = Extension::installed(|extension| named(&extension.listeners, &name));
        scope(call, async {
            // One listener's failure does not keep the event from the rest.
            let mut outcome = Ok(());
            for listen in listeners {
                outcome = outcome.and(listen(payload.clone()).await);
            }
            outcome
        })
        .await
    }
}

/// Asks the guards in turn. A rewrite is judged by the later ones, as it is between extensions.
pub(crate) async fn judge(mut tool_call: ToolCall) -> Result<Verdict> {
    let mut verdict = Verdict::Allow;
    for guard in Extension::installed(|extension| extension.guards.clone()) {
        match guard(tool_call.clone()).await? {
            Verdict::Allow => {}
            Verdict::Rewrite(arguments) => {
                tool_call.arguments = arguments.clone();
                verdict = Verdict::Rewrite(arguments);
            }
            refusal => return Ok(refusal),
        }
    }
    Ok(verdict)
}

pub(crate) async fn review(tool_call: ToolCall, output: ToolOutput) -> Result<Option<ToolOutput>> {
    let mut replacement: Option<ToolOutput> = None;
    for hook in Extension::installed(|extension| extension.result_hooks.clone()) {
        let current = replacement.as_ref().unwrap_or(&output).clone();
        replacement = hook((tool_call.clone(), current)).await?.or(replacement);
    }
    Ok(replacement)
}

/// The first answer of the handlers of a hook.
pub(crate) async fn ask(call: Call, name: &str, event: String) -> Answer<Option<String>> {
    let hooks = Extension::installed(|extension| named(&extension.hooks, name));
    scope(call, async {
        for hook in hooks {
            if let Some(answer) = hook(event.clone()).await? {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    })
    .await
}

/// Implements exports whose Rust name is the hook's name.
macro_rules! json_hooks {
    ($($name:ident),*) => {$(
        async fn $name(call: Call, event: String) -> Answer<Option<String>> {
            ask(call, stringify!($name), event).await
        }
    )*};
}

impl guards::Guest for Component {
    async fn tool_call(call: Call, invocation: guards::Invocation) -> Answer<guards::Verdict> {
        Ok(scope(call, judge(ToolCall::lift(invocation)?)).await?.lower())
    }

    async fn tool_result(
        call: Call,
        invocation: guards::Invocation,
        output: types::ToolOutput,
    ) -> Answer<Option<types::ToolOutput>> {
        let replacement = scope(call, review(ToolCall::lift(invocation)?, ToolOutput::lift(output)?)).await?;
        Ok(replacement.map(ToolOutput::lower))
    }

    json_hooks!(user_bash);
}

impl run_hooks::Guest for Component {
    json_hooks!(
        input,
        before_agent_start,
        context,
        context_with_system,
        message_end,
        turn_end,
        agent_before_settle
    );
}

impl request_hooks::Guest for Component {
    json_hooks!(before_provider_request, before_provider_headers);
}

impl model_hooks::Guest for Component {
    json_hooks!(route, cache_warming_decision);
}

impl tool_hooks::Guest for Component {
    json_hooks!(prepare_loadout, direct_call_error, bash_operations);
}

impl session_hooks::Guest for Component {
    json_hooks!(project_trust, resources_discover);
    json_hooks!(session_before_switch, session_before_fork, session_before_compact, session_before_tree);
}

impl ui_hooks::Guest for Component {
    async fn render(call: Call, rows: Renderer, row: String, width: u32) -> Answer<Option<Vec<String>>> {
        let draw =
            find("renderer", &rows.name, |it| Some(&it.renderers.iter().rfind(|(it, _)| *it == rows)?.1))?;
        scope(call, draw((row, width))).await
    }

    json_hooks!(markdown, autocomplete, terminal_input);
}

async fn serve<A, R>(
    call: Call,
    id: &str,
    pick: fn(&Provider) -> &Option<Handler<A, R>>,
    input: A,
) -> Answer<R> {
    let run = find("such function for the provider", id, |it| {
        pick(it.providers.iter().rfind(|provider| provider.id == id)?).as_ref()
    })?;
    scope(call, run(input)).await
}

impl providers::Guest for Component {
    async fn generate(call: Call, id: String, request: String) -> Answer<()> {
        #[derive(serde::Deserialize)]
        struct Typed {
            r#type: Option<String>,
        }

        match crate::json::parse::<Typed>(&request)?.r#type {
            Some(_) => serve(call, &id, |provider| &provider.run, request).await,
            None => serve(call, &id, |provider| &provider.generate, request).await,
        }
    }

    async fn list_models(call: Call, id: String) -> Answer<String> {
        serve(call, &id, |provider| &provider.list_models, ()).await
    }

    async fn sign_in(call: Call, id: String) -> Answer<String> {
        serve(call, &id, |provider| &provider.sign_in, ()).await
    }

    async fn refresh(call: Call, id: String, credential: String) -> Answer<String> {
        serve(call, &id, |provider| &provider.refresh, credential).await
    }

    async fn api_key(call: Call, id: String, credential: String) -> Answer<String> {
        serve(call, &id, |provider| &provider.api_key, credential).await
    }
}
