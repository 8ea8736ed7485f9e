//! Gives libFuzzer's inputs to [`pi_fuzz_host::values`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| pi_fuzz_host::values::check(input));
