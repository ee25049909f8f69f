//! The circumstances of one piece of work: threads, seed, cancellation and progress.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use schuss_kernels::random::Rng;

use crate::{Error, ErrorKind, Result};

/// Something that happened during a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// `done` of the `total` steps of a stage are finished.
    Progress {
        /// What is being done, such as "comparing models".
        stage: &'a str,
        /// Steps finished.
        done: usize,
        /// Steps in the stage, or their upper limit.
        total: usize,
    },
    /// The work went on, but the caller should know this.
    Warning(&'a Warning),
}

/// A doubt about a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// The cause and what to do.
    pub message: String,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    /// A solver stopped before it reached an optimum.
    Convergence,
    /// The input is not as expected.
    Data,
}

type Sink = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// What the thread that asked for the work must do now and then, even while it works or waits.
struct Duty {
    thread: ThreadId,
    done: Mutex<Instant>,
    attend: Box<dyn Fn(&Run) + Send + Sync>,
}

impl Duty {
    const EVERY: Duration = Duration::from_millis(50);

    fn attend_if_due(&self, run: &Run) {
        let done = || self.done.lock().unwrap_or_else(PoisonError::into_inner);
        if done().elapsed() >= Self::EVERY {
            (self.attend)(run);
            *done() = Instant::now();
        }
    }
}

/// Threads, seed, cancellation and a sink for [`Event`]s. Clones share the last two.
///
/// The thread count never changes a result, because work is cut up by the data alone.
#[derive(Clone)]
pub struct Run {
    threads: usize,
    seed: u64,
    cancelled: Arc<AtomicBool>,
    sink: Sink,
    duty: Option<Arc<Duty>>,
}

static DEFAULT_THREADS: LazyLock<usize> = LazyLock::new(|| {
    let limit = |name| std::env::var(name).ok()?.parse().ok().filter(|&count: &usize| count > 0);
    (["SCHUSS_NUM_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"].into_iter().find_map(limit))
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
});

/// Uses every core and seed 0, and prints warnings on standard error.
impl Default for Run {
    fn default() -> Self {
        let sink = Arc::new(|event: Event<'_>| {
            if let Event::Warning(warning) = event {
                eprintln!("warning: {}", warning.message);
            }
        });
        Self { threads: *DEFAULT_THREADS, seed: 0, cancelled: Arc::default(), sink, duty: None }
    }
}

impl Run {
    /// The most threads that a run starts.
    pub const MAX_THREADS: usize = 1024;

    /// The [default](Self::default) run.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses `threads` threads; 0 is one for each core.
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = if threads == 0 { *DEFAULT_THREADS } else { threads.min(Self::MAX_THREADS) };
        self
    }

    /// Draws every random number from `seed`.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Sends progress and warnings to `sink`, from any thread.
    #[must_use]
    pub fn with_sink(mut self, sink: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.sink = Arc::new(sink);
        self
    }

    /// Has the present thread call `attend` about twenty times a second while it works or waits for
    /// this run, as an interpreter needs to notice Ctrl-C. `attend` may [cancel](Self::cancel) the run.
    #[must_use]
    pub fn with_duty(mut self, attend: impl Fn(&Self) + Send + Sync + 'static) -> Self {
        let (thread, done) = (thread::current().id(), Mutex::new(Instant::now()));
        self.duty = Some(Arc::new(Duty { thread, done, attend: Box::new(attend) }));
        self
    }

    fn own_duty(&self) -> Option<&Duty> {
        self.duty.as_deref().filter(|duty| duty.thread == thread::current().id())
    }

    /// A run for part number `index` of this one: it has a seed of its own and reports no progress.
    #[must_use]
    pub fn part(&self, index: u64) -> Self {
        let sink = self.sink.clone();
        self.clone().with_seed(self.rng(!index).bits()).with_sink(move |event| {
            if let Event::Warning(_) = event {
                sink(event);
            }
        })
    }

    /// The run that reports its progress, but no doubts.
    #[must_use]
    pub fn without_warnings(self) -> Self {
        let sink = self.sink.clone();
        self.with_sink(move |event| {
            if !matches!(event, Event::Warning(_)) {
                sink(event);
            }
        })
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Random numbers that depend on the seed and on `stream` alone.
    pub fn rng(&self, stream: u64) -> Rng {
        Rng::stream(self.seed, stream)
    }

    /// Asks the work to stop at its next [`check`](Self::check).
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the run is cancelled.
    pub fn check(&self) -> Result<()> {
        self.own_duty().inspect(|duty| duty.attend_if_due(self));
        match self.cancelled.load(Ordering::Relaxed) {
            true => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
            false => Ok(()),
        }
    }

    /// Reports progress.
    pub fn progress(&self, stage: &str, done: usize, total: usize) {
        (self.sink)(Event::Progress { stage, done, total });
    }

    /// Reports a doubt.
    pub fn warn(&self, kind: WarningKind, message: impl Into<String>) {
        (self.sink)(Event::Warning(&Warning { kind, message: message.into() }));
    }

    /// Does `work` on this run's threads, so that parallel steps inside it start without delay.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        if self.threads == 1 || rayon::current_thread_index().is_some() {
            return work();
        }
        let (mut work, mut result) = (Some(work), None);
        self.hand_over(&mut || result = work.take().map(|work| work()));
        result.expect("the pool has done the work")
    }

    fn hand_over(&self, work: &mut (dyn FnMut() + Send)) {
        let Some(duty) = self.own_duty() else { return pool(self.threads).install(work) };
        let (working, end) = channel::<()>();
        pool(self.threads).in_place_scope(|scope| {
            scope.spawn(move |_| {
                let _until_done_or_panicked = working;
                work();
            });
            while end.recv_timeout(Duty::EVERY) == Err(RecvTimeoutError::Timeout) {
                duty.attend_if_due(self);
            }
        });
    }

    /// Does both, at the same time if a thread is free.
    pub fn join<A: Send, B: Send>(&self, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
        if self.threads == 1 { (a(), b()) } else { self.install(|| rayon::join(a, b)) }
    }

    /// Applies `work` to each item in parallel, and returns the results in order.
    pub fn map<I: Send, T: Send>(&self, items: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
        let items: Vec<I> = items.into_iter().collect();
        if self.threads == 1 || items.len() < 2 {
            return items.into_iter().map(work).collect();
        }
        let work = &work;
        self.install(|| items.into_par_iter().with_max_len(1).map(work).collect())
    }

    /// Like [`map`](Self::map), but stops when cancelled and returns the first item's error.
    pub fn try_map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map(items, |item| self.check().and_then(|()| work(item))).into_iter().collect()
    }
}

/// The process's pool of `threads` threads. Threads do not survive `fork`, so a child makes its own.
fn pool(threads: usize) -> &'static ThreadPool {
    static POOLS: Mutex<Vec<((u32, usize), &ThreadPool)>> = Mutex::new(Vec::new());
    let key = (std::process::id(), threads);
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = pools.iter().find(|(found, _)| *found == key) {
        return pool;
    }
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|i| format!("schuss-{i}"));
    let pool = Box::leak(Box::new(builder.build().expect("the system refused to start threads")));
    pools.push((key, pool));
    pool
}
