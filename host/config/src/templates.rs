//! Prompt templates: Markdown files that become `/` commands, with pi's argument syntax.

use std::borrow::Cow;
use std::path::PathBuf;

use pi_protocol::SourceInfo;

use crate::frontmatter::Document;
use crate::problems::first_of_each_name;
use crate::{Diagnostic, Error, warning_about};

const MAX_DERIVED_DESCRIPTION_CHARS: usize = 60;
const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// A prompt template.
#[derive(Debug, Clone, PartialEq)]
pub struct Template {
    /// The command, without its slash: the file's name less `.md`.
    pub name: String,
    /// From the front matter, else the first line.
    pub description: String,
    /// What completion shows of its arguments.
    pub argument_hint: Option<String>,
    /// The text, with its placeholders.
    pub content: String,
    /// Its file.
    pub path: PathBuf,
    /// Where it came from.
    pub source_info: SourceInfo,
}

/// Loads these files. The first template of each name wins.
pub fn load(files: &[SourceInfo], diagnostics: &mut Vec<Diagnostic>) -> Vec<Template> {
    let templates = files.iter().filter_map(|file| load_one(file, diagnostics)).collect();
    first_of_each_name("prompt template", templates, |template| (&template.name, &template.path), diagnostics)
}

fn load_one(file: &SourceInfo, diagnostics: &mut Vec<Diagnostic>) -> Option<Template> {
    let path = PathBuf::from(&file.path);
    let document = Document::read(&path, diagnostics)
        .map_err(|error| diagnostics.push(Diagnostic::warning(error)))
        .ok()?;
    if document.body.trim().is_empty() {
        diagnostics.push(warning_about(&path, "skipped: the prompt template has no text"));
        return None;
    }
    Some(Template {
        name: path.file_stem()?.to_string_lossy().into_owned(),
        description: document.text("description").unwrap_or_else(|| opening_words(&document.body)),
        argument_hint: document.text("argument-hint"),
        content: document.body,
        path,
        source_info: file.clone(),
    })
}

fn opening_words(body: &str) -> String {
    let line = body.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    match line.char_indices().nth(MAX_DERIVED_DESCRIPTION_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.to_owned(),
    }
}

/// Expands `/name arguments`. `None` if the text names no template.
pub fn expand(text: &str, templates: &[Template]) -> Option<Result<String, Error>> {
    let command = text.strip_prefix('/')?;
    let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    let template = templates.iter().find(|template| template.name == name)?;
    Some(substitute(&template.content, &split_arguments(arguments)).ok_or_else(|| {
        let limit = MAX_EXPANDED_BYTES >> 20;
        Error::InvalidValue(format!(
            "/{name} expands past the limit of {limit} MiB. Give it shorter arguments."
        ))
    }))
}

/// Splits at white space. A quote counts only at the start of an argument, and only if it is closed.
pub fn split_arguments(text: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (mut argument, after_quote) = take_quoted(rest).unwrap_or((String::new(), rest));
        let (unquoted, after) = after_quote.split_once(char::is_whitespace).unwrap_or((after_quote, ""));
        argument.push_str(unquoted);
        arguments.push(argument);
        rest = after.trim_start();
    }
    arguments
}

fn take_quoted(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = characters.next().filter(|first| matches!(first, '"' | '\''))?;
    let mut quoted = String::new();
    loop {
        match characters.next()? {
            '\\' if characters.as_str().starts_with(quote) => quoted.extend(characters.next()),
            character if character == quote => return Some((quoted, characters.as_str())),
            character => quoted.push(character),
        }
    }
}

/// Fills the placeholders in one pass, so that a `$1` inside an argument stays as it is.
/// `None` if the result would pass the limit.
pub fn substitute(content: &str, arguments: &[String]) -> Option<String> {
    let last_brace = content.rfind('}').unwrap_or(0);
    let mut filled = String::with_capacity(content.len());
    let mut rest = content;
    while let Some((before, after)) = rest.split_once('$') {
        filled.push_str(before);
        let placeholder = match after.strip_prefix('{') {
            // Searching for a brace that isn't there, once for each `${`, would take quadratic time.
            Some(_) if content.len() - after.len() > last_brace => None,
            Some(inside) => braced(inside, arguments),
            None => reference(after, arguments),
        };
        let (value, remainder) = placeholder.unwrap_or(("$".into(), after));
        filled.push_str(&value);
        if filled.len() > MAX_EXPANDED_BYTES {
            return None;
        }
        rest = remainder;
    }
    Some(filled + rest)
}

/// The value of a placeholder, and the text after it.
type Filled<'a> = Option<(Cow<'a, str>, &'a str)>;

/// `1`, `@` or `ARGUMENTS`.
fn reference<'a>(text: &'a str, arguments: &'a [String]) -> Filled<'a> {
    if let Some(rest) = text.strip_prefix('@').or_else(|| text.strip_prefix("ARGUMENTS")) {
        return Some((arguments.join(" ").into(), rest));
    }
    let (position, rest) = number(text)?;
    let argument = position.checked_sub(1).and_then(|index| arguments.get(index));
    Some((argument.map_or("", String::as_str).into(), rest))
}

/// `1:-default}`, `@:-default}`, `@:2}` or `@:2:3}`.
fn braced<'a>(text: &'a str, arguments: &'a [String]) -> Filled<'a> {
    if let Some((start, rest)) = text.strip_prefix("@:").and_then(number) {
        let (length, rest) = rest.strip_prefix(':').and_then(number).unwrap_or((usize::MAX, rest));
        let tail = arguments.get(start.saturating_sub(1)..).unwrap_or_default();
        return Some((tail[..length.min(tail.len())].join(" ").into(), rest.strip_prefix('}')?));
    }
    let (value, rest) = reference(text, arguments)?;
    let (default, rest) = rest.strip_prefix(":-")?.split_once('}')?;
    Some((if value.is_empty() { default.into() } else { value }, rest))
}

fn number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| (digits.parse().unwrap_or(usize::MAX), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_open_only_at_the_start_of_an_argument() {
        for (text, expected) in [
            ("a  \"b c\"\n'd e'f", vec!["a", "b c", "d ef"]),
            ("doesn't 'work", vec!["doesn't", "'work"]),
            (r#""the \"fast\" \path" '' x"#, vec![r#"the "fast" \path"#, "", "x"]),
        ] {
            assert_eq!(split_arguments(text), expected, "{text}");
        }
    }

    #[test]
    fn placeholders_are_filled_once() {
        let arguments = split_arguments("'$2' x y");
        for (content, expected) in [
            ("A=$1 B=$2", "A=$2 B=x"),
            ("$@|$ARGUMENTS|$4|$0|$99999999999999999999999", "$2 x y|$2 x y|||"),
            ("${2:-no} ${4:-a, b} ${@:-none}", "x a, b $2 x y"),
            ("${@:2}|${@:2:1}|${@:0:1}|${@:9}", "x y|x|$2|"),
            ("$ ${1} ${HOME} $$1 ${1:-open", "$ ${1} ${HOME} $$2 ${1:-open"),
        ] {
            assert_eq!(substitute(content, &arguments).unwrap(), expected, "{content}");
        }
    }
}
