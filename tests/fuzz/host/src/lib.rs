//! What must hold for any input to the host's parsers. Each module is one fuzz target, whose `check` panics if a
//! property fails. `tests/fuzz/run` starts the fuzzer, and `cargo test` tries the seeds.

pub mod documents;
pub mod names;
pub mod sessions;
pub mod streams;
pub mod terminal;
pub mod values;

#[doc(hidden)]
#[path = "../../../../host/cli/src/argv.rs"]
pub mod argv;

// Where `argv` looks for `Args`.
use values as args;

#[doc(hidden)]
#[path = "../../../../host/tui/src/input/mod.rs"]
pub mod input;

// Where `input` looks for it.
use pi_protocol::text;

/// The first `N` stretches between `§` signs. Missing ones are empty.
fn fields<const N: usize>(text: &str) -> [&str; N] {
    let mut fields = text.splitn(N, '§');
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}
