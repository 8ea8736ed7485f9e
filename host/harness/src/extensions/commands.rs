//! What the user invokes: commands, shortcuts and flags.

use pi_protocol::{
    client::{CommandInfo, CommandSource},
    extension::{Fault, FlagKind, Offer},
    ui::Completion,
};
use serde_json::Value;

use super::{Extensions, member::Member};

impl Extensions {
    /// The extensions' commands.
    pub fn commands(&self) -> Vec<CommandInfo> {
        let index = self.index();
        let listed = index.commands.iter().map(|(name, (member, command))| CommandInfo {
            name: name.clone(),
            description: Some(command.description.clone()).filter(|text| !text.is_empty()),
            argument_hint: None,
            source: CommandSource::Extension,
            source_info: member.info.clone(),
        });
        listed.collect()
    }

    /// Runs `text` to its end if it is `/name arguments` for an extension's command, and says whether it was.
    pub async fn run_command(&self, text: &str) -> bool {
        let Some(typed) = text.strip_prefix('/') else { return false };
        let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let Some((member, command)) = self.index().commands.get(name).cloned() else { return false };
        let _running = member.commands.enter();
        let ran =
            async { member.guest()?.command(self.stage.lasting_call(), &command.name, arguments).await };
        match ran.await {
            Ok(()) => {}
            // It switched to another folder, which ended it. That switch is still under way.
            Err(Fault::Cancelled) if !member.has_code() => self.stage.loaded().await,
            Err(fault) => member.report(&format!("command /{name}"), &fault),
        }
        true
    }

    pub(super) async fn suggest_arguments(&self, name: &str, prefix: &str) -> Vec<Completion> {
        let index = self.index();
        let Some((member, command)) = index.commands.get(name).filter(|(_, command)| command.completes)
        else {
            return Vec::new();
        };
        let suggested =
            async { member.guest()?.complete(self.stage.lasting_call(), &command.name, prefix).await };
        suggested
            .await
            .inspect_err(|fault| member.failed(&format!("command /{name}"), fault))
            .unwrap_or_default()
    }

    pub(super) async fn press_shortcut(&self, key: &str) {
        let Some((member, shortcut)) = self.index().shortcuts.get(&key.to_lowercase()).cloned() else {
            return;
        };
        let _running = member.commands.enter();
        if let Err(fault) =
            async { member.guest()?.shortcut(self.stage.lasting_call(), &shortcut.key).await }.await
        {
            member.report(&format!("shortcut {key}"), &fault);
        }
    }
}

impl Member {
    /// The value of a flag that it offers, or the flag's default.
    pub fn flag(&self, name: &str) -> Option<Value> {
        let Offer::Flag(flag) = self.offer(("flag", name))? else { return None };
        match (flag.kind, self.stage.options.flags.get(name)) {
            (FlagKind::Switch(_), Some(value)) => Some((value.as_deref() != Some("false")).into()),
            (FlagKind::Switch(default), None) => default.map(Value::from),
            (FlagKind::Text(default), given) => given.cloned().flatten().or(default).map(Value::from),
        }
    }
}
