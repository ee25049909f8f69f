//! Work that Python waits for: without the GIL, stoppable by Ctrl-C, and never ending in a panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use schuss::{Error, Event, Result, Run, Warning, WarningKind};

use crate::errors::exception;

/// How often a waiting caller looks for signals and shows progress.
const POLL: Duration = Duration::from_millis(50);

/// What the working threads have said. They never take the GIL; the caller passes it on.
#[derive(Default)]
struct Inbox {
    warnings: Vec<Warning>,
    progress: Option<(String, usize, usize)>,
    /// The exception that has cancelled the work.
    raised: Option<PyErr>,
}

fn open(inbox: &Mutex<Inbox>) -> MutexGuard<'_, Inbox> {
    inbox.lock().unwrap_or_else(PoisonError::into_inner)
}

type Errand = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

/// The way from a working thread to the thread that called from Python. `None` ends its wait.
#[derive(Clone)]
pub struct Caller(Sender<Option<Errand>>);

impl Caller {
    /// Has the calling thread do `errand` with the GIL, and waits for the answer.
    pub fn ask<T: Send + 'static>(&self, errand: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static) -> Result<T> {
        let (reply, answer) = channel();
        self.0.send(Some(Box::new(move |py| errand(py).map(|value| drop(reply.send(value)))))).ok();
        answer.recv().map_err(|_| Error::data("the calling thread has stopped"))
    }
}

/// One call's run.
pub struct Job {
    run: Run,
    inbox: Arc<Mutex<Inbox>>,
}

impl Job {
    /// `threads` is 0 for the default number.
    pub fn new(seed: u64, threads: usize) -> Self {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let sink = inbox.clone();
        let run = Run::new().with_seed(seed).with_threads(threads).with_sink(move |event| match event {
            Event::Warning(warning) => open(&sink).warnings.push(warning.clone()),
            Event::Progress { stage, done, total } => open(&sink).progress = Some((stage.to_owned(), done, total)),
            _ => {}
        });
        Self { run, inbox }
    }

    /// Does `work`, while the calling thread now and then runs Python's signal handlers and shows
    /// progress. An exception from either cancels the work and is raised.
    pub fn watched<T: Send>(
        &self,
        py: Python<'_>,
        progress: Option<&Py<PyAny>>,
        work: impl FnOnce(&Run) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (inbox, progress) = (self.inbox.clone(), progress.map(|progress| progress.clone_ref(py)));
        let run = self.run.clone().with_duty(move |run| {
            // A daemon thread may still be here when the interpreter shuts down.
            if let Some(Err(raised)) = Python::try_attach(|py| attend(py, &inbox, progress.as_ref())) {
                open(&inbox).raised.get_or_insert(raised);
                run.cancel();
            }
        });
        let result = py.detach(|| guarded(|| work(&run)));
        open(&self.inbox).raised.take().map_or(result, Err)
    }

    /// Does `work` on another thread, so that the calling one is free to run its errands, one at
    /// a time. An exception from one cancels the work and is raised as it is.
    pub fn served<T: Send>(
        &self,
        py: Python<'_>,
        progress: Option<&Py<PyAny>>,
        work: impl FnOnce(&Run, Caller) -> Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            std::thread::scope(|scope| {
                let (sender, errands) = channel();
                let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
                    let result = guarded(|| work(&self.run, Caller(sender.clone())));
                    sender.send(None).ok();
                    result
                })?;
                // Leaving early drops the errands that wait, which frees the threads that asked for them.
                loop {
                    let errand = match errands.recv_timeout(POLL) {
                        Ok(Some(errand)) => Some(errand),
                        Err(RecvTimeoutError::Timeout) => None,
                        Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
                    };
                    let serve = |py: Python<'_>| {
                        attend(py, &self.inbox, progress).and_then(|()| errand.map_or(Ok(()), |errand| errand(py)))
                    };
                    Python::try_attach(serve).unwrap_or(Ok(())).inspect_err(|_| self.run.cancel())?;
                }
                worker.join().unwrap_or_else(|_| Err(fault("its thread ended early")))
            })
        })
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.run.threads()
    }

    /// Passes the warnings so far on to Python, each one once.
    pub fn raise_warnings(&self, py: Python<'_>) -> PyResult<()> {
        let mut warnings = self.take_warnings();
        warnings.dedup();
        warnings.into_iter().try_for_each(|Warning { kind, message }| {
            let category = (kind == WarningKind::Convergence).then_some("ConvergenceWarning");
            py.import("schuss._signals")?.call_method1("warn", (message, category)).map(drop)
        })
    }

    /// The warnings so far.
    pub fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut open(&self.inbox).warnings)
    }
}

fn attend(py: Python<'_>, inbox: &Mutex<Inbox>, progress: Option<&Py<PyAny>>) -> PyResult<()> {
    py.check_signals()?;
    // Signals reach only the main thread, which passes Ctrl-C on to the package's own workers.
    py.import("schuss._signals")?.call_method0("check_interrupt")?;
    let latest = open(inbox).progress.take();
    progress.zip(latest).map_or(Ok(()), |(progress, latest)| progress.call1(py, latest).map(drop))
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(exception),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(fault(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no cause is known")))
        }
    }
}

/// pyo3's own exception for a panic would escape `except Exception`.
fn fault(cause: &str) -> PyErr {
    PyRuntimeError::new_err(format!("schuss met a fault in its own code; please report it: {cause}"))
}
