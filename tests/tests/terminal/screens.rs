//! Scrolling, search and selection in fullscreen mode, and the scrollback of regular mode.

use pi_tests::{Reply, World, assert_contains, assert_lacks, json, key};

use crate::*;

fn long_reply() -> World {
    World::answering(|_| {
        (1..=60).fold(Reply::empty(), |reply, number| reply.and_text(format!("Item {number}.\n\n")))
    })
}

#[test]
fn fullscreen_scrolls_and_searches() {
    let world = long_reply();
    let terminal = open(world.pi(["List"]));
    settle(&terminal, "Item 60.");
    terminal.send(key::PAGE_UP);
    assert_lacks!(terminal.wait_for("goes back to the end"), "Item 60.");
    terminal.send("\x1b[1;5H");
    terminal.wait_for("› List");
    terminal.send("\x1b[<65;5;5M".repeat(100));
    terminal.wait_for("Item 60.");

    terminal.send("\x1b[102;6uitem 17.");
    assert_lacks!(terminal.wait_for("Item 17."), "Item 60.");
    terminal.send("x");
    terminal.wait_for("no match");
}

#[test]
fn dragging_copies_and_clicking_unfolds() {
    let world = World::scripted([
        Reply::call("bash", json!({"command": "seq -f 'row %g.' 8"})),
        Reply::text("Copy me"),
    ]);
    let terminal = open(world.pi(["Go"]));
    let screen = settle(&terminal, "Copy me");
    let row_of = |text| screen.lines().position(|row| row.contains(text)).unwrap() + 1;
    terminal.send(format!("\x1b[<0;1;{0}M\x1b[<32;50;{0}M\x1b[<0;50;{0}m", row_of("Copy me")));
    terminal.wait_for("Copied 7 characters");
    assert_contains!(terminal.raw(), "\x1b]52;c;Q29weSBtZQ==\x07");
    terminal.send(format!("\x1b[<0;5;{0}M\x1b[<0;5;{0}m", row_of("row 8.")));
    terminal.wait_for("row 1.");
}

#[test]
fn every_row_is_left_on_the_terminal_once_with_the_way_back() {
    for mode in BOTH_MODES {
        let world = long_reply();
        let mut terminal = open(world.pi(["--tui-mode", mode, "List"]));
        settle(&terminal, "Item 60.");
        terminal.send(key::ctrl('d'));
        assert_eq!(terminal.wait_for_exit(), Some(0));
        let text = terminal.text_with_scrollback();
        let items: Vec<_> = text.lines().filter(|row| row.contains("Item")).map(str::trim).collect();
        assert_eq!(items, (1..=60).map(|number| format!("Item {number}.")).collect::<Vec<_>>(), "{mode}");
        assert_lacks!(text, "───");

        let command = text.lines().last().unwrap().strip_prefix("pi ").unwrap();
        open(world.pi(command.split(' '))).wait_for("Item 60.");
    }
}

#[test]
fn a_key_redraws_one_row_and_nothing_is_ever_cleared() {
    for mode in BOTH_MODES {
        let world = long_reply();
        let terminal = open(world.pi(["--tui-mode", mode, "List"]));
        settle(&terminal, "Item 60.");
        terminal.send("x");
        wait_for_editor(&terminal, "x");
        terminal.send("y");
        wait_for_editor(&terminal, "xy");
        let raw = terminal.raw();
        let frame = raw.split("\x1b[?2026h").find(|frame| frame.contains("xy")).unwrap();
        assert!(!frame.contains("Item") && !frame.contains('─'), "{frame:?}");
        assert_lacks!(raw, "\x1b[2J");
    }
}
