//! The settings that the host acts on, typed, with pi's defaults. The terminal UI reads its own from the JSON.

use std::collections::HashMap;
use std::time::Duration;

use pi_protocol::{QueueMode, ThinkingLevel};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::trust::DefaultTrust;

/// The merged settings.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Values {
    /// The provider to start with.
    pub default_provider: Option<String>,
    /// The model to start with.
    pub default_model: Option<String>,
    default_thinking_level: Option<ThinkingLevel>,
    model_thinking_levels: HashMap<String, ThinkingLevel>,
    /// Tokens to think with at each level, for providers that take a budget.
    pub thinking_budgets: HashMap<ThinkingLevel, u64>,
    /// Patterns for the models to cycle through.
    pub enabled_models: Vec<String>,
    /// How many steering messages a turn takes.
    pub steering_mode: QueueMode,
    /// How many follow-ups a turn takes.
    pub follow_up_mode: QueueMode,
    /// Whether to trust a project that has no saved decision.
    pub default_project_trust: DefaultTrust,
    pub(super) default_tools: Option<Vec<String>>,
    /// Where sessions go, as written: pass it to [`Folders::resolve`](crate::Folders::resolve).
    pub session_dir: Option<String>,
    /// When and how to compact.
    pub compaction: Compaction,
    /// Summaries of abandoned branches.
    pub branch_summary: BranchSummary,
    /// A theme's name, or `LIGHT/DARK`.
    pub theme: Option<String>,
    /// Images on their way to the model.
    pub images: Images,
    /// The proxy for every request.
    pub http_proxy: Option<String>,
    http_idle_timeout_ms: Option<Timeout>,
    /// Retrying failed requests.
    pub retry: Retry,
    /// The shell, as written: it may start with `~`.
    pub shell_path: Option<String>,
    /// Run before every shell command.
    pub shell_command_prefix: Option<String>,
    enable_skill_commands: Option<bool>,
    /// Whether a package's news is one line.
    pub collapse_changelog: bool,
    /// The most that may be spent.
    pub spending_limit: SpendingLimit,
}

impl Values {
    /// The thinking level to start with on the model `provider/id`.
    pub fn thinking_level(&self, model_key: &str) -> ThinkingLevel {
        self.configured_thinking_level(model_key).unwrap_or(ThinkingLevel::Medium)
    }

    /// The thinking level that settings give the model `provider/id`, if they give one.
    pub fn configured_thinking_level(&self, model_key: &str) -> Option<ThinkingLevel> {
        self.model_thinking_levels.get(model_key).copied().or(self.default_thinking_level)
    }

    /// How long a response may stay silent; `None` is for ever.
    pub fn http_idle_timeout(&self) -> Option<Duration> {
        self.http_idle_timeout_ms.map_or(Some(Duration::from_secs(300)), |timeout| timeout.0)
    }

    /// Whether skills are offered as commands. `/skill:name` works either way.
    pub fn skill_commands_enabled(&self) -> bool {
        self.enable_skill_commands.unwrap_or(true)
    }
}

/// `compaction`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compaction {
    /// Whether it starts by itself.
    pub enabled: bool,
    reserve_tokens: u64,
    keep_recent_tokens: u64,
    model_overrides: HashMap<String, CompactionOverride>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct CompactionOverride {
    reserve_tokens: Option<u64>,
    keep_recent_tokens: Option<u64>,
}

impl Default for Compaction {
    fn default() -> Self {
        Self {
            enabled: true,
            reserve_tokens: 16_384,
            keep_recent_tokens: 20_000,
            model_overrides: HashMap::new(),
        }
    }
}

impl Compaction {
    /// Compaction starts when fewer tokens than this are free in the window of the model `provider/id`.
    pub fn reserve_tokens(&self, model_key: &str) -> u64 {
        self.model_overrides
            .get(model_key)
            .and_then(|model| model.reserve_tokens)
            .unwrap_or(self.reserve_tokens)
    }

    /// How many of the newest tokens stay unsummarised for the model `provider/id`.
    pub fn keep_recent_tokens(&self, model_key: &str) -> u64 {
        self.model_overrides
            .get(model_key)
            .and_then(|model| model.keep_recent_tokens)
            .unwrap_or(self.keep_recent_tokens)
    }
}

/// `branchSummary`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BranchSummary {
    /// Tokens kept free for the summary.
    pub reserve_tokens: u64,
    /// Whether to leave a branch without offering a summary.
    pub skip_prompt: bool,
}

impl Default for BranchSummary {
    fn default() -> Self {
        Self { reserve_tokens: 16_384, skip_prompt: false }
    }
}

/// `images`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Images {
    /// Whether large images are shrunk.
    pub auto_resize: bool,
    /// Whether no image is ever sent.
    pub block_images: bool,
}

impl Default for Images {
    fn default() -> Self {
        Self { auto_resize: true, block_images: false }
    }
}

/// `retry`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Retry {
    /// Whether the agent retries passing failures.
    pub enabled: bool,
    /// How often.
    pub max_retries: u32,
    /// The first wait, which doubles each time.
    pub base_delay_ms: u64,
    /// The longest wait of the agent's own choosing.
    pub max_agent_delay_ms: u64,
    /// Limits on a single request.
    pub provider: ProviderRetry,
}

impl Default for Retry {
    fn default() -> Self {
        let provider = ProviderRetry::default();
        Self { enabled: true, max_retries: 3, base_delay_ms: 2_000, max_agent_delay_ms: 60_000, provider }
    }
}

/// `retry.provider`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderRetry {
    /// How long a response may take to start; the idle timeout if absent.
    pub timeout_ms: Option<u64>,
    /// Retries beneath the agent's own.
    pub max_retries: u32,
    /// The longest wait that a server may ask for; 0 is no limit.
    pub max_retry_delay_ms: u64,
}

impl Default for ProviderRetry {
    fn default() -> Self {
        Self { timeout_ms: None, max_retries: 0, max_retry_delay_ms: 60_000 }
    }
}

/// `spendingLimit`, in dollars. A project can lower a limit but not raise it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SpendingLimit {
    /// For one run.
    #[serde(deserialize_with = "dollars")]
    pub per_run: Option<f64>,
    /// For one day, over all runs.
    #[serde(deserialize_with = "dollars")]
    pub per_day: Option<f64>,
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(deserializer)? {
        amount if amount >= 0.0 => Ok(Some(amount)),
        _ => Err(D::Error::custom("expected 0 or more dollars")),
    }
}

/// Milliseconds, where `0` and `"disabled"` mean no limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Timeout(Option<Duration>);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let milliseconds = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) if text.eq_ignore_ascii_case("disabled") => Some(0.0),
            serde_json::Value::String(text) => text.trim().parse().ok(),
            other => other.as_f64(),
        };
        let duration =
            milliseconds.and_then(|milliseconds| Duration::try_from_secs_f64(milliseconds / 1000.0).ok());
        let duration = duration.ok_or_else(|| D::Error::custom("expected milliseconds or \"disabled\""))?;
        Ok(Self(Some(duration).filter(|duration| !duration.is_zero())))
    }
}
