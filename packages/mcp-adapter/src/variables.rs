//! `${NAME}`, `$env:NAME` and `~` in the configuration.

use pi_sdk::prelude::*;

/// Expands variables. One that isn't set is empty.
pub fn expand(text: &str) -> Result<String> {
    replace(text, |name| Ok(env::var(name)?.unwrap_or_default()))
}

/// Expands variables that a request can't do without.
pub fn expand_required(text: &str) -> Result<String> {
    replace(text, required)
}

pub fn required(name: &str) -> Result<String> {
    env::var(name)?.with_context(|| format!("the variable {name} is not set"))
}

/// Expands variables and a leading `~`.
pub fn expand_path(text: &str) -> Result<String> {
    match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => Ok(format!("{}{}", env::info().home.display(), expand(rest)?)),
        None => expand(text),
    }
}

fn replace(text: &str, value_of: impl Fn(&str) -> Result<String>) -> Result<String> {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match leading_name(piece) {
            Some((name, rest)) => expanded.extend([&value_of(name)?, rest]),
            None => expanded.extend(["$", piece]),
        }
    }
    Ok(expanded)
}

/// Splits what follows a `$` into a variable's name and the rest.
fn leading_name(piece: &str) -> Option<(&str, &str)> {
    let is_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let (name, rest) = match piece.strip_prefix("env:") {
        Some(bare) => bare.split_at(bare.find(|character| !is_name(character)).unwrap_or(bare.len())),
        None => piece.strip_prefix('{')?.split_once('}')?,
    };
    (!name.is_empty() && name.chars().all(is_name)).then_some((name, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_two_forms_are_variables() -> Result<()> {
        let expanded = replace("${A}/$env:B_1-$C ${no name} $${D}$", |name| Ok(format!("<${name}>")))?;
        assert_eq!(expanded, "<$A>/<$B_1>-$C ${no name} $<$D>$");
        Ok(())
    }
}
