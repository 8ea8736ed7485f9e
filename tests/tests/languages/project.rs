//! A project from `pi ext new`, in a scratch folder outside the checkout.

use std::fs;

use pi_tests::{
    Model, Output, Pi, Value, World, assert_contains, assert_lacks, files_under, json, repository,
};

use crate::toolchains;

/// The project is in the folder `conformance` of the world's own.
pub struct Project {
    pub world: World,
    language: &'static str,
}

impl Project {
    pub fn new(language: &'static str) -> Self {
        let world = World::new();
        toolchains::new_project(&world, "conformance", language);
        Self { world, language }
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

        let mut expected = match language {
            "typescript" => vec!["dist/index.js", "dist/index.js.map"],
            _ => vec!["conformance.wasm"],
        };
        expected.extend(["README.md", "package.json"]);
        expected.sort_unstable();
        let packed = pi(&["ext", "pack", "conformance"]).stderr;
        assert_eq!(packed.split_whitespace().collect::<Vec<_>>(), expected);
        assert_lacks!(project.world.read("conformance/README.md"), "my-extension");
        project
    }

    pub fn with_toolchains(&self, command: Pi) -> Pi {
        toolchains::with_toolchains(&self.world, command)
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
        let built = if self.language == "typescript" { "dist/index.js" } else { "conformance.wasm" };
        let component = || fs::read(self.world.path("conformance").join(built)).unwrap();
        let before = component();
        self.append(file, line);
        assert_contains!(self.build().failure().to_string(), error);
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

    pub fn use_model(&self, model: &Model) {
        let models = json!({"providers": {Model::PROVIDER: model.provider()}});
        self.world.write_json("~/.pi/agent/models.json", models);
    }

    /// Prepares a run with this model and the extension, which is granted what it requires.
    pub fn converse(&self, model: &Model) -> Pi {
        self.use_model(model);
        self.world.settings(json!({"compaction": {"keepRecentTokens": 1}}));
        self.world.pi(["-e", "./conformance", "--grant", "--model", "scripted/main"])
    }

    /// Runs a tool with no model, granted what the extension requires.
    pub fn call(&self, tool: &str, arguments: Value) -> Pi {
        self.world.pi(["ext", "call", "./conformance", tool, &arguments.to_string(), "--grant"])
    }

    /// The code under a heading of the language's page.
    pub fn example(&self, heading: &str) -> String {
        let page = repository().join(format!("docs/languages/{}.md", self.language));
        let page = fs::read_to_string(page).unwrap();
        let (_, section) = page.split_once(&format!("# {heading}\n")).expect("the heading");
        let (_, code) = section.split_once(&format!("```{}\n", self.language)).expect("an example");
        code.split_once("```").expect("its end").0.to_owned()
    }

    pub fn log(&self) -> String {
        self.world.pi(["ext", "log", "conformance", "-n", "100000"]).run().success().stdout
    }
}
