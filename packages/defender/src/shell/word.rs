//! Expands words as far as is possible without running anything.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, TildeExpr, WordPiece,
    WordPieceWithSource,
};

use super::Input;
use super::walk::{Walker, most_open_brackets};

/// The most words that braces may make of one.
const MAX_ALTERNATIVES: usize = 1024;
/// Within a word, each open bracket doubles the parser's work, or worse.
const MAX_OPEN_BRACKETS: usize = 10;

/// A word with its quoting removed. An expansion whose value is unknown stays as it was written.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    /// Whether it has a wildcard outside quotes.
    pub is_glob: bool,
    /// Where the last unknown expansion ends; 0 if there is none.
    unknown_until: usize,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { unknown_until: text.len(), text, is_glob: false }
    }

    /// The words with spaces between, as `eval` and `echo` join them.
    pub fn join(words: &[Self]) -> Self {
        let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        if words.iter().all(Self::is_known) { Self::literal(text) } else { Self::unknown(text) }
    }

    pub fn is_known(&self) -> bool {
        self.unknown_until == 0
    }

    /// What follows its first bytes.
    pub fn after(&self, bytes: usize) -> Self {
        let unknown_until = self.unknown_until.saturating_sub(bytes);
        Self { text: self.text[bytes..].to_owned(), is_glob: self.is_glob, unknown_until }
    }

    /// What follows its last slash.
    pub fn base_name(&self) -> Self {
        self.after(self.text.rfind('/').map_or(0, |at| at + 1))
    }

    fn push_unknown(&mut self, source: &str) {
        self.text += source;
        self.unknown_until = self.text.len();
    }
}

impl Walker<'_> {
    /// The words that one becomes, once its braces are expanded.
    pub fn words(&mut self, source: &str) -> Vec<Word> {
        if let Some(body) = quoted_document(source) {
            return vec![Word::literal(body)];
        }
        let may_have_braces = source.contains('{') && !is_tangled(source);
        let braces = may_have_braces.then(|| word::parse_brace_expansions(source, &options()));
        let Some(Ok(Some(parts))) = braces else { return vec![self.word(source)] };
        let Some(sources) = alternatives(&parts) else {
            self.doubt(source, "expands to too many words to check");
            return vec![Word::unknown(source)];
        };
        sources.iter().filter(|source| !source.is_empty()).map(|source| self.word(source)).collect()
    }

    /// Expands a word, and walks the commands that are substituted into it.
    pub fn word(&mut self, source: &str) -> Word {
        if is_tangled(source) {
            self.doubt(source, "is nested too deeply to check");
            return Word::unknown(source);
        }
        self.expand(source, word::parse(source, &options()).ok(), false)
    }

    /// Like [`Self::word`], for text in which quotes are ordinary characters.
    pub fn document(&mut self, source: &str) -> Word {
        if source.contains('$') && is_tangled(source) {
            return self.word(source);
        }
        self.expand(source, word::parse_heredoc(source, &options()).ok(), true)
    }

    fn expand(&mut self, source: &str, pieces: Option<Vec<WordPieceWithSource>>, quoted: bool) -> Word {
        let Some(pieces) = pieces else {
            self.doubt(source, "doesn't parse as shell");
            return Word::unknown(source);
        };
        let mut word = Word::default();
        self.add_pieces(&mut word, source, &pieces, quoted);
        word
    }

    fn add_pieces(&mut self, word: &mut Word, source: &str, pieces: &[WordPieceWithSource], quoted: bool) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index).unwrap_or(source);
            match piece {
                WordPiece::Text(text) => {
                    word.is_glob |= !quoted && (text.contains(['*', '?']) || has_class(text));
                    word.text += text;
                }
                WordPiece::SingleQuotedText(text) => word.text += text,
                WordPiece::EscapeSequence(text) => word.text += text.strip_prefix('\\').unwrap_or(text),
                WordPiece::AnsiCQuotedText(text) => match unescape(text) {
                    Some(text) => word.text += &text,
                    None => word.push_unknown(written),
                },
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.add_pieces(word, source, inner, true);
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => word.text += &self.home.to_string_lossy(),
                WordPiece::TildeExpansion(TildeExpr::WorkingDir) => word.text += &self.cwd.to_string_lossy(),
                WordPiece::TildeExpansion(TildeExpr::UserHome(user)) if self.home.ends_with(user) => {
                    word.text += &self.home.to_string_lossy();
                }
                WordPiece::TildeExpansion(_) => word.push_unknown(written),
                WordPiece::ParameterExpansion(expression) => self.add_parameter(word, expression, written),
                WordPiece::CommandSubstitution(text) | WordPiece::BackquotedCommandSubstitution(text) => {
                    self.in_subshell(|walker| walker.script(text, &Input::File));
                    word.push_unknown(written);
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.nested(written, |walker| drop(walker.document(&expression.value)));
                    word.push_unknown(written);
                }
            }
        }
    }

    fn add_parameter(&mut self, word: &mut Word, expression: &ParameterExpr, written: &str) {
        let name = match expression {
            ParameterExpr::Parameter { parameter: Parameter::Named(name), indirect: false } => name.as_str(),
            _ => "",
        };
        match name {
            "HOME" => word.text += &self.home.to_string_lossy(),
            "PWD" => word.text += &self.cwd.to_string_lossy(),
            _ => {
                // A default value, an index or a pattern may hold a substitution.
                if let Some(inner) = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
                    self.nested(written, |walker| drop(walker.document(inner)));
                }
                word.push_unknown(written);
            }
        }
    }
}

pub fn options() -> ParserOptions {
    ParserOptions::default()
}

/// The body of a word that is exactly `"$(cat <<'END' … END)"`, as commit messages are often written.
/// The parser would end the substitution at a lone `)` in it.
fn quoted_document(source: &str) -> Option<&str> {
    let (end, rest) = source.strip_prefix("\"$(cat <<'")?.split_once("'\n")?;
    let (body, after) = rest.split_once(&format!("\n{end}\n"))?;
    let is_whole = end.chars().all(char::is_alphanumeric) && body.lines().all(|line| line != end);
    (is_whole && after.trim_start() == ")\"").then_some(body)
}

/// Whether the brackets outside single quotes nest too deeply to parse in good time.
fn is_tangled(source: &str) -> bool {
    let unquoted: String = source.split('\'').step_by(2).collect();
    most_open_brackets(&unquoted.replace('[', "(").replace(']', ")")) > MAX_OPEN_BRACKETS
}

fn has_class(text: &str) -> bool {
    text.split_once('[').is_some_and(|(_, rest)| rest.contains(']'))
}

/// Decodes the plain escapes of `$'…'`. Any other makes the text unknown.
fn unescape(text: &str) -> Option<String> {
    let mut characters = text.chars();
    let mut decoded = String::new();
    while let Some(character) = characters.next() {
        decoded.push(match character {
            '\\' => match characters.next()? {
                'n' => '\n',
                't' => '\t',
                plain @ ('\\' | '\'' | '"') => plain,
                _ => return None,
            },
            _ => character,
        });
    }
    Some(decoded)
}

/// Every way to fill the braces. Of a sequence of numbers, the ends stand for the rest.
fn alternatives(parts: &[BraceExpressionOrText]) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    for part in parts {
        let mut endings = Vec::new();
        match part {
            BraceExpressionOrText::Text(text) => endings.push(text.clone()),
            BraceExpressionOrText::Expr(members) => {
                for member in members {
                    endings.extend(match member {
                        BraceExpressionMember::Child(parts) => alternatives(parts)?,
                        BraceExpressionMember::NumberSequence { start, end, .. } => {
                            vec![start.to_string(), end.to_string()]
                        }
                        BraceExpressionMember::CharSequence { start, end, .. } => {
                            (*start.min(end)..=*start.max(end)).map(String::from).collect()
                        }
                    });
                }
            }
        }
        if words.len() * endings.len() > MAX_ALTERNATIVES {
            return None;
        }
        words = words.iter().flat_map(|word| endings.iter().map(move |end| format!("{word}{end}"))).collect();
    }
    Some(words)
}
