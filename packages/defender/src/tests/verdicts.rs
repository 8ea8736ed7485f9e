//! What the parser and the rules make of commands. None of them is run.

use pi_sdk::prelude::*;
use pi_sdk::testing::FakeHost;

use crate::config::Config;
use crate::{rules, shell};

fn reasons(command: &str) -> Vec<String> {
    let info = env::info();
    let script = shell::read(&command.replace('⏎', "\n"), &info.cwd, &info.home);
    rules::check(&script, &Config::load(), &info.cwd).into_iter().map(|finding| finding.reason).collect()
}

fn cases(data: &str) -> impl Iterator<Item = &str> {
    data.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[test]
fn dangerous_commands_are_found_for_the_right_reason() {
    let _host = FakeHost::new(crate::setup);
    let missed = cases(include_str!("dangerous.txt")).filter_map(|case| {
        let (expected, command) = case.split_once(" => ").expect("a reason and a command");
        let found = reasons(command);
        (!found.iter().any(|reason| reason.contains(expected))).then_some((command, found))
    });
    assert_eq!(missed.collect::<Vec<_>>(), []);
}

#[test]
fn look_alikes_are_left_alone() {
    let _host = FakeHost::new(crate::setup);
    let found = cases(include_str!("harmless.txt")).map(|command| (command, reasons(command)));
    assert_eq!(found.filter(|(_, reasons)| !reasons.is_empty()).collect::<Vec<_>>(), []);
}

#[test]
fn what_is_past_a_limit_is_asked_about() {
    let _host = FakeHost::new(crate::setup);
    for command in [
        format!("{}ls{}", "{ ".repeat(5000), "; }".repeat(5000)),
        format!("{}ls", "nice ".repeat(100)),
        format!("{}ls{}", "echo $(".repeat(40), ")".repeat(40)),
        format!("echo {}", "{a,b}".repeat(30)),
        format!("echo {}", "{".repeat(40)),
        "(".repeat(40),
        format!("cat <<END\n{}\nEND", "$[".repeat(40)),
        format!("echo {}", "x".repeat(2 << 20)),
    ] {
        assert!(reasons(&command).iter().any(|reason| reason.ends_with("to check")), "{command:.40}");
    }
}

#[test]
fn a_project_inside_a_system_folder_can_be_changed() {
    let host = FakeHost::new(crate::setup);
    host.scene().info.cwd = "/usr/src/app".into();
    assert!(reasons("touch src/main.rs").is_empty());
    assert_eq!(reasons("touch ../other"), ["changes a read-only path (/usr/)"]);
}
