//! npm sources, against a stand-in registry whose every request can be seen.

use pi_tests::{
    Registry, Reply, Response, Server, World, assert_contains, assert_lacks, json, package_files,
};

use crate::*;

#[test]
fn an_installed_component_runs_without_another_request() {
    let world = World::scripted([Reply::call("greet", json!({"name": "Ada"})), Reply::text("Done.")]);
    let registry = Registry::start(&world);
    let files = package_files("hello");
    let manifest = files.iter().find(|(path, _)| path.ends_with("package.json")).unwrap();
    let name = serde_json::from_slice::<Value>(&manifest.1).unwrap()["name"].as_str().unwrap().to_owned();
    registry.publish(files);
    assert_contains!(world.pi(["install", &format!("npm:{name}")]).run().success().stdout, "greet");
    let requests = registry.server().requests().len();

    world.pi(["-p", "Greet Ada"]).run().success();
    assert_contains!(world.model().last().tool_results()[0], "Ada");
    assert_eq!(registry.server().requests().len(), requests);
}

#[test]
fn update_stays_inside_the_range_and_remove_leaves_nothing() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    world.pi(["install", "npm:kit@^1"]).run().success();
    assert_contains!(world.pi(["update", "npm:kit"]).run().success().stdout, "is up to date");
    registry.publish(kit("1.1.0"));
    registry.publish(kit("2.0.0"));
    assert_contains!(world.pi(["update", "--extensions"]).run().success().stdout, "1.0.0 -> 1.1.0");
    assert_eq!(sent(&world, "/version", &[]), "kit 1.1.0");
    assert_eq!(world.read_json("~/.pi/agent/npm/package.json")["dependencies"], json!({"kit": "1.1.0"}));
    assert_contains!(world.read_json(LOCK)["packages"]["npm:kit"]["integrity"].to_string(), "sha512-");

    assert_contains!(world.pi(["remove", "kit"]).run().exits_with(1).stderr, "Did you mean npm:kit@^1?");
    world.pi(["remove", "npm:kit"]).run().success();
    assert!(!world.exists(format!("{NODE_MODULES}/kit")));
    assert_eq!((listed_packages(&world), world.read_json(LOCK)["packages"].clone()), (json!([]), json!({})));
}

#[test]
fn installing_another_version_keeps_the_entrys_filters() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("2.0.0"));
    world.settings(json!({"packages": [{"source": "npm:kit@1.0.0", "skills": []}]}));
    world.pi(["install", "npm:kit@2.0.0"]).run().success();
    assert_eq!(listed_packages(&world), json!([{"source": "npm:kit@2.0.0", "skills": []}]));
}

#[test]
fn trying_a_package_follows_the_registry_and_saves_nothing() {
    let world = world();
    let registry = Registry::start(&world);
    let before = world.read(SETTINGS);
    for version in ["1.0.0", "1.1.0"] {
        registry.publish(kit(version));
        assert_eq!(sent(&world, "/version", &["-e", "npm:kit"]), format!("kit {version}"));
    }
    drop(registry);
    assert_eq!(sent(&world, "/version", &["-e", "npm:kit"]), "kit 1.1.0");
    assert_eq!(world.read(SETTINGS), before);
    assert!(!world.exists(NODE_MODULES) && !world.exists(LOCK));
}

#[test]
fn a_teammate_gets_the_locked_version_once_the_project_is_trusted() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    world.pi(["install", "-l", "npm:kit"]).run().success();
    assert_eq!(world.read(".pi/npm/.gitignore"), "*\n!.gitignore\n");
    std::fs::remove_dir_all(world.path(".pi/npm")).unwrap();
    registry.publish(kit("1.1.0"));

    assert_eq!(sent(&world, "/version", &[]), "/version");
    assert!(!world.exists(".pi/npm"));
    assert_contains!(world.pi(["install", "-l", "npm:kit"]).run().failure().stderr, "--approve");
    assert_eq!(sent(&world, "/version", &["--approve"]), "kit 1.0.0");
}

#[test]
fn a_package_that_pi_installed_is_found_and_its_hoisted_dependency_is_kept() {
    let world = world();
    write_all(
        &world,
        &format!("{NODE_MODULES}/kit"),
        package(json!({"name": "kit", "version": "1.0.0", "dependencies": {"lib": "1"}})),
    );
    world.write_json(format!("{NODE_MODULES}/lib/package.json"), json!({"name": "lib", "version": "1.0.0"}));
    world.write_json(
        "~/.pi/agent/npm/package.json",
        json!({"dependencies": {"kit": "^1.0.0", "lib": "^1.0.0"}}),
    );
    world.settings(json!({"packages": ["npm:kit", "npm:lib"]}));
    assert_eq!(sent(&world, "/version", &["--offline"]), "kit 1.0.0");
    world.pi(["remove", "npm:lib"]).run().success();
    assert!(world.exists(format!("{NODE_MODULES}/lib")));
}

#[test]
fn a_scopes_token_goes_to_its_registry_and_not_where_that_redirects() {
    let world = world();
    let public = Registry::start(&world);
    public.publish(package(json!({"name": "@team/kit", "version": "1.0.0"})));
    let elsewhere = public.server().url();
    let private = Server::start(move |request| match request.header("authorization") {
        Some("Bearer s3cret") => Response::redirect(&format!("{elsewhere}{}", request.path)),
        _ => Response::status(401),
    });
    let npmrc = format!(
        "\u{feff}; ours\r\n@team:registry={}\r\n//127.0.0.1:{}/:_authToken=${{TOKEN}}\r\n",
        private.url(),
        private.port()
    );
    world.write("~/.npmrc", npmrc);

    let refused = world.pi(["install", "npm:@team/kit"]).env("TOKEN", "wr0ng").run().failure().stderr;
    assert_contains!(refused, "401");
    assert_lacks!(refused, "wr0ng");
    world.pi(["install", "npm:@team/kit"]).env("TOKEN", "s3cret").run().success();
    assert!(public.server().requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn npms_variables_beat_npmrc_and_an_untrusted_projects_npmrc_has_no_say() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    let decoy = Server::start(|_| Response::status(404));
    world.write(".npmrc", format!("registry={}", decoy.url()));
    world.pi(["install", "npm:kit"]).run().success();
    world.write("~/.npmrc", format!("registry={}", decoy.url()));
    for variable in ["npm_config_registry", "NPM_CONFIG_REGISTRY"] {
        world.pi(["install", "npm:kit"]).env(variable, registry.server().url()).run().success();
    }
    assert_eq!(decoy.requests().len(), 0);
}

#[test]
fn a_proxy_from_the_environment_or_npmrc_carries_the_request() {
    let world = world();
    let registry = Registry::start(&world);
    let proxy = Server::start(|_| Response::status(403));
    world.pi(["install", "npm:kit"]).env("HTTP_PROXY", proxy.url()).run().failure();
    world.write("~/.npmrc", format!("registry={}\nproxy=\"{}\"", registry.server().url(), proxy.url()));
    world.pi(["install", "npm:kit"]).run().failure();
    assert_eq!((proxy.requests().len(), registry.server().requests().len()), (2, 0));
}

#[test]
fn a_passing_failure_is_retried_and_a_missing_version_lists_the_real_ones() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    let (target, is_up) = (registry.server().url(), std::sync::atomic::AtomicBool::new(false));
    let flaky = Server::start(move |request| match is_up.swap(true, std::sync::atomic::Ordering::SeqCst) {
        true => Response::redirect(&format!("{target}{}", request.path)),
        false => Response::status(503),
    });
    let output = world.pi(["install", "npm:kit@^3"]).env("npm_config_registry", flaky.url()).run().failure();
    assert_contains!(output.stderr, "No version of kit matches \"^3\". The newest are 1.0.0.");
}

#[test]
fn npms_global_file_is_found_beside_node_or_under_the_users_prefix() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(package(json!({"name": "@team/kit", "version": "1.0.0"})));
    let url = registry.server().url();
    let token = format!("{}/:_authToken=${{UNSET?}}${{TOKEN?}}", url.trim_start_matches("http:"));
    let node = world.write_program("~/node/bin/node", "");
    for (folder, line) in [("node", ""), ("elsewhere", "prefix=~/elsewhere")] {
        world.write("~/.npmrc", format!("registry={url}/wrong/\n{line}"));
        let file = world.write(format!("~/{folder}/etc/npmrc"), format!("@team:registry={url}/\n{token}"));
        let install = world.pi(["install", "npm:@team/kit"]).env("PATH", node.parent().unwrap());
        install.env_remove("npm_config_globalconfig").env("TOKEN", folder).run().success();
        let request = registry.server().requests().pop().unwrap();
        assert_eq!(request.header("authorization"), Some(&*format!("Bearer {folder}")));
        std::fs::remove_file(file).unwrap();
    }
}
