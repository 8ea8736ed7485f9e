//! Models and thinking levels.
#![expect(missing_docs, reason = "the fields are pi's, as in its models.json")]

use std::{fmt, str::FromStr, sync::Arc};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{JsonObject, json::is_default};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    pub name: String,
    /// The wire API, such as `openai-completions`.
    pub api: String,
    pub provider: String,
    pub base_url: String,
    pub reasoning: bool,
    /// The provider's word for each level. `None` marks a level that the model lacks.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub thinking_level_map: IndexMap<ThinkingLevel, Option<String>>,
    pub input: Vec<Modality>,
    pub cost: Prices,
    pub context_window: u64,
    pub max_tokens: u64,
    /// Switches that the codec reads.
    #[serde(skip_serializing_if = "JsonObject::is_empty")]
    pub compat: JsonObject,
    /// The remaining keys, such as `samplingParams`. Never a secret: models are shown to clients.
    #[serde(flatten)]
    pub extra: JsonObject,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    Text,
    Image,
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    /// In a tier: the prompt size above which it applies.
    #[serde(skip_serializing_if = "is_default")]
    pub input_tokens_above: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Prices>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    #[default]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// A model, with the thinking level that its pattern named after a colon.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScopedModel {
    pub model: Arc<Model>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<ThinkingLevel>,
}

impl Model {
    /// The `api` of a model that an extension routes to real ones.
    pub const VIRTUAL_API: &str = "pi-virtual";

    /// Whether it only stands for other models.
    pub fn is_virtual(&self) -> bool {
        self.api == Self::VIRTUAL_API
    }

    /// `provider/id`.
    pub fn key(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    /// Whether it takes images.
    pub fn sees_images(&self) -> bool {
        self.input.contains(&Modality::Image)
    }

    /// The levels it offers, lowest first.
    pub fn thinking_levels(&self) -> Vec<ThinkingLevel> {
        if !self.reasoning {
            return vec![ThinkingLevel::Off];
        }
        let offered = |level: &ThinkingLevel| match self.thinking_level_map.get(level) {
            Some(word) => word.is_some(),
            None => *level < ThinkingLevel::Xhigh,
        };
        ThinkingLevel::ALL.into_iter().filter(offered).collect()
    }

    /// The lowest offered level that is at least `wanted`, or else the highest.
    pub fn clamp_thinking(&self, wanted: ThinkingLevel) -> ThinkingLevel {
        let levels = self.thinking_levels();
        levels.iter().find(|&&level| level >= wanted).or(levels.last()).copied().unwrap_or_default()
    }
}

impl ThinkingLevel {
    /// Every level, lowest first.
    pub const ALL: [Self; 7] =
        [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    /// Its name in flags and files.
    pub fn as_str(self) -> &'static str {
        ["off", "minimal", "low", "medium", "high", "xhigh", "max"][self as usize]
    }
}

impl fmt::Display for ThinkingLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for ThinkingLevel {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|level| level.as_str() == name).ok_or_else(|| {
            format!(
                "\"{name}\" is not a thinking level; use one of {}",
                Self::ALL.map(Self::as_str).join(", ")
            )
        })
    }
}
