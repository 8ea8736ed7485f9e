//! Fakes of the interfaces in `basics.wit`.

use serde_json::json;

use super::{Outcome, done, note, scene};
use crate::bindings::wit;
use crate::json::{encode, promised};

pub mod calls {
    use super::*;

    pub async fn cancelled(_: u64) -> bool {
        let Some(delay) = scene().cancel_after else { return std::future::pending().await };
        crate::time::sleep(delay).await;
        true
    }

    pub fn is_cancelled(_: u64) -> bool {
        scene().cancel_after.is_some_and(|delay| delay.is_zero())
    }

    pub fn update(_: u64, output: &wit::types::ToolOutput) {
        scene().updates.extend(crate::ToolOutput::lift(output.clone()));
    }

    pub fn emit(_: u64, event: &str) {
        scene().emitted.push(promised(event));
    }
}

pub mod registry {
    use wit::manifest::Offer;

    use super::*;
    use crate::registry::{CommandInfo, McpServer, ToolInfo};
    use crate::testing::offers;

    /// The fake host reads the offers from the extension whenever it needs them.
    pub fn register(_: &Offer) -> Outcome {
        Ok(())
    }

    pub fn withdraw(_: &Offer) {}

    pub fn set_virtual_model(provider: &str, id: &str, definition: Option<&str>) -> Outcome {
        done(format!("set-virtual-model {provider} {id} {}", definition.unwrap_or("none")))
    }

    pub fn set_mcp_server(name: &str, config: Option<&str>) -> Outcome {
        let servers = &mut scene().mcp_servers;
        servers.retain(|server| server.name != name);
        let added =
            |config| McpServer { name: name.into(), config: promised(config), ..McpServer::default() };
        servers.extend(config.map(added));
        Ok(())
    }

    pub fn mcp_servers() -> String {
        encode(&scene().mcp_servers)
    }

    fn tools() -> impl Iterator<Item = ToolInfo> {
        offers().into_iter().filter_map(|offer| {
            let Offer::Tool(wit::manifest::Tool { name, description, parameters, .. }) = offer else {
                return None;
            };
            Some(ToolInfo { name, description, parameters: promised(&parameters), ..ToolInfo::default() })
        })
    }

    pub fn all_tools() -> String {
        encode(&tools().collect::<Vec<_>>())
    }

    pub fn active_tools() -> Vec<String> {
        let chosen = scene().active_tools.clone();
        chosen.unwrap_or_else(|| tools().map(|tool| tool.name).collect())
    }

    pub fn set_active_tools(names: &[String]) -> Outcome {
        scene().active_tools = Some(names.to_vec());
        Ok(())
    }

    pub fn all_commands() -> String {
        let commands = offers().into_iter().filter_map(|offer| {
            let Offer::Command(wit::manifest::Command { name, description, .. }) = offer else { return None };
            Some(CommandInfo {
                name,
                description: Some(description),
                source: "extension".into(),
                source_info: json!({}),
            })
        });
        encode(&commands.collect::<Vec<_>>())
    }

    pub fn skills() -> String {
        encode(&scene().skills)
    }
}

pub mod environment {
    use wit::environment::{Facts, Level, Scope};

    use super::*;

    pub fn info() -> Facts {
        let info = scene().info.clone();
        let text = |path: std::path::PathBuf| path.display().to_string();
        Facts {
            mode: info.mode,
            offline: info.offline,
            project_trusted: info.project_trusted,
            cwd: text(info.cwd),
            home: text(info.home),
            agent_folder: text(info.agent_folder),
            package_folder: info.package_folder.map(text),
            data_folder: text(info.data_folder),
            temp_folder: text(info.temp_folder),
            version: info.version,
            os: info.os,
            arch: info.arch,
            pid: info.pid,
        }
    }

    pub fn variable(name: &str) -> Outcome<Option<String>> {
        Ok(scene().variables.get(name).cloned())
    }

    pub fn variables() -> Vec<(String, String)> {
        scene().variables.clone().into_iter().collect()
    }

    pub fn flag(name: &str) -> Option<String> {
        let given = scene().flags.get(name).map(encode);
        given.or_else(|| {
            crate::testing::offers().into_iter().find_map(|offer| match offer {
                wit::manifest::Offer::Flag(wit::manifest::Flag {
                    name: offered,
                    kind: wit::manifest::FlagKind::Text(Some(default)),
                    ..
                }) if offered == name => Some(encode(&default)),
                _ => None,
            })
        })
    }

    pub fn settings() -> String {
        encode(&scene().settings)
    }

    pub fn set_setting(scope: Scope, key: &str, value: Option<&str>) -> Outcome {
        match value {
            Some(value) => scene().settings.insert(key.to_owned(), promised(value)),
            None => scene().settings.remove(key),
        };
        done(format!("set-setting {} {key}", if scope == Scope::User { "user" } else { "project" }))
    }

    pub fn is_granted(permission: &str) -> bool {
        !scene().refused.contains(permission)
    }

    pub use is_granted as request;

    pub fn log(_: Level, message: &str) {
        note(format!("log {message}"));
    }
}

pub mod clock {
    use super::*;

    pub async fn sleep(milliseconds: u64) {
        let (sleeper, woken) = futures::channel::oneshot::channel();
        let due = scene().now + std::time::Duration::from_millis(milliseconds);
        scene().stubs.timers.push((due, sleeper));
        let _ = woken.await;
    }

    pub fn utc_offset(_: i64) -> i32 {
        0
    }
}

pub mod bus {
    use super::*;

    pub fn emit(channel: &str, payload: &str) {
        scene().bus.push((channel.to_owned(), promised(payload)));
    }
}

pub mod work {
    use super::*;
    use crate::work::Item;

    pub fn put(item: &wit::work::Item) {
        let work = &mut scene().work;
        match work.iter_mut().find(|known| known.id == item.id) {
            Some(known) => *known = Item::lift(item.clone()),
            None => work.push(Item::lift(item.clone())),
        }
    }

    pub fn remove(id: &str) {
        scene().work.retain(|item| item.id != id);
    }

    pub fn items() -> Vec<(String, wit::work::Item)> {
        scene().work.iter().map(|item| ("test".to_owned(), item.clone().lower())).collect()
    }
}
