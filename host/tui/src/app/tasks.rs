//! Work that runs on other threads, so that the key loop never waits for it.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use pi_protocol::client::{Client, Result};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinHandle};

use super::App;

type Finish = Box<dyn FnOnce(&mut App)>;

#[derive(Default)]
pub struct Tasks {
    /// Each yields what to do with its result, back on the drawing thread.
    pub running: FuturesUnordered<LocalBoxFuture<'static, Finish>>,
    /// Closes when the latest request has been dealt with.
    last_request: Option<oneshot::Receiver<()>>,
}

impl App {
    fn follow<T: 'static>(
        &mut self,
        task: JoinHandle<T>,
        then: impl FnOnce(&mut App, T) + 'static,
    ) -> AbortHandle {
        let handle = task.abort_handle();
        let finish = |result: std::result::Result<T, _>| -> Finish {
            Box::new(|app| result.into_iter().zip([then]).for_each(|(value, then)| then(app, value)))
        };
        self.tasks.running.push(task.map(finish).boxed_local());
        handle
    }

    /// Runs `work`, and then `then` unless it was aborted.
    pub(super) fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Arc<dyn Client>) -> F,
        then: impl FnOnce(&mut App, T) + 'static,
    ) -> AbortHandle {
        self.follow(tokio::spawn(work(self.client.clone())), then)
    }

    /// The same for work that blocks.
    pub(super) fn spawn_blocking<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&dyn Client) -> T + Send + 'static,
        then: impl FnOnce(&mut App, T) + 'static,
    ) {
        let client = self.client.clone();
        self.follow(tokio::task::spawn_blocking(move || work(&*client)), then);
    }

    /// Runs `work` after the requests before it, so that a prompt typed after `/new` goes to the new session.
    pub(super) fn in_turn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Arc<dyn Client>) -> F,
        then: impl FnOnce(&mut App, T) + 'static,
    ) {
        let (done, receiver) = oneshot::channel();
        let previous = self.tasks.last_request.replace(receiver);
        let work = work(self.client.clone());
        let ordered = async move {
            let _closes_when_done = done;
            futures::future::OptionFuture::from(previous).await;
            work.await
        };
        self.follow(tokio::spawn(ordered), then);
    }

    /// Like [`Self::in_turn`], and shows a failure to the user.
    pub(super) fn request<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Arc<dyn Client>) -> F,
        then: impl FnOnce(&mut App, T) + 'static,
    ) {
        self.in_turn(work, |app, result| app.on_success(result, then));
    }

    pub(super) fn on_success<T>(&mut self, result: Result<T>, then: impl FnOnce(&mut App, T)) {
        self.refresh_state();
        match result {
            Ok(value) => then(self, value),
            Err(error) => self.complain(error),
        }
    }
}
