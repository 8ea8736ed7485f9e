//! The files that earlier releases stored still mean the same. `tests/src/bin/freeze` shows how they were made.

use std::fs;

use pi_tests::{
    Fixtures, Registry, Reply, Response, Server, World, assert_contains, assert_lacks, files_under, json,
};

use crate::probe;

const AUTH: &str = "~/.pi/agent/auth.json";

/// An agent folder as a release left it, less the files of its package.
struct Restored {
    world: World,
    registry: Registry,
    tokens: Server,
    fixtures: Fixtures,
}

fn each_release() -> impl Iterator<Item = Restored> {
    Fixtures::all().into_iter().map(|fixtures| {
        let world = World::answering(|request| Reply::text(format!("Heard: {}", request.prompt())));
        let tokens =
            Server::start(|_| Response::json(json!({"access_token": "renewed", "expires_in": 7200})));
        let registry = Registry::start(&world);
        fixtures.publish(&registry);
        fixtures.restore(&world, &tokens.url());
        Restored { world, registry, tokens, fixtures }
    })
}

/// Publishes a later version of the package, with a changelog and the same component.
fn publish_update(Restored { world, registry, fixtures, .. }: &Restored) {
    world.program("tar").arg("-xzf").arg(fixtures.path("pi-probe.tgz")).run().success();
    let manifest =
        json!({"name": Fixtures::PACKAGE, "version": "1.1.0", "pi": {"extensions": ["./probe.wasm"]}});
    registry.publish([
        ("package.json", manifest.to_string().into_bytes()),
        ("CHANGELOG.md", "## 1.1.0\nThe new part\n## 1.0.0\nThe old part\n".into()),
        ("probe.wasm", fs::read(world.path("package/probe.wasm")).unwrap()),
    ]);
}

#[test]
fn this_version_has_fixtures() {
    let folder = Fixtures::of(env!("CARGO_PKG_VERSION")).path("agent");
    assert!(folder.exists(), "{} is missing: run `cargo xtask freeze`", folder.display());
}

#[test]
fn a_session_continues_with_its_summary_model_and_settings() {
    for Restored { world, registry: _registry, .. } in each_release() {
        let before = world.read(&world.sessions()[0]);
        let mut rpc = world.pi(["-c", "--no-mcp"]).rpc();
        let state = rpc.call(json!({"type": "get_state"}));
        let kept = ["sessionName", "thinkingLevel", "steeringMode"].map(|key| state[key].clone());
        assert_eq!(kept, ["Kept for later", "high", "all"]);
        rpc.prompt("Go on");
        assert_lacks!(rpc.close().success().stderr, "Warning");

        let request = world.model().last();
        assert_eq!(request.model(), "other");
        assert_contains!(request.texts("user")[0], "They agreed on the code 17.");
        assert_eq!(request.tool_results(), ["teal"]);
        assert!(world.read(&world.sessions()[0]).starts_with(&before));
        world.pi(["--export"]).arg(&world.sessions()[0]).arg("page.html").run().success();
        assert_contains!(world.read("page.html"), "from the shell");
    }
}

#[test]
fn the_picker_finds_the_session_by_name() {
    for Restored { world, registry: _registry, .. } in each_release() {
        world.pi(["-r"]).terminal().wait_for("Kept for later");
    }
}

#[test]
fn a_key_is_used_and_a_sign_in_is_renewed() {
    for Restored { world, tokens, .. } in each_release() {
        let print = |what, provider| world.pi(["auth", what, "--provider", provider]).run().success().stdout;
        assert_eq!(print("print-api-key", "groq"), "kept-key\n");

        // Whether the token has expired must not depend on today's date.
        let mut auth = world.read_json(AUTH);
        auth["kimi-coding"]["expires"] = 1.into();
        world.write_json(AUTH, auth);
        assert_eq!(print("print-bearer-token", "kimi-coding"), "renewed\n");
        let sent = ["client_id", "refresh_token"].map(|name| tokens.requests()[0].form(name).unwrap());
        assert_eq!(sent, ["kept-client", "kept-refresh"]);
    }
}

#[test]
fn an_accounts_list_of_models_is_still_known() {
    for Restored { world, tokens, .. } in each_release() {
        world.write_json(
            "~/.pi/agent/models.json",
            json!({"providers": {"openrouter": {"baseUrl": tokens.url()}}}),
        );
        assert_contains!(
            world.pi(["--offline", "--list-models", "kept"]).run().success().stdout,
            "kept/model"
        );
    }
}

#[test]
fn the_lock_restores_its_version_and_an_update_tells_what_is_new() {
    for release in each_release() {
        publish_update(&release);
        let world = &release.world;
        world.pi(["-p", "Go"]).run().success();
        assert_eq!(world.read_json("~/.pi/agent/npm/node_modules/pi-probe/package.json")["version"], "1.0.0");
        world.pi(["update", "--extensions"]).run().success();
        assert_lacks!(world.pi([""; 0]).terminal().wait_for("The new part"), "The old part");
    }
}

#[test]
fn an_extension_keeps_its_grants_data_entries_and_log() {
    for Restored { world, registry: _registry, .. } in each_release() {
        let ask = |step| probe(world.pi(["-c"]), step);
        let granted = |permission| ask(json!(["env.is-granted", permission]));
        assert_eq!([granted("read:notes"), granted("read:.")], [true, false]);
        assert_eq!(ask(json!(["session.last"])), json!({"count": 3}));
        let file = format!("{}/kept.txt", ask(json!(["env.info"]))["data"].as_str().unwrap());
        assert_eq!(ask(json!(["fs.read", file])), "kept data");
        assert_contains!(world.pi(["ext", "log"]).run().success().stdout, "a kept line");
    }
}

#[test]
fn a_trusted_project_stays_trusted() {
    for Restored { world, registry: _registry, .. } in each_release() {
        world.write(".pi/prompts/local.md", "From the project");
        assert_eq!(world.pi(["-p", "/local"]).run().success().stdout, "Heard: From the project\n");
    }
}

#[test]
fn an_mcp_server_is_still_configured() {
    for Restored { world, .. } in each_release() {
        world.pi(["mcp", "remove", "docs"]).run().success();
        assert_lacks!(world.read("~/.pi/agent/mcp.json"), "example.com");
    }
}

#[test]
fn recorded_spending_counts_toward_the_days_limit() {
    for Restored { mut world, registry: _registry, fixtures, .. } in each_release() {
        world.keep_clear_of_midnight();
        let folder = world.agent().join("spending");
        fs::remove_dir_all(&folder).unwrap();
        let limited = || world.pi(["-p", "Go", "--max-daily-cost", "0.04"]).run();
        limited().success();
        // That run has shown what today's file is called.
        fs::copy(&files_under(&fixtures.path("agent/spending"))[0], &files_under(&folder)[0]).unwrap();
        assert_contains!(limited().exits_with(1).stderr, "daily spending limit");
    }
}
