//! Lets the host find QuickJS's stack in this instance's memory after a trap, when no code can run to report it.

use std::hint::black_box;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use rquickjs::{Ctx, qjs};

#[repr(C)]
struct Signpost {
    /// What the host searches for.
    mark: [u8; 16],
    runtime: AtomicPtr<qjs::JSRuntime>,
}

static SIGNPOST: Signpost =
    Signpost { mark: *b"pi:quickjs-state", runtime: AtomicPtr::new(std::ptr::null_mut()) };

pub fn publish(ctx: &Ctx<'_>) {
    // SAFETY: the context is alive.
    let runtime = unsafe { qjs::JS_GetRuntime(ctx.as_raw().as_ptr()) };
    // Nothing in the instance reads it, so the compiler would leave it out.
    black_box(&SIGNPOST).runtime.store(runtime, Relaxed);
}
