//! Changing the weights by their gradient, a few lines at a time while those are in cache.

use schuss_core::Run;
use schuss_core::optimize::UpdateRule;
use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::Update;

use super::bands::{self, Band, Batch, Lesson};
use super::layers::{Layers, Precision, Span, Tape};

/// The lines of weights whose gradient is held at once: a multiple of every tile's height.
const BLOCK_LINES: usize = 48;
/// A pass over the rows with fewer multiplications than this is not worth a second thread.
pub(super) const WORTH_SHARING: usize = 1 << 21;

/// What a rule remembers of some weights.
#[derive(Clone, Debug, Default)]
pub(super) struct Memory<T> {
    means: Aligned<T>,
    squares: Aligned<T>,
}

/// The same for a whole network, in the order of flat parameters; empty before the first step.
#[derive(Clone, Debug, Default)]
pub(super) struct Recollection {
    pub steps: f64,
    pub means: Vec<f64>,
    pub squares: Vec<f64>,
}

/// One step of a rule.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    update: Update,
    /// Adam's β₂ and ε.
    squaring: Option<[f64; 2]>,
    nesterov: bool,
}

impl Step {
    pub fn without_penalty(self) -> Self {
        Self { update: Update { penalty: 0.0, ..self.update }, ..self }
    }

    pub fn take<T: Precision>(self, gradient: &[T], Memory { means, squares }: &mut Memory<T>, weights: &mut [T]) {
        means.set_len(weights.len());
        let Some(squaring) = self.squaring else {
            return T::descend(self.update, self.nesterov, gradient, [weights, means]);
        };
        squares.set_len(weights.len());
        T::adam(self.update, squaring, gradient, [weights, means, squares]);
    }
}

/// Consecutive lines of one layer.
#[derive(Clone, Debug)]
struct Block<T> {
    layer: usize,
    first: usize,
    len: usize,
    memory: Memory<T>,
}

/// Consecutive blocks that one thread updates.
#[derive(Clone, Debug, Default)]
struct Part<T> {
    blocks: Vec<Block<T>>,
    len: usize,
    gradient: Aligned<T>,
}

/// A rule at work on one network.
#[derive(Clone, Debug)]
pub(super) struct Updater<T> {
    rule: UpdateRule,
    /// Whether a step with momentum starts from where the momentum leads.
    nesterov: bool,
    steps: f64,
    parts: Vec<Part<T>>,
}

impl<T: Precision> Updater<T> {
    /// An updater of the layers from `lowest` on.
    pub fn new(layers: &Layers<T>, lowest: usize, rule: UpdateRule, nesterov: bool) -> Self {
        let total: usize = layers.spans[lowest..].iter().map(|span| span.all().len()).sum();
        let count = 1 << (total >> 14).clamp(1, 64).ilog2();
        let (mut parts, mut start) = (vec![Part::<T>::default(); count], 0);
        for (layer, span) in layers.spans.iter().enumerate().skip(lowest) {
            let weights = (0..span.inputs).step_by(BLOCK_LINES).map(|at| (at + 1, BLOCK_LINES.min(span.inputs - at)));
            for (first, lines) in [(0, 1)].into_iter().chain(weights) {
                let len = lines * span.width;
                let part = &mut parts[(start + len / 2) / total.div_ceil(count)];
                part.blocks.push(Block { layer, first, len, memory: Memory::default() });
                part.len += len;
                start += len;
            }
        }
        Self { rule, nesterov, steps: 0.0, parts }
    }

    /// What an updater of all the layers remembers.
    pub fn recollect(&self, layers: &Layers<T>) -> Recollection {
        let flat = |of: fn(&Memory<T>) -> &[T]| {
            let mut padded = Vec::with_capacity(layers.weights.len());
            for block in self.parts.iter().flat_map(|part| &part.blocks) {
                let end = padded.len() + block.len;
                padded.extend_from_slice(of(&block.memory));
                padded.resize(end, T::default());
            }
            layers.flatten(&padded)
        };
        Recollection { steps: self.steps, means: flat(|own| &own.means), squares: flat(|own| &own.squares) }
    }

    /// The reverse.
    pub fn recall(&mut self, Recollection { steps, means, squares }: &Recollection, layers: &Layers<T>) {
        let ([means, squares], mut start) = ([means, squares].map(|flat| layers.spread(flat)), 0);
        for Block { len, memory, .. } in self.parts.iter_mut().flat_map(|part| &mut part.blocks) {
            memory.means.zeroed(*len).copy_from_slice(&means[start..][..*len]);
            memory.squares.zeroed(*len).copy_from_slice(&squares[start..][..*len]);
            start += *len;
        }
        self.steps = *steps;
    }

    /// Steps against the sum of the tapes' gradients, and `penalty` times each weight but the biases.
    pub fn step<'t>(
        &mut self,
        layers: &mut Layers<T>,
        tapes: impl Iterator<Item = &'t Tape<T>> + Clone + Sync,
        [rate, penalty]: [f64; 2],
        run: &Run,
    ) {
        let step = self.next_step(rate, penalty);
        self.update(&layers.spans, &mut layers.weights, tapes, step, run);
        layers.refresh();
    }

    /// Likewise when `bands` have the first layer. They go on to the `next` rows.
    pub fn step_with_bands(
        &mut self,
        layers: &mut Layers<T>,
        tapes: &[&Tape<T>],
        [rate, penalty]: [f64; 2],
        (bands, next): (&mut [Band<T>], Batch<'_>),
        run: &Run,
    ) {
        let (lesson, spans) = (Lesson { tapes, step: self.next_step(rate, penalty) }, &layers.spans);
        let (first, rest) = layers.weights.split_at_mut(spans[0].all().end);
        run.join(
            || {
                self.update(spans, rest, tapes.iter().copied(), lesson.step, run);
            },
            || bands::advance(bands, (&spans[0], first), Some(&lesson), next, run),
        );
        layers.refresh();
    }

    fn next_step(&mut self, rate: f64, penalty: f64) -> Step {
        self.steps += 1.0;
        let (mut update, mut squaring) = (Update { rate, penalty, momentum: 0.0 }, None);
        match self.rule {
            UpdateRule::Plain => {}
            UpdateRule::Momentum(momentum) => update.momentum = momentum,
            UpdateRule::Adam { beta1, beta2, epsilon } => {
                // Both running means begin at zero, which the rate and epsilon make up for.
                let warmth = (1.0 - beta2.powf(self.steps)).sqrt();
                update = Update { rate: rate * warmth / (1.0 - beta1.powf(self.steps)), penalty, momentum: beta1 };
                squaring = Some([beta2, epsilon * warmth]);
            }
        }
        Step { update, squaring, nesterov: self.nesterov }
    }

    fn update<'t>(
        &mut self,
        spans: &[Span],
        weights: &mut [T],
        tapes: impl Iterator<Item = &'t Tape<T>> + Clone + Sync,
        step: Step,
        run: &Run,
    ) {
        let rows: usize = tapes.clone().map(|tape| tape.rows).sum();
        let threads = (rows * weights.len() >= WORTH_SHARING).then_some(run);
        each_part(&mut self.parts, weights, threads, &|Part { blocks, gradient, .. }, weights| {
            let mut start = 0;
            for Block { layer, first, len, memory } in blocks {
                gradient.set_len(*len);
                Tape::sum_lines(tapes.clone(), (&spans[*layer], *layer, *first), gradient);
                let step = if *first == 0 { step.without_penalty() } else { step };
                step.take(gradient, memory, &mut weights[start..][..*len]);
                start += *len;
            }
        });
    }
}

/// Gives `work` each part with its weights. Halving, unlike [`Run::map`], allocates nothing.
fn each_part<T: Precision>(
    parts: &mut [Part<T>],
    weights: &mut [T],
    threads: Option<&Run>,
    work: &(impl Fn(&mut Part<T>, &mut [T]) + Sync),
) {
    if let [part] = parts {
        return work(part, weights);
    }
    let (first, second) = parts.split_at_mut(parts.len() / 2);
    let (first_weights, second_weights) = weights.split_at_mut(first.iter().map(|part| part.len).sum());
    let mut first = || each_part(first, first_weights, threads, work);
    let mut second = || each_part(second, second_weights, threads, work);
    match threads {
        Some(run) => run.join(first, second),
        None => (first(), second()),
    };
}
