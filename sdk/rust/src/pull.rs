//! Reading from a host resource in a way that is safe to cancel.

use std::cell::RefCell;
use std::future::poll_fn;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Poll, ready};

use futures::future::LocalBoxFuture;

/// A resource and its read in progress. The read outlives a dropped future, so a timeout loses no item.
pub struct Pull<R, T> {
    reading: RefCell<Option<LocalBoxFuture<'static, T>>>,
    resource: Rc<R>,
}

impl<R: 'static, T> Pull<R, T> {
    pub fn new(resource: R) -> Self {
        Self { reading: RefCell::new(None), resource: Rc::new(resource) }
    }

    /// A second read of the same resource, which may be in progress at the same time.
    pub fn beside<U>(&self) -> Pull<R, U> {
        Pull { reading: RefCell::new(None), resource: self.resource.clone() }
    }

    pub async fn next(&self, read: impl AsyncFn(&R) -> T + Copy + 'static) -> T {
        poll_fn(|context| {
            let mut reading = self.reading.borrow_mut();
            let future = reading.get_or_insert_with(|| {
                let resource = self.resource.clone();
                Box::pin(async move { read(&resource).await })
            });
            let item = ready!(future.as_mut().poll(context));
            *reading = None;
            Poll::Ready(item)
        })
        .await
    }
}

impl<R, T> Deref for Pull<R, T> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.resource
    }
}
