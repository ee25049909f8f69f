//! Low-rank factors of ratings and likes.

use schuss_core::optimize::{Lbfgs, Optimizer};
use schuss_core::{Choice, Params, Result, Run};

use super::equations::Prior;
use super::newcomers::describe_newcomers;
use super::sweep::Sweep;
use super::taste::Loss;
use super::{CollaborativeCost, Taste, TasteLearner, Training, Vectors};

/// What is added to the inner product of a user's and an item's factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Centre {
    /// The mean rating, and a learnt bias for the user and for the item.
    Biases,
    /// The item's mean rating, so that a user without ratings is predicted to give that.
    ItemMeans,
    /// Nothing.
    Zero,
}

/// How the factors are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Solver {
    /// Alternating least squares: the best users for the items, and then the best items for the users.
    Als,
    /// L-BFGS on the joint cost of all factors. Biases are fitted beforehand.
    Lbfgs,
}

/// Collaborative filtering: factors for each user and item, from ratings or likes.
///
/// It minimises the [`CollaborativeCost`], plus `½ bias_l2` times the squared biases.
///
/// ```
/// use schuss_core::{Run, summary::Feedback};
/// use schuss_learn::recommend::{Interactions, MatrixFactorization, TasteLearner, Training};
///
/// let known = [(0, 0, 5.0), (0, 1, 1.0), (0, 2, 5.0), (1, 0, 1.0), (1, 1, 5.0), (1, 2, 1.0), (2, 0, 5.0), (2, 1, 1.0)];
/// let ratings = Interactions::from_triples(3, 3, known)?;
/// let learner = MatrixFactorization::new().factors(1).l2(0.1);
/// let taste = learner.fit(Training::new(&ratings, Feedback::Ratings), &Run::new())?;
/// assert!(taste.score(taste.users().row(2), 2) > 4.5);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "matrix_factorization")]
pub struct MatrixFactorization {
    /// The number of factors; 0 leaves only the biases.
    #[param(default = 14, min = 0, max = 512, raises = Variance)]
    factors: usize,
    /// The penalty on the sum of all squared factors.
    #[param(default = 12.0, min = 0, search = Log(0.1, 100.0), raises = Bias)]
    l2: f64,
    /// The penalty on the sum of all squared biases.
    #[param(default = 5.0, min = 0, raises = Bias)]
    bias_l2: f64,
    /// What the factors are added to.
    #[param(default = Centre::Biases)]
    centre: Centre,
    /// How the factors are found.
    #[param(default = Solver::Als)]
    solver: Solver,
    /// How many times the users and then the items are fitted. L-BFGS takes up to ten steps for each.
    #[param(default = 15, min = 1, max = 1_000_000)]
    iterations: usize,
}

impl MatrixFactorization {
    /// Like [`fit`](TasteLearner::fit), but `optimizer` minimises the joint cost in place of the solver.
    pub fn fit_by(&self, optimizer: &dyn Optimizer, data: Training<'_>, run: &Run) -> Result<Taste> {
        self.check()?;
        data.check(self.factors + 1)?;
        let (sweep, biases) = self.clone().factors(0).alternate(data, run)?;
        let mut cost = CollaborativeCost::new(data.pairs, self.factors, self.l2).logistic(sweep.logistic);
        let base = |(user, item, _)| sweep.level + biases[0].row(user)[0] + biases[1].row(item)[0];
        cost.bases = data.pairs.iter().map(base).collect();
        let (mut rng, spread) = (run.rng(0), 0.1 * f64::from(data.pairs.mean_and_spread().1.sqrt()));
        let counts = [data.pairs.user_counts(), data.pairs.item_counts()];
        let each = counts[1].iter().chain(&counts[0]).flat_map(|&count| std::iter::repeat_n(count > 0, self.factors));
        let start: Vec<f64> = each.map(|has_pairs| f64::from(has_pairs) * spread * rng.normal()).collect();
        let theta = if start.is_empty() { start } else { optimizer.minimize(&mut cost, start, run)?.theta };
        let (items, users) = theta.split_at(data.pairs.items() * self.factors);
        let sides = [(users, &biases[0]), (items, &biases[1])].map(|(factors, biases)| {
            Vectors::from_fn(biases.rows(), self.factors + 1, |row, out| {
                out[0] = biases.row(row)[0];
                out[1..].iter_mut().zip(&factors[row * self.factors..]).for_each(|(out, &value)| *out = value as f32);
            })
        });
        self.finish(sweep, sides, data)
    }

    fn prior(&self) -> Prior {
        Prior::ridge(self.bias_l2, self.factors, self.l2)
    }

    fn alternate(&self, data: Training<'_>, run: &Run) -> Result<(Sweep, [Vectors; 2])> {
        let logistic = data.explicit_loss("matrix factorisation")? == Loss::Log;
        let level = if self.centre == Centre::Zero { 0.0 } else { data.level() };
        let sweep = Sweep { level, first: f32::from(self.centre == Centre::Biases), logistic };
        let (by_item, width, prior) = (data.pairs.transposed(), self.factors + 1, self.prior());
        let spread = 0.3 * data.pairs.mean_and_spread().1.sqrt();
        let mut users = Vectors::zeros(data.pairs.users() + 1, width);
        let mut items = Vectors::random(data.pairs.items() + 1, width, spread, run.rng(0));
        for item in (0..by_item.users()).filter(|&item| self.centre == Centre::ItemMeans && by_item.row(item).len() > 0)
        {
            let (sum, count) =
                (by_item.row(item).map(|pair| f64::from(pair.1)).sum::<f64>(), by_item.row(item).len() as f64);
            let mean = if logistic { ((sum + 0.5) / (count - sum + 0.5)).ln() } else { sum / count };
            items.row_mut(item)[0] = mean as f32 - level;
        }
        for iteration in 0..self.iterations {
            run.progress("alternating least squares", iteration, self.iterations);
            sweep.fit(data.pairs, &mut users, &items, &prior, run)?;
            sweep.fit(&by_item, &mut items, &users, &prior, run)?;
        }
        Ok((sweep, [users, items]))
    }

    fn finish(&self, sweep: Sweep, sides: [Vectors; 2], data: Training<'_>) -> Result<Taste> {
        let loss = if sweep.logistic { Loss::Log } else { Loss::Squared };
        describe_newcomers(Taste::from_biased(sides, (sweep.level, sweep.first), loss, self.prior().penalties)?, data)
    }
}

impl TasteLearner for MatrixFactorization {
    fn fit(&self, data: Training<'_>, run: &Run) -> Result<Taste> {
        self.check()?;
        if self.solver == Solver::Lbfgs {
            return self.fit_by(&Lbfgs { max_iterations: 10 * self.iterations, ..Lbfgs::default() }, data, run);
        }
        data.check(self.factors + 1)?;
        let (sweep, sides) = self.alternate(data, run)?;
        self.finish(sweep, sides, data)
    }
}
