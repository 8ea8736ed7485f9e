//! Slots, dialogs, views and permission prompts, through real components.

use pi_tests::{Gate, Reply, World, assert_contains, assert_lacks, component, json, key};

use crate::*;

#[test]
fn every_slot_is_drawn_clipped_and_inert() {
    for mode in BOTH_MODES {
        let world = echoing();
        let terminal = with_probe(&world, &["ui"], mode);
        let wide = "w".repeat(109);
        let steps = json!([
            "in-turn",
            ["ui.header", "My header"],
            ["ui.widget-above", wide],
            ["ui.status", "all well"],
            ["ui.widget-below", "\x1b[31mBelow\x1b]2;taken\x07"],
            ["ui.title", "My title"],
            ["echo", "set"],
        ]);
        run(&terminal, steps);
        let screen = terminal.wait_for(r#"{"ok":"set"}"#);
        assert_contains!(screen, &format!("probe\n{}\n──", &wide[..100]));
        for text in ["My header", "──\nBelow", "probe: all well"] {
            assert_contains!(screen, text);
        }
        let row = screen.lines().position(|row| row.starts_with("Below")).unwrap();
        assert_eq!(terminal.screen().cell(row as u16, 0).unwrap().fgcolor(), vt100::Color::Idx(1));
        pi_tests::eventually("the title", || terminal.title() == "My title");
        assert_lacks!(terminal.raw(), "\x1b]2;taken");

        run(
            &terminal,
            json!([
                "in-turn",
                ["ui.footer", "My footer"],
                ["ui.set-editor-text", "pre"],
                ["ui.paste", "filled"]
            ]),
        );
        wait_for_editor(&terminal, "prefilled");
        assert_lacks!(terminal.wait_for("My footer"), "scripted/");
    }
}

#[test]
fn the_working_message_is_replaced() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Hm").stall(&gate)]);
    let terminal = with_probe(&world, &[], "fullscreen");
    run(&terminal, json!(["ui.working", "Brewing"]));
    terminal.submit("Go");
    terminal.wait_for("Brewing · ");
}

#[test]
fn each_dialog_is_answered_and_names_its_extension() {
    let world = echoing();
    let terminal = with_probe(&world, &[], "fullscreen");
    let cases = [
        ("ui.select", format!("{}\r", key::DOWN), "1"),
        ("ui.confirm", "\r".into(), "true"),
        ("ui.input", "typed\r".into(), r#""typed""#),
        ("ui.edit", "\nmore\r".into(), r#""draft\nmore""#),
        ("ui.select", key::ESCAPE.into(), "null"),
    ];
    for (step, keys, answer) in cases {
        run(&terminal, json!([step, "Which?"]));
        assert_contains!(terminal.wait_for("escape cancels"), "── extension probe");
        terminal.send(keys);
        terminal.wait_until(answer, |screen| {
            screen.contains(&format!(r#"{{"ok":{answer}}}"#)) && !screen.contains("escape cancels")
        });
    }
    run(&terminal, json!(["ui.timed-confirm", "Quick?", 300]));
    terminal.wait_until("the timeout", |screen| {
        screen.contains(r#"{"ok":false}"#) && !screen.contains("escape cancels")
    });
}

#[test]
fn views_get_their_size_and_the_keys() {
    for mode in BOTH_MODES {
        let world = echoing();
        let terminal = with_probe(&world, &["ui", "steer"], mode);
        for (step, width, outcome) in [
            ("view.panel", 100, r#"{"ok":"panel"}"#),
            ("view.overlay", 40, r#"{"ok":"overlay"}"#),
            ("view.editor", 100, "Heard 1: editor"),
        ] {
            run(&terminal, json!([step]));
            terminal.wait_for(&format!("view of {width} holds <>"));
            terminal.submit(&step[5..]);
            terminal.wait_for(outcome);
            terminal.wait_until_gone("view of");
        }
        run(&terminal, json!(["view.panel"]));
        terminal.wait_for("view of 100");
        terminal.send("\x03\x03");
        terminal.wait_until_gone("view of");
    }
}

#[test]
fn renderers_completion_and_shortcuts_reach_the_extension() {
    let world = World::scripted([Reply::call("probe", json!({"step": ["echo", 42]})), Reply::text("plain")]);
    let completions = json!({"prefix": "", "items": [{"value": "-chosen", "label": "From the probe"}]});
    let plan = json!({
        "renderers": [["call", "probe"], ["result", "probe"]],
        "hooks": {"markdown": ["echo", {"markdown": "**rewritten**"}]},
    });
    world.settings(json!({"probe": plan.to_string()}));
    let terminal = with_probe(&world, &["ui", "conversation"], "fullscreen");
    terminal.submit("Go");
    terminal.wait_for("drawn call of probe\n drawn result 42\n\n rewritten");
    terminal.send("\x1b\x10");
    terminal.wait_for("probe shortcut true");
    terminal.send("/probe al");
    terminal.wait_for("→ alpha-choice");

    terminal.send(key::ctrl('u'));
    run(
        &terminal,
        json!(["in-turn", ["registry.add", {"hooks": {"autocomplete": ["echo", completions]}}], ["echo", "added"]]),
    );
    terminal.wait_for(r#"{"ok":"added"}"#);
    terminal.send("x");
    terminal.wait_for("→ From the probe");
    terminal.send(key::TAB);
    wait_for_editor(&terminal, "x-chosen");
}

#[test]
fn a_key_filter_replaces_keys() {
    let world = echoing();
    let terminal = with_probe(&world, &["ui"], "fullscreen");
    run(
        &terminal,
        json!(["in-turn", ["registry.add", {"hooks": {"terminal_input": ["echo", {"data": "Ω\r"}]}}], ["echo", "added"]]),
    );
    terminal.wait_for(r#"{"ok":"added"}"#);
    // A key that the filter is late for passes unchanged.
    pi_tests::eventually("a replaced key", || {
        terminal.send("x");
        terminal.text().contains('Ω')
    });
    assert!(!terminal.text().contains("› "), "a replaced key sent the prompt");
}

#[test]
fn a_command_that_an_extension_wrote_runs_only_once_confirmed() {
    let world = echoing();
    let terminal = with_probe(&world, &[], "fullscreen");
    for (answer, file) in [(key::ESCAPE, "refused"), (key::ENTER, "accepted")] {
        run(&terminal, json!(["ui.set-editor-text", format!("!touch {file}")]));
        wait_for_editor(&terminal, &format!("!touch {file}"));
        terminal.send(key::ENTER);
        assert_contains!(terminal.wait_for("enter chooses"), &format!("║ !touch {file}"));
        terminal.send(answer);
        terminal.wait_until_gone("pi asks");
    }
    terminal.wait_for("✓ ! touch accepted");
    assert!(!world.exists("refused"));
}

#[test]
fn a_view_gets_the_mouse_knows_its_place_and_gives_up_the_keys() {
    let world = World::scripted([]);
    let terminal = with_probe(&world, &[], "fullscreen");
    run(&terminal, json!(["view.mouse"]));
    terminal.wait_for("── extension probe");
    // Its first wait for the mouse comes after its first drawing.
    pi_tests::eventually("the wheel", || {
        terminal.send("\x1b[<65;12;5M");
        terminal.text().contains("none wheel 1,0 of Some((10, 4))")
    });
    terminal.send("\x1b[<0;13;5M\x1b[<32;5;2M\x1b[<0;5;2m");
    assert_contains!(terminal.wait_for("left release -6,-3"), "left drag -6,-3");
    terminal.send("\x1b[<2;14;5M\x1b[<2;14;5m");
    terminal.wait_for("right click 3,0");
    terminal.send("mine");
    wait_for_editor(&terminal, "mine");
}

#[test]
fn keys_typed_ahead_do_not_answer_a_permission_prompt() {
    // If the machine stalls between two presses, the second rightly counts, and the test starts over.
    pi_tests::eventually("a prompt that twenty presses of Enter leave unanswered", || {
        let world = echoing();
        let terminal = world.pi([""; 0]).extension(component("probe_guard")).terminal();
        assert_contains!(terminal.wait_for("╔═ pi asks"), "conversation");
        for _ in 0..20 {
            terminal.send(key::ENTER);
            std::thread::sleep(std::time::Duration::from_millis(30));
        }
        terminal.wait_until("the prompt to take keys", |screen| !screen.contains("Keys count once"));
        terminal.send(key::ESCAPE);
        terminal.wait_until_gone("pi asks");
        terminal.submit("/extensions");
        terminal.wait_for("Granted: ").contains("Granted: nothing")
    });
}

#[test]
fn a_grant_is_listed_and_revoked_and_a_restart_empties_the_slots() {
    let world = echoing();
    let terminal = with_probe(&world, &["ui"], "fullscreen");
    run(&terminal, json!(["ui.status", "busy"]));
    terminal.wait_for("probe: busy");
    terminal.submit("/extensions");
    assert_contains!(terminal.wait_for("Granted: ui"), "MiB");
    terminal.send(key::ENTER.repeat(2));
    terminal.wait_for("Restarted probe.");
    terminal.wait_until_gone("probe: busy");

    terminal.send(format!("/extensions{0}{0}{1}{0}", key::ENTER, key::DOWN));
    terminal.wait_for("Revoked ui from probe.");
    run(&terminal, json!(["env.is-granted", "ui"]));
    terminal.wait_for(r#"{"ok":false}"#);
}

#[test]
fn reload_adds_an_extension_and_keeps_the_conversation() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "before");
    world.write("~/.pi/agent/extensions/probe.wasm", std::fs::read(component("probe")).unwrap());
    terminal.submit("/reload");
    terminal.wait_for("Reloaded.");
    run(&terminal, json!(["echo", "new"]));
    terminal.wait_for(r#"{"ok":"new"}"#);
    assert_contains!(exchange(&terminal, "after"), "Heard 1: before");
    assert_eq!(world.model().last().texts("user"), ["before", "after"]);
}
