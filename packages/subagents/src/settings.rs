//! The package's `config.json`, and the `subagents` key of `settings.json`.

use std::collections::BTreeMap;

use pi_sdk::model::ThinkingLevel;
use pi_sdk::prelude::*;

use crate::request::Context;

/// Where the configuration is, within the agent folder.
pub const FILE: &str = "extensions/subagent/config.json";

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    pub async_by_default: bool,
    pub default_subagent_context: Option<Context>,
    pub timeout_ms: u64,
    pub max_subagent_depth: u32,
    pub max_subagent_spawns_per_run: usize,
    pub parallel: Parallel,
    pub fleet_view: bool,
    pub fleet_view_placement: Placement,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            async_by_default: true,
            default_subagent_context: None,
            timeout_ms: 30 * 60 * 1000,
            max_subagent_depth: 2,
            max_subagent_spawns_per_run: 64,
            parallel: Parallel::default(),
            fleet_view: true,
            fleet_view_placement: Placement::BelowEditor,
        }
    }
}

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Parallel {
    pub max_tasks: usize,
    pub concurrency: usize,
}

impl Default for Parallel {
    fn default() -> Self {
        Self { max_tasks: 8, concurrency: 4 }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Placement {
    AboveEditor,
    BelowEditor,
}

impl Config {
    pub fn load() -> Result<Self> {
        Ok(config::read(env::info().agent_folder.join(FILE))?.unwrap_or_default())
    }

    /// Where the summary of running children goes, if anywhere.
    pub fn widget(&self) -> Option<ui::Placement> {
        self.fleet_view.then_some(match self.fleet_view_placement {
            Placement::AboveEditor => ui::Placement::AboveEditor,
            Placement::BelowEditor => ui::Placement::BelowEditor,
        })
    }
}

/// The `subagents` key of `settings.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelSettings {
    pub default_model: Option<String>,
    pub agent_overrides: BTreeMap<String, Override>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Override {
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
}
