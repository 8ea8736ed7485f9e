//! Keeps a large type out of the compiler's sight.

use std::{ops::Deref, sync::Arc};

/// Holds a `T` as a trait object that is known to be `Send` and `Sync`.
///
/// The compiler proves both afresh for every async trait method, through every field. For the HTTP client and
/// the sandbox that takes most of a minute in this crate.
pub(crate) struct Opaque<T>(Box<dyn Deref<Target = T> + Send + Sync>);

impl<T: Send + Sync + 'static> Opaque<T> {
    pub fn new(value: T) -> Self {
        Self(Box::new(Arc::new(value)))
    }
}

impl<T> Deref for Opaque<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
