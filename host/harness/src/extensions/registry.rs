//! Offers that an extension makes and takes back as it runs.

use std::sync::Arc;

use pi_protocol::{
    client::{Error, Result},
    extension::Offer,
};
use pi_sandbox::Gate;

use super::{
    Extensions,
    consent::one_line,
    mcp_servers,
    member::{Member, Standing},
    tools,
};

impl Extensions {
    /// Adds an offer, once the extension has what it needs.
    pub(super) async fn register(&self, member: &Arc<Member>, offer: Offer) -> Result<()> {
        check(member, &offer)?;
        // What the offers of a starting extension need is asked for in one question, when it has started.
        let is_script_starting = member.standing() == Standing::Starting && member.clearance.terms.is_script;
        if !is_script_starting {
            for need in self.needs(member, &offer) {
                member.clearance.obtain(&need.permission, &need.what).await.map_err(Error::new)?;
            }
        }
        if member.standing() == Standing::Active {
            self.install(member, &offer)?;
        }
        member.put_offer(offer.clone());
        self.offer_changed(&offer);
        Ok(())
    }

    pub(super) fn withdraw(&self, member: &Member, offer: &Offer) {
        member.remove_offer(offer);
        self.uninstall(member, offer);
        self.offer_changed(offer);
    }

    /// Takes out of force what an extension that is ending keeps outside the index.
    pub(super) fn uninstall_all(&self, member: &Member) {
        member.offers().iter().for_each(|offer| self.uninstall(member, offer));
    }

    fn install(&self, member: &Arc<Member>, offer: &Offer) -> Result<()> {
        match offer {
            Offer::Provider(provider) => self.register_provider(member, provider),
            Offer::VirtualModel(model) => self.add_router(member, model),
            Offer::McpServer(server) => self.add_mcp_server(member, server),
            _ => Ok(()),
        }
    }

    fn uninstall(&self, member: &Member, offer: &Offer) {
        match offer {
            Offer::Provider(provider) => self.withdraw_provider(member, &provider.id),
            Offer::VirtualModel(model) => self.remove_router(member, &model.key),
            Offer::McpServer(server) => self.remove_mcp_server(member, &server.name),
            _ => {}
        }
    }

    /// Brings into force an offer that was made before its extension was active, or says why it can't be.
    pub(super) fn take_effect(&self, member: &Arc<Member>, offer: &Offer) -> Result<()> {
        check(member, offer).inspect_err(|_| self.withdraw(member, offer))?;
        for need in self.needs(member, offer) {
            if let Some(refusal) =
                member.clearance.policy().decide_permission(&need.permission, &need.what).refusal()
            {
                member.clearance.report(&refusal);
                return Ok(());
            }
        }
        self.install(member, offer)
    }

    /// Whether `member` may save the setting `key`. An extension runs its `start` before its offers are checked.
    pub(super) fn check_setting(&self, member: &Member, key: &str) -> Result<()> {
        let name = &member.name;
        let offer = member.offer(("setting", key));
        check(
            member,
            &offer.ok_or_else(|| Error(format!("Extension {name} doesn't offer the setting {key}.")))?,
        )?;
        match self.members().iter().find(|other| other.offer(("setting", key)).is_some()) {
            Some(first) if first.source() != member.source() => Err(Error(format!(
                "Extensions {} and {name} both offer the setting {key}. The first keeps it.",
                first.name
            ))),
            _ => Ok(()),
        }
    }

    fn offer_changed(&self, offer: &Offer) {
        match offer {
            Offer::Event(_) | Offer::Setting(_) | Offer::Flag(_) => self.stage.touch(),
            _ => self.stage.offers_changed(),
        }
    }
}

/// Refuses an offer that is malformed, whatever the extension's grants.
fn check(member: &Member, offer: &Offer) -> Result<()> {
    let (kind, name) = offer.key();
    let is_word = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control());
    let verdict = match offer {
        Offer::Tool(tool) => tools::check(tool),
        Offer::McpServer(server) => mcp_servers::check(server),
        Offer::Command(_) | Offer::Flag(_) | Offer::Shortcut(_) if !is_word => {
            Err("its name must be one word".into())
        }
        Offer::Setting(key) if pi_config::settings::is_own_key(key) => Err("that key is pi's own".into()),
        _ => Ok(()),
    };
    let name = one_line(name, 80);
    verdict.map_err(|problem| {
        Error(format!("Extension {} can't offer the {kind} \"{name}\": {problem}.", member.name))
    })
}
