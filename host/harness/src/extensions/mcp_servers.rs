//! MCP servers that one extension adds and another connects.
//!
//! The one that adds a server must hold what it comes to, so it gains nothing through the one that connects it.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use pi_policy::{Configured, Permission};
use pi_protocol::{
    JsonObject,
    client::{Error, Result},
    extension::McpServerOffer,
};
use serde_json::{Value, json};

use super::{Extensions, configured, member::Member};

const CHANGE_EVENT: &str = "mcp_servers_change";

/// The servers in force, by name.
#[derive(Default)]
pub(super) struct McpServers(Mutex<IndexMap<String, Added>>);

struct Added {
    /// The name of the extension that added it.
    owner: String,
    extension_path: String,
    config: Value,
}

impl McpServers {
    /// All of them, as `mcp.json` would list them.
    pub fn document(&self) -> Arc<Value> {
        let servers: JsonObject =
            self.0.lock().iter().map(|(name, it)| (name.clone(), it.config.clone())).collect();
        json!({ "mcpServers": servers }).into()
    }

    /// Those that `member` may see. A server's headers often hold a token.
    pub fn shown_to(&self, member: &Member) -> Value {
        let sees_all = member.clearance.holds(&Permission::Configured(Configured::added_servers()));
        let servers = self.0.lock();
        let shown = servers.iter().filter(|(_, added)| sees_all || added.owner == member.name);
        shown
            .map(
                |(name, it)| json!({ "name": name, "config": it.config, "extensionPath": it.extension_path }),
            )
            .collect()
    }
}

/// What connecting a server takes.
pub(super) fn permissions(server: &McpServerOffer) -> Vec<Permission> {
    Configured::added_servers().resolve(&json!({ "mcpServers": [server.config] }), &configured::variable)
}

/// Refuses a server whose permissions can't be told.
pub(super) fn check(server: &McpServerOffer) -> std::result::Result<(), String> {
    if !server.name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)) {
        return Err("a server's name has only letters, digits, `_` and `-`".into());
    }
    let says_where = |permission: &Permission| matches!(permission, Permission::Net(_) | Permission::Run(_));
    if !server.config.is_object() || !permissions(server).iter().any(says_where) {
        return Err("it needs an HTTP `url`, or a `command` whose `args` and `env` are text".into());
    }
    Ok(())
}

impl Extensions {
    pub(super) fn add_mcp_server(&self, member: &Member, server: &McpServerOffer) -> Result<()> {
        let (name, owner) = (&server.name, member.name.clone());
        let mut servers = self.stage.mcp_servers.0.lock();
        if let Some(first) = servers.get(name).filter(|first| first.owner != owner) {
            return Err(Error(format!(
                "Extensions {} and {owner} both offer the MCP server {name}. The first keeps it.",
                first.owner
            )));
        }
        let added = Added { owner, extension_path: member.info.path.clone(), config: server.config.clone() };
        servers.insert(name.clone(), added);
        drop(servers);
        self.post_mcp_change();
        Ok(())
    }

    pub(super) fn remove_mcp_server(&self, member: &Member, name: &str) {
        let mut servers = self.stage.mcp_servers.0.lock();
        if servers.get(name).is_some_and(|added| added.owner == member.name) {
            servers.shift_remove(name);
            drop(servers);
            self.post_mcp_change();
        }
    }

    /// Tells of the servers that were added during loading, in time for the first request.
    pub(super) async fn announce_mcp_servers(&self) {
        if !self.stage.mcp_servers.0.lock().is_empty() {
            self.warn_if_unconnected();
            self.announce(CHANGE_EVENT, || json!({})).await;
        }
    }

    fn post_mcp_change(&self) {
        if self.stage.is_settled() {
            self.warn_if_unconnected();
            self.post(CHANGE_EVENT, || json!({}));
        }
    }

    fn warn_if_unconnected(&self) {
        if !self.index().subscribers(CHANGE_EVENT).is_empty() {
            return;
        }
        let names: Vec<_> = self.stage.mcp_servers.0.lock().keys().cloned().collect();
        for name in names {
            self.stage.warn_once(format!(
                "An extension added the MCP server {name}, but none connects it. Run pi install builtin:mcp."
            ));
        }
    }
}
