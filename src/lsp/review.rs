//! Runs tests and proofs off the main thread, and publishes diagnostics.
//!
//! A document's diagnostics are sent with its [`Progress`] locked, so those of an old version never
//! follow those of a newer one.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use lsp_server::{Message, Notification};

use super::analysis::Analysis;
use super::verdicts::Review;
use crate::prove::Cancel;
use crate::source::Diagnostic;

#[derive(Default)]
pub struct Progress {
    review: Mutex<Option<Review>>,
    /// Set once there is a newer version.
    stale: Cancel,
    finished: Condvar,
}

impl Progress {
    fn lock(&self) -> MutexGuard<'_, Option<Review>> {
        self.review.lock().expect("nothing panics with the lock held")
    }

    /// The review, if it is in within `patience`.
    pub fn wait(&self, patience: Duration) -> MutexGuard<'_, Option<Review>> {
        let waited =
            self.finished.wait_timeout_while(self.lock(), patience, |review| review.is_none());
        waited.expect("nothing panics with the lock held").0
    }
}

type Outbox = Arc<dyn Fn(Message) + Send + Sync>;

pub struct Reviewer {
    outbox: Outbox,
    queue: mpsc::Sender<Arc<Analysis>>,
}

impl Reviewer {
    pub fn start(send: impl Fn(Message) + Send + Sync + 'static) -> Self {
        let (outbox, (queue, waiting)): (Outbox, _) =
            (Arc::new(send), mpsc::channel::<Arc<Analysis>>());
        // The thread must not keep the connection open while it finishes a proof that nobody wants.
        let weak = Arc::downgrade(&outbox);
        std::thread::spawn(move || {
            for analysis in waiting.iter().filter(|analysis| !analysis.progress.stale.is_set()) {
                let review = Review::of(&analysis, &analysis.progress.stale);
                let mut slot = analysis.progress.lock();
                if let Some(outbox) = weak.upgrade().filter(|_| !analysis.progress.stale.is_set()) {
                    outbox(published(&analysis, &review.diagnostics));
                }
                *slot = Some(review);
                analysis.progress.finished.notify_all();
            }
        });
        Reviewer { outbox, queue }
    }

    pub fn send(&self, message: Message) {
        (self.outbox)(message);
    }

    /// Sends the errors. With none, it starts a review, and says so only if that takes a while.
    pub fn publish(&self, analysis: Arc<Analysis>, patience: Duration) {
        if !analysis.errors.is_empty() || self.queue.send(Arc::clone(&analysis)).is_err() {
            return self.send(published(&analysis, &analysis.errors));
        }
        let review = analysis.progress.wait(patience);
        if review.is_none() {
            self.send(published(&analysis, &[]));
        }
    }

    /// Nothing more will be sent about this version.
    pub fn cancel(&self, analysis: &Analysis) {
        let _sending = analysis.progress.lock();
        analysis.progress.stale.set();
    }

    pub fn withdraw(&self, analysis: &Analysis) {
        self.cancel(analysis);
        self.send(published(analysis, &[]));
    }
}

fn published(analysis: &Analysis, diagnostics: &[Diagnostic]) -> Message {
    Notification::new("textDocument/publishDiagnostics".into(), analysis.report(diagnostics)).into()
}
