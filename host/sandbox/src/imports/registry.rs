//! `registry`: offers made at run time, and the lists of tools and commands.

use std::collections::BTreeSet;

use pi_policy::Action;
use pi_protocol::{
    client::{CommandInfo, ToolInfo},
    extension::{McpServerOffer, Offer, Query, VirtualModelOffer},
    json,
};

use super::{Error, Imports, Result, secrets::public_json};
use crate::{
    bindings::{manifest, registry},
    convert, limits,
    run::Wait,
};

impl Imports {
    fn tools(&self) -> Vec<ToolInfo> {
        self.context.client().map(|client| client.tools()).unwrap_or_default()
    }

    /// The names of the tools that the extension offers, and whose names it got.
    pub(super) fn own_tools(&self) -> BTreeSet<String> {
        let name = |offer| if let Offer::Tool(tool) = offer { Some(tool.spec.name.clone()) } else { None };
        self.context.host().offers().into_iter().filter_map(name).collect()
    }

    fn count_offer(&mut self, offer: &Offer) -> Result<()> {
        let (kind, name) = offer.key();
        let key = (kind, name.to_owned());
        let described = self.context.link.component.description().offers.len();
        if described + self.offers.len() >= limits::OFFERS && !self.offers.contains(&key) {
            return Err(Error::too_many("offers", limits::OFFERS));
        }
        self.offers.insert(key);
        Ok(())
    }

    async fn add_offer(&mut self, offer: Offer) -> Result<()> {
        self.context.pace(json::to_string(&offer).len()).await;
        if let Some(Err(problem)) = self.context.code.get().map(|code| code.check_offer(&offer)) {
            return Err(Error::invalid(format!("the extension {problem}")));
        }
        self.count_offer(&offer)?;
        Ok(self.context.waiting(Wait::Frozen, self.context.host().register(offer)).await?)
    }

    async fn remove_offer(&mut self, offer: Offer) {
        self.context.pace(0).await;
        let (kind, name) = offer.key();
        self.offers.remove(&(kind, name.to_owned()));
        self.context.host().withdraw(&offer);
    }

    async fn set_offer(&mut self, offer: Offer, is_wanted: bool) -> Result<()> {
        if is_wanted {
            return self.add_offer(offer).await;
        }
        self.remove_offer(offer).await;
        Ok(())
    }
}

impl registry::Host for Imports {
    async fn register(&mut self, offer: manifest::Offer) -> Result<()> {
        self.add_offer(convert::offer(offer)?).await
    }

    async fn withdraw(&mut self, mut offer: manifest::Offer) {
        // Only the name counts, so the guest need not fill in the JSON.
        match &mut offer {
            manifest::Offer::Tool(tool) => (tool.parameters, tool.options) = ("{}".to_owned(), None),
            manifest::Offer::Provider(provider) => provider.config = "{}".to_owned(),
            _ => {}
        }
        if let Ok(offer) = convert::offer(offer) {
            self.remove_offer(offer).await;
        }
    }

    async fn set_virtual_model(
        &mut self,
        provider: String,
        id: String,
        definition: Option<String>,
    ) -> Result<()> {
        let (provider, id) =
            (convert::checked_name(provider, "a provider")?, convert::checked_name(id, "a model")?);
        if provider.contains('/') {
            return Err(Error::invalid("the name of a provider can't have a slash"));
        }
        let definition = convert::parse_optional(definition.map(convert::clip), "virtual model")?;
        let is_wanted = definition.is_some();
        let model = VirtualModelOffer { key: format!("{provider}/{id}"), ..definition.unwrap_or_default() };
        self.set_offer(Offer::VirtualModel(model), is_wanted).await
    }

    async fn set_mcp_server(&mut self, name: String, config: Option<String>) -> Result<()> {
        let name = convert::checked_name(name, "an MCP server")?;
        let config = convert::parse_optional(config.map(convert::clip), "MCP server")?;
        let is_wanted = config.is_some();
        self.set_offer(
            Offer::McpServer(McpServerOffer { name, config: config.unwrap_or_default() }),
            is_wanted,
        )
        .await
    }

    async fn mcp_servers(&mut self) -> String {
        self.query(Query::McpServers)
    }

    async fn all_tools(&mut self) -> String {
        json::to_string(&self.tools())
    }

    async fn active_tools(&mut self) -> Vec<String> {
        self.tools().iter().filter(|tool| tool.active).map(|tool| tool.spec.name.clone()).collect()
    }

    async fn set_active_tools(&mut self, names: Vec<String>) -> Result<()> {
        self.context.pace(0).await;
        let (own, wanted) = (self.own_tools(), BTreeSet::from_iter(&names));
        let switches = |tool: &ToolInfo| tool.active != wanted.contains(&tool.spec.name);
        if self.tools().iter().any(|tool| switches(tool) && !own.contains(&tool.spec.name)) {
            self.context.authorize(&Action::Steer("change which tools the model has")).await?;
        }
        self.context.client()?.set_active_tools(&names);
        Ok(())
    }

    async fn all_commands(&mut self) -> String {
        let commands: Vec<CommandInfo> =
            self.context.client().map(|client| client.commands()).unwrap_or_default();
        public_json(&commands)
    }

    async fn skills(&mut self) -> String {
        self.query(Query::Skills)
    }
}
