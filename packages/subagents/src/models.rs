//! Which model, and how much thinking, a child gets.

use pi_sdk::model::{Filter, Model, ThinkingLevel};
use pi_sdk::prelude::*;

use crate::agents::Definition;
use crate::settings::ModelSettings;

/// What is `None` follows the parent.
pub struct Choice {
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
}

/// Takes the first of the call, the agent's override, its file and the default.
pub fn choose(agent: &Definition, asked: Option<&str>) -> Result<Choice> {
    let settings: ModelSettings = env::setting("subagents")?;
    let own = settings.agent_overrides.get(&agent.name).cloned().unwrap_or_default();
    let configured = own.model.as_ref().or(agent.model.as_ref()).or(settings.default_model.as_ref());
    let name = asked.or(configured.map(String::as_str)).unwrap_or("inherit");

    // An id may have a colon of its own, as in `qwen3:8b`.
    let suffixed = name.rsplit_once(':').and_then(|(id, level)| Some((id, Some(level.parse().ok()?))));
    let (name, suffix) = suffixed.unwrap_or((name, None));
    let thinking = if asked.is_some() { suffix.or(own.thinking) } else { own.thinking.or(suffix) };
    let model = (name != "inherit").then(|| find(name)).transpose()?;
    Ok(Choice { model, thinking: thinking.or(agent.thinking) })
}

fn find(name: &str) -> Result<String> {
    let mut models = model::list(Filter::Available);
    if models.iter().any(|model| model.full_id() == name) {
        return Ok(name.to_owned());
    }
    let same_id: Vec<_> = models.iter().filter(|model| model.id == name).map(Model::full_id).collect();
    match &same_id[..] {
        [only] => Ok(only.clone()),
        [] => {
            let distance = |text: &str| strsim::levenshtein(text, name);
            models.sort_by_cached_key(|model| distance(&model.id).min(distance(&model.full_id())));
            let nearest: Vec<_> = models.iter().take(5).map(Model::full_id).collect();
            bail!("No model that you can use is named `{name}`. The nearest are: {}.", nearest.join(", "))
        }
        several => bail!("Several providers have `{name}`. Name one of: {}.", several.join(", ")),
    }
}
