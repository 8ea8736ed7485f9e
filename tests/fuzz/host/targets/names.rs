//! Gives libFuzzer's inputs to [`pi_fuzz_host::names`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| pi_fuzz_host::names::check(input));
