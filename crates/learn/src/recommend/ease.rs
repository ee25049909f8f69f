//! Weights from item to item, in closed form.

use schuss_core::{Archive, Params, Result, Run};
use schuss_kernels::factor::Cholesky;
use schuss_kernels::product::{Strided, add_product, padded};

use super::equations::diverged;
use super::{Interactions, Vectors};

/// The rows of the inverse that one task finds.
const LINES: usize = 96;

/// EASE: a ridge regression for each item, of who has it on who has the others.
///
/// With `P = (XᵀX + l2 · I)⁻¹`, the weight from item `i` to item `j` is `−Pᵢⱼ / Pⱼⱼ`.
#[derive(Clone, Debug, Params)]
#[params(name = "ease")]
pub struct Ease {
    /// The penalty on the squared weights.
    #[param(default = 300.0, above = 0, search = Log(1.0, 10_000.0), raises = Bias)]
    l2: f64,
    /// Only so many of the most popular items are linked.
    #[param(default = 2000, min = 1, max = 20_000)]
    items: usize,
    /// Only so many of the largest weights from each item are kept.
    #[param(default = 400, min = 1)]
    links: usize,
}

/// What [`Ease`] learns. A linked item's score is the sum of the weights to it from a user's items.
#[derive(Clone, Debug)]
pub struct Links {
    /// The linked items, rising.
    pub(super) items: Vec<u32>,
    /// From each place among those to other places.
    weights: Interactions,
}

impl Ease {
    /// Learns from who has what. The values do not matter.
    pub fn fit(&self, pairs: &Interactions, run: &Run) -> Result<Links> {
        self.check()?;
        let counts = pairs.item_counts();
        let mut items: Vec<u32> = (0..pairs.items() as u32).filter(|&item| counts[item as usize] > 0).collect();
        items.sort_by_key(|&item| std::cmp::Reverse(counts[item as usize]));
        items.truncate(self.items);
        items.sort_unstable();
        let (size, mut places) = (items.len(), vec![None; pairs.items()]);
        items.iter().enumerate().for_each(|(place, &item)| places[item as usize] = Some(place));
        let mut gram = vec![0.0; size * size];
        for user in 0..pairs.users() {
            run.check()?;
            let own: Vec<usize> = pairs.row(user).filter_map(|(item, _)| places[item]).collect();
            (0..own.len()).for_each(|at| own[at..].iter().for_each(|later| gram[own[at] * size + later] += 1.0));
        }
        gram.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += self.l2);
        let root = Cholesky::new(gram, size).filter(|_| size > 0).ok_or_else(diverged)?.inverse_factor();
        let diagonal: Vec<f32> = root.chunks(size).map(|row| row.iter().map(|x| x * x).sum::<f64>() as f32).collect();
        let stride = padded::<f32>(size);
        let turned = Vectors::from_fn(size, stride, |k, out| (0..=k).for_each(|i| out[i] = root[i * size + k] as f32));
        let blocks = run.try_map((0..size).step_by(LINES), |first| {
            let lines = LINES.min(size - first);
            let mut inverse = vec![0.0; lines * stride];
            // The root is a triangle, so these rows begin at their diagonal.
            for k in (first..size).step_by(LINES) {
                let depth = LINES.min(size - k);
                let left: Vec<f32> =
                    (k..k + depth).flat_map(|k| &turned.row(k)[first..first + lines]).copied().collect();
                let right = &turned.values[k * stride..][..depth * stride];
                add_product(Strided::new(&left, depth, lines).transposed(), right, stride, &mut inverse);
            }
            let mut kept = Vec::new();
            for (from, line) in (first..).zip(inverse.chunks(stride)) {
                let link = |to: usize| (from as u32, to as u32, -line[to] / diagonal[to]);
                let mut links: Vec<_> = (0..size).filter(|&to| to != from).map(link).collect();
                if links.len() > self.links {
                    links.select_nth_unstable_by(self.links, |a, b| b.2.abs().total_cmp(&a.2.abs()));
                }
                kept.extend(links.into_iter().take(self.links));
            }
            Ok(kept)
        })?;
        Ok(Links { items, weights: Interactions::from_triples(size, size, blocks.concat())? })
    }
}

impl Links {
    pub(super) fn place(&self, item: usize) -> Option<usize> {
        self.items.binary_search(&(item as u32)).ok()
    }

    /// The score of each linked item, for a user who `has` these.
    pub(super) fn scores(&self, has: &[u32]) -> Vec<f32> {
        let mut scores = vec![0.0; self.items.len()];
        for from in has.iter().filter_map(|&item| self.place(item as usize)) {
            self.weights.row(from).for_each(|(to, weight)| scores[to] += weight);
        }
        scores
    }

    /// The score of one item for a user who `has` these, if it is linked.
    pub fn score(&self, has: &[u32], item: usize) -> Option<f32> {
        let to = self.place(item)? as u32;
        let rows = has.iter().filter_map(|&item| Some(self.weights.of(self.place(item as usize)?)));
        Some(
            rows.filter_map(|(places, weights)| Some(weights[places.binary_search(&to).ok()?])).fold(0.0, |a, b| a + b),
        )
    }

    pub(super) fn to_archive(&self) -> Archive {
        self.weights.save(Archive::new("links")).with_array("linked", self.items.clone())
    }

    pub(super) fn from_archive(archive: &Archive, item_count: usize) -> Result<Self> {
        let items: Vec<u32> = archive.array("linked")?.to_vec();
        let sound = items.is_sorted_by(|a, b| a < b) && items.iter().all(|&item| (item as usize) < item_count);
        archive.require(sound, "the linked items must rise, and be known")?;
        Ok(Self { weights: Interactions::load(archive, items.len())?, items })
    }
}
