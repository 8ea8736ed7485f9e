//! The permission rules, checked with plain values.

mod configured;
mod decisions;
mod grants;
mod paths;
mod syntax;

use pi_policy::{Grants, Permission, Places, Policy, Subject};

fn permission(text: &str) -> Permission {
    text.parse().unwrap()
}

fn places() -> Places {
    Places::new("/home/ada", "/home/ada/.pi/agent", "/src/app", "/home/ada/.cache/pi-wasm")
}

fn policy_in(places: Places, granted: &[&str]) -> Policy {
    let mut grants = Grants::default();
    granted.iter().for_each(|text| grants.add(permission(text)));
    Policy::new(Subject::tried("probe", "./probe.wasm"), places.into(), &[], &grants)
}

fn policy(granted: &[&str]) -> Policy {
    policy_in(places(), granted)
}
