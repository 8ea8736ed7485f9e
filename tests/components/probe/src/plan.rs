//! Registering what a test asks for. Payloads and answers pass through the SDK's types, so that a type which
//! disagrees with the host fails a test.

use std::collections::BTreeMap;

use pi_sdk::event::Event;
use pi_sdk::hook::Hook;
use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::report;
use crate::step::Step;

/// What to register. Each handler reports its payload under its name, then runs its step, whose value is its answer.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    start: Option<Step>,
    events: BTreeMap<String, Step>,
    hooks: BTreeMap<String, Step>,
    tools: BTreeMap<String, Step>,
    /// Further options of those tools. `parameters` replaces the schema.
    options: BTreeMap<String, BTreeMap<String, Value>>,
    /// Pairs of a kind of row and a name.
    renderers: Vec<(String, String)>,
    /// Providers that are only configuration.
    providers: BTreeMap<String, provider::Config>,
    /// The origin of the provider `parrot`, which is all code.
    parrot: Option<String>,
    /// Further keys of its configuration.
    parrot_config: pi_sdk::serde_json::Map<String, Value>,
}

pub async fn install() -> Result<()> {
    // Kept as text, since pi withholds keys such as `headers` from the settings that it shows.
    let Some(plan) = env::setting::<Option<String>>("probe")? else { return Ok(()) };
    let plan: Plan = pi_sdk::serde_json::from_str(&plan)?;
    let start = plan.start.clone();
    register(plan)?;
    if let Some(step) = start {
        step.run().await?;
    }
    Ok(())
}

pub fn register(plan: Plan) -> Result<()> {
    registry::add(|pi| {
        plan.events.into_iter().for_each(|(name, step)| add_event(pi, &name, step));
        plan.hooks.into_iter().for_each(|(name, step)| add_hook(pi, &name, step));
        for (name, step) in plan.tools {
            let tool = add_tool(pi, &name, step);
            for (key, value) in plan.options.get(&name).into_iter().flatten() {
                if key == "parameters" {
                    tool.schema(value.clone());
                } else {
                    tool.option(key, value);
                }
            }
        }
        plan.renderers.iter().for_each(|(kind, name)| add_renderer(pi, kind, name));
        for (id, config) in plan.providers {
            pi.provider(&id, config).run(async |model, context| {
                Ok(json!({"answers": {model.id: context}, "usage": {"input": 1_000_000}}))
            });
        }
        plan.parrot.inspect(|origin| add_parrot(pi, origin, plan.parrot_config));
    })
}

async fn answer<T: DeserializeOwned>(topic: &str, payload: Value, step: &Step) -> Result<T> {
    // A notice for each key or frame would bury the screen that the test is reading.
    if !matches!(topic, "markdown" | "autocomplete" | "terminal_input") {
        report(topic, payload);
    }
    Ok(T::deserialize(step.run().await?)?)
}

fn add_event(pi: &mut Extension, name: &str, step: Step) {
    macro_rules! typed {
        ($($type:ident)*) => {
            match name {
                $(event::$type::NAME => pi.on(async move |event: event::$type| {
                    answer::<Value>(event::$type::NAME, json!(event), &step).await.map(drop)
                }),)*
                _ => {
                    let topic = name.to_owned();
                    pi.on_named(name, async move |payload| answer::<Value>(&topic, payload, &step).await.map(drop));
                }
            }
        };
    }
    typed!(
        SessionStart SessionInfoChanged SessionCompact SessionCompactFailed SessionTree SessionShutdown AgentStart
        TurnStart TurnEnd AgentEnd AgentSettled MessageStart MessageUpdate MessageEnd ToolExecutionStart
        ToolExecutionUpdate ToolExecutionEnd ModelSelect ThinkingLevelSelect AfterProviderResponse UiPromptStart
        UiPromptEnd Resize ThemeChange WorkChange ProviderStreamEvent McpServersChange
    );
}

fn add_hook(pi: &mut Extension, name: &str, step: Step) {
    macro_rules! typed {
        ($($type:ident)*) => {
            match name {
                $(hook::$type::NAME => pi.hook(async move |event: hook::$type| {
                    answer(hook::$type::NAME, json!(event), &step).await
                }),)*
                "tool_call" => pi.on_tool_call(async move |call| judge(call, &step).await),
                "tool_result" => pi.on_tool_result(async move |call, output| {
                    answer("tool_result", json!({"name": call.name, "text": output.text()}), &step).await
                }),
                _ => panic!("the probe has no hook {name:?}"),
            }
        };
    }
    typed!(
        Input BeforeAgentStart Context ContextWithSystem MessageEnd TurnEnd AgentBeforeSettle UserBash
        BeforeProviderRequest BeforeProviderHeaders ProjectTrust ResourcesDiscover SessionBeforeSwitch
        SessionBeforeFork SessionBeforeCompact SessionBeforeTree Markdown Autocomplete TerminalInput
        Route CacheWarmingDecision PrepareLoadout DirectCallError BashOperations
    );
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Decision {
    Block(String),
    EndRun(String),
    Rewrite(Value),
}

async fn judge(call: ToolCall, step: &Step) -> Result<Verdict> {
    let payload = json!({
        "name": call.name, "arguments": call.arguments, "shellText": call.shell_text, "paths": call.paths,
        "fromUser": call.from_user, "nested": call.parent_id.is_some(), "agent": call::agent().map(|agent| agent.name),
    });
    Ok(match answer("tool_call", payload, step).await? {
        None => Verdict::Allow,
        Some(Decision::Block(reason)) => Verdict::Block(reason),
        Some(Decision::EndRun(reason)) => Verdict::EndRun(reason),
        Some(Decision::Rewrite(arguments)) => Verdict::Rewrite(arguments),
    })
}

/// A tool that takes `command` as shell text, and accepts `cmd` for it.
fn add_tool<'a>(pi: &'a mut Extension, name: &str, step: Step) -> &'a mut pi_sdk::Tool {
    let run = async move |arguments: Value| Ok(format!("{arguments} gave {}", step.run().await?));
    pi.tool(name, run)
        .description("A tool from the plan")
        .schema(
            json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}),
        )
        .snippet("Snippet from the plan")
        .guidelines(&["Guideline from the plan"])
        .shell_argument("command")
        .prepare_arguments(|arguments| {
            Ok(arguments.get("cmd").map_or(arguments.clone(), |it| json!({"command": it})))
        })
}

fn add_renderer(pi: &mut Extension, kind: &str, name: &str) {
    let (kind, describe): (_, fn(Row) -> Option<String>) = match kind {
        "call" => (RowKind::ToolCall, |row| Some(format!("call of {}", row.tool_name))),
        "result" => (RowKind::ToolResult, |row| Some(format!("result {}", row.result?.text()))),
        "message" => (RowKind::Message, |row| Some(format!("message {}", row.message?.text()))),
        "count" => (RowKind::ToolCall, |_| Some(format!("count {}", with_state(|count: &mut u32| *count)))),
        _ => (RowKind::Entry, |row| Some(format!("entry {}", row.entry?.data))),
    };
    pi.render(kind, name, move |row| Ok(describe(row).map(|text| vec![format!("drawn {text}")])));
}

/// The key of the login that the parrot was shown last. It lists a model of that name.
#[derive(Default)]
struct LastKey(Option<String>);

fn add_parrot(pi: &mut Extension, origin: &str, rest: pi_sdk::serde_json::Map<String, Value>) {
    let model = |id: &str| model::Model { id: id.into(), context_window: 100_000, ..model::Model::default() };
    let config = provider::Config {
        base_url: origin.into(),
        api: "parrot".into(),
        api_key: Some("none".into()),
        models: vec![model("polly")],
        rest,
        ..provider::Config::default()
    };
    pi.provider("parrot", config)
        .generate(repeat)
        .list_models(async move || {
            let of_login = with_state(|key: &mut LastKey| key.0.as_deref().map(model));
            Ok([model("polly"), model("kea")].into_iter().chain(of_login).collect())
        })
        .api_key(async |login| Ok(with_state(|key: &mut LastKey| key.0.insert(login.access).clone())))
        .sign_in("Parrot account", async || {
            provider::show_device_code("CODE-1234", "https://example.com/device");
            let access = ui::input("Parrot word", None).await.context("no word was given")?;
            Ok(provider::Credential { access, refresh: "again".into(), expires: 1, ..Default::default() })
        })
        .refresh(async |old| {
            let (access, expires) = (format!("{}-fresh", old.access), time::now_ms() + 3_600_000);
            Ok(provider::Credential { access, expires, ..old })
        });
}

/// Repeats the last message. It reads the file that a prompt such as `read a.txt` names, and fails on `fail`.
async fn repeat(request: model::Request, reply: &mut provider::ReplyWriter) -> Result<()> {
    let last = request.context.messages.last().map(Message::text).unwrap_or_default();
    ensure!(last != "fail", "the parrot is silent");
    reply.usage(pi_sdk::Usage { input: 7, output: 3, total_tokens: 10, ..Default::default() });
    if let Some(path) = last.strip_prefix("read ") {
        ensure!(request.context.tools.iter().any(|tool| tool.name == "read"), "no tool was offered");
        reply.tool_call("parrot-1", "read");
        reply.tool_arguments(&json!({"path": path}).to_string());
        return Ok(());
    }
    reply.thinking("Hm.");
    reply.text("Polly says: ");
    reply.text(&last);
    Ok(())
}
