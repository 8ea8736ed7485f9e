//! Syntax highlighting in the theme's colours.

use std::path::Path;
use std::sync::LazyLock;

use pi_protocol::theme::Token;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::context::Context;
use crate::text::Line;

/// Past these, code is left plain: highlighting it would hold up a frame.
const MAX_LINES: usize = 2_000;
const MAX_LINE_BYTES: usize = 1_000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// Scope prefixes and their colours. The first match wins.
static TOKENS: LazyLock<Vec<(Scope, Token)>> = LazyLock::new(|| {
    let groups = [
        ("comment punctuation.definition.comment", Token::SyntaxComment),
        ("string punctuation.definition.string", Token::SyntaxString),
        ("markup.inserted punctuation.definition.inserted", Token::ToolDiffAdded),
        ("markup.deleted punctuation.definition.deleted", Token::ToolDiffRemoved),
        ("markup.heading", Token::MdHeading),
        ("constant", Token::SyntaxNumber),
        ("keyword.operator", Token::SyntaxOperator),
        ("keyword storage entity.name.tag variable.language", Token::SyntaxKeyword),
        ("entity.name.function support.function support.macro variable.function", Token::SyntaxFunction),
        ("entity.name entity.other.inherited-class support.type support.class", Token::SyntaxType),
        ("variable.parameter entity.other.attribute-name meta.mapping.key", Token::SyntaxVariable),
        ("punctuation", Token::SyntaxPunctuation),
    ];
    let scopes = |(names, token): (&'static str, Token)| {
        names.split(' ').filter_map(move |name| Some((Scope::new(name).ok()?, token)))
    };
    groups.into_iter().flat_map(scopes).collect()
});

/// Highlights the lines of one piece of code, in order.
#[derive(Clone, Default)]
pub struct Highlighter {
    state: Option<(ParseState, ScopeStack)>,
    lines: usize,
}

impl Highlighter {
    /// For a fence's info string, such as `rust` or `js title=a.js`.
    pub fn for_language(info: &str) -> Self {
        let name = match info.split([' ', ',', ':', '{']).next().unwrap_or_default() {
            "" | "text" | "txt" => return Self::default(),
            "shell" | "console" => "bash",
            "jsx" => "tsx",
            "jsonc" => "json",
            "csharp" => "cs",
            "golang" => "go",
            name => name,
        };
        let state =
            SYNTAXES.find_syntax_by_token(name).map(|syntax| (ParseState::new(syntax), ScopeStack::new()));
        Self { state, lines: 0 }
    }

    pub fn for_path(path: &str) -> Self {
        let path = Path::new(path);
        Self::for_language(&path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy())
    }

    /// The next line. Code in no known language takes the colour of `fallback`.
    pub fn line(&mut self, text: &str, fallback: Token, context: &Context) -> Line {
        self.lines += 1;
        let is_cheap = self.lines <= MAX_LINES && text.len() <= MAX_LINE_BYTES;
        is_cheap.then(|| self.parse(text, context)).flatten().unwrap_or_else(|| context.line(text, fallback))
    }

    fn parse(&mut self, text: &str, context: &Context) -> Option<Line> {
        let (state, stack) = self.state.as_mut()?;
        let text = format!("{text}\n");
        let operations = state.parse_line(&text, &SYNTAXES).ok()?;
        let token_of = |scope: &Scope| TOKENS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        let mut line = Line::default();
        for (region, operation) in ScopeRegionIterator::new(&operations, &text) {
            stack.apply(operation).ok()?;
            let region = region.trim_end_matches('\n');
            if !region.is_empty() {
                let token =
                    stack.as_slice().iter().rev().find_map(token_of).map_or(Token::Text, |(_, token)| *token);
                line.push(region, context.fg(token));
            }
        }
        Some(line)
    }
}
