//! `pi --export`, with the page opened in Chromium.

mod browser;

use browser::ask;
use pi_tests::{Reply, Response, Server, Value, World, assert_contains, json};

/// A GIF of one pixel.
const PICTURE: &str = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";

fn message(message: Value) -> Value {
    json!({"type": "message", "message": message})
}

fn user(text: &str) -> Value {
    message(json!({"role": "user", "content": text}))
}

fn reply(text: &str) -> Value {
    message(json!({"role": "assistant", "content": [{"type": "text", "text": text}]}))
}

/// Exports entries to `page.html`. Each has its position as its id, and follows the one before unless it names a parent.
fn export(entries: impl IntoIterator<Item = Value>) -> World {
    let mut file = format!("{}\n", json!({"type": "session", "version": 3, "id": "s", "cwd": "/p"}));
    for (position, mut entry) in entries.into_iter().enumerate() {
        entry["id"] = position.to_string().into();
        if entry["parentId"].is_null() && position > 0 {
            entry["parentId"] = (position - 1).to_string().into();
        }
        file += &format!("{entry}\n");
    }
    let world = World::new();
    world.write("s.jsonl", file);
    world.pi(["--export", "s.jsonl", "page.html"]).run().success();
    world
}

#[test]
fn a_real_conversation_shows_highlighted_code_a_diff_and_an_image() {
    use base64::{Engine, prelude::BASE64_STANDARD};

    let edit = json!({"path": "a.rs", "edits": [{"oldText": "one", "newText": "two"}]});
    let world = World::scripted([
        Reply::call("read", json!({"path": "a.rs"})).and_call("read", json!({"path": "a.gif"})),
        Reply::call("edit", edit),
        Reply::text("Try **this**:\n\n```python\nimport os\n```"),
    ]);
    world.write("a.rs", "fn one() {}\n");
    world.write("a.gif", BASE64_STANDARD.decode(PICTURE).unwrap());
    world.pi(["--session", "s.jsonl", "-p", "Rename it"]).run().success();
    assert_contains!(world.pi(["--export", "s.jsonl"]).run().success().stdout, "pi-session-s.html");

    let question = r#"return {
        keywords: texts(".keyword"),
        isColoured: page.getComputedStyle(all(".keyword")[0]).color !== page.getComputedStyle(all("body")[0]).color,
        diff: texts(".diff span"),
        strong: texts("strong"),
        imageWidths: all("img").map((image) => image.naturalWidth),
    }"#;
    let expected = json!({
        "keywords": ["fn", "import"],
        "isColoured": true,
        "diff": ["-1 fn one() {}", "+1 fn two() {}"],
        "strong": ["this"],
        "imageWidths": [1],
    });
    assert_eq!(ask(&world, "pi-session-s.html", question), expected);
}

#[test]
fn the_tree_opens_at_the_current_branch_and_leads_to_the_others() {
    let mut retry = user("second try");
    retry["parentId"] = "0".into();
    let label = json!({"type": "label", "targetId": "1", "label": "given up"});
    let world = export([user("start"), user("first try"), reply("a needle"), retry, label, reply("success")]);

    let question = r##"
        const atFirst = texts("article p");
        await follow(all("nav a").find((link) => link.textContent.includes("given up")));
        all("#search")[0].value = "NEEDLE";
        all("#search")[0].dispatchEvent(new Event("input"));
        return [atFirst, texts("article p"), texts("nav a")];
    "##;
    let expected = json!([
        ["start", "second try", "success"],
        ["start", "first try", "a needle"],
        ["Assistant a needle"]
    ]);
    assert_eq!(ask(&world, "page.html", question), expected);
    assert_eq!(ask(&world, "page.html#e2", "return texts('article p')"), expected[1]);
}

#[test]
fn markup_anywhere_in_a_session_stays_text() {
    let server = Server::start(|_| Response::json(json!({})));
    let url = server.url();
    let markup = format!(
        "\"'></title></code></pre></script><img src={url}/a><script>top.ran=1</script>&amp;{{script}}"
    );
    let picture = json!({"type": "image", "mimeType": markup, "data": markup});
    let call = json!({"type": "toolCall", "id": markup, "name": markup, "arguments": {"path": markup, &markup: markup}});
    let world = export([
        user(&markup),
        reply(&format!(
            "{markup}\n\n![a]({url}/b) [b](javascript:top.ran=1) <javascript:top.ran=1>\n\n```{markup}\n{markup}\n```"
        )),
        message(
            json!({"role": "assistant", "content": [call], "stopReason": "error", "errorMessage": markup, "model": markup}),
        ),
        message(
            json!({"role": "toolResult", "toolName": markup, "content": [picture], "details": {"diff": markup}}),
        ),
        message(json!({"role": "bashExecution", "command": markup, "output": markup})),
        message(
            json!({"role": "system", "content": markup, "toolsAdded": [{"name": markup, "description": markup}]}),
        ),
        json!({"type": "custom_message", "customType": markup, "content": markup, "display": true, "timestamp": markup}),
        json!({"type": "branch_summary", "summary": markup}),
        json!({"type": "label", "targetId": "0", "label": markup}),
        json!({"type": "session_info", "name": markup}),
    ]);

    let question = r#"return {
        ran: "ran" in top,
        counts: ["script", "img", "main > article"].map((selector) => all(selector).length),
        links: all("a").map((link) => link.getAttribute("href")).filter((address) => !address.startsWith('#')),
        texts: [page.document.title, texts("article p")[0], texts("mark")[0], texts(".diff")[0]],
    }"#;
    let expected =
        json!({"ran": false, "counts": [1, 1, 8], "links": [format!("{url}/b")], "texts": vec![&markup; 4]});
    assert_eq!(ask(&world, "page.html", question), expected);
    assert!(server.requests().is_empty());
}

#[test]
fn a_jsonl_export_can_be_continued() {
    let world = World::scripted([Reply::text("One."), Reply::text("Two.")]);
    world.pi(["--session", "s.jsonl", "-p", "a"]).run().success();
    world.pi(["--export", "s.jsonl", "copy.jsonl"]).run().success();
    world.pi(["--session", "copy.jsonl", "-p", "b"]).run().success();
    assert_eq!(world.model().last().texts("user"), ["a", "b"]);
}

#[test]
fn an_export_that_cannot_be_made_names_the_file() {
    let world = export([user("a")]);
    let before = world.read("s.jsonl");
    assert_contains!(world.pi(["--export", "missing.jsonl"]).run().failure().stderr, "missing.jsonl");
    assert_contains!(world.pi(["--export", "s.jsonl", "s.jsonl"]).run().failure().stderr, "would replace it");
    assert_eq!(world.read("s.jsonl"), before);
}
