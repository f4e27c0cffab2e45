//! Runs tests and proofs off the main thread, and publishes diagnostics.
//!
//! A document's diagnostics are sent with its [`Progress`] locked, so those of an old version never
//! follow those of a newer one.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use lsp_server::{Message, Notification};

use super::analysis::Analysis;
use crate::driver;
use crate::source::{Diagnostic, Span};

/// What takes longer to find than errors do.
#[derive(Default)]
pub struct Review {
    pub diagnostics: Vec<Diagnostic>,
    /// A line about the rule at each place.
    pub verdicts: Vec<(Span, String)>,
}

#[derive(Default)]
pub struct Progress {
    state: Mutex<State>,
    finished: Condvar,
}

#[derive(Default)]
pub struct State {
    pub review: Option<Review>,
    is_stale: bool,
}

impl Progress {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics with the lock held")
    }

    /// The state once the review is in, or after `patience`.
    pub fn wait(&self, patience: Duration) -> MutexGuard<'_, State> {
        let waited =
            self.finished.wait_timeout_while(self.lock(), patience, |state| state.review.is_none());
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
            for analysis in waiting.iter().filter(|analysis| !analysis.progress.lock().is_stale) {
                let review = review(&analysis);
                let mut state = analysis.progress.lock();
                if let Some(outbox) = weak.upgrade().filter(|_| !state.is_stale) {
                    outbox(published(&analysis, &review.diagnostics));
                }
                state.review = Some(review);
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
        let state = analysis.progress.wait(patience);
        if state.review.is_none() {
            self.send(published(&analysis, &[]));
        }
    }

    /// Nothing more will be sent about this version.
    pub fn cancel(&self, analysis: &Analysis) {
        analysis.progress.lock().is_stale = true;
    }

    pub fn withdraw(&self, analysis: &Analysis) {
        self.cancel(analysis);
        self.send(published(analysis, &[]));
    }
}

fn published(analysis: &Analysis, diagnostics: &[Diagnostic]) -> Message {
    Notification::new("textDocument/publishDiagnostics".into(), analysis.report(diagnostics)).into()
}

fn review(analysis: &Analysis) -> Review {
    let checked = driver::check(&analysis.rules, |span| span.file == analysis.file);
    Review { diagnostics: checked.diagnostics, verdicts: Vec::new() }
}
