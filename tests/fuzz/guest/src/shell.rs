//! Defender's reading of shell text, variables in `mcp.json`, and the switch in a skill's front matter.

use pi_sdk::testing::FakeHost;

use crate::defender::{self, Options, Script};
use crate::{front_matter, variables};

/// Ways to run a command, which stands as it is for `@`, and as one quoted word for `%`.
const DISGUISES: [&str; 20] = [
    "sh -c %",
    "bash -lc %",
    "eval %",
    "echo % | sh",
    "sh <<< %",
    "sudo -u root sh -c %",
    "env A=b nice -n 1 sh -c %",
    "timeout 5 xargs sh -c %",
    "find . -exec sh -c % ';'",
    "trap % EXIT",
    "echo $( @ )",
    "a=\"$( @ )\"",
    "cat <( @ )",
    "( @ )",
    "{ @; }",
    "true && @",
    "if true; then @; fi",
    "for a in b; do @; done",
    "case a in (a) @;; esac",
    "f() { @; }; f",
];

/// Gives the input to each parser.
pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for command in read(&text).commands {
        let options = Options::anywhere(&command.arguments, "o output");
        assert!(options.operands.len() <= command.arguments.len());
    }
    disguised_command(&text);
    variables(&text);
    switch(&text);
}

fn read(text: &str) -> Script {
    defender::read(text, "/project".as_ref(), "/home".as_ref())
}

/// A command is found with its exact argument under any three disguises, or else the user is asked.
fn disguised_command(argument: &str) {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut text = format!("wanted {}", quoted(argument));
    for choice in argument.bytes().take(3) {
        let disguise = DISGUISES[usize::from(choice) % DISGUISES.len()];
        text = if disguise.contains('@') {
            disguise.replace('@', &text)
        } else {
            disguise.replace('%', &quoted(&text))
        };
    }
    let script = read(&text);
    let is_found = script.commands.iter().any(|command| command.text() == format!("wanted {argument}"));
    assert!(is_found || !script.doubts.is_empty(), "{text}\n{script:#?}");
}

/// With no variable set, expanding only takes text away, and exactly when one is required.
fn variables(text: &str) {
    let _host = FakeHost::new(|_| {});
    let expanded = variables::expand(text).unwrap();
    match variables::expand_required(text) {
        Ok(same) => assert_eq!([same, expanded], [text, text]),
        Err(_) => assert!(expanded.len() < text.len()),
    }
}

/// A switch reads as it was set, and setting it changes or adds one line.
fn switch(text: &str) {
    let Some(on) = front_matter::set(text, "key", true) else { return };
    assert_eq!(front_matter::value(&on, "key"), Some("true"));
    assert_eq!(front_matter::set(&on, "key", false), front_matter::set(text, "key", false));
    let old_lines: Vec<_> = text.lines().collect();
    assert!(on.lines().filter(|line| !old_lines.contains(line)).count() <= 1);
}
