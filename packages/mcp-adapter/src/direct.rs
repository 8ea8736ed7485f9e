//! `directTools`: tools that the model is offered as ordinary ones.

use std::collections::BTreeMap;

use pi_sdk::prelude::*;

use crate::calls;
use crate::catalogue::Item;
use crate::names::{self, Offered};
use crate::servers::Pool;

/// What is registered now, by name.
#[derive(Default)]
struct Registered(BTreeMap<String, Item>);

/// Makes the registered tools match the configuration and the catalogues.
pub fn offer_tools(pool: &Pool) {
    let Registered(mut stale) = with_state(std::mem::take);
    let mut registered = BTreeMap::new();
    if pool.enabled().any(|server| server.listed.definition.has_direct_tools()) {
        let taken: Vec<_> = registry::tools().into_iter().map(|tool| tool.name).collect();
        for tool in
            names::offered(pool).iter().filter(|it| it.server.listed.definition.is_direct(&it.names()))
        {
            let outcome = match stale.remove(&tool.name) {
                Some(item) if item == tool.item => Ok(()),
                None if taken.contains(&tool.name) => Err(anyhow!("another tool has that name")),
                _ => register(tool),
            };
            match outcome {
                Ok(()) => drop(registered.insert(tool.name.clone(), tool.item.clone())),
                Err(error) => {
                    ui::warn(format!("{} is reached only through the mcp tool: {error:#}", tool.name))
                }
            }
        }
    }
    stale.keys().for_each(|name| registry::remove_tool(name));
    with_state(|state| *state = Registered(registered));
}

fn register(tool: &Offered) -> Result<()> {
    let schema = tool.schema();
    // Some providers refuse every request that declares such a parameter.
    let is_legal = |name: &&String| name.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it));
    if let Some(odd) = schema["properties"].as_object().and_then(|it| it.keys().find(|name| !is_legal(name)))
    {
        bail!("providers refuse its parameter {odd}");
    }
    let (server, name) = (tool.server.name().to_owned(), tool.item.name.clone());
    let label = format!("{server}: {name}");
    let run = async move |arguments: Value| {
        calls::run(&names::find(&Pool::load(), &name, Some(&server)).await?, arguments).await
    };
    let description = tool.item.description.clone().unwrap_or_else(|| label.clone());
    registry::add(|pi| {
        pi.tool(&tool.name, run).label(&label).description(description).schema(schema);
    })
}
