//! `pi ext new`, `build` and `dev` apart from any one language, and the skill.

use std::fs;

use pi_tests::{Reply, World, assert_contains, json};

use crate::project::Project;

#[test]
fn new_refuses_a_name_that_a_toolchain_would_and_a_folder_in_use() {
    let world = World::new();
    for name in ["Demo", "9lives", "two words", "quo\"te", "pi-sdk"] {
        assert_contains!(world.pi(["ext", "new", name]).run().failure().stderr, "can't name an extension");
        assert!(!world.exists(name));
    }
    world.write("demo/package.json", "mine");
    assert_contains!(world.pi(["ext", "new", "demo"]).run().failure().stderr, "is there already");
    assert_eq!(world.read("demo/package.json"), "mine");
}

#[test]
fn new_fills_a_fresh_repository_and_says_what_comes_next() {
    let world = World::new();
    world.write("my code/demo/.git/HEAD", "");
    let output = world.pi(["ext", "new", "my code/demo", "--lang", "c"]).run().success();
    assert_contains!(output.stdout, "pi -e './my code/demo'");
    assert_eq!(world.read_json("my code/demo/package.json")["pi"]["extensions"], json!(["./demo.wasm"]));
}

#[test]
fn build_names_each_missing_program_with_its_install_command() {
    let missing = [
        ("rust", &["sh.rustup.rs"][..]),
        ("python", &["python3-venv"]),
        ("typescript", &["apt-get install npm"]),
        ("c", &["cargo install --locked wit-bindgen-cli", "cargo install --locked wasm-tools", "wasi-libc"]),
        ("go", &["cargo install --locked wit-bindgen-cli", "go>=1.25"]),
    ];
    for (language, commands) in missing {
        let world = World::new();
        world.pi(["ext", "new", "demo", "--lang", language]).run().success();
        let output = world.pi(["ext", "build", "demo"]).env("PATH", world.home()).run().failure();
        commands.iter().for_each(|command| assert_contains!(output.stderr, command));
    }
}

#[test]
fn build_explains_a_folder_that_is_no_project_or_names_no_component() {
    let world = World::new();
    for command in ["build", "dev"] {
        assert_contains!(world.pi(["ext", command, "nowhere"]).run().failure().stderr, "pi ext new NAME");
    }
    world.write("Cargo.toml", "");
    assert_contains!(world.pi(["ext", "build"]).run().failure().stderr, "package.json names no component");
}

#[test]
fn build_restores_a_deleted_sdk() {
    let project = Project::new("c");
    fs::remove_dir_all(project.world.path("conformance/pi")).unwrap();
    assert_contains!(project.build().success().stdout, "greet");
}

#[test]
fn dev_reloads_on_save_and_keeps_the_last_good_build() {
    const SOURCE: &str = "conformance/src/extension.c";
    let mut project = Project::new("c");
    project.world.set_model(pi_tests::Model::scripted([]));
    let world = &project.world;
    let terminal =
        project.with_toolchains(world.pi(["ext", "dev", "conformance", "--", "/hello Ada"])).terminal();
    terminal.wait_for("Hello, Ada!");

    let renamed = world.read(SOURCE).replace("Hello,", "Welcome,").replace("\"hello\"", "\"welcome\"");
    world.write(SOURCE, &renamed);
    terminal.wait_for("Rebuilt and reloaded.");
    terminal.submit("/welcome Grace");
    terminal.wait_for("Welcome, Grace!");

    world.write(SOURCE, renamed + "int broken = missing;");
    terminal.wait_for("undeclared identifier 'missing'");
    terminal.submit("/welcome Edsger");
    terminal.wait_for("Welcome, Edsger!");
}

#[test]
fn the_skill_reaches_the_model() {
    let world = World::scripted([Reply::text("On it.")]);
    world.pi(["-e", "builtin:authoring", "-p", "/skill:write-extension a greeter"]).run().success();
    let request = world.model().last();
    assert_contains!(request.system(), "write-extension");
    assert_contains!(request.prompt(), "pi ext new NAME");
}
