//! Typing, pasting and completing.

use pi_tests::{Gate, assert_contains, json, key};

use crate::*;

#[test]
fn a_paste_is_sent_only_by_enter_and_keeps_its_tab() {
    let world = echoing();
    let terminal = start(&world);
    terminal.paste("a\r\nb\tc");
    wait_for_editor(&terminal, "a\nb    c");
    assert!(world.model().requests().is_empty());
    terminal.send(key::ENTER);
    settle(&terminal, "Heard 1: a");
    assert_eq!(world.model().last().prompt(), "a\nb\tc");
}

#[test]
fn twenty_thousand_pasted_lines_are_one_message() {
    let world = echoing();
    let terminal = start(&world);
    let text: String = (1..=20_000).map(|number| format!("l{number}\n")).collect();
    terminal.paste(&text);
    wait_for_editor(&terminal, "[paste #1: 20000 lines]");
    terminal.send(key::ENTER);
    assert_contains!(settle(&terminal, "Heard 1: l1"), "19970 more lines");
    assert_eq!(world.model().last().prompt(), text);
}

#[test]
fn a_paste_that_never_ends_gives_the_keys_back() {
    let world = echoing();
    let terminal = start(&world);
    terminal.send("\x1b[200~cut short");
    wait_for_editor(&terminal, "cut short");
    terminal.send(key::ctrl('c'));
    wait_for_editor(&terminal, "");
}

#[test]
fn a_split_sequence_is_one_key_and_a_grapheme_is_one_character() {
    let world = echoing();
    let terminal = start(&world);
    // If the machine stalls between the halves, the first is rightly given up, and the test starts over.
    pi_tests::eventually("the halves to make one key", || {
        terminal.send("ae\u{301}👨‍👩‍👧z\x1b[");
        std::thread::sleep(std::time::Duration::from_millis(10));
        terminal.send(format!("D{0}{0}§", key::BACKSPACE));
        let is_right = terminal.wait_for("§").contains("\na§z\n");
        terminal.send(key::ctrl('e') + &key::ctrl('u'));
        wait_for_editor(&terminal, "");
        is_right
    });
}

#[test]
fn lines_history_and_undo() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "earlier");
    terminal.send(format!("one{}two\\\rthree", key::SHIFT_ENTER));
    wait_for_editor(&terminal, "one\ntwo\nthree");
    terminal.send(key::UP.repeat(3));
    wait_for_editor(&terminal, "earlier");
    terminal.send(format!("{}{}", key::DOWN, key::ctrl('c')));
    wait_for_editor(&terminal, "");
    terminal.send("\x1f");
    wait_for_editor(&terminal, "one\ntwo\nthree");
}

#[test]
fn files_paths_and_commands_complete() {
    let world = echoing();
    world.write("src/deep/parser.rs", "");
    world.write("~/.pi/agent/prompts/review.md", "---\ndescription: Look it over\n---\nReview $1");
    let terminal = start(&world);
    terminal.send("see @prsr");
    terminal.wait_until("the list for @prsr", |screen| {
        screen.contains("@prsr") && screen.contains("→ parser.rs")
    });
    terminal.send(key::TAB);
    wait_for_editor(&terminal, "see src/deep/parser.rs");
    terminal.send(format!("src/d{}", key::TAB));
    wait_for_editor(&terminal, "see src/deep/parser.rs src/deep/");

    terminal.send(format!("{}/revi", key::ctrl('u')));
    terminal.wait_for("Look it over");
    terminal.submit(&format!("{}this", key::TAB));
    settle(&terminal, "Heard 1: Review this");
}

#[test]
fn the_external_editor_gets_the_text_and_the_terminal() {
    let world = echoing();
    let editor = world.write_program(
        "edit.sh",
        "#!/bin/sh\necho 'Add what?'; read more; printf ' %s\\n' \"$more\" >> \"$1\"\n",
    );
    let terminal = open(world.pi([""; 0]).env("EDITOR", editor));
    terminal.send(format!("draft{}", key::ctrl('g')));
    terminal.wait_for("Add what?");
    terminal.submit("revised");
    wait_for_editor(&terminal, "draft revised");
}

#[test]
fn a_missing_external_editor_loses_nothing() {
    let world = echoing();
    let terminal = open(world.pi([""; 0]).env("EDITOR", "no-such-editor"));
    terminal.send(format!("draft{}", key::ctrl('g')));
    terminal.wait_for("`no-such-editor` failed");
    wait_for_editor(&terminal, "draft");
}

#[test]
fn a_dropped_image_is_attached() {
    let world = echoing();
    let path = world.write("a shot.png", pixel());
    let terminal = start(&world);
    terminal.paste(&format!("'{}'", path.display()));
    terminal.wait_for("[image #1]");
    terminal.send(key::ENTER);
    assert_contains!(settle(&terminal, "Heard 1"), "[image/png 1×1]");
    assert_contains!(world.model().last().body().to_string(), "data:image/png;base64,");
}

#[test]
fn keybindings_apply_and_reload() {
    let world = echoing();
    world.write_json(
        "~/.pi/agent/keybindings.json",
        json!({"tui.input.submit": "ctrl+s", "tui.input.newLine": ["enter"], "app.exit": "ctl+q"}),
    );
    let terminal = start(&world);
    terminal.wait_for("\"ctl+q\" for app.exit is not a key");
    terminal.send(format!("a\rb{}", key::ctrl('s')));
    settle(&terminal, "Heard 1: a");
    assert_eq!(world.model().last().prompt(), "a\nb");

    world.write_json("~/.pi/agent/keybindings.json", json!({}));
    terminal.send(format!("/reload{}", key::ctrl('s')));
    terminal.wait_for("Reloaded.");
    exchange(&terminal, "with enter");
}

#[test]
fn a_queued_message_is_taken_back_with_its_image() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Hm").stall(&gate), Reply::text("Seen.")]);
    let terminal = open(world.pi(["Go"]));
    terminal.wait_for("Hm");
    terminal.paste(&world.write("shot.png", pixel()).to_string_lossy());
    terminal.wait_for("[image #1]");
    terminal.send(key::ENTER);
    terminal.wait_for("Steering: ");
    terminal.send(key::ESCAPE);
    settle(&terminal, "Stopped.");
    terminal.send(key::ENTER);
    settle(&terminal, "Seen.");
    assert_contains!(world.model().last().body().to_string(), "data:image/png;base64,");
}

#[test]
fn a_recalled_resumed_or_forked_prompt_keeps_its_image() {
    let world = echoing();
    let images_sent = || world.model().last().body().to_string().matches("data:image/png;base64,").count();
    let terminal = start(&world);
    terminal.paste(&world.write("shot.png", pixel()).to_string_lossy());
    terminal.wait_for("[image #1]");
    terminal.submit(" look");
    settle(&terminal, "Heard 1");
    terminal.send(format!("{}{}", key::UP, key::ENTER));
    settle(&terminal, "Heard 2");
    assert_eq!(images_sent(), 2);
    drop(terminal);

    let terminal = open(world.pi(["--continue"]));
    terminal.send(format!("{}{}", key::UP, key::ENTER));
    settle(&terminal, "Heard 3");
    assert_eq!(images_sent(), 3);

    terminal.submit("/fork");
    terminal.wait_for("Fork before which prompt?");
    terminal.send(key::ENTER);
    terminal.wait_for("Forked into a new session.");
    terminal.submit(" again");
    terminal.wait_for("Heard 3");
    assert_eq!(images_sent(), 3);
}

#[test]
fn enter_after_a_completed_command_opens_its_list_and_chooses_nothing() {
    let world = echoing();
    let terminal = start(&world);
    terminal.send("/logi");
    terminal.wait_for("login");
    terminal.send(key::TAB);
    terminal.wait_for("amazon-bedrock");
    terminal.send(key::ENTER);
    terminal.wait_for("── Sign in ─");
}
