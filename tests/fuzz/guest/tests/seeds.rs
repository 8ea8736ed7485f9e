//! Each target's properties hold for its seeds, among which are the inputs that once broke them.

use std::{fs, path::Path};

fn try_seeds(target: &str, check: fn(&[u8])) {
    for seed in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds").join(target)).unwrap() {
        let path = seed.unwrap().path();
        println!("{}", path.display());
        check(&fs::read(path).unwrap());
    }
}

#[test]
fn kiro() {
    try_seeds("kiro", pi_fuzz_guest::kiro::check);
}

#[test]
fn shell() {
    try_seeds("shell", pi_fuzz_guest::shell::check);
}
