//! Puts the end of an instance into words.

use std::fmt::Write;

use pi_protocol::text::plain;
use wasmtime::{Error, Trap, WasmBacktrace, component::ResourceTableError};
use wasmtime_wasi::I32Exit;

use super::interpreted::Stack;
use crate::limits::Exceeded;

/// Frames that the user and the model are shown. The log has them all.
const BRIEF_FRAMES: usize = 4;
const NAME_BYTES: usize = 400;
/// How the names of library functions begin, which say little about what the extension was doing.
const LIBRARY_FRAMES: [&[&str]; 3] = [C_FRAMES, RUST_FRAMES, GO_FRAMES];
const C_FRAMES: &[&str] = &["abort", "__", "pi_dispatch", "pi_run_handler", "exports_pi_extension_"];
const RUST_FRAMES: &[&str] =
    &["rust_", "std::", "core::", "alloc::", "panic_abort::", "futures_", "wit_bindgen::", "pi_sdk::"];
const GO_FRAMES: &[&str] =
    &["runtime.", "wasm_pc_f_loop", "pi.", "pi_internal_", "pi_bindings_", "pi_extension_"];

#[derive(Clone, Debug)]
pub(super) struct Frame {
    /// The function, with its place in the source where that is known.
    pub name: String,
    /// Whether it belongs to an SDK or the language, and not to the author.
    pub is_library: bool,
}

pub(crate) struct Crash {
    /// The cause, and where in the extension it happened.
    pub brief: String,
    /// The same with the whole backtrace.
    pub full: String,
}

/// `last_words` is the end of what the instance wrote to standard error, where a panic leaves its message.
pub(crate) fn explain(error: &Error, last_words: &str) -> Crash {
    let cause = cause(error, last_words);
    let frames = match error.downcast_ref::<Stack>() {
        Some(Stack(frames)) => frames.clone(),
        None => error.downcast_ref().map(compiled_frames).unwrap_or_default(),
    };
    let own = frames.iter().filter(|frame| !frame.is_library);
    let trace = |frames: &mut dyn Iterator<Item = &Frame>| {
        frames.fold(cause.clone(), |mut text, Frame { name, .. }| {
            let _ = write!(text, "\n  at {}", plain(&name[..name.floor_char_boundary(NAME_BYTES)]));
            text
        })
    };
    Crash { brief: trace(&mut own.take(BRIEF_FRAMES)), full: trace(&mut frames.iter()) }
}

fn cause(error: &Error, last_words: &str) -> String {
    if let Some(exceeded) = error.downcast_ref::<Exceeded>() {
        return exceeded.to_string();
    }
    if let Some(I32Exit(status)) = error.downcast_ref() {
        return format!("it exited with status {status}");
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return "it held too many handles or pending waits, and was stopped".to_owned();
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::UnreachableCodeReached) if !last_words.is_empty() => format!("it crashed: {last_words}"),
        _ => format!("it crashed: {}", error.root_cause()),
    }
}

/// The functions on the stack, innermost first. A component that was stripped of its names has none.
fn compiled_frames(backtrace: &WasmBacktrace) -> Vec<Frame> {
    let prefixes = LIBRARY_FRAMES.concat();
    let frame = |name| {
        let name = format!("{:#}", rustc_demangle::demangle(name));
        let is_library = prefixes.iter().any(|prefix| name.trim_start_matches('<').starts_with(prefix));
        Frame { name, is_library }
    };
    backtrace.frames().iter().filter_map(|frame| frame.func_name()).map(frame).collect()
}
