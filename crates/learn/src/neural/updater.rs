//! Changing the weights by their gradient, a few lines at a time while those are in cache.

use schuss_core::Run;
use schuss_core::optimize::UpdateRule;
use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::Update;

use super::layers::{Layers, Precision, Tape, add_lines};

/// The lines of weights whose gradient is held at once: a multiple of every tile's height.
const BLOCK_LINES: usize = 48;
/// A pass over the rows with fewer multiplications than this is not worth a second thread.
pub(super) const WORTH_SHARING: usize = 1 << 21;

/// Consecutive lines of one layer.
#[derive(Clone, Copy, Debug)]
struct Block {
    layer: usize,
    first: usize,
    len: usize,
}

/// Consecutive blocks that one thread updates, with what the rule remembers of their weights.
#[derive(Clone, Debug, Default)]
struct Part<T> {
    blocks: Vec<Block>,
    means: Aligned<T>,
    squares: Aligned<T>,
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
    pub fn new(layers: &Layers<T>, rule: UpdateRule, nesterov: bool) -> Self {
        let total = layers.weights.len();
        let count = 1 << (total >> 14).clamp(1, 64).ilog2();
        let (mut parts, mut start) = (vec![Part::<T>::default(); count], 0);
        for (layer, span) in layers.spans.iter().enumerate() {
            let weights = (0..span.inputs).step_by(BLOCK_LINES).map(|at| (at + 1, BLOCK_LINES.min(span.inputs - at)));
            for (first, lines) in [(0, 1)].into_iter().chain(weights) {
                let len = lines * span.width;
                parts[(start + len / 2) / total.div_ceil(count)].blocks.push(Block { layer, first, len });
                start += len;
            }
        }
        for part in &mut parts {
            let len = part.blocks.iter().map(|block| block.len).sum();
            part.means.set_len(len);
            part.squares.set_len(if matches!(rule, UpdateRule::Adam { .. }) { len } else { 0 });
        }
        Self { rule, nesterov, steps: 0.0, parts }
    }

    /// Steps against the sum of the tapes' gradients, and `penalty` times each weight but the biases.
    pub fn step<'t>(
        &mut self,
        layers: &mut Layers<T>,
        tapes: impl Iterator<Item = &'t Tape<T>> + Clone + Sync,
        rate: f64,
        penalty: f64,
        run: &Run,
    ) {
        self.steps += 1.0;
        let (rule, nesterov, spans) = (self.rule, self.nesterov, &layers.spans);
        let (mut update, mut squaring) = (Update { rate, penalty, momentum: 0.0 }, None);
        match rule {
            UpdateRule::Plain => {}
            UpdateRule::Momentum(momentum) => update.momentum = momentum,
            UpdateRule::Adam { beta1, beta2, epsilon } => {
                // Both running means begin at zero, which the rate and epsilon make up for.
                let warmth = (1.0 - beta2.powf(self.steps)).sqrt();
                update = Update { rate: rate * warmth / (1.0 - beta1.powf(self.steps)), penalty, momentum: beta1 };
                squaring = Some([beta2, epsilon * warmth]);
            }
        }
        let rows: usize = tapes.clone().map(|tape| tape.rows).sum();
        let threads = (rows * layers.weights.len() >= WORTH_SHARING).then_some(run);
        let work = |Part { blocks, means, squares, gradient }: &mut Part<T>, weights: &mut [T]| {
            let mut start = 0;
            for &Block { layer, first, len } in &*blocks {
                let (gradient, own) = (gradient.zeroed(len), start..start + len);
                tapes.clone().for_each(|tape| add_lines(spans, tape, layer, first, gradient));
                let update = if first == 0 { Update { penalty: 0.0, ..update } } else { update };
                let (weights, means) = (&mut weights[own.clone()], &mut means[own.clone()]);
                match squaring {
                    Some(squaring) => T::adam(update, squaring, gradient, [weights, means, &mut squares[own]]),
                    None => T::descend(update, nesterov, gradient, [weights, means]),
                }
                start += len;
            }
        };
        each_part(&mut self.parts, &mut layers.weights, threads, &work);
        layers.refresh();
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
    let (first_weights, second_weights) = weights.split_at_mut(first.iter().map(|part| part.means.len()).sum());
    let mut first = || each_part(first, first_weights, threads, work);
    let mut second = || each_part(second, second_weights, threads, work);
    match threads {
        Some(run) => run.join(first, second),
        None => (first(), second()),
    };
}
