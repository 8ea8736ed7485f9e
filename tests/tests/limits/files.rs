//! What the user or a tool brings in: piped text, RPC lines, files, images and commands.

use pi_tests::{Reply, World, assert_contains, json};

use crate::{MIB, capped, refusal, result_of, sparse, too_many_values};

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

#[test]
fn endless_piped_input_is_refused() {
    let world = World::scripted([]);
    let pi = capped(&world, &["-p", "hi"]).command();
    let piped =
        world.program("sh").args(["-c", r#"yes | "$@""#, "sh"]).arg(pi.get_program()).args(pi.get_args());
    assert_contains!(piped.run().exits_with(1).stderr, "over 64 MiB");
}

#[test]
fn an_rpc_line_of_too_many_values_is_refused_and_commas_in_text_are_not_values() {
    let world = World::scripted([]);
    let line = |extra| json!({"type": "get_state", "extra": extra});
    let lines = format!("{}\n{}\n", line(too_many_values()), line(json!("\",".repeat(MIB))));
    let responses = capped(&world, &["--mode", "rpc"]).stdin(lines).run().success().json_lines();
    assert_contains!(responses[0]["error"].to_string(), "a million JSON values");
    assert_eq!(responses[1]["success"], true);
}

#[test]
fn a_huge_file_is_not_attached_edited_or_shown_as_an_image() {
    let prepare = |world: &World| sparse(world, "huge", PNG_SIGNATURE, 4096 * MIB);
    let world = World::scripted([]);
    prepare(&world);
    assert_contains!(refusal(&world, &["-p", "@huge", "hi"]), "limit of 64 MiB");
    assert_contains!(result_of(Reply::call("read", json!({"path": "huge"})), prepare), "limit of 64 MiB");
    let edit = json!({"path": "huge", "edits": [{"oldText": "PNG", "newText": "x"}]});
    assert_contains!(result_of(Reply::call("edit", edit), prepare), "limit of 256 MiB");
}

#[test]
fn a_small_image_that_claims_gigapixels_is_not_decoded() {
    let (side, colours) = (60_000_u16.to_le_bytes(), [0; 6]);
    let frame = b",\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0;";
    let gif = [&b"GIF89a"[..], &side, &side, b"\x80\0\0", &colours, frame].concat();
    let result =
        result_of(Reply::call("read", json!({"path": "a.gif"})), |world| drop(world.write("a.gif", gif)));
    assert_contains!(result, "60000x60000 pixels, and the limit is 100 megapixels");
}

#[test]
fn a_huge_command_does_not_run() {
    let world = World::scripted([]);
    let command = json!({"type": "bash", "command": format!("touch ran #{}", "x".repeat(16 * MIB))});
    let response = capped(&world, &[]).rpc().request(command);
    assert_contains!(response.to_string(), "limit of 16 MiB");
    assert!(!world.exists("ran"));
}
