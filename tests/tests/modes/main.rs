//! JSON and RPC modes, compaction and the library, checked against pi and its clients where they can be.

mod clients;
mod compaction;
mod differential;
mod json_mode;
mod rpc;
mod safe_defaults;
