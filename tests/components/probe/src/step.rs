//! Running a step, and the steps that need no permission.

use std::collections::BTreeMap;

use pi_sdk::futures::future::{LocalBoxFuture, join_all};
use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::{conversation, faults, plan, report, screen, system};

/// A name, then arguments.
#[derive(Clone, Debug, Deserialize)]
pub struct Step(pub Vec<Value>);

impl Step {
    pub fn name(&self) -> &str {
        self.text(0)
    }

    pub fn text(&self, index: usize) -> &str {
        self.optional_text(index).unwrap_or_default()
    }

    pub fn optional_text(&self, index: usize) -> Option<&str> {
        self.0.get(index)?.as_str()
    }

    pub fn get<T: DeserializeOwned>(&self, index: usize) -> Result<T> {
        Ok(T::deserialize(self.0.get(index).unwrap_or(&Value::Null))?)
    }

    pub fn duration(&self, index: usize) -> Result<Duration> {
        self.get(index).map(Duration::from_millis)
    }

    /// `{"ok": VALUE}`, or `{"kind": KIND, "error": MESSAGE}`.
    pub async fn outcome(&self) -> Value {
        match self.run().await {
            Ok(value) => json!({"ok": value}),
            Err(error) => {
                let kind = format!("{:?}", error.kind());
                json!({"kind": kind.trim_start_matches("ErrorKind::"), "error": format!("{error:#}")})
            }
        }
    }

    pub fn run(&self) -> LocalBoxFuture<'_, Result<Value>> {
        match self.name().split('.').next().unwrap_or_default() {
            "fs" => Box::pin(system::files(self)),
            "http" | "oauth" => Box::pin(system::network(self)),
            "process" => Box::pin(system::processes(self)),
            "ui" | "view" => Box::pin(screen::run(self)),
            "session" | "model" => Box::pin(conversation::read(self)),
            "steer" => Box::pin(conversation::steer(self)),
            "agent" => Box::pin(conversation::agents(self)),
            "fault" => Box::pin(faults::run(self)),
            "env" | "registry" | "work" | "bus" => Box::pin(async { basics(self) }),
            _ => Box::pin(flow(self)),
        }
    }

    pub fn unknown(&self) -> Result<Value> {
        bail!("the probe has no step {:?}", self.name())
    }
}

/// Steps that combine others, wait, or look at the call.
async fn flow(step: &Step) -> Result<Value> {
    let rest = || (1..step.0.len()).map(|index| step.get::<Step>(index)).collect::<Result<Vec<_>>>();
    Ok(match step.name() {
        "echo" => step.get(1)?,
        "fail" => bail!("{}", step.text(1)),
        "count" => json!(with_state(|count: &mut u32| {
            *count += 1;
            *count
        })),
        "report" => json!(report(step.text(1), step.get::<Step>(2)?.outcome().await)),
        "sleep" => json!(time::sleep(step.duration(1)?).await),
        "timeout" => time::timeout(step.duration(1)?, step.get::<Step>(2)?.run()).await??,
        "utc-offset" => json!(time::utc_offset(step.get(1)?)),
        "together" => json!(join_all(rest()?.iter().map(Step::outcome)).await),
        "in-turn" => {
            let mut last = Value::Null;
            for step in rest()? {
                last = step.run().await?;
            }
            last
        }
        "once" if with_state(|done: &mut bool| std::mem::replace(done, true)) => Value::Null,
        "once" => step.get::<Step>(1)?.run().await?,
        "spawn" => {
            let work: Step = step.get(1)?;
            task::spawn(async move { work.run().await.map(drop) });
            Value::Null
        }
        "meet" => json!(meet(step.get(1)?).await),
        "update" => json!(call::update(step.text(1))),
        "print" => json!(call::print(step.text(1))),
        "forever" => loop {
            step.get::<Step>(1)?.run().await?;
        },
        "if" if step.get::<Step>(1)?.run().await? == step.get::<Value>(2)? => {
            step.get::<Step>(3)?.run().await?
        }
        "if" => step.get::<Step>(4)?.run().await?,
        "cancelled" => {
            call::cancelled().await;
            json!(call::is_cancelled())
        }
        "caller" => {
            let agent = call::agent().map(|agent| json!({"name": agent.name, "depth": agent.depth}));
            json!({"cwd": call::cwd(), "agent": agent, "toolCallId": call::tool_call_id()})
        }
        _ => return step.unknown(),
    })
}

/// Returns once `count` calls are waiting here, which they can only be if calls overlap.
async fn meet(count: usize) {
    use pi_sdk::futures::channel::oneshot::{Sender, channel};
    let (sender, released) = channel::<()>();
    with_state(|waiting: &mut Vec<Sender<()>>| {
        waiting.push(sender);
        if waiting.len() == count {
            waiting.clear();
        }
    });
    let _ = released.await;
}

fn basics(step: &Step) -> Result<Value> {
    let name = step.text(1);
    Ok(match step.name() {
        "env.info" => {
            let info = env::info();
            json!({
                "mode": format!("{:?}", info.mode), "offline": info.offline, "trusted": info.project_trusted,
                "cwd": info.cwd, "home": info.home, "agent": info.agent_folder, "package": info.package_folder,
                "data": info.data_folder, "temp": info.temp_folder, "version": info.version, "pid": info.pid,
            })
        }
        "env.var" => json!(env::var(name)?),
        "env.vars" => json!(BTreeMap::from_iter(env::vars())),
        "env.flags" => json!([env::switch("probe-switch"), env::flag("probe-text")]),
        "env.setting" => env::setting(name)?,
        "env.set-setting" => json!(env::set_setting(env::Scope::User, name, step.get::<Value>(2)?)?),
        "env.is-granted" => json!(env::is_granted(name)),
        "env.request" => json!(env::request(name)),
        "env.log" => json!(env::log(env::Level::Info, name)),
        // What the standard library finds through WASI, with no help from the contract.
        "env.ambient" => json!({
            "variables": BTreeMap::from_iter(std::env::vars()),
            "arguments": Vec::from_iter(std::env::args()),
            "file": std::fs::read_to_string(name).ok(),
        }),
        "registry.add" => json!(plan::register(step.get(1)?)?),
        "registry.remove-tool" => json!(registry::remove_tool(name)),
        "registry.add-model" => json!(registry::add_virtual_model(name, step.text(2), &step.get(3)?)?),
        "registry.remove-model" => json!(registry::remove_virtual_model(name, step.text(2))?),
        "registry.add-server" => json!(registry::add_mcp_server(name, &step.get(2)?)?),
        "registry.remove-server" => json!(registry::remove_mcp_server(name)?),
        "registry.servers" => json!(registry::mcp_servers()),
        "registry.tools" => json!(registry::tools()),
        "registry.active" => json!(registry::active_tools()),
        "registry.set-active" => json!(registry::set_active_tools(&step.get::<Vec<_>>(1)?)?),
        "registry.commands" => json!(registry::commands()),
        "registry.skills" => json!(registry::skills()),
        "bus.emit" => json!(bus::emit(name, step.get::<Value>(2)?)),
        "work.put" => {
            let (id, title, running) = (name.to_owned(), format!("Job {name}"), step.get(2)?);
            json!(work::put(work::Item {
                id,
                kind: "job".into(),
                title,
                running,
                keeps_open: true,
                details: None
            }))
        }
        "work.remove" => json!(work::remove(name)),
        "work.items" => {
            work::items().into_iter().map(|(owner, item)| json!([owner, item.title, item.running])).collect()
        }
        _ => return step.unknown(),
    })
}
