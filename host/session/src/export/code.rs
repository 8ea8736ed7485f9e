//! Highlighted code and diffs.

use std::{
    cell::{Cell, LazyCell},
    path::Path,
};

use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet},
};

use super::escape::Text;

/// Highlighting is slow enough that a huge session would take minutes. Code past this much is left plain.
const HIGHLIGHTED_BYTES: usize = 4 << 20;
/// Some grammars take quadratic time over one line, as in minified code.
const MAX_LINE_BYTES: usize = 2000;

/// Scopes and their CSS classes. The first that fits wins.
const CLASSES: [(&str, &str); 12] = [
    ("comment", "comment"),
    ("string", "string"),
    ("constant", "constant"),
    ("keyword", "keyword"),
    ("storage", "keyword"),
    ("entity.name.function", "function"),
    ("support.function", "function"),
    ("variable.function", "function"),
    ("entity", "type"),
    ("support", "type"),
    ("markup.inserted", "added"),
    ("markup.deleted", "removed"),
];

pub struct Highlighter {
    syntaxes: LazyCell<SyntaxSet>,
    classes: Vec<(Scope, &'static str)>,
    budget: Cell<usize>,
}

impl Highlighter {
    pub fn new() -> Self {
        Self {
            syntaxes: LazyCell::new(two_face::syntax::extra_newlines),
            classes: CLASSES
                .iter()
                .filter_map(|&(scope, class)| Some((Scope::new(scope).ok()?, class)))
                .collect(),
            budget: Cell::new(HIGHLIGHTED_BYTES),
        }
    }

    /// A `<pre>` element. `language` is the name of a language or of a file.
    pub fn block(&self, code: &str, language: &str) -> String {
        let highlighted = self.syntax(language).and_then(|syntax| self.spans(code, syntax));
        format!("<pre><code>{}</code></pre>", highlighted.unwrap_or_else(|| Text(code).to_string()))
    }

    fn syntax(&self, language: &str) -> Option<&SyntaxReference> {
        let path = Path::new(language);
        let mut names = [path.file_name(), path.extension()].into_iter().flatten();
        names.find_map(|name| self.syntaxes.find_syntax_by_token(name.to_str()?))
    }

    fn spans(&self, code: &str, syntax: &SyntaxReference) -> Option<String> {
        if code.lines().any(|line| line.len() > MAX_LINE_BYTES) {
            return None;
        }
        self.budget.set(self.budget.get().checked_sub(code.len())?);
        let (mut parser, mut stack) = (ParseState::new(syntax), ScopeStack::new());
        let mut runs: Vec<(Option<&str>, String)> = Vec::new();
        for line in code.split_inclusive('\n') {
            let operations = parser.parse_line(line, &self.syntaxes).ok()?;
            for (text, operation) in ScopeRegionIterator::new(&operations, line) {
                stack.apply(operation).ok()?;
                let class = self.class_of(&stack);
                match runs.last_mut() {
                    _ if text.is_empty() => {}
                    Some((last, run)) if *last == class => run.push_str(text),
                    _ => runs.push((class, text.into())),
                }
            }
        }
        Some(runs.iter().map(|(class, run)| span(*class, run)).collect())
    }

    fn class_of(&self, stack: &ScopeStack) -> Option<&'static str> {
        let class = |scope: &Scope| self.classes.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        stack.as_slice().iter().rev().find_map(class).map(|&(_, class)| class)
    }
}

/// A `<pre>` element for the `diff` of an edit's details.
pub fn diff(diff: &str) -> String {
    let class = |line: &str| match line.as_bytes().first() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        _ => "same",
    };
    let lines: String = diff.split_inclusive('\n').map(|line| span(Some(class(line)), line)).collect();
    format!(r#"<pre class="diff"><code>{lines}</code></pre>"#)
}

fn span(class: Option<&str>, text: &str) -> String {
    class.map_or_else(
        || Text(text).to_string(),
        |class| format!(r#"<span class="{class}">{}</span>"#, Text(text)),
    )
}
