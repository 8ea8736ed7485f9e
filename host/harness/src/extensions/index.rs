//! Who offers what, and who keeps a name that two extensions want.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexMap;
use pi_protocol::extension::{CommandOffer, FlagOffer, Hook, Offer, Renderer, ShortcutOffer, ToolOffer};

use super::{
    Extensions,
    member::{Member, Standing},
    needs::{self, fails_closed},
};

/// The most tools that extensions may offer between them.
const MAX_TOOLS: usize = 4096;

/// Offers by name, each with its extension, in load order.
pub(super) type Named<T> = IndexMap<String, (Arc<Member>, T)>;

/// The offers in force at one moment.
#[derive(Default)]
pub(super) struct Index {
    revision: u64,
    hooks: HashMap<Hook, Vec<Arc<Member>>>,
    events: HashMap<String, Vec<Arc<Member>>>,
    pub tools: Named<ToolOffer>,
    pub commands: Named<CommandOffer>,
    pub shortcuts: Named<ShortcutOffer>,
    pub flags: Named<FlagOffer>,
    pub renderers: Vec<(Arc<Member>, Renderer)>,
}

impl Index {
    pub fn hooks(&self, hook: Hook) -> &[Arc<Member>] {
        self.hooks.get(&hook).map_or(&[], Vec::as_slice)
    }

    pub fn subscribers(&self, event: &str) -> &[Arc<Member>] {
        self.events.get(event).map_or(&[], Vec::as_slice)
    }
}

#[derive(Default)]
struct Builder {
    index: Index,
    commands: Vec<(Arc<Member>, CommandOffer)>,
    clashes: Vec<String>,
}

impl Builder {
    fn add(&mut self, member: &Arc<Member>, offer: Offer) {
        let Self { index, commands, clashes } = self;
        let member = member.clone();
        match offer {
            Offer::Tool(_) if index.tools.len() >= MAX_TOOLS => {
                clashes
                    .push(format!("Some tools of {} are left out: the limit is {MAX_TOOLS}.", member.name));
            }
            Offer::Tool(tool) => {
                clashes.extend(claim(&mut index.tools, "tool", tool.spec.name.clone(), member, tool));
            }
            Offer::Shortcut(shortcut) => {
                let key = shortcut.key.to_lowercase();
                clashes.extend(claim(&mut index.shortcuts, "shortcut", key, member, shortcut));
            }
            Offer::Flag(flag) => {
                clashes.extend(claim(&mut index.flags, "flag", flag.name.clone(), member, flag))
            }
            Offer::Command(command) => commands.push((member, command)),
            Offer::Event(name) => index.events.entry(name).or_default().push(member),
            Offer::Hook(hook) => index.hooks.entry(hook).or_default().push(member),
            Offer::Renderer(renderer) => index.renderers.push((member, renderer)),
            Offer::Provider(_) | Offer::Setting(_) | Offer::VirtualModel(_) | Offer::McpServer(_) => {}
        }
    }

    /// As in pi, commands that share a name are numbered in load order: `/name:1`, `/name:2`.
    fn number_commands(&mut self) {
        let mut by_name: IndexMap<String, Vec<_>> = IndexMap::new();
        for (member, command) in self.commands.drain(..) {
            by_name.entry(command.name.clone()).or_default().push((member, command));
        }
        for (name, mut offers) in by_name {
            if offers.len() == 1 {
                self.index.commands.extend(offers.pop().map(|only| (name, only)));
                continue;
            }
            let numbered: Vec<_> =
                (1..).zip(offers).map(|(number, it)| (format!("{name}:{number}"), it)).collect();
            let listed: Vec<_> =
                numbered.iter().map(|(name, it)| format!("/{name} for {}", it.0.name)).collect();
            self.clashes.push(format!("Several extensions offer /{name}. Use {}.", listed.join(", ")));
            self.index.commands.extend(numbered);
        }
    }
}

/// Gives `name` to the first extension that offers it, and describes the clash to a later one.
fn claim<T>(named: &mut Named<T>, kind: &str, name: String, member: Arc<Member>, offer: T) -> Option<String> {
    let Some((first, _)) = named.get(&name) else {
        named.insert(name, (member, offer));
        return None;
    };
    Some(format!(
        "Extensions {} ({}) and {} ({}) both offer the {kind} {name}. The first keeps the name.",
        first.name, first.info.path, member.name, member.info.path
    ))
}

impl Extensions {
    /// The offers in force. It is rebuilt only after a change.
    pub(super) fn index(&self) -> Arc<Index> {
        let revision = self.stage.revision();
        let mut current = self.index.lock();
        if current.revision == revision {
            return current.clone();
        }
        let mut builder = Builder::default();
        for member in self.members() {
            let standing = member.standing();
            for offer in member.offers().into_iter().filter(|offer| is_in_force(&member, &standing, offer)) {
                builder.add(&member, offer);
            }
        }
        builder.number_commands();
        let index = Arc::new(Index { revision, ..builder.index });
        *current = index.clone();
        drop(current);
        builder.clashes.into_iter().for_each(|clash| self.stage.warn_once(clash));
        index
    }
}

fn is_in_force(member: &Member, standing: &Standing, offer: &Offer) -> bool {
    let holds = |permission| member.clearance.holds(permission);
    match (standing, offer) {
        // A flag is valid on the command line whatever became of its extension.
        (_, Offer::Flag(_)) => true,
        (Standing::Declined, _) => false,
        (_, Offer::Tool(_)) if fails_closed(offer) => holds(&pi_policy::Permission::Steer),
        (Standing::Waiting | Standing::Failed(_), Offer::Hook(hook)) => {
            fails_closed(offer) && needs::of_hook(*hook).iter().all(holds)
        }
        (Standing::Waiting | Standing::Failed(_), _) => false,
        (Standing::Starting | Standing::Active, _) => true,
    }
}
