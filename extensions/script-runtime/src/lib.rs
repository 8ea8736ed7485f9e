//! The component that runs pi's TypeScript extensions, an instance for each.
//!
//! This half only carries calls between the extension contract and QuickJS. What a script sees,
//! Node's modules and pi's API, is TypeScript in `glue/`.

mod debugger;
mod engine;
mod exports;
mod heap;
mod imports;
mod local_time;
mod natives;
mod parts;
mod primitives;
mod promises;
mod wire;

mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "runtime",
        additional_derives: [serde::Serialize, serde::Deserialize],
    });
}
