//! Background work, and the state that handlers share.
//!
//! An extension has one thread. Its handlers and tasks overlap wherever they await; to wait for several things
//! at once, use [`futures`](crate::futures).

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use futures::future::{AbortHandle, abortable};

use crate::bindings::host;
use crate::ui;

thread_local! {
    pub(crate) static STATES: RefCell<BTreeMap<TypeId, Rc<dyn Any>>> = const { RefCell::new(BTreeMap::new()) };
}

/// Gives access to the instance's one value of a type, which starts as its default.
///
/// ```
/// # use pi_sdk::prelude::*;
/// #[derive(Default)]
/// struct Turns(u32);
///
/// with_state(|turns: &mut Turns| turns.0 += 1);
/// assert_eq!(with_state(|turns: &mut Turns| turns.0), 1);
/// ```
///
/// The value is lost on `/reload` and after a trap. Nesting two calls for the same type panics.
pub fn with_state<T: Default + 'static, R>(access: impl FnOnce(&mut T) -> R) -> R {
    let known = STATES.with_borrow(|states| states.get(&TypeId::of::<T>()).cloned());
    let state = known.unwrap_or_else(|| {
        let state: Rc<dyn Any> = Rc::new(RefCell::new(T::default()));
        STATES.with_borrow_mut(|states| states.insert(TypeId::of::<T>(), state.clone()));
        state
    });
    access(&mut state.downcast_ref::<RefCell<T>>().expect("states are keyed by type").borrow_mut())
}

/// Runs work that outlives the handler. An error is shown to the user.
///
/// The task ends with the instance and doesn't keep pi open; for that, see [`work`](crate::work).
pub fn spawn(work: impl Future<Output = Result<()>> + 'static) -> Task {
    let (work, handle) = abortable(work);
    host::spawn(async {
        if let Ok(Err(error)) = work.await {
            ui::error(format!("{error:#}"));
        }
    });
    Task(handle)
}

/// A task in the background. Dropping this handle leaves it running.
#[derive(Clone, Debug)]
pub struct Task(AbortHandle);

impl Task {
    /// Drops the task's future, and with it whatever it holds.
    pub fn cancel(&self) {
        self.0.abort();
    }
}
