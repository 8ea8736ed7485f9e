//! Local and bundled sources, and the commands around them.

use std::os::unix::fs::symlink;

use pi_tests::{Reply, Value, World, assert_contains, assert_lacks, component, json};

use crate::*;

#[test]
fn two_spellings_of_a_folder_make_one_entry() {
    let world = world();
    write_all(&world, "kit", kit("1.0.0"));
    assert_contains!(world.pi(["install", "./kit"]).run().success().stdout, "Prompt templates: /version");
    world.pi(["install", "./kit/"]).run().success();
    assert_eq!(listed_packages(&world).as_array().unwrap().len(), 1);
    assert_eq!(sent(&world, "/version", &[]), "kit 1.0.0");

    world.pi(["uninstall", "kit"]).run().success();
    assert_eq!(listed_packages(&world), json!([]));
    assert!(world.exists("kit/package.json"));
}

#[test]
fn a_source_that_is_not_there_is_named() {
    let world = world();
    for command in
        [["install", "./gone"], ["remove", "npm:gone"], ["update", "npm:gone"], ["install", "builtin:gone"]]
    {
        assert_contains!(world.pi(command).run().exits_with(1).stderr, command[1]);
    }
    assert_contains!(
        world.pi(["-p", "hi"]).extension("./gone.wasm").run().exits_with(1).stderr,
        "./gone.wasm"
    );
    assert_eq!(listed_packages(&world), Value::Null);
}

#[test]
fn linked_settings_stay_linked_and_keep_comments_and_unknown_keys() {
    let world = World::new();
    let real = world.write("~/dotfiles/pi.json", "{\n  // mine\n  \"odd\": [1.50]\n}\n");
    symlink(&real, world.path(SETTINGS)).unwrap();
    write_all(&world, "~/kit", kit("1.0.0"));
    world.pi(["install", "~/kit"]).run().success();
    assert!(world.path(SETTINGS).is_symlink());
    assert_eq!(world.read(real), "{\n  // mine\n  \"odd\": [1.50],\n  \"packages\": [\"../../kit\"]\n}\n");
}

#[test]
fn settings_that_do_not_parse_are_never_overwritten() {
    let world = World::new();
    world.write(SETTINGS, "{\"theme\": ");
    write_all(&world, "kit", kit("1.0.0"));
    let output = world.pi(["install", "./kit"]).run().failure();
    assert_contains!(output.stderr, "settings.json");
    assert_contains!(output.stderr, "line 1");
    assert_eq!(world.read(SETTINGS), "{\"theme\": ");
}

#[test]
fn packages_that_are_gone_are_named_once_and_the_run_goes_on() {
    let world = world();
    world.settings(json!({"packages": ["./deleted", "npm:never-installed"]}));
    let output = world.pi(["--offline", "-p", "hi"]).run().success();
    assert_eq!(output.stdout, "ok\n");
    assert_eq!(["./deleted", "npm:never-installed"].map(|name| output.stderr.matches(name).count()), [1, 1]);
}

#[test]
fn a_bundled_package_is_offered_then_installed_and_runs() {
    let world = World::scripted([Reply::call("greet", json!({"name": "Ada"})), Reply::text("Done.")]);
    let listing =
        || serde_json::from_str::<Value>(&world.pi(["list", "--json"]).run().success().stdout).unwrap();
    assert_contains!(listing()["bundled"].to_string(), "builtin:hello");
    world.pi(["install", "builtin:hello"]).run().success();
    assert_lacks!(listing()["bundled"].to_string(), "builtin:hello");
    assert_eq!(listing()["packages"][0]["scope"], "user");
    assert_contains!(world.pi(["list"]).run().success().stdout, "builtin:hello  (0.");

    world.pi(["-p", "Greet Ada"]).run().success();
    assert_contains!(world.model().last().tool_results()[0], "Ada");
}

#[test]
fn pis_switches_turn_a_bundled_package_on_and_off() {
    let world = world();
    world.settings(json!({"extensions": ["+builtin:hello", "-builtin:codemode"]}));
    world.write_json(".pi/settings.json", json!({"extensions": ["-builtin:hello"]}));
    for (flag, is_on) in [("--no-approve", true), ("--approve", false)] {
        sent(&world, "hi", &[flag]);
        assert_eq!(world.model().last().tool("greet").is_some(), is_on, "{flag}");
    }
}

#[test]
fn a_package_for_both_hosts_loads_only_its_component() {
    let script = "throw new Error('the script is for pi');";
    let layouts = [
        (
            json!({"extensions": ["./index.ts"], "components": ["./dist/hello.wasm"]}),
            "index.ts",
            "dist/hello.wasm",
        ),
        (json!({"extensions": ["./hello.ts", "./hello.wasm"]}), "hello.ts", "hello.wasm"),
        (json!({}), "extensions/hello.ts", "extensions/hello.wasm"),
    ];
    for (pi, script_path, component_path) in layouts {
        let world = world();
        world.write_json("both/package.json", json!({"name": "both", "pi": pi}));
        world.write(format!("both/{script_path}"), script);
        world.write(format!("both/{component_path}"), std::fs::read(component("hello")).unwrap());
        sent(&world, "hi", &["-e", "./both"]);
        assert!(world.model().last().tool("greet").is_some(), "{pi}");
    }
}

#[test]
fn a_package_for_another_contract_is_refused() {
    let world = world();
    write_all(
        &world,
        "kit",
        package(json!({"name": "kit", "version": "1.0.0", "engines": {"pi:extension": "^2"}})),
    );
    assert_contains!(
        world.pi(["install", "./kit"]).run().failure().stderr,
        "needs pi:extension ^2, and this pi has 1."
    );
    assert_eq!(listed_packages(&world), Value::Null);
}

#[test]
fn update_alone_says_how_to_update_the_binary() {
    assert_contains!(World::new().pi(["update"]).run().success().stdout, "binary");
}

#[test]
fn config_switches_single_resources_for_the_user_or_the_project() {
    let world = world();
    for (folder, name) in [("~/kit", "one"), ("~/kit", "two"), ("~/.pi/agent", "mine")] {
        world.write(format!("{folder}/skills/{name}/SKILL.md"), skill(name));
    }
    world.pi(["install", "~/kit"]).run().success();
    world.pi(["config", "--disable", "skills/one", "--disable", "skills/mine"]).run().success();
    assert_eq!(listed_skills(&world, &[]), ["two"]);
    assert_eq!(
        world.pi(["config"]).run().success().stdout,
        "../../kit\n  [ ] skills/one\n  [x] skills/two\nYour files\n  [ ] skills/mine\n"
    );

    world
        .pi(["config", "-l", "--enable", "skills/mine", "--enable", "skills/one", "--disable", "skills/two"])
        .run()
        .success();
    assert_eq!(listed_skills(&world, &["--approve"]), ["mine", "one"]);
    assert_eq!(listed_skills(&world, &["--no-approve"]), ["two"]);
}

#[test]
fn config_on_a_terminal_is_a_checklist() {
    let world = world();
    world.write("~/.pi/agent/skills/mine/SKILL.md", skill("mine"));
    let mut terminal = world.pi(["config"]).terminal();
    terminal.wait_for("skills/mine");
    terminal.send(" ");
    terminal.send("\x1b");
    assert_eq!(terminal.wait_for_exit(), Some(0));
    assert_eq!(world.read_json(SETTINGS)["skills"], json!(["-skills/mine/SKILL.md"]));
}
