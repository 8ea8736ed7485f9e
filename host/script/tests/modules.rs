//! Resolving, confining and compiling modules, on real folders.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use pi_policy::Request;
use pi_script::{Error, ImportKind, Modules};
use tempfile::TempDir;

struct Tree {
    root: PathBuf,
    _folder: TempDir,
}

impl Tree {
    fn of(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::with_prefix("modules").unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, text) in files {
            let path = root.join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        Self { root, _folder: folder }
    }

    fn modules(&self, entry: &str) -> Modules {
        Modules::new(&self.root.join(entry), Some(&self.root), vec![self.root.join("p/auth.json")]).unwrap()
    }

    fn resolve(&self, modules: &Modules, specifier: &str, kind: ImportKind) -> Result<PathBuf, Error> {
        let found = modules.resolve(specifier, modules.entry(), kind)?;
        Ok(found.strip_prefix(&self.root).unwrap().to_owned())
    }
}

#[test]
fn specifiers_resolve_as_in_node_and_typescript() {
    let dual =
        r#"{"exports": {".": {"import": "./m.js", "require": "./c.js"}, "./only": {"import": "./m.js"}}}"#;
    let tree = Tree::of(&[
        ("p/package.json", r##"{"dependencies": {"@s/dual": "1"}, "imports": {"#a": "./src/a.ts"}}"##),
        ("p/src/main.ts", ""),
        ("p/src/a.ts", ""),
        ("p/src/folder/index.ts", ""),
        ("node_modules/@s/dual/package.json", dual),
        ("node_modules/@s/dual/m.js", ""),
        ("node_modules/@s/dual/c.js", ""),
    ]);
    let modules = tree.modules("p/src/main.ts");
    for (specifier, kind, expected) in [
        ("./a", ImportKind::Import, "p/src/a.ts"),
        ("./a.js", ImportKind::Import, "p/src/a.ts"),
        ("#a", ImportKind::Import, "p/src/a.ts"),
        ("./folder", ImportKind::Import, "p/src/folder/index.ts"),
        ("../package.json", ImportKind::Import, "p/package.json"),
        ("@s/dual", ImportKind::Import, "node_modules/@s/dual/m.js"),
        ("@s/dual", ImportKind::Require, "node_modules/@s/dual/c.js"),
        ("@s/dual/only", ImportKind::Require, "node_modules/@s/dual/m.js"),
    ] {
        assert_eq!(tree.resolve(&modules, specifier, kind).unwrap(), Path::new(expected), "{specifier}");
    }
    let missing = tree.resolve(&modules, "absent/part", ImportKind::Import).unwrap_err().to_string();
    assert!(missing.contains("install absent in"), "{missing}");
}

#[cfg(unix)]
#[test]
fn imports_stay_inside_the_package_and_its_dependencies() {
    let tree = Tree::of(&[
        ("p/package.json", r#"{"dependencies": {"dep": "1", "linked": "1"}}"#),
        ("p/main.ts", ""),
        ("p/auth.json", "{}"),
        ("p/.private/keys.json", "{}"),
        ("node_modules/dep/package.json", "{}"),
        ("node_modules/unlisted/package.json", "{}"),
        ("node_modules/unlisted/index.js", ""),
        ("other/package.json", r#"{"name": "other"}"#),
        ("other/secret.json", "{}"),
    ]);
    let secret = tree.root.join("other/secret.json");
    std::os::unix::fs::symlink(&secret, tree.root.join("p/link.json")).unwrap();
    std::os::unix::fs::symlink(tree.root.join("other"), tree.root.join("node_modules/linked")).unwrap();
    let modules = tree.modules("p/main.ts");
    for specifier in [
        "../other/secret.json",
        secret.to_str().unwrap(),
        "./link.json",
        "dep/../../other/secret.json",
        "linked/secret.json",
        "unlisted",
        "./auth.json",
        "./.private/keys.json",
    ] {
        let result = tree.resolve(&modules, specifier, ImportKind::Import);
        assert!(matches!(result, Err(Error::Outside { .. })), "{specifier}: {result:?}");
    }
    assert_eq!(Vec::from_iter(modules.package().dependency_folders()), [tree.root.join("node_modules/dep")]);
    assert!(matches!(modules.load(&secret), Err(Error::Outside { .. })));
}

#[test]
fn a_script_in_a_hidden_folder_does_not_own_the_project() {
    let tree = Tree::of(&[("p/package.json", "{}"), ("p/.pi/extensions/a.ts", "")]);
    assert_eq!(tree.modules("p/.pi/extensions/a.ts").package().root, tree.root.join("p/.pi/extensions"));
}

#[test]
fn a_manifest_declares_permissions() {
    let manifest = "\u{feff}{\"pi\": {\"permissions\": \
        [{\"permission\": \"steer\"}, {\"permission\": \"exec:git\", \"reason\": \"Commits\", \"optional\": true}]}}";
    let tree = Tree::of(&[("p/package.json", manifest), ("p/a.ts", "")]);
    let declared = |permission: &str, reason: &str, optional| Request {
        permission: permission.parse().unwrap(),
        reason: reason.into(),
        optional,
    };
    let expected = [declared("steer", "", false), declared("exec:git", "Commits", true)];
    assert_eq!(tree.modules("p/a.ts").package().permissions, expected);
}

#[test]
fn errors_name_the_line_as_written() {
    let source = "import type { A } from './a';\n\ninterface B {\n  c: A;\n}\n\nthrow new Error('late');\n";
    let tree = Tree::of(&[("p/main.ts", source), ("p/broken.ts", "const a = 1;\nconst b = ;\n")]);
    let modules = tree.modules("p/main.ts");
    let code = modules.load(modules.entry()).unwrap();
    let (line, text) = code.lines().enumerate().find(|(_, text)| text.contains("throw")).unwrap();
    let path = modules.entry().display();
    let frame = format!("    at main ({path}:{}:{})", line + 1, text.find("throw").unwrap() + 1);
    assert_eq!(modules.locate(&frame), format!("    at main ({path}:7:1)"));

    let broken = modules.load(&tree.root.join("p/broken.ts")).unwrap_err();
    assert!(matches!(broken, Error::Syntax { line: 2, column: 11, .. }), "{broken}");
}

#[test]
fn errors_in_a_bundle_name_the_source_that_its_map_gives() {
    let map = r#"{"version": 3, "sources": ["../src/a.ts"], "names": [], "mappings": ";AAIE,MAAM"}"#;
    for (map, place) in [(map, "p/src/a.ts:5:9"), ("{ damaged", "p/dist/a.js:2:7")] {
        let tree =
            Tree::of(&[("p/dist/a.js", "// src/a.ts\nthrow new Error();\n"), ("p/dist/a.js.map", map)]);
        let modules = tree.modules("p/dist/a.js");
        let frame = format!("    at {}:2:7", modules.entry().display());
        assert_eq!(modules.locate(&frame), format!("    at {}", tree.root.join(place).display()));
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let source = format!("export default {}1{};", "[".repeat(20_000), "]".repeat(20_000));
    let tree = Tree::of(&[("p/main.ts", &source)]);
    let modules = tree.modules("p/main.ts");
    assert!(modules.load(modules.entry()).unwrap().contains("[[[1]]]"));
}

#[test]
fn a_cached_module_is_reused_until_it_changes_or_is_damaged() {
    let tree = Tree::of(&[("p/a.ts", "export const first: number = 1;")]);
    let load = || {
        let modules = tree.modules("p/a.ts").cached_in(&tree.root.join("cache"));
        modules.load(modules.entry()).unwrap()
    };
    let compiled = load();
    let entry = std::fs::read_dir(tree.root.join("cache/scripts")).unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&entry).unwrap();

    std::fs::File::open(&entry).unwrap().set_modified(UNIX_EPOCH).unwrap();
    assert_eq!(load(), compiled);
    assert_eq!(entry.metadata().unwrap().modified().unwrap(), UNIX_EPOCH);

    for length in [0, 10, whole.len() - 1] {
        std::fs::write(&entry, &whole[..length]).unwrap();
        assert_eq!(load(), compiled);
    }
    std::fs::write(tree.root.join("p/a.ts"), "export const other: number = 1;").unwrap();
    assert_eq!(load(), compiled.replace("first", "other"));
}

#[test]
fn a_cache_that_others_can_write_is_not_used() {
    let tree = Tree::of(&[("p/a.ts", "export default 1;")]);
    let folder = tree.root.join("cache/scripts");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
    let modules = tree.modules("p/a.ts").cached_in(&tree.root.join("cache"));
    modules.load(modules.entry()).unwrap();
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
}
