//! Components that this pi can't run, and those from other releases that it can.

use pi_tests::{assert_contains, assert_lacks, json};

use crate::{patched, pi, results, world};

/// What pi says when it refuses a component with these bytes.
fn refusal(bytes: &[u8]) -> String {
    let world = world();
    let file = world.write("odd.wasm", bytes);
    let stderr = pi(&world, &file, &[], json!([])).run().exits_with(1).stderr;
    assert_contains!(stderr, "odd.wasm");
    assert_lacks!(stderr, "panicked");
    stderr
}

#[test]
fn one_built_against_another_release_of_the_same_contract_runs() {
    let world = world();
    world.write("a.txt", "alpha");
    let file = world.write("other.wasm", patched("@1.0.0", "@1.0.7"));
    assert_eq!(results(&world, &file, &["read:."], json!([["read", "a.txt"]])), ["alpha"]);
}

#[test]
fn an_offer_without_its_export_is_named() {
    assert_contains!(refusal(&patched("extension/tools", "extension/fools")), "doesn't export tools.execute");
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let world = world();
    let file = world.write("huge.wasm", "");
    std::fs::File::options().write(true).open(&file).unwrap().set_len(300 << 20).unwrap();
    assert_contains!(pi(&world, &file, &[], json!([])).run().exits_with(1).stderr, "limit of 256 MiB");
}
