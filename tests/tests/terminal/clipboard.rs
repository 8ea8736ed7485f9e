//! The system clipboard, on an X server of the test's own, with xclip as the other program.

use pi_tests::{Running, assert_contains, assert_lacks, eventually, key};

use crate::*;

/// Starts the server on a free display, which the world's programs then use.
fn desktop(world: &mut World) -> Running {
    let server = world.program("Xvfb").args([
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        "8x8x24",
    ]);
    let server = server.args(["-extension", "GLX"]).spawn();
    server.wait_for_stdout("\n");
    world.set_env("DISPLAY", format!(":{}", server.stdout().trim()));
    server
}

fn xclip(world: &World, arguments: &[&str]) -> Pi {
    world.program("xclip").args(["-selection", "clipboard"]).args(arguments)
}

/// Has xclip hold a file's content for as long as it runs.
fn hold(world: &World, media_type: &str, content: impl AsRef<[u8]>) -> Running {
    world.write("held", content);
    let owner = xclip(world, &["-quiet", "-t", media_type, "held"]).spawn();
    eventually("xclip to own the clipboard", || {
        xclip(world, &["-o", "-t", "TARGETS"]).run().stdout.contains(media_type)
    });
    owner
}

#[test]
fn text_and_images_are_pasted_and_a_reply_is_copied() {
    let mut world = echoing();
    let _desktop = desktop(&mut world);
    let mut terminal = start(&world);
    let _text = hold(&world, "UTF8_STRING", "漢字 from outside ");
    terminal.send(key::ctrl('v'));
    wait_for_editor(&terminal, "漢字 from outside");
    let _image = hold(&world, "image/png", pixel());
    terminal.send(key::ctrl('v'));
    wait_for_editor(&terminal, "漢字 from outside [image #1]");
    terminal.send(key::ENTER);
    settle(&terminal, "Heard 1");
    assert_contains!(world.model().last().body().to_string(), "data:image/png;base64,");

    terminal.send(key::ctrl('x'));
    eventually("the copy", || xclip(&world, &["-o"]).run().stdout.starts_with("Heard 1: 漢字 from outside"));
    assert_lacks!(terminal.raw(), "\x1b]52;");
    // The copy would end with its owner, so the terminal gets it.
    terminal.send(key::ctrl('d'));
    assert_eq!(terminal.wait_for_exit(), Some(0));
    assert_contains!(terminal.raw(), format!("\x1b]52;c;{}", BASE64_STANDARD.encode("Heard 1: ")));
}

#[test]
fn pasting_without_a_clipboard_says_what_to_do() {
    let world = echoing();
    let terminal = start(&world);
    terminal.send(key::ctrl('v'));
    terminal.wait_for("Can't read the clipboard");
}
