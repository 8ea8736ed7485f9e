//! The QuickJS context of this instance, and the way into it.

use std::cell::RefCell;

use futures::channel::oneshot;
use rquickjs::context::EvalOptions;
use rquickjs::function::Opt;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Result, Runtime, Value};
use serde::de::DeserializeOwned;

use crate::bindings::pi::extension::types::{Error, ErrorKind};
use crate::natives::Natives;
use crate::parts::{self, Form};
use crate::wire::{self, Wire};
use crate::{debugger, heap, imports, primitives, promises};

/// Past this, QuickJS throws `RangeError`. The host's stack must be 16 times as large, or it traps first.
const STACK_BYTES: usize = 480 << 10;

/// Collecting cycles writes to every object, and would so copy the whole snapshot into the instance.
const GROWTH_BEFORE_FIRST_COLLECTION: usize = 8 << 20;

thread_local! {
    static CONTEXT: Context = new_context();
}

/// Evaluates the glue, unless the snapshot holds it already.
pub fn load() {
    CONTEXT.with(|_| ());
}

/// Makes the state that every instance starts from.
pub fn prepare() {
    CONTEXT.with(|context| context.with(|ctx| heap::fill_gaps(&ctx)));
}

fn new_context() -> Context {
    parts::compile();
    let runtime = Runtime::new().expect("there is memory for QuickJS");
    runtime.set_loader(Form::Bytecode, Form::Bytecode);
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, is_handled| {
        let tracked =
            glue(&ctx, "trackRejection").and_then(|track| track.call((promise, reason, is_handled)));
        // With the stack exhausted there is no way to track it, and the rejection itself goes on.
        tracked.catch(&ctx).unwrap_or(());
    })));
    let context = Context::full(&runtime).expect("there is memory for QuickJS");
    context.with(|ctx| debugger::publish(&ctx));
    context.with(|ctx| or_trap(&ctx, load_glue(&ctx)));
    runtime.run_gc();
    runtime.set_gc_threshold(runtime.memory_usage().malloc_size as usize + GROWTH_BEFORE_FIRST_COLLECTION);
    context
}

fn load_glue(ctx: &Ctx<'_>) -> Result<()> {
    let host = Object::new(ctx.clone())?;
    let mut natives = Natives::default();
    imports::declare(&mut natives);
    primitives::declare(&mut natives);
    natives.install(&host)?;
    host.set("evaluate", Function::new(ctx.clone(), evaluate)?)?;
    host.set("runPart", Function::new(ctx.clone(), parts::run)?)?;
    host.set("watchPromises", Function::new(ctx.clone(), promises::watch)?)?;
    host.set("trackAnyway", Function::new(ctx.clone(), promises::track_anyway)?)?;
    ctx.globals().set("__host", host)?;
    parts::run(ctx.clone(), "main".to_owned()).map(drop)
}

fn evaluate(ctx: Ctx<'_>, code: String, filename: String) -> Result<Value<'_>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(filename);
    ctx.eval_with_options(code, options)
}

/// A function that `glue/main.ts` hands back.
fn glue<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    ctx.globals().get::<_, Object>("__host")?.get::<_, Object>("glue")?.get(name)
}

/// Runs `action`, then every promise job that follows from it.
pub fn enter(action: impl for<'js> FnOnce(&Ctx<'js>) -> Result<()>) {
    CONTEXT.with(|context| {
        context.with(|ctx| {
            or_trap(&ctx, action(&ctx));
            loop {
                ctx.drain_jobs().expect("the glue catches what a queued callback throws");
                let queued_more = glue(&ctx, "afterJobs").and_then(|after| after.call::<_, bool>(()));
                if !or_trap(&ctx, queued_more) {
                    break;
                }
            }
        });
    });
}

/// The glue catches what scripts throw, so a failure here means that memory ran out. The host restarts us.
pub fn or_trap<T>(ctx: &Ctx<'_>, result: Result<T>) -> T {
    result.catch(ctx).unwrap_or_else(|error| panic!("the script runtime failed: {error}"))
}

/// Hands an export's call to the glue, and waits for its answer.
pub async fn call<T: DeserializeOwned>(name: &str, arguments: Wire) -> std::result::Result<T, Error> {
    let (sender, answer) = oneshot::channel();
    let sender = RefCell::new(Some(sender));
    enter(|ctx| {
        let reply = Function::new(ctx.clone(), move |answer: Opt<Value<'_>>| -> Result<()> {
            let answer = answer.0.as_ref().map_or(Ok(Wire::Null), wire::from_js)?;
            // The receiver is gone only if the host has dropped the call.
            sender.take().map(|sender| sender.send(answer));
            Ok(())
        })?;
        glue(ctx, "dispatch")?.call((name, wire::to_js(ctx, arguments)?, reply))
    });
    let failed = |message| Error { kind: ErrorKind::Failed, message, code: None };
    let answer =
        answer.await.map_err(|_| failed("it waits for a promise that nothing can settle".to_owned()))?;
    answer.deserialized().map_err(|cause| failed(format!("its answer is malformed: {cause}")))?
}
