//! Real counterparts: verdaccio on loopback, the npm client, and packages that others published for pi.

use std::env;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::time::Duration;

use pi_tests::{Pi, Running, World, assert_contains, eventually, json, package_files, tool_path};

use crate::*;

const SLOW: Duration = Duration::from_secs(300);

/// Puts Node and npm on the world's `PATH`, for one run.
fn with_node(run: Pi) -> Pi {
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths([tool_path("node/bin")].into_iter().chain(env::split_paths(&inherited)));
    run.env("PATH", path.unwrap()).env("npm_config_update_notifier", "false").deadline(SLOW)
}

fn node_program(world: &World, name: &str) -> Pi {
    with_node(world.program(tool_path("node/bin").join(name)))
}

/// Starts verdaccio with no upstream, open to one signed-up user only, and points the world's `.npmrc` at it.
fn start_verdaccio(world: &World) -> Running {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, pi_tests::reserved_port()));
    let config = world.write_json(
        "../verdaccio/config.yaml",
        json!({
            "storage": "./storage",
            "auth": {"htpasswd": {"file": "./htpasswd"}},
            "packages": {"**": {"access": "$authenticated", "publish": "$authenticated"}},
            "web": {"enable": false},
            "log": {"type": "stdout", "level": "error"},
        }),
    );
    let server = node_program(world, "node")
        .arg(tool_path("node_modules/verdaccio/bin/verdaccio"))
        .args(["--listen", &address.to_string(), "--config"])
        .arg(config)
        .spawn();
    eventually("verdaccio listens", || TcpStream::connect(address).is_ok());
    let sign_up = format!(
        "fetch('http://{address}/-/user/org.couchdb.user:tester', {{method: 'PUT', headers: {{'content-type': 'application/json'}}, \
         body: JSON.stringify({{name: 'tester', password: 'only-a-test'}})}}).then(r => r.json()).then(r => console.log(r.token))"
    );
    let token = node_program(world, "node").args(["-e", &sign_up]).run().success().stdout;
    world.write("~/.npmrc", format!("registry=http://{address}/\n//{address}/:_authToken={token}"));
    server
}

#[test]
fn packages_published_with_npm_install_by_range_and_tag() {
    let world = world();
    let _verdaccio = start_verdaccio(&world);
    let publish =
        |arguments: &[&str]| node_program(&world, "npm").arg("publish").args(arguments).run().success();
    for (version, tag) in [("0.1.4", "latest"), ("1.2.3", "latest"), ("2.0.0-beta.1", "next")] {
        write_all(&world, "kit", package(json!({"name": "@team/kit", "version": version})));
        publish(&["./kit", "--tag", tag]);
    }
    for (wanted, version) in
        [("", "1.2.3"), ("@~1.1 || ^0.1", "0.1.4"), ("@next", "2.0.0-beta.1"), ("@>=1", "1.2.3")]
    {
        world.pi(["install", &format!("npm:@team/kit{wanted}")]).run().success();
        assert_eq!(sent(&world, "/version", &[]), format!("@team/kit {version}"));
    }

    for (path, content) in package_files("hello") {
        world.write(PathBuf::from("hello").join(path), content);
    }
    let mut manifest = world.read_json("hello/package.json");
    (manifest["name"], manifest["version"], manifest["private"]) =
        (json!("@team/hello"), json!("1.0.0"), json!(false));
    manifest["dependencies"] = json!({"@team/kit": "^0.1"});
    world.write_json("hello/package.json", manifest);
    world.write("hello/unlisted.txt", "left out");
    world.pi(["ext", "pack"]).cwd("hello").run().success();
    publish(&["./hello/team-hello-1.0.0.tgz"]);
    world.pi(["install", "npm:@team/hello"]).run().success();
    sent(&world, "hi", &[]);
    assert!(world.model().last().tool("greet").is_some());
    assert!(!world.exists(format!("{NODE_MODULES}/@team/hello/unlisted.txt")));

    // pi manages this folder with npm, which must find it in order.
    node_program(&world, "npm").args(["ls", "--all"]).cwd(world.path("~/.pi/agent/npm")).run().success();
}

#[test]
fn pi_and_this_program_use_each_others_installs() {
    let world = world();
    let registry = pi_tests::Registry::start(&world);
    for name in ["theirs", "ours"] {
        let manifest = json!({"name": name, "version": "1.0.0"}).to_string();
        registry
            .publish([("package.json".into(), manifest), (format!("skills/{name}/SKILL.md"), skill(name))]);
    }
    world.pi(["install", "npm:ours"]).run().success();
    world.pi(["install", "builtin:hello"]).run().success();
    with_node(world.reference_pi(["install", "npm:theirs"])).run().success();
    assert_eq!(listed_skills(&world, &["--offline"]), ["ours", "theirs"]);

    with_node(world.reference_pi(["-p", "hi"])).run().success();
    assert_contains!(world.model().last().system(), "About ours");
}

#[test]
fn pis_own_theme_files_load() {
    let world = world();
    let themes = tool_path("node_modules/@earendil-works/pi-coding-agent/dist/modes/interactive/theme");
    for name in ["dark.json", "light.json"] {
        world.write(format!("kit/themes/{name}"), world.read(themes.join(name)));
    }
    let output = world.pi(["install", "./kit"]).run().success();
    assert_eq!((output.stdout.lines().next(), output.stderr.as_str()), (Some("Themes: dark, light"), ""));
}

#[test]
fn pi_subagents_installs_from_npm_and_its_skills_and_prompts_load() {
    let mut world = world();
    // This one test uses the registry that the machine's own npm uses.
    for (name, value) in env::vars() {
        let lower_case = name.to_lowercase();
        if lower_case.ends_with("_proxy")
            || lower_case.starts_with("npm_config_")
            || lower_case.contains("_cert")
        {
            world.set_env(&name, value);
        }
    }
    if env::var_os("npm_config_userconfig").is_none() {
        world.set_env("npm_config_userconfig", env::home_dir().unwrap().join(".npmrc"));
    }
    let output = world.pi(["install", "npm:pi-subagents@0.88.1", "--grant"]).deadline(SLOW).run().success();
    assert_contains!(output.stdout, "Installed npm:pi-subagents@0.88.1");
    assert!(world.exists(format!("{NODE_MODULES}/pi-subagents/node_modules/yaml/package.json")));

    assert!(listed_skills(&world, &["--no-extensions"]).contains(&"pi-subagents".to_owned()));
    let prompt = &names_in(&world, &format!("{NODE_MODULES}/pi-subagents/prompts"))[0];
    let command = format!("/{}", prompt.trim_end_matches(".md"));
    assert!(sent(&world, &command, &["--no-extensions"]).len() > 100);
}
