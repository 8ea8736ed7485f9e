//! Shows the glue each promise's life, once a script uses `AsyncLocalStorage`. Until then there is no hook.

use std::ffi::c_void;

use rquickjs::{Ctx, Function, Promise, qjs};

/// Has `watcher(step, promise)` called from now on. `Runtime::set_promise_hook` can't be used while a script runs.
pub fn watch<'js>(ctx: Ctx<'js>, watcher: Function<'js>) {
    let ctx = ctx.as_raw().as_ptr();
    // SAFETY: the context is alive, and the copy of the function is never freed.
    unsafe {
        let kept = Box::into_raw(Box::new(qjs::JS_DupValue(ctx, watcher.as_value().as_raw())));
        qjs::JS_SetPromiseHook(qjs::JS_GetRuntime(ctx), Some(tell), kept.cast());
    }
}

/// How QuickJS's `JSPromiseData` begins.
#[repr(C)]
struct State {
    _state: u32,
    _reactions: [[*mut c_void; 2]; 2],
    is_handled: bool,
}

/// Has a promise's rejection tracked even if it has a handler, and says whether it has one. The promise hook
/// reports fulfilment alone.
pub fn track_anyway(promise: Promise<'_>) -> bool {
    // SAFETY: a `Promise` always has this data, and no script runs meanwhile.
    unsafe {
        let state = qjs::JS_GetAnyOpaque(promise.as_value().as_raw(), &mut 0).cast::<State>();
        std::mem::take(&mut (*state).is_handled)
    }
}

unsafe extern "C" fn tell(
    ctx: *mut qjs::JSContext,
    step: qjs::JSPromiseHookType,
    promise: qjs::JSValue,
    _parent: qjs::JSValue,
    watcher: *mut c_void,
) {
    let mut arguments = [qjs::JS_MKVAL(qjs::JS_TAG_INT, step as i32), promise];
    // SAFETY: `watcher` is what `watch` kept, and QuickJS holds the promise throughout.
    unsafe {
        let result = qjs::JS_Call(ctx, *watcher.cast(), qjs::JS_UNDEFINED, 2, arguments.as_mut_ptr());
        // It fails only with the stack exhausted, which the script is about to meet itself.
        qjs::JS_FreeValue(ctx, if qjs::JS_IsException(result) { qjs::JS_GetException(ctx) } else { result });
    }
}
