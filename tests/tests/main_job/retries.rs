//! Failures that are worth another request, and those that are not.

use std::time::{Duration, Instant};

use pi_tests::{Reply, World, assert_contains, assert_lacks, json};

const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

fn world(replies: impl IntoIterator<Item = Reply>) -> World {
    let world = World::scripted(replies);
    world.settings(json!({"retry": {"baseDelayMs": 1}}));
    world
}

#[test]
fn a_503_is_retried_and_partial_text_goes_nowhere() {
    let world = world([Reply::error(503, "busy"), Reply::text("half").cut(), Reply::text("Whole.")]);
    assert_eq!(world.pi(["-p", "hi"]).run().success().stdout, "Whole.\n");
    assert_eq!(world.model().last().roles(), ["system", "user"]);
}

#[test]
fn retries_run_out() {
    let world = world((0..4).map(|_| Reply::error(503, "still busy")));
    assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "still busy");
    assert_eq!(world.model().requests().len(), 4);
}

#[test]
fn retry_after_is_waited_out() {
    let world = world([Reply::error(429, "slow down").header("retry-after", 1), Reply::text("ok")]);
    let started = Instant::now();
    world.pi(["-p", "hi"]).run().success();
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_waiting_retry_can_be_given_up() {
    let world = world([Reply::error(429, "slow down").header("retry-after", 50)]);
    let mut pi = world.pi(["--no-session"]).rpc();
    pi.submit("hi");
    assert_eq!(pi.wait_for("auto_retry_start")["delayMs"], 50_000);
    pi.call(json!({"type": "abort_retry"}));
    assert_eq!(pi.wait_for("auto_retry_end")["success"], false);
    pi.wait_for("agent_settled");
}

#[test]
fn a_refused_image_gives_way_to_a_note_for_good() {
    let world = world([Reply::error(400, "Invalid image data"), Reply::text("one"), Reply::text("two")]);
    let mut pi = world.pi(["--name", "images"]).rpc();
    let images = json!([{"type": "image", "data": PNG, "mimeType": "image/png"}]);
    pi.call(json!({"type": "prompt", "message": "look", "images": images}));
    pi.wait_for("agent_settled");
    assert_contains!(pi.close().success().stderr, "refused an image");

    assert_eq!(world.pi(["-c", "-p", "again"]).run().success().stdout, "two\n");
    assert_contains!(world.model().request(0).body().to_string(), PNG);
    assert_lacks!(world.model().last().body().to_string(), PNG);
    assert_contains!(world.model().last().texts("user")[0], "An image was here");
    assert_contains!(world.read(&world.sessions()[0]), PNG);
}

#[test]
fn blocked_images_never_reach_the_model() {
    let world = world([Reply::text("ok")]);
    world.settings(json!({"images": {"blockImages": true}}));
    let mut pi = world.pi(["--no-session"]).rpc();
    pi.call(json!({"type": "prompt", "message": "look", "images": [{"data": PNG, "mimeType": "image/png"}]}));
    assert_lacks!(world.model().request(0).body().to_string(), PNG);
}
