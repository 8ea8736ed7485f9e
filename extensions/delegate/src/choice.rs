//! Which model a child gets.

use std::path::Path;

use pi_sdk::prelude::*;

pub struct Choice {
    /// `None` for the parent's.
    pub model: Option<String>,
    /// A line for each configured model that was passed over.
    pub notes: String,
}

#[derive(Default, Deserialize)]
struct Config {
    model: Option<String>,
}

/// A model that the call names must exist. A configured one that doesn't gives way to the next.
pub fn choose(named: Option<&str>, cwd: &Path) -> Result<Choice> {
    let mut notes = String::new();
    if let Some(name) = named {
        return Ok(Choice { model: Some(resolve(name)?), notes });
    }
    let sources = [(".pi/delegate.json", project_config(cwd)), ("delegate.model", env::setting("delegate"))];
    for (source, config) in sources {
        match config.and_then(|config| config.model.as_deref().map(resolve).transpose()) {
            Ok(None) => {}
            Ok(model) => return Ok(Choice { model, notes }),
            Err(error) => notes += &format!("Note: {source} was ignored. {error:#}\n"),
        }
    }
    Ok(Choice { model: None, notes })
}

fn project_config(cwd: &Path) -> Result<Config> {
    let (info, path) = (env::info(), cwd.join(".pi/delegate.json"));
    // Another folder's file counts only if the user has granted it.
    let is_readable = cwd == info.cwd || env::is_granted(&format!("read:{}", path.display()));
    if !info.project_trusted || !is_readable {
        return Ok(Config::default());
    }
    Ok(config::read(path)?.unwrap_or_default())
}

fn resolve(name: &str) -> Result<String> {
    let models = model::list(model::Filter::Available);
    let found =
        models.iter().find(|it| it.full_id() == name).or_else(|| models.iter().find(|it| it.id == name));
    found
        .map(model::Model::full_id)
        .with_context(|| format!("The model {name} is unknown, or has no credential."))
}
