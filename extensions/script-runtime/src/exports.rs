//! The contract's exports. Each is answered by the function of that name in `glue/main.ts`.

use crate::bindings::exports::pi::extension::guards::{Invocation, Verdict};
use crate::bindings::exports::pi::extension::{
    commands, events, guards, lifecycle, model_hooks, providers, request_hooks, run_hooks, session_hooks,
    snapshot, tool_hooks, tools, ui_hooks,
};
use crate::bindings::pi::extension::manifest::{Description, Renderer};
use crate::bindings::pi::extension::types::{Call, Completion, Error, ToolOutput};
use crate::{engine, local_time, wire};

struct Script;

crate::bindings::export!(Script with_types_in crate::bindings);

/// Implements exports by handing their arguments to the glue.
macro_rules! forward {
    ($($function:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {$(
        async fn $function($($argument: $type),*) -> Result<$answer, Error> {
            engine::call(stringify!($function), wire::encode(&($($argument,)*))).await
        }
    )*};
}

/// Implements hooks that take an event as JSON and may answer with JSON.
macro_rules! hooks {
    ($($hook:ident),*) => {$(
        async fn $hook(call: Call, event: String) -> Result<Option<String>, Error> {
            engine::call("hook", wire::encode(&(call, stringify!($hook), event))).await
        }
    )*};
}

impl snapshot::Guest for Script {
    fn prepare() {
        engine::prepare();
    }
}

impl lifecycle::Guest for Script {
    fn describe() -> Description {
        Description { name: "script".to_owned(), permissions: Vec::new(), offers: Vec::new(), eager: true }
    }

    async fn start(data: Option<String>) -> Result<(), Error> {
        engine::load();
        local_time::follow_host();
        engine::call("start", wire::encode(&(data,))).await
    }
}

impl tools::Guest for Script {
    forward! {
        execute(call: Call, name: String, tool_call_id: String, arguments: String) -> ToolOutput;
        prepare_arguments(call: Call, name: String, arguments: String) -> String;
    }
}

impl commands::Guest for Script {
    forward! {
        run(call: Call, name: String, arguments: String) -> ();
        complete(call: Call, name: String, prefix: String) -> Vec<Completion>;
        shortcut(call: Call, key: String) -> ();
    }
}

impl events::Guest for Script {
    forward! { on_event(call: Call, name: String, payload: String) -> (); }
}

impl guards::Guest for Script {
    forward! {
        tool_call(call: Call, invocation: Invocation) -> Verdict;
        tool_result(call: Call, invocation: Invocation, output: ToolOutput) -> Option<ToolOutput>;
    }
    hooks!(user_bash);
}

impl run_hooks::Guest for Script {
    hooks!(
        input,
        before_agent_start,
        context,
        context_with_system,
        message_end,
        turn_end,
        agent_before_settle
    );
}

impl request_hooks::Guest for Script {
    hooks!(before_provider_request, before_provider_headers);
}

impl model_hooks::Guest for Script {
    forward! { route(call: Call, event: String) -> Option<String>; }
    hooks!(cache_warming_decision);
}

impl tool_hooks::Guest for Script {
    forward! {
        prepare_loadout(call: Call, event: String) -> Option<String>;
        direct_call_error(call: Call, event: String) -> Option<String>;
        bash_operations(call: Call, event: String) -> Option<String>;
    }
}

impl session_hooks::Guest for Script {
    hooks!(project_trust, resources_discover, session_before_switch, session_before_fork);
    hooks!(session_before_compact, session_before_tree);
}

impl ui_hooks::Guest for Script {
    forward! { render(call: Call, renderer: Renderer, row: String, width: u32) -> Option<Vec<String>>; }
    hooks!(markdown, autocomplete, terminal_input);
}

impl providers::Guest for Script {
    forward! {
        generate(call: Call, provider: String, request: String) -> ();
        list_models(call: Call, provider: String) -> String;
        sign_in(call: Call, provider: String) -> String;
        refresh(call: Call, provider: String, credential: String) -> String;
        api_key(call: Call, provider: String, credential: String) -> String;
    }
}
