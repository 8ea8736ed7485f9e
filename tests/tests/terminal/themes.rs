//! Themes and colour depth.

use pi_tests::{Terminal, assert_contains, assert_lacks, eventually, json, key};
use vt100::Color;

use crate::*;

const TOKENS: &str = "accent border borderAccent borderMuted success error warning muted dim text thinkingText \
    selectedBg userMessageBg userMessageText customMessageBg customMessageText customMessageLabel toolPendingBg \
    toolSuccessBg toolErrorBg toolTitle toolOutput mdHeading mdLink mdLinkUrl mdCode mdCodeBlock mdCodeBlockBorder \
    mdQuote mdQuoteBorder mdHr mdListBullet toolDiffAdded toolDiffRemoved toolDiffContext syntaxComment \
    syntaxKeyword syntaxFunction syntaxVariable syntaxString syntaxNumber syntaxType syntaxOperator \
    syntaxPunctuation thinkingOff thinkingMinimal thinkingLow thinkingMedium thinkingHigh thinkingXhigh bashMode";

fn write_theme(world: &World, name: &str, color: &str) {
    let colors: serde_json::Map<_, _> =
        TOKENS.split_whitespace().map(|token| (token.into(), color.into())).collect();
    world.write_json(format!("~/.pi/agent/themes/{name}.json"), json!({"name": name, "colors": colors}));
}

/// Waits until the `pi` of the start screen, which has the accent colour, is `color`.
#[track_caller]
fn wait_for_accent(terminal: &Terminal, color: Color) {
    eventually(&format!("the accent to be {color:?}"), || {
        terminal.screen().cell(1, 1).unwrap().fgcolor() == color
    });
}

#[test]
fn a_theme_file_is_reloaded_and_a_broken_one_changes_nothing() {
    let world = echoing();
    write_theme(&world, "mine", "#102030");
    world.settings(json!({"theme": "mine"}));
    let terminal = open(world.pi([""; 0]).env("COLORTERM", "truecolor"));
    wait_for_accent(&terminal, Color::Rgb(16, 32, 48));
    write_theme(&world, "mine", "#405060");
    wait_for_accent(&terminal, Color::Rgb(64, 80, 96));
    world.write("~/.pi/agent/themes/mine.json", "{");
    terminal.wait_for("mine.json");
    wait_for_accent(&terminal, Color::Rgb(64, 80, 96));
}

#[test]
fn a_pair_of_themes_follows_the_terminals_background() {
    let world = echoing();
    write_theme(&world, "day", "#ff0000");
    write_theme(&world, "night", "#0000ff");
    let terminal = open(world.pi(["--use-theme", "day/night"]));
    wait_for_accent(&terminal, Color::Idx(21));
    terminal.send("\x1b]11;rgb:ffff/ffff/ffff\x07");
    wait_for_accent(&terminal, Color::Idx(196));
    wait_for_editor(&terminal, "");
}

#[test]
fn a_theme_is_previewed_and_saved() {
    let world = echoing();
    write_theme(&world, "mine", "#ff0000");
    let terminal = start(&world);
    terminal.send(format!("/settings{0}{0}", key::ENTER));
    assert_contains!(terminal.wait_for("high-contrast"), "light");
    terminal.send("mine");
    wait_for_accent(&terminal, Color::Idx(196));
    terminal.send(key::ENTER);
    terminal.wait_until_gone("── Theme");
    assert_eq!(world.read_json("~/.pi/agent/settings.json")["theme"], "mine");
}

#[test]
fn colours_are_reduced_to_what_the_terminal_takes() {
    let world = echoing();
    let output = |variable: &str| {
        let terminal = open(world.pi(["--use-theme", "dark", "`code`"]).env(variable, "1"));
        settle(&terminal, "Heard 1: code");
        terminal.raw()
    };
    let indexed = output("UNRELATED");
    assert_contains!(indexed, "38;5;");
    assert_lacks!(indexed, "38;2;");
    assert_contains!(output("PI_TRUE_COLOR"), "38;2;");
    let plain = output("NO_COLOR");
    assert_lacks!(plain, "38;");
    assert_lacks!(plain, "48;");
}
