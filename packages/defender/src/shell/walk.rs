//! Visits every place where the grammar allows a command.

use std::path::{Path, PathBuf};

use brush_parser::Parser;
use brush_parser::ast::{
    self, AssignmentValue, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, RedirectList,
};

use super::{Access, FileUse, Finding, Input, Script, Word, word};

/// How deep commands may nest in one another.
const MAX_DEPTH: usize = 32;
/// The parser recurses, and backtracks, at each open bracket.
const MAX_OPEN_BRACKETS: usize = 16;
const MAX_BYTES: usize = 1 << 20;

/// What stands for a process substitution among a command's arguments.
pub const SUBSTITUTED_FILE: &str = "<(…)";

pub struct Walker<'a> {
    pub found: Script,
    pub home: &'a Path,
    pub cwd: PathBuf,
    /// Where `cd -` and `popd` lead.
    pub earlier_folders: Vec<PathBuf>,
    /// The functions whose bodies are being walked.
    functions: Vec<String>,
    /// The text that the parser's positions refer to.
    source: String,
    depth: usize,
}

impl<'a> Walker<'a> {
    pub fn new(cwd: &Path, home: &'a Path) -> Self {
        Self {
            found: Script::default(),
            home,
            cwd: cwd.to_owned(),
            earlier_folders: Vec::new(),
            functions: Vec::new(),
            source: String::new(),
            depth: 0,
        }
    }

    pub fn doubt(&mut self, part: &str, reason: &str) {
        self.found.doubts.push(Finding::new(part, reason));
    }

    /// Goes one level deeper, unless that is too deep.
    pub fn nested(&mut self, part: &str, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            return self.doubt(part, "is nested too deeply to check");
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    /// Walks something whose `cd` doesn't outlast it.
    pub fn in_subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.cwd.clone(), self.earlier_folders.clone());
        let outcome = walk(self);
        (self.cwd, self.earlier_folders) = before;
        outcome
    }

    pub fn script(&mut self, text: &str, input: &Input) {
        if text.len() > MAX_BYTES || most_open_brackets(text) > MAX_OPEN_BRACKETS {
            return self.doubt(text, "is too long or too deeply nested to check");
        }
        let Ok(program) = Parser::new(text.as_bytes(), &word::options()).parse_program() else {
            return self.doubt(text, "doesn't parse as shell");
        };
        let outer = std::mem::replace(&mut self.source, text.to_owned());
        program.complete_commands.iter().for_each(|list| self.list(list, input));
        self.source = outer;
    }

    fn list(&mut self, list: &CompoundList, input: &Input) {
        self.nested("a group of commands", |walker| {
            for ast::CompoundListItem(pipelines, separator) in &list.0 {
                for (_, pipeline) in pipelines {
                    if pipeline.seq.len() > 1 || matches!(separator, ast::SeparatorOperator::Async) {
                        pipeline.seq.iter().for_each(|stage| walker.check_forked(stage));
                    }
                    walker.pipeline(&pipeline.seq, input);
                }
            }
        });
    }

    /// Looks at a command that gets a process of its own.
    fn check_forked(&mut self, command: &ast::Command) {
        if let ast::Command::Simple(ast::SimpleCommand { word_or_name: Some(name), .. }) = command
            && self.functions.contains(&name.value)
        {
            self.doubt(&name.value, "starts copies of itself, as a fork bomb does");
        }
    }

    fn pipeline(&mut self, stages: &[ast::Command], input: &Input) {
        if let [only] = stages {
            self.command(only, input.clone());
            return;
        }
        let (mut input, mut texts) = (input.clone(), Vec::new());
        for stage in stages {
            let before = self.found.commands.len();
            input = self.in_subshell(|walker| walker.command(stage, input));
            texts.extend(self.found.commands[before..].last().map(|command| command.text()));
        }
        self.found.pipelines.push(texts.join(" | "));
    }

    /// Returns what the next stage of a pipeline would read.
    fn command(&mut self, command: &ast::Command, mut input: Input) -> Input {
        match command {
            ast::Command::Simple(simple) => return self.simple(simple, input),
            ast::Command::Compound(compound, redirects) => {
                self.redirects(redirects, &mut input);
                self.compound(compound, &input);
            }
            ast::Command::Function(function) => {
                self.redirects(&function.body.1, &mut input);
                self.functions.push(function.fname.value.clone());
                self.in_subshell(|walker| walker.compound(&function.body.0, &input));
                self.functions.pop();
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects, &mut input);
                self.test(&test.expr);
            }
        }
        Input::Computed
    }

    fn compound(&mut self, compound: &CompoundCommand, input: &Input) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list, input),
            CompoundCommand::Subshell(group) => self.in_subshell(|walker| walker.list(&group.list, input)),
            CompoundCommand::Coprocess(coprocess) => drop(self.command(&coprocess.body, Input::Computed)),
            CompoundCommand::Arithmetic(arithmetic) => self.arithmetic(arithmetic),
            CompoundCommand::ArithmeticForClause(clause) => {
                for expression in [&clause.initializer, &clause.condition, &clause.updater] {
                    expression.iter().for_each(|expression| drop(self.document(&expression.value)));
                }
                self.list(&clause.body.list, input);
            }
            CompoundCommand::ForClause(clause) => {
                clause.values.iter().flatten().for_each(|value| self.value(&value.value));
                self.list(&clause.body.list, input);
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0, input);
                self.list(&clause.1.list, input);
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition, input);
                self.list(&clause.then, input);
                for branch in clause.elses.iter().flatten() {
                    branch.condition.iter().chain([&branch.body]).for_each(|list| self.list(list, input));
                }
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|pattern| drop(self.word(&pattern.value)));
                    case.cmd.iter().for_each(|list| self.list(list, input));
                }
            }
        }
    }

    /// The parser takes `( (x) )` for arithmetic too, where bash runs `x`.
    fn arithmetic(&mut self, command: &ast::ArithmeticCommand) {
        let written: String =
            self.source.chars().skip(command.loc.start.index).take(command.loc.length()).collect();
        if written.starts_with("((") && written.ends_with("))") {
            self.document(&written);
        } else {
            self.doubt(&written, "may be arithmetic or a command");
        }
    }

    fn test(&mut self, expression: &ExtendedTestExpr) {
        match expression {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left);
                self.test(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, operand) => drop(self.word(&operand.value)),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.word(&left.value);
                self.word(&right.value);
            }
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand, mut input: Input) -> Input {
        let name = command.word_or_name.clone().map(Item::Word);
        let (prefix, suffix) = (command.prefix.iter(), command.suffix.iter());
        let (mut words, mut redirected) = (Vec::new(), false);
        for item in prefix.flat_map(|it| &it.0).chain(&name).chain(suffix.flat_map(|it| &it.0)) {
            match item {
                Item::Word(word) => words.extend(self.words(&word.value)),
                Item::AssignmentWord(assignment, word) => match &assignment.value {
                    AssignmentValue::Array(items) => items.iter().for_each(|(_, it)| self.value(&it.value)),
                    AssignmentValue::Scalar(value) if words.is_empty() => self.value(&value.value),
                    AssignmentValue::Scalar(value) => {
                        let name = word.value.strip_suffix(&value.value).unwrap_or_default();
                        let value = self.word(&value.value);
                        let text = format!("{name}{}", value.text);
                        words.push(if value.is_known() { Word::literal(text) } else { Word::unknown(text) });
                    }
                },
                Item::IoRedirect(redirect) => {
                    redirected = true;
                    self.redirect(redirect, &mut input);
                }
                Item::ProcessSubstitution(kind, group) => {
                    self.substitute(kind, group);
                    words.push(Word::unknown(SUBSTITUTED_FILE));
                }
            }
        }
        if words.is_empty() && redirected {
            words.push(Word::literal(":"));
        }
        self.run(&words, input)
    }

    /// A variable that is given a secret's path is as good as a read of it.
    fn value(&mut self, source: &str) {
        for word in self.words(source) {
            self.found.files.push(FileUse::new(Access::Read, &word, &self.cwd));
        }
    }

    fn substitute(&mut self, kind: &ast::ProcessSubstitutionKind, group: &ast::SubshellCommand) {
        let is_fed = matches!(kind, ast::ProcessSubstitutionKind::Write);
        let input = if is_fed { Input::Computed } else { Input::File };
        self.in_subshell(|walker| walker.list(&group.list, &input));
    }

    fn redirects(&mut self, redirects: &Option<RedirectList>, input: &mut Input) {
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect, input));
    }

    fn redirect(&mut self, redirect: &IoRedirect, input: &mut Input) {
        let (descriptor, source) = match redirect {
            IoRedirect::HereString(descriptor, word) => (descriptor, Input::Text(self.word(&word.value))),
            IoRedirect::HereDocument(descriptor, here) => {
                let body = &here.doc.value;
                let text = if here.requires_expansion { self.document(body) } else { Word::literal(body) };
                (descriptor, Input::Text(text))
            }
            IoRedirect::OutputAndError(word, _) => return self.open(Access::Write, &word.value),
            IoRedirect::File(descriptor, kind, target) => {
                let reads = matches!(kind, IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput);
                let source = match target {
                    IoFileRedirectTarget::Fd(_) => return,
                    IoFileRedirectTarget::Duplicate(word) if names_descriptor(&word.value) => return,
                    IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word) => {
                        self.open(if reads { Access::Read } else { Access::Write }, &word.value);
                        Input::File
                    }
                    IoFileRedirectTarget::ProcessSubstitution(kind, group) => {
                        self.substitute(kind, group);
                        Input::Computed
                    }
                };
                if !reads {
                    return;
                }
                (descriptor, source)
            }
        };
        if descriptor.unwrap_or(0) == 0 {
            *input = source;
        }
    }

    fn open(&mut self, access: Access, source: &str) {
        for word in self.words(source) {
            self.found.files.push(FileUse::new(access, &word, &self.cwd));
        }
    }
}

fn names_descriptor(target: &str) -> bool {
    target.chars().all(|character| character.is_ascii_digit() || character == '-')
}

pub fn most_open_brackets(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |open, byte| {
        match byte {
            b'(' | b'{' => *open += 1,
            b')' | b'}' => *open = open.saturating_sub(1),
            _ => {}
        }
        Some(*open)
    });
    depths.max().unwrap_or(0)
}
