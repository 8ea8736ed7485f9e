//! The cache of compiled code and descriptions, which may be in any state.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use pi_tests::{World, assert_contains, json};

use crate::{patched, pi, plain, results, world};

/// A world with a cache of its own, and the folder of that cache's components.
fn fresh() -> (World, PathBuf) {
    let mut world = world();
    let cache = world.root().join("cache");
    world.set_env("XDG_CACHE_HOME", &cache);
    world.write("a.txt", "alpha");
    (world, cache.join("pi-wasm/components"))
}

fn assert_runs(world: &World) {
    assert_eq!(results(world, &plain(), &["read:."], json!([["read", "a.txt"]])), ["alpha"]);
}

fn cached(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == extension)).collect()
}

#[test]
fn code_is_compiled_once_and_not_needed_until_the_first_call() {
    let (world, folder) = fresh();
    assert_runs(&world);
    let [code] = &cached(&folder, "cwasm")[..] else { panic!("one file of code") };
    let first = fs::metadata(code).unwrap().ino();
    assert_runs(&world);
    assert_eq!(fs::metadata(code).unwrap().ino(), first);
    assert_eq!(fs::metadata(&folder).unwrap().mode() & 0o777, 0o700);

    fs::remove_file(code).unwrap();
    pi(&world, &plain(), &[], json!([])).run().success();
    assert!(world.model().last().tool("plain").is_some());
    assert!(!code.exists());
    assert_runs(&world);
}

#[test]
fn damaged_files_are_made_afresh() {
    let (world, folder) = fresh();
    assert_runs(&world);
    for extension in ["cwasm", "json"] {
        for file in cached(&folder, extension) {
            let whole = fs::read(&file).unwrap();
            fs::write(&file, &whole[..whole.len() / 2]).unwrap();
        }
        assert_runs(&world);
    }
}

#[test]
fn a_folder_that_others_can_write_is_not_used() {
    let (world, folder) = fresh();
    fs::create_dir_all(&folder).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
    assert_runs(&world);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_rebuilt_file_is_noticed_even_with_the_same_size_and_time() {
    let world = world();
    let file = world.write("kit.wasm", fs::read(plain()).unwrap());
    let modified = fs::metadata(&file).unwrap().modified().unwrap();
    for _ in 0..2 {
        pi(&world, &file, &[], json!([])).run().success();
    }

    fs::write(&file, patched("A plain tool", "A newer tool")).unwrap();
    fs::File::open(&file).unwrap().set_modified(modified).unwrap();
    pi(&world, &file, &[], json!([])).run().success();
    assert_contains!(world.model().last().tool("plain").unwrap().to_string(), "A newer tool");
}
