//! Makes Rust functions callable from the glue, as `host.INTERFACE.NAME(…)`.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, abortable};
use rquickjs::function::Rest;
use rquickjs::{Ctx, Exception, Function, Object, Persistent, Result, Value};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};

use crate::engine;
use crate::wire::{self, Wire};

enum Answer {
    Now(Wire),
    Later(LocalBoxFuture<'static, Wire>),
}

type Native = Box<dyn Fn(Wire) -> std::result::Result<Answer, ciborium::value::Error>>;

/// The functions to install. Each takes its arguments as one tuple; an `Err` is thrown.
#[derive(Default)]
pub struct Natives(Vec<(&'static str, Native)>);

impl Natives {
    /// Adds a function that answers at once.
    pub fn now<A: DeserializeOwned + 'static, R: Serialize + 'static>(
        &mut self,
        path: &'static str,
        call: fn(A) -> R,
    ) {
        let native = move |arguments: Wire| Ok(Answer::Now(wire::encode(&call(arguments.deserialized()?))));
        self.0.push((path, Box::new(native)));
    }

    /// Adds a function that answers with a promise. The promise's `cancel()` drops the work, and it never settles.
    pub fn later<A: DeserializeOwned, F>(&mut self, path: &'static str, call: impl Fn(A) -> F + 'static)
    where
        F: Future<Output: Serialize> + 'static,
    {
        let native = move |arguments: Wire| {
            Ok(Answer::Later(
                call(arguments.deserialized()?).map(|answer| wire::encode(&answer)).boxed_local(),
            ))
        };
        self.0.push((path, Box::new(native)));
    }

    pub fn install<'js>(self, host: &Object<'js>) -> Result<()> {
        for (path, native) in self.0 {
            let (interface, name) = path.split_once('.').expect("a path names an interface and a function");
            if !host.contains_key(interface)? {
                host.set(interface, Object::new(host.ctx().clone())?)?;
            }
            let call =
                move |ctx: Ctx<'js>, arguments: Rest<Value<'js>>| invoke(&ctx, path, &native, &arguments);
            host.get::<_, Object>(interface)?.set(name, Function::new(host.ctx().clone(), call)?)?;
        }
        Ok(())
    }
}

fn invoke<'js>(ctx: &Ctx<'js>, path: &str, native: &Native, arguments: &[Value<'js>]) -> Result<Value<'js>> {
    let arguments = match arguments {
        [] => Wire::Null,
        _ => Wire::Array(arguments.iter().map(wire::from_js).collect::<Result<_>>()?),
    };
    match native(arguments) {
        Ok(Answer::Now(answer)) => outcome(ctx, answer)?.map_err(|error| ctx.throw(error)),
        Ok(Answer::Later(answer)) => promise(ctx, answer),
        Err(ciborium::value::Error::Custom(cause)) => {
            Err(Exception::throw_type(ctx, &format!("{path}: {cause}")))
        }
    }
}

/// Unwraps a `result`. The contract's error becomes an `Error` with its `kind` and `code`.
fn outcome<'js>(ctx: &Ctx<'js>, answer: Wire) -> Result<std::result::Result<Value<'js>, Value<'js>>> {
    let answer = wire::to_js(ctx, answer)?;
    let Some(object) = answer.as_object() else { return Ok(Ok(answer)) };
    if let Some(failure) = object.get::<_, Option<Object>>("Err")? {
        let error = Exception::from_message(ctx.clone(), &failure.get::<_, String>("message")?)?;
        for key in ["kind", "code"] {
            error.set(key, failure.get::<_, Value>(key)?)?;
        }
        return Ok(Err(error.into_value()));
    }
    Ok(Ok(if object.contains_key("Ok")? { object.get("Ok")? } else { answer }))
}

fn promise<'js>(ctx: &Ctx<'js>, answer: LocalBoxFuture<'static, Wire>) -> Result<Value<'js>> {
    let (promise, resolve, reject) = ctx.promise()?;
    let (resolve, reject) = (Persistent::save(ctx, resolve), Persistent::save(ctx, reject));
    let (answer, work) = abortable(answer);
    promise.set("cancel", Function::new(ctx.clone(), move || work.abort())?)?;
    wit_bindgen::spawn_local(async move {
        let Ok(answer) = answer.await else { return };
        engine::enter(|ctx| match outcome(ctx, answer)? {
            Ok(value) => resolve.restore(ctx)?.call((value,)),
            Err(error) => reject.restore(ctx)?.call((error,)),
        });
    });
    Ok(promise.into_value())
}

thread_local! {
    static RESOURCES: RefCell<BTreeMap<u32, Rc<dyn Any>>> = const { RefCell::new(BTreeMap::new()) };
    static LAST_HANDLE: Cell<u32> = const { Cell::new(0) };
}

/// Keeps a resource until the glue releases the number that this returns.
pub fn keep(resource: impl Any) -> u32 {
    let handle = LAST_HANDLE.get() + 1;
    LAST_HANDLE.set(handle);
    RESOURCES.with_borrow_mut(|resources| resources.insert(handle, Rc::new(resource)));
    handle
}

/// Drops a resource, as soon as no pending call uses it.
pub fn release(handle: u32) {
    RESOURCES.with_borrow_mut(|resources| resources.remove(&handle));
}

/// An argument that is the number of a kept resource.
pub struct Kept<R>(pub Rc<R>);

impl<'de, R: Any> Deserialize<'de> for Kept<R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let handle = u32::deserialize(deserializer)?;
        let resource = RESOURCES.with_borrow(|resources| resources.get(&handle).cloned());
        resource
            .and_then(|resource| resource.downcast().ok())
            .map(Self)
            .ok_or_else(|| D::Error::custom("it is closed"))
    }
}
