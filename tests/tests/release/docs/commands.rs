//! Every `pi …` and `cargo xtask …` that a page mentions, put to the real parser without being run.

use std::collections::BTreeMap;
use std::fs;

use pi_tests::{World, repository};

use super::{assert_none, commands_in, pages};

/// Code that starts like a command, and is a label on the screen.
const LABELS: [&str; 1] = ["pi asks"];

/// The arguments of each mention of a command, with a page that has it.
fn mentions(command: &[&str]) -> BTreeMap<Vec<String>, String> {
    let mut found = BTreeMap::new();
    for page in pages() {
        // A synopsis is checked with all of its optional parts.
        let spans = page.spans.iter().map(|span| span.replace(['[', ']', '…'], ""));
        let lines = spans.chain(page.examples.concat()).filter(|line| !LABELS.contains(&line.as_str()));
        for words in lines.flat_map(|line| commands_in(&line)) {
            if words.get(..command.len()).is_some_and(|start| start == command) {
                found.insert(words[command.len()..].to_vec(), page.path.display().to_string());
            }
        }
    }
    found
}

/// Puts command lines to `pi` in ways that stop it once it has parsed them.
struct Checker {
    world: World,
    help: String,
}

impl Checker {
    fn new() -> Self {
        let world = World::new();
        let help = world.pi(["--help"]).run().success().stdout;
        Self { world, help }
    }

    fn problem(&self, arguments: &[String]) -> Option<String> {
        let arguments = Vec::from_iter(arguments.iter().map(String::as_str).take_while(|word| *word != "--"));
        let first = *arguments.first()?;
        if first.starts_with(['-', '@']) || first.contains(' ') {
            return self.unknown_flag(&arguments).or_else(|| self.refusal(&arguments, "--version"));
        }
        // The parser would take a mistyped subcommand for a prompt.
        let usage = self.world.pi([first, "--help"]).run().stdout;
        if usage == self.help && !is_placeholder(first) {
            return Some(format!("{first} is not a subcommand"));
        }
        self.refusal(&arguments, "--help")
    }

    /// The parser leaves the long flags that it doesn't know to extensions.
    fn unknown_flag(&self, arguments: &[&str]) -> Option<String> {
        let mut flags =
            arguments.iter().filter(|word| word.starts_with("--")).filter_map(|it| it.split('=').next());
        let unknown = flags.find(|flag| self.help.split_whitespace().all(|word| word != *flag))?;
        Some(format!("{unknown} is not one of pi's flags"))
    }

    fn refusal(&self, arguments: &[&str], stopper: &str) -> Option<String> {
        let first_choices = arguments.iter().filter_map(|word| word.split('|').next());
        let output = self.world.pi(first_choices).arg(stopper).run();
        let value = output.stderr.strip_prefix("error: invalid value '").and_then(|it| it.split('\'').next());
        (output.code != Some(0) && !value.is_some_and(is_placeholder)).then_some(output.stderr)
    }
}

fn is_placeholder(word: &str) -> bool {
    word.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_')
}

#[test]
fn pi_accepts_every_command_line_that_is_mentioned() {
    let checker = Checker::new();
    for wrong in
        ["instal x", "install x --globally", "--prnt hi", "-p hi --mode xml", "ext new x --lang cobol"]
    {
        assert!(checker.problem(&commands_in(wrong)[0]).is_some(), "{wrong} passed the check");
    }
    let mentions = mentions(&["pi"]);
    assert!(mentions.len() > 50, "only {} commands were found", mentions.len());
    assert_none(mentions.iter().filter_map(|(arguments, page)| {
        Some(format!("{page}: pi {}: {}", arguments.join(" "), checker.problem(arguments)?))
    }));
}

#[test]
fn every_task_that_is_mentioned_exists() {
    let source = fs::read_to_string(repository().join("xtask/src/main.rs")).unwrap();
    assert_none(mentions(&["cargo", "xtask"]).iter().filter_map(|(arguments, page)| {
        let task = arguments.first().filter(|task| !is_placeholder(task))?;
        (!source.contains(&format!("\"{task}\" =>"))).then(|| format!("{page}: there is no task {task}"))
    }));
}
