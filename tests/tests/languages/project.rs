//! A project from `pi ext new`, in a scratch folder outside the checkout.

use std::{env, fs, os::unix::fs::symlink, time::Duration};

use pi_tests::{
    Model, Output, Pi, World, assert_contains, assert_lacks, binary, files_under, json, repository, tool_path,
};

/// Enough to compile a toolchain's libraries on a busy machine.
const BUILD_DEADLINE: Duration = Duration::from_secs(1800);
/// Within the folder of installed programs.
const TOOLCHAINS: [&str; 4] = ["cargo/bin", "go/bin", "node/bin", "python/bin"];

/// The project is in the folder `conformance` of the world's own.
pub struct Project {
    pub world: World,
    language: &'static str,
}

impl Project {
    pub fn new(language: &'static str) -> Self {
        let world = World::new();
        fs::create_dir(world.path("~/bin")).unwrap();
        symlink(binary(), world.path("~/bin/pi")).unwrap();
        world.pi(["ext", "new", "conformance", "--lang", language]).run().success();
        let project = Self { world, language };
        if language == "go" {
            // The bindings' runtime comes from wit-bindgen's own sources, so that no module proxy is needed.
            let replace = format!("-replace=go.bytecodealliance.org/pkg={}", tool_path("go-pkg").display());
            project.run(&["go", "mod", "edit", &replace]);
        }
        project
    }

    /// Builds the template, and checks its tool, its command and its tarball.
    pub fn built(language: &'static str) -> Self {
        let project = Self::new(language);
        let pi = |arguments: &[&str]| project.world.pi(arguments).run().success();
        assert_contains!(project.build().success().stdout, "greet");
        assert_eq!(
            pi(&["ext", "call", "./conformance", "greet", r#"{"name": "Zoë"}"#]).stdout,
            "Hello, Zoë!\n"
        );
        assert_eq!(pi(&["-e", "./conformance", "-p", "/hello"]).stdout, "Hello, world!\n");

        let entry = if language == "typescript" { "index.ts" } else { "conformance.wasm" };
        let packed = pi(&["ext", "pack", "conformance"]).stderr;
        let mut expected = ["README.md", entry, "package.json"];
        expected.sort_unstable();
        assert_eq!(packed.split_whitespace().collect::<Vec<_>>(), expected);
        assert_lacks!(project.world.read("conformance/README.md"), "my-extension");
        project
    }

    /// Gives a command the toolchains, and this machine's settings for them, but the world's agent folder.
    pub fn with_toolchains(&self, command: Pi) -> Pi {
        let is_kept = |name: &str| {
            !["PI_", "XDG_CACHE_HOME", "CARGO_TARGET_DIR", "CARGO_BUILD_"]
                .iter()
                .any(|own| name.starts_with(own))
        };
        let inherited = env::vars().filter(|(name, _)| is_kept(name));
        let folders = [self.world.path("~/bin")].into_iter().chain(TOOLCHAINS.map(tool_path));
        let path = env::join_paths(folders.chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
        inherited
            .fold(command, |command, (name, value)| command.env(&name, value))
            .env("PATH", path)
            .env("PI_CODING_AGENT_DIR", self.world.agent())
            .deadline(BUILD_DEADLINE)
    }

    pub fn build(&self) -> Output {
        self.with_toolchains(self.world.pi(["ext", "build", "conformance"])).run()
    }

    /// Runs a program in the project, and expects it to succeed.
    #[track_caller]
    pub fn run(&self, words: &[&str]) {
        let command = self.world.program("env").args(words).cwd(self.world.path("conformance"));
        self.with_toolchains(command).run().success();
    }

    pub fn append(&self, file: &str, line: &str) {
        let path = format!("conformance/{file}");
        self.world.write(&path, format!("{}{line}\n", self.world.read(&path)));
    }

    /// Breaks a source file. The component from before must survive.
    pub fn shows_the_compilers_error(&self, file: &str, line: &str, error: &str) {
        let component = || fs::read(self.world.path("conformance/conformance.wasm")).ok();
        let before = component();
        self.append(file, line);
        assert_contains!(self.build().failure().stderr, error);
        assert!(component() == before, "a failed build changed the component");
    }

    /// Puts the conformance extension in the template's place.
    pub fn adopt_conformance(&self) {
        let source = repository().join("extensions/conformance").join(self.language);
        for file in files_under(&source) {
            let target = self.world.path("conformance").join(file.strip_prefix(&source).unwrap());
            fs::copy(&file, target).unwrap();
        }
    }

    /// Prepares a run with this model and the extension, which is granted what it requires.
    pub fn converse(&self, model: &Model) -> Pi {
        let models = json!({"providers": {Model::PROVIDER: model.provider()}});
        self.world.write_json("~/.pi/agent/models.json", models);
        self.world.pi(["-e", "./conformance", "--grant", "--model", "scripted/main"])
    }

    pub fn log(&self) -> String {
        self.world.pi(["ext", "log", "conformance"]).run().success().stdout
    }
}
