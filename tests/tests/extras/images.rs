//! shake-images.

use base64::prelude::*;
use pi_tests::{World, assert_contains, assert_lacks, json};

use crate::{call, obey, with};

const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[test]
fn older_images_become_paths_in_requests_but_not_in_the_session() {
    let world = World::answering(obey);
    let images_sent = || world.model().last().http.text().matches("data:image/").count();
    let mut rpc = with(&world, &["shake-images"]).rpc();
    let image = json!({"type": "image", "data": PIXEL, "mimeType": "image/png"});
    rpc.call(json!({"type": "prompt", "message": "Look", "images": [image]}));
    rpc.wait_for("agent_settled");
    for name in ["a.png", "b.png", "c.png"] {
        world.write(name, BASE64_STANDARD.decode(PIXEL).unwrap());
        call(&mut rpc, "read", json!({"path": name}));
    }
    assert_eq!(images_sent(), 4);

    rpc.submit("/shake-images");
    rpc.wait_for_notice("two newest images");
    rpc.prompt("Again");
    let request = world.model().last();
    assert_eq!(images_sent(), 2);
    assert_contains!(request.tool_results()[0], "Image: a.png");
    let copy = request.texts("user")[0].split_once("Image: ").unwrap().1.to_owned();
    assert_contains!(call(&mut rpc, "read", json!({"path": copy})), "image/png");
    assert_lacks!(json!(world.session_entries()).to_string(), "Image: a.png");
}
