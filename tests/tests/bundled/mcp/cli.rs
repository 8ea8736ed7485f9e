//! `pi mcp`, and the notice to a user who has servers but not the package.

use pi_tests::{Reply, Value, World, assert_contains, assert_lacks, json};

use super::{USER_FILE, awkward, browse, configure, official, page_in};

#[test]
fn add_and_remove_keep_the_rest_of_the_file() {
    let world = World::new();
    world.write(USER_FILE, "{\n  // mine\n  \"mcpServers\": {}\n}\n");
    let added =
        world.pi(["mcp", "add", "files", "--env", "A=b=c", "--", "npx", "-y", "server", "--help"]).run();
    assert_contains!(added.success().stderr, "pi install builtin:mcp");
    assert_contains!(world.read(USER_FILE), "// mine");
    let plain: Value = serde_json::from_str(&world.read(USER_FILE).replace("// mine", "")).unwrap();
    assert_eq!(
        plain["mcpServers"]["files"],
        json!({"command": "npx", "args": ["-y", "server", "--help"], "env": {"A": "b=c"}})
    );
    world.pi(["mcp", "remove", "files"]).run().success();
    assert_lacks!(world.read(USER_FILE), "files");
    assert_contains!(
        world.pi(["mcp", "remove", "files"]).run().failure().stderr,
        "has no server named files"
    );

    world
        .pi(["mcp", "add", "-l", "docs", "--url", "https://example.com/mcp", "--bearer-token-env-var", "T"])
        .run()
        .success();
    let docs = json!({"url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${T}"}});
    assert_eq!(world.read_json(".pi/mcp.json"), json!({"mcpServers": {"docs": docs}}));
}

#[test]
fn add_refuses_bad_input_and_never_overwrites_a_broken_file() {
    let world = World::new();
    for bad in [&["a b", "true"][..], &["x"], &["x", "--url", "ftp://x"], &["x", "--header", "A=b", "true"]] {
        world.pi(["mcp", "add"]).args(bad).run().failure();
    }
    assert!(!world.exists(USER_FILE));
    world.write(USER_FILE, "{ oops");
    assert_contains!(world.pi(["mcp", "add", "x", "true"]).run().failure().stderr, "mcp.json");
    assert_eq!(world.read(USER_FILE), "{ oops");
}

#[test]
fn list_connects_and_fails_if_a_server_does() {
    let world = World::new();
    configure(
        &world,
        json!({"odd": awkward(&world, json!({})), "off": {"command": "true", "enabled": false}}),
    );
    assert_contains!(
        world.pi(["mcp", "list"]).run().success().stdout,
        "odd: connected, 9 tools\noff: disabled\n"
    );
    world.pi(["mcp", "add", "gone", "no-such-program"]).run().success();
    let listed: Value =
        serde_json::from_str(&world.pi(["mcp", "list", "--json"]).run().exits_with(1).stdout).unwrap();
    let states: Vec<_> =
        listed["servers"].as_array().unwrap().iter().map(|server| &server["state"]).collect();
    assert_eq!(states, ["connected", "disabled", "failed"]);
}

#[test]
fn login_waits_for_the_browser_and_logout_undoes_it() {
    let world = World::new();
    let (_server, origin) = official(&world);
    configure(&world, json!({"sums": {"url": format!("{origin}/private")}}));
    let login = world.pi(["mcp", "login", "sums"]).spawn();
    login.wait_for_stderr("Waiting for the browser");
    login.wait_for_stdout("resource=");
    browse(&world, &page_in(&login.stdout()));
    assert_contains!(login.wait().success().stdout, "Signed in to sums.");
    assert_contains!(world.pi(["mcp", "list"]).run().success().stdout, "sums: connected");
    world.pi(["mcp", "logout", "sums"]).run().success();
    assert_contains!(world.pi(["mcp", "list"]).run().failure().stdout, "sums: needs a sign-in");
}

#[test]
fn a_user_with_servers_is_told_of_the_package_until_they_decide() {
    let world = World::answering(|_| Reply::text("Hello."));
    let notices = |flags: &[&str]| world.pi(["-p", "hi"]).args(flags).run().success().stderr;
    assert_eq!(notices(&[]), "");
    configure(&world, json!({"one": {"command": "true"}}));
    assert_contains!(notices(&[]), "pi install builtin:mcp");
    assert_eq!(notices(&["--no-mcp"]), "");
    world.settings(json!({"extensions": ["-builtin:mcp"]}));
    assert_eq!(notices(&[]), "");
    world.settings(json!({"extensions": []}));
    world.pi(["install", "builtin:mcp", "--grant"]).run().success();
    assert_eq!(notices(&[]), "");
    assert!(world.model().last().tool("mcp").is_some());
}
