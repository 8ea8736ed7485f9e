//! The front ends that programs use. Each only presents a conversation; the behaviour is the harness's.

pub mod print;
pub mod rpc;
pub mod terminal;

mod output;
pub mod signals;
