//! Runs a view whose work grows with the capture off the thread that answers hints and hovers.
//!
//! The framework drops a handler's future when its request is cancelled. That cancels the [`Job`], which the
//! work must look at now and then.

use std::sync::Arc;
use std::thread;

use tokio::sync::{Semaphore, oneshot};
use tower_lsp_server::jsonrpc::{Error, Result};

use super::convert::Converter;
use super::session::Session;
use super::transport::internal_error;
use crate::trace::Job;
use crate::view::View;
use crate::workspace::documents::Documents;
use crate::workspace::yield_to_others;

/// As much as the request thread has, since trees are built by recursion.
const STACK_BYTES: usize = 8 << 20;
/// A client that asks again without cancelling must not fill the memory.
static TURNS: Semaphore = Semaphore::const_new(4);

struct CancelOnDrop(Job);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Does `work` on a thread of its own. Its job is cancelled when the returned future is dropped.
pub async fn run<T: Send + 'static>(work: impl FnOnce(&Job) -> T + Send + 'static) -> Result<T> {
    let turn = TURNS.acquire().await.map_err(|_| Error::internal_error())?;
    let stop = CancelOnDrop(Job::default());
    let job = stop.0.clone();
    let (sender, answer) = oneshot::channel();
    let started = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        yield_to_others();
        sender.send(work(&job)).ok();
        drop(turn);
    });
    started.map_err(|_| internal_error())?;
    // The sender is dropped unused if the work panics.
    answer.await.map_err(|_| internal_error())
}

/// Like [`Session::with`], but through [`run`]. It sees the captures and the documents as they were when the
/// request came, whatever is typed meanwhile.
pub async fn view<T: Send + 'static>(
    session: &Arc<Session>,
    answer: impl FnOnce(Converter<'_>, &Job) -> T + Send + 'static,
) -> Result<T> {
    let session = session.clone();
    let snapshot = session.snapshot.borrow().clone();
    let documents = Documents::clone(&session.buffers.documents);
    run(move |job| answer(session.converter(View { snapshot: &snapshot, documents: &documents }), job)).await
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn work_leaves_the_caller_free_and_stops_when_its_request_is_dropped() {
        let (sender, stopped) = mpsc::channel();
        let mut request = Box::pin(run(move |job| {
            while !job.is_cancelled() {
                thread::sleep(Duration::from_millis(1));
            }
            sender.send(()).unwrap();
        }));
        assert!((&mut request).now_or_never().is_none());
        assert!(stopped.try_recv().is_err());
        drop(request);
        stopped.recv_timeout(Duration::from_secs(120)).unwrap();
    }

    #[tokio::test]
    async fn a_panic_is_that_requests_error_and_gives_its_turn_back() {
        for _ in 0..5 {
            assert_eq!(run::<()>(|_| panic!("on purpose")).await, Err(internal_error()));
        }
        assert_eq!(run(|_| 7).await, Ok(7));
    }
}
