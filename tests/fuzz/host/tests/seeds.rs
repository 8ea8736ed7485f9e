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
fn documents() {
    try_seeds("documents", pi_fuzz_host::documents::check);
}

#[test]
fn names() {
    try_seeds("names", pi_fuzz_host::names::check);
}

#[test]
fn sessions() {
    try_seeds("sessions", pi_fuzz_host::sessions::check);
}

#[test]
fn streams() {
    try_seeds("streams", pi_fuzz_host::streams::check);
}

#[test]
fn terminal() {
    try_seeds("terminal", pi_fuzz_host::terminal::check);
}

#[test]
fn values() {
    try_seeds("values", pi_fuzz_host::values::check);
}
