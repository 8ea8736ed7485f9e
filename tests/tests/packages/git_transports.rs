//! Git sources over HTTPS, over SSH and through a proxy.

use pi_tests::{GitRepo, Response, Server, World, assert_contains, json};

use crate::*;

/// Installs the repository, and then updates it to a new commit.
fn install_and_update(world: &World, repository: &GitRepo, source: &str) {
    world.pi(["install", source]).run().success();
    assert_eq!(sent(world, "/version", &[]), "kit 1.0.0");
    assert_contains!(world.pi(["update", source]).run().success().stdout, "is up to date");
    repository.commit(kit("2.0.0"));
    world.pi(["update", source]).run().success();
    assert_eq!(sent(world, "/version", &[]), "kit 2.0.0");
}

#[test]
fn https_checks_the_certificate_and_takes_the_users_credential_helper() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    repository.commit(kit("1.0.0"));
    let make_certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem \
                            -out certificate.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    world.program("openssl").args(make_certificate.split(' ')).run().success();
    world.write("server.mjs", include_str!("git_server.mjs"));
    let server = world.node(["server.mjs", "key.pem", "certificate.pem", "../repositories"]).spawn();
    server.wait_for_stdout(" is ready");
    let source = format!("{}/kit", server.stdout().split(' ').next().unwrap());
    let refusal = || world.pi(["install", &source]).run().failure().stderr;

    assert_contains!(refusal(), "certificate");
    let trusting = format!("[http]\nsslCAInfo = {}\n", world.path("certificate.pem").display());
    world.write("~/.gitconfig", &trusting);
    assert_contains!(refusal(), "credential helper");
    let helper = world.write_program("~/helper", "#!/bin/sh\necho username=me\necho password=secret\n");
    world.write("~/.gitconfig", format!("{trusting}[credential]\nhelper = {}\n", helper.display()));
    install_and_update(&world, &repository, &source);
}

#[test]
fn ssh_goes_through_the_users_command_and_may_not_prompt() {
    let world = world();
    let repository = GitRepo::new(&world, "kit");
    repository.commit(kit("1.0.0"));
    // It stands in for ssh, and runs the remote command here.
    let script = "#!/bin/sh\necho \"$1 $SSH_ASKPASS_REQUIRE\" > ~/asked\ncd ~/../repositories && eval \"git ${2#git-}\"\n";
    let ssh = world.write_program("~/stand-in", script);
    world.write("~/.gitconfig", format!("[ssh]\nvariant = simple\n[core]\nsshCommand = {}\n", ssh.display()));
    install_and_update(&world, &repository, "git:git@example.invalid:kit");
    assert_eq!(world.read("~/asked"), "git@example.invalid force\n");
}

#[test]
fn the_proxy_setting_carries_gits_requests() {
    let world = world();
    let (proxy, origin) =
        (Server::start(|_| Response::status(404)), Server::start(|_| Response::status(404)));
    world.settings(json!({"httpProxy": proxy.url()}));
    world.pi(["install", &format!("{}/me/kit", origin.url())]).run().failure();
    assert_eq!(proxy.requests()[0].path, format!("{}/me/kit/info/refs", origin.url()));
    assert!(origin.requests().is_empty());
}
