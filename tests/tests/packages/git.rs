//! Git sources, against real git.

use std::os::unix::fs::symlink;

use pi_tests::{GitRepo, Registry, Reply, Response, Server, World, assert_contains, json, package_files};

use crate::*;

#[test]
fn a_component_from_git_runs() {
    let world = World::scripted([Reply::call("greet", json!({"name": "Ada"})), Reply::text("Done.")]);
    let repository = GitRepo::new(&world, "hello");
    repository.commit(package_files("hello"));
    world.pi(["install", &format!("git:{}", repository.url())]).run().success();
    std::fs::remove_dir_all(repository.path()).unwrap();
    world.pi(["-p", "Greet Ada"]).run().success();
    assert_contains!(world.model().last().tool_results()[0], "Ada");
}

#[test]
fn a_branch_moves_at_update_while_tags_and_commits_stay() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    let first = repository.commit(kit("1.0.0"));
    repository.git(["tag", "-a", "v1", "-m", "v1"]);
    repository.git(["branch", "release/old"]);
    let source = format!("git:{}", repository.url());
    world.pi(["install", &source]).run().success();
    let second = repository.commit(kit("2.0.0"));
    assert_eq!(sent(&world, "/version", &[]), "kit 1.0.0");
    let updated = world.pi(["update", &source]).run().success().stdout;
    assert_contains!(updated, format!("{} -> {}", &first[..10], &second[..10]));
    assert_eq!(sent(&world, "/version", &[]), "kit 2.0.0");

    for reference in ["v1", "release/old", &first[..8]] {
        world.pi(["install", &format!("{source}@{reference}")]).run().success();
        assert_contains!(world.pi(["update", "--extensions"]).run().success().stdout, "is up to date");
        assert_eq!(sent(&world, "/version", &[]), "kit 1.0.0", "{reference}");
        assert_eq!(listed_packages(&world), json!([format!("{source}@{reference}")]));
        assert_contains!(world.read(LOCK), first);
    }
}

#[test]
fn every_address_goes_through_the_users_git_to_where_pi_puts_it() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    repository.commit(kit("1.0.0"));
    let addresses =
        ["https://example.invalid/me/kit", "ssh://git@example.invalid/me/kit", "git@example.invalid:me/kit"];
    let rewrites: String = addresses.map(|address| format!("  insteadOf = {address}\n")).concat();
    world.write("~/.gitconfig", format!("[url \"{}\"]\n{rewrites}", repository.url()));
    for source in
        ["git:example.invalid/me/kit@main", addresses[0], addresses[1], "git:git@example.invalid:me/kit"]
    {
        world.pi(["install", source]).run().success();
        assert_eq!(listed_packages(&world), json!([source]));
        assert!(world.exists("~/.pi/agent/git/example.invalid/me/kit/package.json"));
    }
    world.pi(["remove", "git:example.invalid/me/kit"]).run().success();
    assert_eq!(names_in(&world, "~/.pi/agent/git"), [".gitignore"]);
}

#[test]
fn an_update_never_discards_work_in_the_checkout() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    repository.commit(kit("1.0.0"));
    world.write(
        "~/.gitconfig",
        format!("[url \"{}\"]\ninsteadOf = https://example.invalid/kit", repository.url()),
    );
    world.pi(["install", "git:example.invalid/kit"]).run().success();
    repository.commit(kit("2.0.0"));
    let refusal = || world.pi(["update", "--extensions"]).run().failure().stderr;

    let checkout = GitRepo::at(&world, "~/.pi/agent/git/example.invalid/kit");
    world.write(checkout.path().join("prompts/version.md"), "mine");
    assert_contains!(refusal(), "prompts/version.md");
    checkout.git(["commit", "--quiet", "--all", "--message=My wording"]);
    assert_contains!(refusal(), "My wording");
    assert_eq!(sent(&world, "/version", &[]), "mine");

    checkout.git(["reset", "--quiet", "--hard", "origin/main"]);
    world.write(checkout.path().join("node_modules/lib/index.js"), "");
    world.pi(["update", "--extensions"]).run().success();
    assert_eq!(sent(&world, "/version", &[]), "kit 2.0.0");
}

#[test]
fn trying_a_repository_follows_its_branch() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    for version in ["1.0.0", "2.0.0"] {
        repository.commit(kit(version));
        assert_eq!(
            sent(&world, "/version", &["-e", &format!("git:{}", repository.url())]),
            format!("kit {version}")
        );
    }
    assert_eq!(listed_packages(&world), Value::Null);
}

#[test]
fn a_password_or_a_wrong_ref_fails_with_gits_reason_and_leaves_nothing() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    repository.commit(kit("1.0.0"));
    let guarded = Server::start(|_| Response::status(401).header("WWW-Authenticate", "Basic realm=\"git\""));
    for (source, reason) in [
        (format!("{}/me/kit", guarded.url()), "terminal prompts disabled"),
        (format!("git:{}@no-such-ref", repository.url()), "invalid reference: no-such-ref"),
    ] {
        assert_contains!(world.pi(["install", &source]).run().failure().stderr, reason);
        assert_eq!(names_in(&world, "~/.pi/agent"), ["models.json", "settings.json"]);
        assert_eq!(listed_packages(&world), Value::Null);
    }
}

#[test]
fn links_in_a_repository_lead_neither_reads_nor_writes_outside() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(package(json!({"name": "lib", "version": "1.0.0"})));
    world.write("~/private/notes.md", "private");
    for (link, manifest) in [("prompts", json!({})), ("node_modules", json!({"dependencies": {"lib": "1"}}))]
    {
        let repository = GitRepo::new(&world, link);
        symlink(world.path("~/private"), repository.path().join(link)).unwrap();
        repository.commit([("package.json", manifest.to_string())]);
        assert_contains!(
            world.pi(["install", &format!("git:{}", repository.url())]).run().failure().stderr,
            "outside"
        );
        assert_eq!(names_in(&world, "~/private"), ["notes.md"]);
    }
}

#[test]
fn a_component_that_was_never_built_is_named() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    repository.commit([("package.json", json!({"pi": {"extensions": ["./dist/kit.wasm"]}}).to_string())]);
    assert_contains!(
        world.pi(["install", &format!("git:{}", repository.url())]).run().failure().stderr,
        "dist/kit.wasm"
    );
}
