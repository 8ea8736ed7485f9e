//! Writing extensions in each language: the templates, the toolchains, and one extension that all must pass.
//!
//! Builds fetch their packages through the registries that this machine is set up for.

mod authoring;
mod conformance;
mod offers;
mod project;
mod toolchains;

use std::fs;

use pi_tests::{Model, Reply, Response, Server, Value, assert_contains, assert_lacks, json};

use crate::project::Project;

#[test]
fn rust() {
    let project = Project::built("rust");
    project.run(&["cargo", "test", "--release"]);
    project.shows_the_compilers_error(
        "src/lib.rs",
        "fn broken() -> u8 { missing }",
        "cannot find value `missing`",
    );
    project.adopt_conformance();
    let crash = r#"fn setup(pi: &mut Extension) { pi.tool("crash", async |_: NoArguments| Ok(fall_over()));"#;
    let source =
        project.world.read("conformance/src/lib.rs").replace("fn setup(pi: &mut Extension) {", crash);
    project.world.write("conformance/src/lib.rs", source);
    project.append("src/lib.rs", r#"#[inline(never)] fn fall_over() -> String { panic!("on purpose") }"#);
    conformance::check(&project);
    let crash = project.call("crash", json!({})).run().failure().stdout;
    assert_contains!(crash, "panicked at src/lib.rs:");
    assert_contains!(crash, "on purpose\n  at conformance::fall_over");
}

#[test]
fn typescript() {
    let project = Project::built("typescript");
    project.run(&["npm", "test"]);
    project.shows_the_compilers_error("index.ts", "export const broken: number = 'text';", "error TS2322");
    check_bundle(&project);
    project.shows_the_compilers_error("index.ts", "throw new Error('at the top');", "at the top");
    project.world.write("conformance/index.ts", include_str!("runaway.ts"));
    project.build().success();
    let file = project.world.path("conformance/index.ts");
    check_runaways(&project, &file.to_string_lossy(), [6, 9, 14]);
    project.adopt_conformance();
    conformance::check(&project);
}

/// Publishes a bundle of two files and a CommonJS library, and runs it here and in pi.
fn check_bundle(project: &Project) {
    let world = &project.world;
    world.write("conformance/index.ts", include_str!("bundled.ts"));
    let helper =
        "type Unused = string;\n\nexport function fail(): never {\n  throw new Error('on purpose');\n}\n";
    world.write("conformance/lib/helper.ts", helper);
    world.write("conformance/node_modules/old/package.json", "{}");
    world.write("conformance/node_modules/old/index.js", "exports.join = require('path').join;");
    world.write(
        "conformance/node_modules/old/index.d.ts",
        "export function join(...parts: string[]): string;",
    );
    project.build().success();
    let tarball = world.pi(["ext", "pack", "conformance"]).run().success().stdout;
    world.program("tar").args(["xf", tarball.trim()]).run().success();

    let call =
        |name: &str| world.pi(["ext", "call", "./package", "join", &json!({"name": name}).to_string()]).run();
    assert_eq!(call("b").success().stdout, "a/b\n");
    assert_eq!(call("").failure().stdout, "on purpose\n");
    assert_contains!(project.log(), format!("at fail ({}:4:", world.path("package/lib/helper.ts").display()));

    let model = Model::scripted([Reply::call("join", json!({"name": "b"})), Reply::text("Done.")]);
    project.use_model(&model);
    world.reference_pi(["-e", "./package", "--model", "scripted/main", "-p", "Go"]).run().success();
    assert_eq!(model.last().tool_results(), ["a/b"]);
}

#[test]
fn python() {
    let project = Project::built("python");
    project.run(&["python3", "-m", "unittest"]);
    project.run(&["mypy"]);
    project.shows_the_compilers_error(
        "extension.py",
        "@pi.tool\ndef broken(x): ...",
        "x of broken needs a type hint",
    );
    fs::rename(project.world.path("conformance"), project.world.path("moved")).unwrap();
    let moved = project.with_toolchains(project.world.pi(["ext", "build", "moved"])).run();
    assert_contains!(moved.stderr, "x of broken needs a type hint");
    fs::rename(project.world.path("moved"), project.world.path("conformance")).unwrap();

    project.adopt_conformance();
    project.world.write("conformance/shapes.py", include_str!("shapes.py"));
    project.world.write("conformance/overlap.py", include_str!("overlap.py"));
    project.world.write("conformance/runaway.py", include_str!("runaway.py"));
    project.world.write("conformance/offers.py", include_str!("offers.py"));
    project.append("extension.py", "import offers\nimport overlap\nimport runaway\nimport shapes");
    project.append("extension.py", &project.example("Other services"));
    conformance::check(&project);
    let schema = check_shapes(&project);
    assert_eq!(schema["style"], json!({"type": "string", "enum": ["solid", "dashed"]}));
    assert_eq!(schema["closed"], json!({"anyOf": [{"type": "boolean"}, {"type": "null"}]}));
    project.run(&["mypy", "extension.py", "pi/sdk/python/pi_entry.py"]);
    assert_contains!(project.log(), "at fail (extension.py:");
    let late = project.call("late", json!({})).run().failure();
    assert_contains!(late.stdout, "Import it at the top level");
    assert_lacks!(late.stderr, "--allow");
    check_services(&project);
    offers::check(&project);
    check_runaways(&project, "runaway.py", [7, 12, 19]);

    let overlap = |how: Value| project.call("overlap", json!({"how": how})).run();
    for how in ["gather", "group"] {
        assert_eq!(overlap(how.into()).failure().stdout, "RuntimeError: boom\n");
    }
    assert_contains!(project.log(), "Caused by ValueError: invalid literal");
    let patient = overlap("give up".into()).success();
    assert_eq!(patient.stdout, "gave up\n");
    assert_contains!(patient.stderr, "It took too long");
    assert_lacks!(patient.stderr, "--allow");
    assert_eq!(overlap(1.into()).success().stdout, "1\n");
}

#[test]
fn go() {
    let project = Project::built("go");
    project.run(&["go", "test", "-count=1", "./test"]);
    project.shows_the_compilers_error("main.go", "var broken = missing", "undefined: missing");
    project.adopt_conformance();
    project.world.write("conformance/shapes.go", include_str!("shapes.go"));
    project.world.write("conformance/offers.go", include_str!("offers.go"));
    project.world.write("conformance/services.go", project.example("Other services"));
    conformance::check(&project);
    assert_eq!(check_shapes(&project)["closed"], json!({"type": "boolean"}));
    project.run(&["env", "GOOS=wasip1", "GOARCH=wasm", "go", "vet", ".", "pi", "pi/internal/..."]);
    assert_contains!(project.log(), "main.fail(");
    let crash = project.call("crash", json!({})).run().failure().stdout;
    assert_contains!(crash, "panic: in a goroutine\n  at main.fallOver");
    check_services(&project);
    offers::check(&project);
}

#[test]
fn c() {
    let project = Project::built("c");
    project.run(&["sh", "test.sh"]);
    project.shows_the_compilers_error(
        "src/extension.c",
        "int broken = missing;",
        "undeclared identifier 'missing'",
    );
    let source = project.world.read("conformance/src/extension.c").replace("int broken = missing;", "");
    project.world.write("conformance/src/extension.c", source);
    let trap = "__attribute__((constructor)) static void early(void) { __builtin_trap(); }";
    project.shows_the_compilers_error("src/extension.c", trap, "crashed");
    project.append("compile_flags.txt", "-Werror\n-Wextra\n-Wno-unused-parameter");
    project.adopt_conformance();
    conformance::check(&project);

    project.world.write("conformance/src/extension.c", project.example("Other services"));
    project.build().success();
    check_services(&project);
    project.world.write("conformance/src/extension.c", include_str!("offers.c"));
    project.build().success();
    offers::check(&project);
}

#[test]
fn c_reads_json_writes_files_and_names_the_function_that_trapped() {
    let project = Project::new("c");
    project.world.write("conformance/src/extension.c", include_str!("json.c"));
    project.build().success();
    let call = |tool, arguments| project.world.pi(["ext", "call", "./conformance", tool, arguments]).run();

    let arguments = r#"{"skipped": ["}", {"text": "inner\"]"}], "text": "a\"\\\n\u0001é😀", "on": true,
        "nested": {"list": [null, -1.5e2]}}"#;
    assert_eq!(
        call("values", arguments).success().stdout,
        "\"a\\u0022\\u005c\\u000a\\u0001é😀\" 1 -150 absent\n"
    );
    assert_eq!(call("values", "{}").success().stdout, "\"\" 0 7 absent\n");

    assert_contains!(call("save", "{}").failure().stdout, "--allow");
    let allowed = project
        .world
        .pi(["ext", "call", "./conformance", "save", "--allow", "write:.", "--allow", "read:."])
        .run();
    assert_eq!((&*allowed.success().stdout, &*project.world.read("saved.txt")), ("0\n", "text"));

    let crash = call("crash", "{}").failure().stdout;
    assert_contains!(crash, "at fall_over\n  at crash");
    assert_lacks!(crash, "wasm-function");
    assert_contains!(project.log(), "at fall_over");
}

/// Has the functions `spin` and `hoard` stopped at their limits. `lines` are theirs, and that of their caller.
fn check_runaways(project: &Project, file: &str, [spin, hoard, caller]: [u32; 3]) {
    for (function, line, cause) in [("spin", spin, "without a pause"), ("hoard", hoard, "memory limit")] {
        let crash = project.call("runaway", json!({"how": function})).run().failure().stdout;
        assert_contains!(crash, cause);
        let frames: Vec<_> = crash.lines().filter_map(|line| line.strip_prefix("  at ")).collect();
        assert!(frames[0].starts_with(&format!("{function} ({file}:{line}")), "{crash}");
        assert_contains!(frames[1], format!("({file}:{caller}"));
    }
}

/// Runs the example that the language's page gives of calling the bindings.
fn check_services(project: &Project) {
    let server = Server::start(|_| Response::text("First").chunk(" and second"));
    let fetch = || project.call("fetch", json!({"url": server.url()}));
    assert_contains!(fetch().run().failure().stdout, "--allow");
    let allowed = fetch().args(["--allow", &format!("net:{}", server.url())]);
    assert_eq!(allowed.run().success().stdout, "First and second\n");
}

/// Runs the tool `shapes`, checks what every SDK derives from its types, and returns its properties.
fn check_shapes(project: &Project) -> Value {
    let arguments = json!({"points": [{"x": 1.5}], "sizes": {}});
    let model = Model::scripted([Reply::call("shapes", arguments), Reply::text("Done.")]);
    let mut rpc = project.converse(&model).args(["--allow", "write:./open"]).rpc();
    rpc.submit("Go");
    let dialog = rpc.wait_for_ui("confirm");
    rpc.answer(&dialog, json!({"confirmed": true}));
    rpc.wait_for("agent_settled");
    let request = model.last();
    assert_eq!(request.tool_results(), [r#"{"confirmed": true}"#]);
    assert_eq!(project.world.read("open/saved.txt"), "1.5");

    let schema = &request.tool("shapes").expect("the tool")["parameters"];
    assert_eq!(schema["required"], json!(["points", "sizes"]));
    let (points, sizes) = (&schema["properties"]["points"], &schema["properties"]["sizes"]);
    assert_eq!(points["description"], "The corners.");
    assert_eq!(points["items"]["required"], json!(["x"]));
    assert_eq!(points["items"]["properties"]["x"], json!({"type": "number"}));
    assert_eq!(sizes["additionalProperties"], json!({"type": "integer"}));
    schema["properties"].clone()
}
