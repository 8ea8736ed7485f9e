//! The hooks on how tools are presented to the model.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use pi_policy::Action;
use pi_protocol::{
    client::ToolInfo,
    extension::{Call, Hook},
    json,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Extensions, chain::event_with};
use crate::toolset::is_callable;

/// How extensions change what the model is told of its tools.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadoutChanges {
    /// Other descriptions, by tool.
    pub descriptions: HashMap<String, String>,
    /// Active tools that it is not told of.
    pub hidden_declarations: HashSet<String>,
}

#[derive(Deserialize)]
struct Explanation {
    message: Option<String>,
}

fn loadout(tools: &[ToolInfo]) -> Value {
    let names = |keep: fn(&ToolInfo) -> bool| {
        Vec::from_iter(tools.iter().filter(|it| keep(it)).map(|it| &it.spec.name))
    };
    json!({
        "declared": names(|tool| tool.active),
        "callable": names(|tool| is_callable(&tool.traits, tool.active)),
        "registered": tools,
    })
}

impl Extensions {
    /// Asks every `prepare_loadout` hook, and adds up the answers.
    pub async fn prepare_loadout(
        &self,
        call: &Call,
        tools: impl FnOnce() -> Vec<ToolInfo> + Send,
    ) -> LoadoutChanges {
        let (index, mut all) = (self.index(), LoadoutChanges::default());
        let members @ [_, ..] = index.hooks(Hook::PrepareLoadout) else { return all };
        let event = json::to_string(&loadout(&tools()));
        for member in members {
            let answer = member.answer_or_report::<LoadoutChanges>(call, Hook::PrepareLoadout, &event).await;
            let Some(LoadoutChanges { descriptions, hidden_declarations }) = answer else { continue };
            let is_own =
                |name: &String| index.tools.get(name).is_some_and(|(owner, _)| Arc::ptr_eq(owner, member));
            if descriptions.keys().chain(&hidden_declarations).all(is_own)
                || member.may(Action::Steer("change how the model sees other tools")).await.is_ok()
            {
                all.descriptions.extend(descriptions);
                all.hidden_declarations.extend(hidden_declarations);
            }
        }
        all
    }

    /// What the first `direct_call_error` hook with an answer tells a model that called `tool` in vain.
    pub async fn explain_missing(
        &self,
        call: &Call,
        tool: &str,
        tools: impl FnOnce() -> Vec<ToolInfo> + Send,
    ) -> Option<String> {
        let index = self.index();
        let members @ [_, ..] = index.hooks(Hook::DirectCallError) else { return None };
        let event = event_with(&loadout(&tools()), json!({ "toolName": tool }));
        for member in members {
            if let Some(Explanation { message: Some(message) }) =
                member.answer_or_report(call, Hook::DirectCallError, &event).await
            {
                return Some(message);
            }
        }
        None
    }
}
