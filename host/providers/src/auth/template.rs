//! Values in configuration that name variables (`$NAME`, `${NAME}`) or a command (`!command`).

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);

/// The variables that a provider sees. By default, none.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    stored: HashMap<String, String>,
    sees_process: bool,
}

impl Variables {
    /// The `env` of a stored credential, over the process's own.
    pub fn over_process(stored: HashMap<String, String>) -> Self {
        Self { stored, sees_process: true }
    }

    #[cfg(test)]
    pub fn only(stored: HashMap<String, String>) -> Self {
        Self { stored, sees_process: false }
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let from_process = || std::env::var(name).ok().filter(|_| self.sees_process);
        self.stored(name).or_else(from_process).filter(|value| !value.trim().is_empty())
    }

    pub fn stored(&self, name: &str) -> Option<String> {
        self.stored.get(name).filter(|value| !value.is_empty()).cloned()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Template<'a>(pub &'a str);

enum Part<'a> {
    Text(&'a str),
    Variable(&'a str),
}

impl<'a> Template<'a> {
    pub fn command(self) -> Option<&'a str> {
        self.0.strip_prefix('!')
    }

    pub fn variables(self) -> impl Iterator<Item = &'a str> {
        self.parts().filter_map(|part| match part {
            Part::Variable(name) => Some(name),
            Part::Text(_) => None,
        })
    }

    pub fn is_complete(self, variables: &Variables) -> bool {
        self.variables().all(|name| variables.get(name).is_some())
    }

    /// The value, or the end of a sentence that says why there is none. That never quotes a command,
    /// which may hold a secret.
    pub async fn resolve(self, variables: &Variables) -> Result<String, String> {
        if let Some(command) = self.command() {
            return run(command).await;
        }
        let value = |part| match part {
            Part::Text(text) => Ok(text.to_owned()),
            Part::Variable(name) => {
                variables.get(name).ok_or_else(|| format!("needs the variable {name}, which is not set"))
            }
        };
        self.parts().map(value).collect()
    }

    fn parts(self) -> impl Iterator<Item = Part<'a>> {
        let mut rest = if self.command().is_some() { "" } else { self.0 };
        std::iter::from_fn(move || {
            let (part, length) = first_part(rest)?;
            rest = &rest[length..];
            Some(part)
        })
    }
}

/// The part that `text` starts with, and its length.
fn first_part(text: &str) -> Option<(Part<'_>, usize)> {
    let Some(after) = text.strip_prefix('$') else {
        let length = text.find('$').unwrap_or(text.len());
        return (length > 0).then_some((Part::Text(&text[..length]), length));
    };
    let braced = after.strip_prefix('{').map(|inside| (leading_name(inside), inside));
    Some(match braced {
        Some((name, inside)) if !name.is_empty() && inside[name.len()..].starts_with('}') => {
            (Part::Variable(name), name.len() + 3)
        }
        _ if after.starts_with(['$', '!']) => (Part::Text(&after[..1]), 2),
        _ => match leading_name(after) {
            "" => (Part::Text("$"), 1),
            name => (Part::Variable(name), name.len() + 1),
        },
    })
}

fn leading_name(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &text[..end] }
}

async fn run(command: &str) -> Result<String, String> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut child = tokio::process::Command::new(shell);
    let output = child.args([flag, command]).stdin(Stdio::null()).kill_on_drop(true).output();
    let problem = match tokio::time::timeout(COMMAND_TIMEOUT, output).await {
        Err(_) => format!("took longer than {} s", COMMAND_TIMEOUT.as_secs()),
        Ok(Err(error)) => format!("could not start: {error}"),
        Ok(Ok(output)) if !output.status.success() => format!("failed ({})", output.status),
        Ok(Ok(output)) if output.stdout.trim_ascii().is_empty() => "printed nothing".into(),
        Ok(Ok(output)) => return Ok(String::from_utf8_lossy(output.stdout.trim_ascii()).into_owned()),
    };
    Err(format!("comes from a command that {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn resolved(text: &str) -> Result<String, String> {
        let stored = HashMap::from([("A".into(), "$B".into()), ("B_2".into(), "b".into())]);
        Template(text).resolve(&Variables::only(stored)).await
    }

    #[tokio::test]
    async fn variables_are_filled_once_and_escapes_stay_text() {
        assert_eq!(
            resolved("$A-${B_2}x $$A $!x $1 ${} ${a b} é$").await.unwrap(),
            "$B-bx $A !x $1 ${} ${a b} é$"
        );
        assert_eq!(resolved("$PATH").await.unwrap_err(), "needs the variable PATH, which is not set");
    }

    #[tokio::test]
    async fn a_command_gives_its_output_or_a_reason_that_does_not_quote_it() {
        assert_eq!(resolved("!echo ' key '").await.unwrap(), "key");
        let problem = resolved("!echo secret; exit 3").await.unwrap_err();
        assert!(problem.contains('3') && !problem.contains("secret"), "{problem}");
    }
}
