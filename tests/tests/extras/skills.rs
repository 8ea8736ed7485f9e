//! skill-visibility, and the prompt templates.

use pi_tests::{Reply, World, assert_contains, assert_lacks, json, key};

use crate::with;

const SKILL: &str = "~/.pi/agent/skills/alpha/SKILL.md";

#[test]
fn hiding_a_skill_changes_one_line_and_reloads() {
    let world = World::answering(|_| Reply::text("Replied."));
    let file = |line: &str| {
        format!("\u{feff}---\r\nname: alpha # mine\r\ndescription: About alpha\r\n{line}---\r\nSteps\r\n")
    };
    world.write(SKILL, file(""));
    world.write(
        "~/.pi/agent/skills/beta/SKILL.md",
        "---\nname: beta\ndescription: B\nuser-invokable: false\n---\n",
    );
    let terminal = with(&world, &["skill-visibility"]).terminal();
    terminal.wait_for("main");
    terminal.submit("/skill-visibility");
    assert_lacks!(terminal.wait_for("alpha: discoverable"), "beta: ");
    terminal.send(key::ENTER);
    terminal.wait_for("alpha: hidden");
    terminal.send(key::ESCAPE);
    terminal.wait_until_gone("alpha: hidden");
    assert_eq!(world.read(SKILL), file("disable-model-invocation: true\r\n"));

    pi_tests::eventually("the skills are reloaded", || {
        let sent = world.model().requests().len();
        terminal.submit("hi");
        world.model().server().wait_for_requests(sent + 1);
        !world.model().last().system().contains("About alpha")
    });
}

#[test]
fn a_hidden_skill_is_listed_with_no_ui_and_shown_again_over_rpc() {
    let world = World::scripted([]);
    let file =
        |hidden| format!("---\nname: alpha\ndisable-model-invocation: {hidden} # why\ndescription: A\n---\n");
    world.write(SKILL, file(true));
    let pi = || with(&world, &["skill-visibility"]);
    assert_contains!(pi().args(["-p", "/skill-visibility"]).run().success().stdout, "alpha: hidden");

    let mut rpc = pi().rpc();
    rpc.send(json!({"type": "prompt", "message": "/skill-visibility"}));
    let dialog = rpc.wait_for_ui("select");
    rpc.answer(&dialog, json!({"value": "alpha: hidden"}));
    assert_eq!(rpc.wait_for_ui("select")["options"], json!(["alpha: discoverable"]));
    assert_eq!(world.read(SKILL), file(false));
}

#[test]
fn the_templates_expand_with_their_arguments() {
    let world = World::answering(|_| Reply::text("ok"));
    for (name, start) in
        [("handoff", "Write a handoff"), ("beautify-dirty-worktree", "Tidy the uncommitted work")]
    {
        with(&world, &["workflow-prompts"]).args(["-p", &format!("/{name} the parser")]).run().success();
        let prompt = world.model().last().prompt();
        assert!(prompt.starts_with(start) && prompt.trim_end().ends_with(": the parser"), "{prompt}");
    }
}
