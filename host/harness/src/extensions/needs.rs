//! The permissions that an offer needs before it takes effect.

use pi_policy::{Permission, Request};
use pi_protocol::{
    extension::{Hook, Offer},
    ui::Mode,
};

use super::{Extensions, mcp_servers, member::Member};

/// A permission that an offer needs.
pub(super) struct Need {
    pub permission: Permission,
    /// What the offer does, completing "NAME may not …".
    pub what: String,
}

impl Need {
    pub fn new(permission: Permission, what: impl Into<String>) -> Self {
        Self { permission, what: what.into() }
    }
}

/// What a hook needs in order to be called. That its answer needs `steer` is checked when there is one.
pub(super) fn of_hook(hook: Hook) -> &'static [Permission] {
    match hook {
        Hook::ToolCall
        | Hook::ToolResult
        | Hook::UserBash
        | Hook::Input
        | Hook::BeforeAgentStart
        | Hook::Context
        | Hook::ContextWithSystem
        | Hook::MessageEnd
        | Hook::TurnEnd
        | Hook::AgentBeforeSettle
        | Hook::SessionBeforeCompact
        | Hook::SessionBeforeTree => &[Permission::Conversation],
        Hook::BeforeProviderRequest | Hook::BeforeProviderHeaders => &[Permission::Steer],
        Hook::Markdown => &[Permission::Ui, Permission::Conversation],
        Hook::Autocomplete | Hook::TerminalInput => &[Permission::Ui],
        Hook::Route
        | Hook::CacheWarmingDecision
        | Hook::PrepareLoadout
        | Hook::DirectCallError
        | Hook::BashOperations
        | Hook::ProjectTrust
        | Hook::ResourcesDiscover
        | Hook::SessionBeforeSwitch
        | Hook::SessionBeforeFork => &[],
    }
}

/// Whether the offer protects the user, so that it must refuse calls when its extension fails.
pub(super) fn fails_closed(offer: &Offer) -> bool {
    match offer {
        Offer::Hook(hook) => matches!(hook, Hook::ToolCall | Hook::ToolResult | Hook::UserBash),
        Offer::Tool(tool) => pi_tools::NAMES.contains(&tool.spec.name.as_str()),
        _ => false,
    }
}

impl Extensions {
    /// What `offer` needs.
    pub(super) fn needs(&self, member: &Member, offer: &Offer) -> Vec<Need> {
        match offer {
            Offer::Hook(hook) => {
                let what = format!("use the {} hook", hook.name());
                of_hook(*hook).iter().map(|permission| Need::new(permission.clone(), &what)).collect()
            }
            Offer::Tool(tool) if fails_closed(offer) => {
                vec![Need::new(Permission::Steer, format!("replace the built-in {} tool", tool.spec.name))]
            }
            Offer::Provider(provider) => self.provider_needs(member, provider),
            Offer::VirtualModel(model) => {
                let what = format!("choose the model for {}", model.key);
                // A script's router takes the messages for granted.
                let reads = member.clearance.terms.is_script.then_some(Permission::Conversation);
                reads.into_iter().chain([Permission::Steer]).map(|it| Need::new(it, &what)).collect()
            }
            Offer::McpServer(server) => {
                let what = format!("add the MCP server {}", server.name);
                mcp_servers::permissions(server).into_iter().map(|it| Need::new(it, &what)).collect()
            }
            Offer::Tool(_)
            | Offer::Command(_)
            | Offer::Shortcut(_)
            | Offer::Flag(_)
            | Offer::Event(_)
            | Offer::Renderer(_)
            | Offer::Setting(_) => Vec::new(),
        }
    }

    /// What the extension can't run without: what it declared so, and for a script, what its offers need.
    pub(super) fn required(&self, member: &Member) -> Vec<Request> {
        let terms = &member.clearance.terms;
        let mut required: Vec<_> =
            terms.requests.iter().filter(|request| !request.optional).cloned().collect();
        let offers = if terms.is_script { member.offers() } else { Vec::new() };
        let is_used = |offer: &&Offer| {
            let on_screen =
                matches!(offer, Offer::Hook(Hook::Markdown | Hook::Autocomplete | Hook::TerminalInput));
            !on_screen || self.stage.options.mode == Mode::Tui
        };
        for need in offers.iter().filter(is_used).flat_map(|offer| self.needs(member, offer)) {
            if required.iter().all(|request| request.permission != need.permission) {
                required.push(Request::required(need.permission, format!("To {}", need.what)));
            }
        }
        required
    }
}
