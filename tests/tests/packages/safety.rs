//! What a bad package, a kill or a race must not be able to do.

use std::io::Write;
use std::net::TcpListener;

use flate2::Compression;
use flate2::write::GzEncoder;
use pi_tests::{Gate, GitRepo, Registry, Response, Server, Signal, assert_contains, json, tarball};
use tar::{EntryType, Header};

use crate::*;

/// An archive of one header, with no check on what it says.
fn archive_of(kind: EntryType, path: &str, target: &str, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_link_name_literal(target).unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(header.as_bytes()).unwrap();
    encoder.write_all(&vec![0; 2 << 20]).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn no_install_script_or_git_hook_runs() {
    let world = world();
    let registry = Registry::start(&world);
    let touch = format!("touch {}", world.path("ran").display());
    let scripts = json!({"preinstall": touch, "install": touch, "postinstall": touch, "prepare": touch});
    registry.publish(package(json!({"name": "lib", "version": "1.0.0", "scripts": scripts})));
    let files =
        package(json!({"name": "kit", "version": "1.0.0", "scripts": scripts, "dependencies": {"lib": "1"}}));
    registry.publish(files.clone());
    let repository = GitRepo::new(&world, "kit");
    world.write_program(repository.path().join("hooks/post-checkout"), format!("#!/bin/sh\n{touch}\n"));
    repository.commit(files);
    world.write("~/.gitconfig", "[core]\nhooksPath = hooks\n");

    world.pi(["install", "npm:kit"]).run().success();
    world.pi(["install", &format!("git:{}", repository.url())]).run().success();
    assert!(!world.exists("ran"));
}

#[test]
fn a_tarball_that_differs_from_the_registrys_hash_or_the_locks_is_refused() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    world.pi(["install", "npm:kit"]).run().success();

    registry.publish([kit("1.0.0"), vec![("prompts/version.md", "swapped".into())]].concat());
    assert_contains!(world.pi(["install", "npm:kit"]).run().failure().stderr, "integrity");
    registry.publish(kit("2.0.0"));
    registry
        .edit("kit", |metadata| metadata["versions"]["2.0.0"]["dist"]["integrity"] = json!("sha512-AAAA"));
    assert_contains!(world.pi(["update", "--extensions"]).run().failure().stderr, "integrity");
    assert_eq!(sent(&world, "/version", &[]), "kit 1.0.0");
}

#[test]
fn archives_that_lead_outside_or_pass_a_limit_are_refused() {
    let world = world();
    let registry = Registry::start(&world);
    let absolute = world.path("escaped").display().to_string();
    for (archive, reason) in [
        (archive_of(EntryType::Regular, "package/../../escaped", "", 0), "leads outside"),
        (archive_of(EntryType::Regular, &absolute, "", 0), "leads outside"),
        (archive_of(EntryType::Symlink, "package/a/link", "../../..", 0), "leads outside"),
        (archive_of(EntryType::Link, "package/link", &absolute, 0), "leads outside"),
        (archive_of(EntryType::Regular, "package/huge", "", 3 << 30), "limit of 2 GiB"),
        (archive_of(EntryType::XHeader, "package/header", "", 1 << 30), "limit of 1 MiB"),
        (archive_of(EntryType::Regular, "package/short", "", 3 << 20), "cut short"),
        (b"not an archive".to_vec(), "was refused"),
    ] {
        registry.publish_tarball(json!({"name": "kit", "version": "1.0.0"}), archive);
        assert_contains!(world.pi(["install", "npm:kit"]).run().failure().stderr, reason);
        assert_eq!(names_in(&world, "~/.pi/agent"), ["models.json", "settings.json"]);
        assert!(!world.exists("escaped"));
    }
}

#[test]
fn a_download_over_the_limit_is_refused_at_its_header() {
    let world = world();
    let registry = Registry::start(&world);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/kit.tgz", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.peek(&mut [0]).unwrap();
        write!(socket, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", 600 << 20).unwrap();
        std::io::copy(&mut socket, &mut std::io::sink())
    });
    registry.publish(kit("1.0.0"));
    registry.edit("kit", |metadata| metadata["versions"]["1.0.0"]["dist"]["tarball"] = json!(url));
    assert_contains!(world.pi(["install", "npm:kit"]).run().failure().stderr, "limit of 512 MiB");
}

#[test]
fn a_killed_update_leaves_the_old_version_and_the_next_try_works() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    world.pi(["install", "npm:kit"]).run().success();

    let library = package(json!({"name": "lib", "version": "1.0.0"}));
    let (gate, bytes) = (Gate::new(), tarball(library.clone()));
    let held = gate.clone();
    let slow =
        Server::start(move |_| Response::status(200).chunk(&bytes[..20]).stall(&held).chunk(&bytes[20..]));
    registry.publish(library);
    registry.edit("lib", |metadata| metadata["versions"]["1.0.0"]["dist"]["tarball"] = json!(slow.url()));
    registry.publish(package(json!({"name": "kit", "version": "2.0.0", "dependencies": {"lib": "1"}})));
    let update = world.pi(["update", "--extensions"]).spawn();
    gate.wait_until_reached();
    update.signal(Signal::KILL);
    update.wait();
    assert_eq!(sent(&world, "/version", &[]), "kit 1.0.0");

    gate.open();
    world.pi(["update", "--extensions"]).run().success();
    assert_eq!(sent(&world, "/version", &[]), "kit 2.0.0");
    assert_eq!(names_in(&world, "~/.pi/agent/npm"), [".gitignore", "node_modules", "package.json"]);
    assert_eq!(names_in(&world, "."), Vec::<String>::new());
}

#[test]
fn settings_that_break_during_an_install_undo_it() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    world.pi(["install", "npm:kit"]).run().success();
    let lock = world.read(LOCK);
    registry.publish(kit("2.0.0"));
    let settings = world.path(SETTINGS);
    let saboteur = Server::start(move |_| {
        std::fs::write(&settings, "{").unwrap();
        Response::ok("application/octet-stream", tarball(kit("2.0.0")))
    });
    registry.edit("kit", |metadata| metadata["versions"]["2.0.0"]["dist"]["tarball"] = json!(saboteur.url()));
    assert_contains!(world.pi(["install", "npm:kit@2"]).run().failure().stderr, "settings.json");
    assert_eq!(world.read(format!("{NODE_MODULES}/kit/prompts/version.md")), "kit 1.0.0");
    assert_eq!(world.read(LOCK), lock);
}

#[test]
fn installs_at_the_same_time_all_land() {
    let world = world();
    let registry = Registry::start(&world);
    let mut sources = vec!["npm:p0".to_owned()];
    for index in 0..6 {
        let files = package(json!({"name": format!("p{index}"), "version": "1.0.0"}));
        registry.publish(files.clone());
        write_all(&world, &format!("p{index}"), files);
        sources.extend([format!("npm:p{index}"), format!("./p{index}")]);
    }
    let installs: Vec<_> = sources.iter().map(|source| world.pi(["install", source]).spawn()).collect();
    for install in installs {
        install.wait().success();
    }
    assert_eq!(listed_packages(&world).as_array().unwrap().len(), 12);
    assert_eq!(world.read_json(LOCK)["packages"].as_object().unwrap().len(), 6);
    assert_eq!(names_in(&world, NODE_MODULES), ["p0", "p1", "p2", "p3", "p4", "p5"]);
}
