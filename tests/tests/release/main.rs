//! What a release promises: it runs wherever it is put, reads what earlier ones left, and does what its docs show.

mod components;
mod docs;
mod installed;
mod stored;

use pi_tests::{Pi, Value};

/// Has the probe run a step that must succeed, and returns its value. See `tests/components/probe`.
#[track_caller]
fn probe(pi: Pi, step: Value) -> Value {
    let output = pi.args(["-p", &format!("/probe {step}")]).run().success();
    let outcome = output.stdout.strip_prefix("probe outcome ").and_then(|it| it.parse::<Value>().ok());
    outcome.and_then(|it| it.get("ok").cloned()).unwrap_or_else(|| panic!("{step} gave {output}"))
}
