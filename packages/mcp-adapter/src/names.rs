//! The names under which tools reach the model, and the way back from a name to a tool.

use std::collections::HashSet;
use std::rc::Rc;

use pi_sdk::prelude::*;

use crate::catalogue::{Item, fingerprint};
use crate::definition::Prefix;
use crate::servers::{Pool, Server, discover};

const MAX_NAME_BYTES: usize = 64;
const SUFFIX_DIGITS: usize = 8;

/// A tool of a server, or one of its resources as a tool.
#[derive(Clone)]
pub struct Offered {
    /// Legal for every provider, and distinct.
    pub name: String,
    /// The name before it was made legal.
    prefixed: String,
    pub server: Rc<Server>,
    pub item: Item,
}

impl Offered {
    /// The names that patterns in the configuration are matched against.
    pub fn names(&self) -> [&str; 3] {
        [&self.item.name, &self.prefixed, &self.name]
    }

    /// Providers take only an object schema.
    pub fn schema(&self) -> Value {
        let mut schema = self.item.input_schema.as_object().cloned().unwrap_or_default();
        schema.shift_remove("$schema");
        schema.insert("type".into(), "object".into());
        schema.entry("properties").or_insert_with(|| json!({}));
        schema.into()
    }
}

fn prefix(server: &Server) -> String {
    let name = server.name().replace('-', "_");
    match server.listed.definition.tool_prefix {
        Prefix::Server => format!("{name}_"),
        Prefix::Short => format!("{}_", name.strip_suffix("_mcp").unwrap_or(&name)),
        Prefix::None => String::new(),
        Prefix::Mcp => format!("mcp__{name}_"),
    }
}

fn legal(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_")
}

fn items_of(server: &Server) -> Vec<Item> {
    let Some(catalogue) = server.catalogue() else { return Vec::new() };
    let reader = |resource: &Item| Item {
        name: format!("read_{}", legal(&resource.name).to_lowercase()),
        description: resource.description.clone().or(resource.uri.as_ref().map(|uri| format!("Read {uri}"))),
        ..resource.clone()
    };
    let mut items: Vec<_> = catalogue.tools.iter().map(|tool| Item { uri: None, ..tool.clone() }).collect();
    if server.listed.definition.expose_resources != Some(false) {
        let mut taken: HashSet<_> = items.iter().map(|tool| tool.name.clone()).collect();
        for mut item in catalogue.resources.iter().map(reader) {
            if !taken.insert(item.name.clone()) {
                item.name = with_suffix(&item.name, &item.uri);
            }
            items.push(item);
        }
    }
    items
}

fn with_suffix(name: &str, identity: &impl Serialize) -> String {
    let start = &name[..name.len().min(MAX_NAME_BYTES - SUFFIX_DIGITS - 1)];
    format!("{start}_{}", &fingerprint(identity)[..SUFFIX_DIGITS])
}

/// Every known tool of the enabled servers.
pub fn offered(pool: &Pool) -> Vec<Offered> {
    let mut tools = Vec::new();
    for server in pool.enabled() {
        let prefix = prefix(server);
        tools.extend(items_of(server).into_iter().map(|item| {
            let prefixed = format!("{prefix}{}", item.name);
            Offered { name: legal(&prefixed), prefixed, server: server.clone(), item }
        }));
    }
    // A name that was legal already has the first claim.
    let (mut taken, mut claims) = (HashSet::new(), Vec::from_iter(&mut tools));
    claims.sort_by_key(|tool| tool.name != tool.prefixed);
    for tool in claims {
        if tool.name.len() > MAX_NAME_BYTES || !taken.insert(tool.name.clone()) {
            tool.name = with_suffix(&tool.name, &(tool.server.name(), &tool.item.name));
        }
    }
    tools.retain(|tool| tool.server.listed.definition.offers(&tool.names()));
    tools
}

/// The known tools of some servers.
pub fn offered_by(pool: &Pool, servers: &[Rc<Server>]) -> Vec<Offered> {
    let mut tools = offered(pool);
    tools.retain(|tool| servers.iter().any(|server| Rc::ptr_eq(server, &tool.server)));
    tools
}

/// Finds a tool by any of its names, and starts as few servers as it can to do so.
pub async fn find(pool: &Pool, name: &str, server: Option<&str>) -> Result<Offered> {
    let servers = pool.chosen(server)?;
    let (loose, is_scoped) = (name.replace('-', "_"), server.is_some());
    let is_named = |it: &&Rc<Server>| {
        is_scoped || Some(prefix(it)).is_some_and(|it| !it.is_empty() && loose.starts_with(&it))
    };
    let named: Vec<_> = servers.iter().filter(is_named).cloned().collect();
    let mut failures = discover(&named).await;
    let mut found = matching(offered_by(pool, &named), name, is_scoped);
    if found.is_empty() {
        // The cache may be older than the tool.
        for server in named.iter().filter(|server| server.catalogue().is_some()) {
            server.connect().await?;
        }
        failures = discover(&servers).await;
        found = matching(offered_by(pool, &servers), name, is_scoped);
    }
    match &found[..] {
        [tool] => Ok(tool.clone()),
        [] if !named.is_empty() && !failures.is_empty() => bail!(failures.join("\n")),
        [] => {
            let lead = format!("There is no MCP tool named {name}. Find one with {{\"search\": \"WORDS\"}}.");
            bail!([vec![lead], failures, pool.problems.clone()].concat().join("\n"))
        }
        several => {
            let names: Vec<_> = several.iter().map(|tool| &*tool.name).collect();
            bail!("{name} could be any of {}. Use one of these names.", names.join(", "))
        }
    }
}

/// The closest matches. Within one server its own name for a tool comes first, since that is what guards judged.
fn matching(tools: Vec<Offered>, name: &str, is_scoped: bool) -> Vec<Offered> {
    let loose = name.replace('-', "_");
    let distance = |tool: &Offered| match () {
        () if is_scoped && tool.item.name == name => Some(0),
        () if tool.name == name => Some(1),
        () if tool.item.name == name => Some(2),
        () => tool.names().iter().any(|it| it.replace('-', "_") == loose).then_some(3),
    };
    let closest = tools.iter().filter_map(distance).min();
    tools.into_iter().filter(|tool| closest.is_some() && distance(tool) == closest).collect()
}
