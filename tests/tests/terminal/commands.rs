//! Models, settings and the other commands that leave the session alone.

use pi_tests::{assert_contains, json, key};

use crate::*;

#[test]
fn model_and_thinking_are_chosen_by_key_picker_and_command() {
    let world = echoing();
    let terminal = start(&world);
    terminal.send(key::ctrl('p'));
    terminal.wait_for("scripted/other");
    terminal.submit("/thinking low");
    terminal.wait_for("other · low");
    terminal.send(key::SHIFT_TAB);
    terminal.wait_for("other · medium");
    exchange(&terminal, "Hello");
    assert_eq!(
        (world.model().last().model(), &world.model().last().body()["reasoning_effort"]),
        ("other", &json!("medium"))
    );

    terminal.send(format!("{}main{}", key::ctrl('l'), key::ENTER));
    terminal.wait_until_gone("scripted/other");
    terminal.send(format!("{}other{}", key::ctrl('l'), key::ctrl('s')));
    terminal.wait_for("The default model is now scripted/other.");
    assert_eq!(world.read_json("~/.pi/agent/settings.json")["defaultModel"], "other");
}

#[test]
fn scoped_models_are_saved() {
    let world = echoing();
    let terminal = start(&world);
    terminal.submit("/scoped-models");
    terminal.send(format!("other{}{}", key::ENTER, key::ctrl('s')));
    terminal.wait_for("Saved the models");
    assert_eq!(world.read_json("~/.pi/agent/settings.json")["enabledModels"], json!(["scripted/other"]));
}

#[test]
fn a_setting_is_saved_and_applied_at_once() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "Hello");
    terminal.submit("/settings");
    terminal.submit("screen");
    terminal.wait_until("regular mode", |screen| screen.contains("regular  ") && screen.contains("Heard 1"));
    assert!(!terminal.screen().alternate_screen());
    assert_eq!(world.read_json("~/.pi/agent/settings.json")["tuiMode"], "regular");
}

#[test]
fn a_tool_that_is_switched_off_is_not_offered() {
    let world = echoing();
    let terminal = start(&world);
    terminal.submit("/tools");
    terminal.send(format!("bash {}", key::ESCAPE));
    exchange(&terminal, "Hello");
    assert_eq!(world.model().last().tool_names(), ["read", "edit", "write"]);
}

#[test]
fn help_is_at_hand() {
    let world = echoing();
    let terminal = start(&world);
    terminal.submit("/hotkeys");
    terminal.wait_for("Take queued messages back");
    terminal.send(format!("/changelog{}", key::ENTER));
    terminal.wait_for("Changelog");
    assert!(world.model().requests().is_empty());
}

#[test]
fn the_last_reply_is_copied_through_the_terminal() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "x");
    terminal.submit("/copy");
    terminal.wait_for("Copied 10 characters");
    assert_contains!(terminal.raw(), "\x1b]52;c;SGVhcmQgMTogeA==\x07");
}

#[test]
fn trust_is_asked_before_the_conversation_and_can_be_changed() {
    let world = echoing();
    world.write(".pi/prompts/local.md", "From the project");
    let terminal = world.pi([""; 0]).terminal();
    assert_contains!(terminal.wait_for("enter chooses"), "╔═ pi asks");
    terminal.send(key::ESCAPE);
    pi_tests::assert_lacks!(terminal.wait_for("scripted/"), "/local");

    terminal.send(format!("/trust{0}{1}{0}", key::ENTER, key::DOWN));
    terminal.wait_for("Reloaded.");
    terminal.submit("/local");
    settle(&terminal, "Heard 1: From the project");
}

#[test]
fn pi_config_switches_a_resource_off() {
    let world = echoing();
    world.write("~/.pi/agent/prompts/review.md", "Review it");
    let mut terminal = world.pi(["config"]).terminal();
    terminal.wait_for("enter switches");
    terminal.send(format!("review {}", key::ESCAPE));
    assert_eq!(terminal.wait_for_exit(), Some(0));
    pi_tests::assert_lacks!(start(&world).text(), "/review");
}
