//! The program starts. Having a test here also makes `cargo test` build it for the tests in `tests/`.

#[test]
fn it_prints_its_version() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_pi")).arg("--version").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), pi_protocol::VERSION);
}
