//! The kit for tests that drive the real `pi` binary: a scratch [`World`], a scripted [`Model`], stand-in
//! servers, and clients for the RPC and terminal modes.
//!
//! Everything blocks, listens on loopback only, and panics with what it saw when an expectation fails or
//! [`DEADLINE`] passes.
//!
//! ```no_run
//! use pi_tests::{Reply, World, json};
//!
//! let world = World::scripted([Reply::call("read", json!({"path": "a.txt"})), Reply::text("Done.")]);
//! world.write("a.txt", "alpha");
//! assert_eq!(world.pi(["-p", "Read it"]).run().success().stdout, "Done.\n");
//! assert_eq!(world.model().last().tool_results(), ["alpha"]);
//! ```

mod artifacts;
mod chat;
mod fixtures;
mod gate;
mod git;
mod model;
mod ports;
mod process;
mod reference;
mod registry;
mod reply;
mod response;
mod rpc;
mod server;
mod terminal;
mod watched;
mod world;

pub use artifacts::{binary, component, package_files, repository};
pub use chat::ChatRequest;
pub use fixtures::Fixtures;
pub use gate::Gate;
pub use git::GitRepo;
pub use model::Model;
pub use ports::reserved_port;
pub use process::{Output, Pi, Running};
pub use reference::tool_path;
pub use registry::{Registry, tarball};
pub use reply::Reply;
pub use response::Response;
pub use rpc::Rpc;
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use server::{Request, Server};
pub use terminal::{Terminal, key};
pub use watched::{DEADLINE, eventually};
pub use world::{World, files_under};

/// Asserts that a text holds another, and shows both when it does not.
#[macro_export]
macro_rules! assert_contains {
    ($text:expr, $part:expr $(,)?) => {
        match (&$text, &$part) {
            (text, part) => {
                let (text, part): (&str, &str) = (text.as_ref(), part.as_ref());
                assert!(text.contains(part), "expected {part:?} in:\n{text}");
            }
        }
    };
}

/// Asserts that a text does not hold another, and shows both when it does.
#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $part:expr $(,)?) => {
        match (&$text, &$part) {
            (text, part) => {
                let (text, part): (&str, &str) = (text.as_ref(), part.as_ref());
                assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
            }
        }
    };
}
