//! The generated bindings. `wit` has the types; `host` has the functions, which are fakes in a native build.

#[allow(unsafe_code, missing_docs, clippy::all, reason = "generated code")]
mod generated {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "extension",
        additional_derives: [Clone, PartialEq],
        with: { "pi:extension/types@1.0.0/error": crate::HostError },
    });

    #[cfg(target_family = "wasm")]
    use crate::exports::Component;
    #[cfg(target_family = "wasm")]
    export!(Component with_types_in self);
}

pub(crate) use generated::exports::pi::extension as exported;
pub(crate) use generated::pi::extension as wit;

#[cfg(not(target_family = "wasm"))]
pub(crate) use crate::testing::services as host;

#[cfg(target_family = "wasm")]
pub(crate) mod host {
    pub use wit_bindgen::spawn_local as spawn;

    pub use super::wit::*;

    pub fn now() -> std::time::SystemTime {
        std::time::SystemTime::now()
    }

    /// Lets `std::fs` take relative paths.
    pub fn enter_working_folder() {
        // If the folder is gone, those paths fail when they are used.
        let _ = std::env::set_current_dir(environment::info().cwd);
    }

    /// Runs the function that the author gave to `extension!`.
    #[expect(unsafe_code, reason = "`extension!` defines the symbol, with this signature")]
    pub fn set_up(extension: &mut crate::Extension) {
        unsafe extern "Rust" {
            safe fn pi_extension_setup(pi: &mut crate::Extension);
        }
        pi_extension_setup(extension);
    }
}
