//! Running the shell examples in a terminal, as a reader would, against the scripted model and local stand-ins.

use std::{env, fs};

use pi_tests::{
    GitRepo, Registry, Reply, Response, Server, Terminal, World, binary, component, eventually, json, key,
    repository,
};

use super::{assert_none, commands_in, pages};

/// An example that holds one of these is only parsed.
const NOT_RUN: [&str; 8] = [
    // These need a toolchain and minutes. The `languages` tests take the same steps.
    "cargo ",
    "pi ext build",
    "pi ext dev",
    // These need a service, for which the `bundled` tests have a stand-in or the real thing.
    "pi mcp add",
    "llama-server",
    "kiro/",
    // These wait for a secret, or for a browser.
    "pi auth login",
    "pi mcp login",
];

/// The packages that examples fetch.
const NPM_PACKAGES: [&str; 4] = ["pi-subagents", "pi-aliases", "@team/kit", "some-package"];
const SCRIPT: &str = "export default (pi: any) => pi.registerCommand('hi', { handler: async () => {} });";
const ENDED: &str = "The command ended with status";

/// A project with the files that examples name, on a machine whose requests all go to stand-ins.
struct Desk {
    world: World,
    _registry: Registry,
    _proxy: Server,
}

impl Desk {
    fn new() -> Self {
        let mut world = World::answering(|_| Reply::text("Done."));
        let programs = world.root().join("bin");
        fs::create_dir(&programs).unwrap();
        std::os::unix::fs::symlink(binary(), programs.join("pi")).unwrap();
        world.set_env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
        // Whatever else an example asks of the network is refused here.
        let proxy = Server::start(|_| Response::status(403));
        world.set_env("all_proxy", proxy.url());
        world.set_env("no_proxy", "127.0.0.1");

        let registry = Registry::start(&world);
        for name in NPM_PACKAGES {
            let manifest = json!({"name": name, "version": "1.0.0", "pi": {"extensions": ["./index.ts"]}});
            registry.publish([("package.json", &*manifest.to_string()), ("index.ts", SCRIPT)]);
        }
        let tools = GitRepo::new(&world, "tools");
        tools.commit([("prompts/review.md", "Review this")]);
        tools.git(["tag", "v1"]);
        world.write(
            "~/.gitconfig",
            format!("[url \"{}\"]\ninsteadOf = https://github.com/me/tools\n", tools.url()),
        );

        GitRepo::at(&world, ".").commit([
            ("my-extension.ts", SCRIPT),
            ("greet.ts", SCRIPT),
            ("notes.md", "Old"),
        ]);
        world.write("notes.md", "New");
        fs::copy(repository().join("docs/images/terminal.png"), world.path("screenshot.png")).unwrap();
        fs::copy(component("hello"), world.path("tool.wasm")).unwrap();
        world.pi(["-p", "Hello"]).run().success();
        fs::copy(&world.sessions()[0], world.path("session.jsonl")).unwrap();
        Self { world, _registry: registry, _proxy: proxy }
    }

    /// Runs the lines that call `pi`, and returns the screen of the first that fails.
    fn problem(&self, example: &[String]) -> Option<String> {
        let mut variables = String::new();
        for line in example {
            if line.starts_with("export ") {
                variables += &format!("{line}\n");
            } else if calls_pi(line) {
                let script = format!("{variables}{line}\necho \"{ENDED} $?.\"");
                let screen =
                    attend(&self.world.program("bash").args(["-o", "pipefail", "-c", &script]).terminal());
                if !screen.contains(&format!("{ENDED} 0.")) {
                    return Some(format!("{line}\n{}", screen.trim_end()));
                }
            }
        }
        None
    }
}

/// Says yes to each question, leaves the terminal interface once it is up, and returns the last screen.
fn attend(terminal: &Terminal) -> String {
    let (mut answered, mut has_left) = (0, false);
    eventually("the example ends", || {
        let output = terminal.raw();
        if output.matches("[y/N]").count() > answered {
            answered += 1;
            terminal.submit("y");
        } else if !has_left && terminal.title().starts_with("pi - ") {
            has_left = true;
            terminal.send(key::ctrl('d'));
        }
        terminal.text().contains(ENDED)
    });
    terminal.text()
}

fn calls_pi(line: &str) -> bool {
    commands_in(line).iter().any(|words| words[0] == "pi")
}

/// Runs the examples of the manual, or those of the packages.
fn run_examples(in_manual: bool) {
    let (mut problems, mut count) = (Vec::new(), 0);
    for page in pages() {
        if in_manual != (page.path.starts_with("docs") || page.path.as_os_str() == "README.md") {
            continue;
        }
        for example in &page.examples {
            let commands = example.iter().filter_map(|line| line.split(" #").next()).collect::<String>();
            if example.iter().any(|it| calls_pi(it)) && !NOT_RUN.iter().any(|part| commands.contains(part)) {
                count += 1;
                problems.extend(
                    Desk::new().problem(example).map(|it| format!("{}: {it}\n", page.path.display())),
                );
            }
        }
    }
    assert!(count >= 10, "only {count} examples were found");
    if !problems.is_empty() {
        problems.push("Fix the page, give `Desk` what the example needs, or add to `NOT_RUN`.".into());
    }
    assert_none(problems);
}

#[test]
fn the_manuals_examples_work() {
    run_examples(true);
}

#[test]
fn the_packages_examples_work() {
    run_examples(false);
}
