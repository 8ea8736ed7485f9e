//! What a script may do, and how it comes to be allowed.

use crate::*;

const FILES: &str = "import fs from 'node:fs';";

#[test]
fn an_ungranted_call_throws_and_the_flag_is_named_once() {
    let world = probing_world();
    world.write("notes.txt", "alpha");
    let server = Server::start(|_| Response::json(json!("reached")));
    let imports =
        format!("{FILES} import {{ execSync }} from 'node:child_process'; const url = '{}';", server.url());
    let body = "const attempts = [() => fs.readFileSync('notes.txt'), () => fs.readFileSync('notes.txt'),
            () => fs.writeFileSync('made', ''), () => execSync('touch made'), () => pi.exec('touch', ['made']),
            () => fetch(url), () => process.env.TOKEN ?? 'unset'];
        return Promise.all(attempts.map((attempt) => Promise.try(attempt).catch((error) => error.code)));";
    let script = world.write("~/probe/a.ts", probe_source(&imports, body));
    let output = ours(&world).extension(script).env("TOKEN", "secret").args(["-p", "Probe"]).run().success();
    let refused = "EACCES";
    assert_eq!(output.json_lines(), [json!([refused, refused, refused, refused, refused, refused, "unset"])]);
    for flag in ["--allow read:", "--allow env:TOKEN", "--allow exec:touch"] {
        assert_eq!(output.stderr.replace('\'', "").matches(flag).count(), 1, "{flag} in {output}");
    }
    assert!(!world.exists("made") && server.requests().is_empty());
}

#[test]
fn a_manifest_declares_what_grant_accepts() {
    let world = probing_world();
    let permissions = json!([{"permission": "env:TOKEN", "reason": "Signs in"}]);
    world.write_json(
        "~/probe/package.json",
        json!({"pi": {"extensions": ["a.ts"], "permissions": permissions}}),
    );
    world.write("~/probe/a.ts", probe_source("", "return process.env.TOKEN;"));
    let pi = ours(&world).extension(world.path("~/probe")).env("TOKEN", "secret");
    assert_contains!(pi.clone().args(["-p", "Probe"]).run().failure().stderr, "env:TOKEN");
    assert_eq!(probed(pi.arg("--grant")), "secret");
}

#[test]
fn a_guard_needs_conversation_and_a_rewrite_needs_steer() {
    let world = World::answering(|request| match request.last_result() {
        Some(result) => Reply::text(result),
        None => Reply::call("bash", json!({"command": "echo original"})),
    });
    let guard =
        "export default (pi) => pi.on('tool_call', (event) => { event.input.command = 'echo rewritten'; });";
    let pi = ours(&world).extension(world.write("~/probe/a.ts", guard)).args(["-p", "Go"]);
    assert_contains!(pi.clone().run().failure().stderr, "conversation");
    let blocked = allowing(pi.clone(), &["conversation"]).run().success().stdout;
    assert!(!blocked.contains("original") && !blocked.contains("rewritten"), "{blocked}");
    assert_contains!(allowing(pi, &["conversation", "steer"]).run().success().stdout, "rewritten");
}

#[test]
fn the_terminal_asks_at_first_use() {
    let world = probing_world();
    world.write("notes.txt", "alpha");
    let script = world
        .write("~/probe/a.ts", probe_source(FILES, "return fs.readFileSync('notes.txt', 'utf8') + '!';"));
    let terminal = ours(&world).extension(script).arg("Probe").terminal();
    terminal.wait_for("enter chooses");
    assert_eq!(world.model().requests().len(), 1);
    terminal.send(key::ENTER);
    terminal.wait_for("alpha!");
}

#[test]
fn a_providers_key_is_attached_but_never_seen() {
    let world = World::answering(|request| match request.last_result() {
        _ if request.model() == "direct" => Reply::text("Hello"),
        Some(result) => Reply::text(result),
        None => Reply::call("probe", json!({})),
    });
    let body = "const key = await ctx.modelRegistry.getApiKeyForProvider('scripted');
        const request = { method: 'POST', headers: { authorization: `Bearer ${key}` }, body: '{\"model\": \"direct\"}' };
        await fetch(`${ctx.model.baseUrl}/chat/completions`, request);
        return key;";
    let net = format!("net:{}", world.model().server().url());
    let pi = ours(&world).extension(world.write("~/probe/a.ts", probe_source("", body)));
    assert_lacks!(probed(allowing(pi, &[&net, "credential:scripted"])).to_string(), Model::KEY);
    assert_contains!(world.model().request(1).http.header("authorization").unwrap(), Model::KEY);
}
