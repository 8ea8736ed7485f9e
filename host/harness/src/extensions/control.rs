//! The user's view of the running extensions, and control over them, in `/extensions`.

use std::sync::Arc;

use pi_policy::Permission;
use pi_protocol::client::{Error, ExtensionStatus, Result};

use super::{
    Extensions,
    member::{Member, Standing},
};

impl Extensions {
    pub(super) fn statuses(&self) -> Vec<ExtensionStatus> {
        self.members().iter().map(|member| status(member)).collect()
    }

    /// Starts an extension afresh, asking again for what it requires.
    pub(super) async fn restart(&self, name: &str) -> Result<()> {
        let member = self.member(name)?;
        if !member.has_code() {
            return Err(Error(format!("Extension {name} didn't load. Fix it, then use /reload.")));
        }
        member.forget_crashes();
        member.stop().await;
        member.set_standing(Standing::Waiting);
        self.bring_up(&member).await.map_err(Error)
    }

    /// Takes back one permission, and ends the instance, which may hold a connection or a process under it.
    pub(super) async fn take_back(&self, name: &str, permission: &Permission) -> Result<()> {
        let member = self.member(name)?;
        member.clearance.save(|grants| _ = grants.revoke(permission)).map_err(Error::new)?;
        self.stage.run_grants.lock().change(member.source(), |grants| grants.revoke(permission));
        for sibling in self.members().iter().filter(|sibling| sibling.source() == member.source()) {
            sibling.clearance.change_for_now(|grants| _ = grants.revoke(permission));
            if self.missing(sibling).is_empty() {
                sibling.stop().await;
                // pi acts on a provider or a server with no instance, so each is judged again.
                self.uninstall_all(sibling);
                if sibling.standing() == Standing::Active {
                    self.bring_offers_into_force(sibling);
                }
            } else {
                self.switch_off(sibling, Standing::Declined).await;
            }
        }
        self.stage.offers_changed();
        Ok(())
    }

    fn member(&self, name: &str) -> Result<Arc<Member>> {
        let found = self.members().into_iter().find(|member| member.name == name);
        found.ok_or_else(|| Error(format!("No extension is named {name}.")))
    }
}

fn status(member: &Member) -> ExtensionStatus {
    let meter = member.meter();
    let state = match member.standing() {
        Standing::Waiting => "waiting for permission".to_owned(),
        Standing::Starting => "starting".to_owned(),
        Standing::Active if meter.running => "running".to_owned(),
        Standing::Active => "not started".to_owned(),
        Standing::Failed(reason) => format!("off: {reason}"),
        Standing::Declined => "off: not permitted".to_owned(),
    };
    let grants = member.clearance.grants();
    let held = grants.accepted.iter().chain(&grants.added).filter(|held| member.clearance.holds(held));
    ExtensionStatus {
        name: member.name.clone(),
        source: member.source().to_owned(),
        state,
        grants: held.map(ToString::to_string).collect(),
        busy: meter.busy,
        memory_bytes: meter.memory_bytes,
        refusals: member.clearance.refusals(),
    }
}
