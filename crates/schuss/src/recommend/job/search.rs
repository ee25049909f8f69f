//! Choosing a plan on the validation pairs.

use std::sync::Arc;

use schuss_core::summary::{Feedback, NewItems, RecommenderPoint, RecommenderTrial};
use schuss_core::{Result, Run};
use schuss_learn::recommend::{Ease, Hits, Interactions, Ranker, Taste};

use super::Family;
use super::plan::{Base, Plan};
use crate::recommend::Dataset;

/// A setting must lower the loss by this share, or the walk along its ladder ends.
const WORTHWHILE: f64 = 0.001;
/// With their bias and their target, these fill whole SIMD vectors.
const RANKS: [usize; 5] = [2, 6, 14, 30, 62];
/// With more pairs than this, the search is shorter.
const LARGE_LOG: usize = 3_000_000;
/// The rank is not raised where all vectors would hold more numbers than this.
const MOST_NUMBERS: usize = 40_000_000;
const SHARES: [f32; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
/// Retrieval can miss the best predictions, so it must raise NDCG by this factor, among so many users.
const RETRIEVAL_GAIN: (f64, usize) = (1.25, 30);
/// One in so many items is hidden, to see how new items fare.
const HIDDEN_ITEMS: usize = 4;

pub struct Search<'a> {
    pub data: &'a Dataset,
    pub train: Arc<Interactions>,
    pub validation: Interactions,
    pub hits: Hits,
    pub run: &'a Run,
    pub trials: Vec<RecommenderTrial>,
    pub new_items: Option<NewItems>,
}

/// The best so far of one kind of learner.
struct Leader {
    base: Base,
    taste: Arc<Taste>,
    loss: f64,
}

/// Walks up a ladder from `start` while the loss falls, or else down. Returns the best rung.
fn walk<T: Copy>(ladder: &[T], start: usize, mut loss: impl FnMut(T) -> Result<f64>) -> Result<T> {
    let (mut best, mut least) = (start, loss(ladder[start])?);
    for step in [1, -1] {
        while let Some(next) = best.checked_add_signed(step).filter(|&next| next < ladder.len()) {
            let found = loss(ladder[next])?;
            let gain = 1.0 - found / least;
            if gain > 0.0 {
                (best, least) = (next, found);
            }
            if gain.is_nan() || gain < WORTHWHILE {
                break;
            }
        }
        if best != start {
            break;
        }
    }
    Ok(ladder[best])
}

fn least<T>(scored: impl Iterator<Item = Result<(T, f64)>>) -> Result<(T, f64)> {
    let all = scored.collect::<Result<Vec<_>>>()?;
    Ok(all.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a choice"))
}

impl Search<'_> {
    pub fn choose(&mut self, family: Family) -> Result<Plan> {
        let (mut best, is_implicit) = (None, self.data.feedback == Feedback::Implicit);
        match family {
            Family::Towers => {
                walk(&[0.3, 1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0], if is_implicit { 2 } else { 4 }, |l2| {
                    self.enter(Base::Towers { l2 }, &mut best)
                })?;
            }
            Family::Factors if is_implicit => self.implicit_factors(&mut best)?,
            Family::Factors => self.factors(&mut best)?,
        }
        let leader = best.expect("something was tried");
        if is_implicit {
            return if family == Family::Factors { self.add_links(&leader) } else { Ok(leader.base.into()) };
        }
        let (plan, taste) = self.add_content(leader)?;
        self.add_retriever(plan, taste)
    }

    fn loss(&self, ranker: &Ranker, held_out: &Interactions) -> Result<f64> {
        let measured = match self.data.feedback {
            Feedback::Implicit => ranker.evaluate(held_out, self.hits, self.run)?,
            _ => ranker.errors(held_out),
        };
        Ok(measured.scores.loss())
    }

    fn ranker(&self, taste: impl Into<Arc<Taste>>) -> Result<Ranker> {
        Ranker::new(taste, self.train.clone(), self.data.feedback)
    }

    fn record(&mut self, plan: Plan, validation_loss: f64) -> f64 {
        self.trials.push(RecommenderTrial { name: plan.name(), validation_loss });
        validation_loss
    }

    /// The validation loss of a learner, which takes the lead if that is the least.
    fn enter(&mut self, base: Base, leader: &mut Option<Leader>) -> Result<f64> {
        if let Some(known) = self.trials.iter().find(|trial| trial.name == base.name()) {
            return Ok(known.validation_loss);
        }
        self.run.progress(&format!("trying {}", base.name()), 0, 1);
        let taste = Arc::new(base.fit(self.data, &self.train, false, &self.run.part(1))?);
        let loss = self.loss(&self.ranker(taste.clone())?, &self.validation)?;
        if leader.as_ref().is_none_or(|leader| loss < leader.loss) {
            *leader = Some(Leader { base, taste, loss });
        }
        Ok(self.record(base.into(), loss))
    }

    /// The ranks of a `ladder` that the budgets of work and memory allow, and at least the `first` few.
    fn ranks(&self, ladder: &'static [usize], first: usize) -> &'static [usize] {
        let vectors = self.train.users() + self.train.items();
        let affordable = ladder.partition_point(|rank| rank * vectors <= MOST_NUMBERS);
        &ladder[..affordable.clamp(first, ladder.len() - usize::from(self.train.len() > LARGE_LOG))]
    }

    fn factors(&mut self, best: &mut Option<Leader>) -> Result<()> {
        let start = if self.data.feedback == Feedback::Likes { 3 } else { 5 };
        let ladder = [0.3, 1.0, 2.0, 4.0, 7.0, 11.0, 16.0, 25.0, 50.0];
        let l2 = walk(&ladder, start, |l2| self.enter(Base::Als { factors: 14, l2 }, best))?;
        walk(self.ranks(&RANKS, 3), 2, |factors| self.enter(Base::Als { factors, l2 }, best))?;
        if self.data.feedback == Feedback::Ratings {
            walk(self.ranks(&RANKS[..4], 3), 2, |factors| self.enter(Base::Gibbs { factors }, best))?;
        }
        Ok(())
    }

    fn implicit_factors(&mut self, best: &mut Option<Leader>) -> Result<()> {
        let (penalties, is_large) = ([1.0, 3.0, 10.0, 20.0, 40.0, 100.0, 300.0], self.train.len() > LARGE_LOG);
        let ranks = self.ranks(&[4, 8, 16, 32, 64, 128], 4);
        let mut enter = |factors, l2, confidence| self.enter(Base::Implicit { factors, l2, confidence }, best);
        let l2 = walk(&penalties, 2, |l2| enter(32, l2, 2.0))?;
        let confidence = walk(&[1.0, 2.0, 5.0, 15.0, 40.0], 1, |confidence| enter(32, l2, confidence))?;
        let factors = walk(ranks, 3, |factors| enter(factors, l2, confidence))?;
        if !is_large {
            walk(&penalties, penalties.partition_point(|&other| other < l2), |l2| enter(factors, l2, confidence))?;
        }
        Ok(())
    }

    fn add_links(&mut self, leader: &Leader) -> Result<Plan> {
        let (mut best, plain) = ((Plan::from(leader.base), leader.loss), self.ranker(leader.taste.clone())?);
        let ladder = [10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0];
        walk(&ladder, 3, |l2| {
            self.run.progress(&format!("trying EASE (l2 {l2})"), 0, 1);
            let (links, mut least) = (Arc::new(Ease::new().l2(l2).fit(&self.train, self.run)?), f64::MAX);
            for share in [0.5, 1.0] {
                let plan = Plan { links: Some((l2, share)), ..leader.base.into() };
                let loss = self.loss(&plain.clone().with_links(links.clone(), share)?, &self.validation)?;
                least = least.min(self.record(plan, loss));
                if loss < best.1 {
                    best = (plan, loss);
                }
            }
            Ok(least)
        })?;
        Ok(best.0)
    }

    /// Blends in a regression on the items' features. Its penalty, and its share for new items, are chosen on items
    /// whose every pair is hidden.
    fn add_content(&mut self, leader: Leader) -> Result<(Plan, Arc<Taste>)> {
        let (data, quiet) = (self.data, self.run.part(1));
        let mut rng = self.run.rng(2);
        let is_hidden: Vec<bool> = (0..data.pairs.items()).map(|_| rng.below(HIDDEN_ITEMS) == 0).collect();
        let [rest, hidden] = [false, true].map(|wanted| self.train.filter(|_, item| is_hidden[item] == wanted));
        if data.training(&rest).item_features.is_none() || rest.is_empty() || hidden.is_empty() {
            return Ok((leader.base.into(), leader.taste));
        }
        self.run.progress("trying the items' features", 0, 1);
        let rest = Arc::new(rest);
        let fit = |base: Base| base.fit(data, &rest, false, &quiet);
        let on_hidden = |taste: Taste| self.loss(&Ranker::new(taste, rest.clone(), data.feedback)?, &hidden);
        let ladder = [0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0];
        let content = Base::Regressions { l2: walk(&ladder, 4, |l2| on_hidden(fit(Base::Regressions { l2 })?))? };
        let (own, other) = (fit(leader.base)?, fit(content)?);
        let blended = |share| Ok((share, on_hidden(own.blend(&other, [share; 2], &rest)?)?));
        let (new, loss) = least(SHARES.into_iter().map(blended))?;
        let biases = super::biases(data, &rest, &quiet)?;
        self.new_items = Some(NewItems { loss, baseline: self.loss(&biases, &hidden)? });

        let mut alone = None;
        self.enter(content, &mut alone)?;
        let other = alone.expect("it was tried").taste;
        let blended = |share| {
            let taste = Arc::new(leader.taste.blend(&other, [share, new], &self.train)?);
            Ok(((share, taste.clone()), self.loss(&self.ranker(taste)?, &self.validation)?))
        };
        let ((known, taste), loss) = least(SHARES.into_iter().map(blended))?;
        if known == 0.0 && new == 0.0 {
            return Ok((leader.base.into(), leader.taste));
        }
        let plan = Plan { content: Some((content, [known, new])), ..leader.base.into() };
        self.record(plan, loss);
        Ok((plan, taste))
    }

    /// A high predicted rating does not make an item a likely choice. Who chose what tells that.
    fn add_retriever(&mut self, plan: Plan, taste: Arc<Taste>) -> Result<Plan> {
        self.run.progress("trying retrieval", 0, 1);
        let (retriever, plain) = (Base::Implicit { factors: 32, l2: 10.0, confidence: 1.0 }, self.ranker(taste)?);
        let staged =
            plain.clone().with_retriever(retriever.fit(self.data, &self.train, false, &self.run.part(1))?)?;
        let [plain, staged] = [plain, staged].map(|ranker| ranker.evaluate(&self.validation, self.hits, self.run));
        let (plain, staged) = (plain?, staged?);
        let ends = plain.intervals.ndcg.zip(staged.intervals.ndcg);
        let helps = staged.ranked_users >= RETRIEVAL_GAIN.1
            && staged.scores.ndcg > plain.scores.ndcg.map(|ndcg| RETRIEVAL_GAIN.0 * ndcg)
            && ends.is_some_and(|(plain, staged)| staged[0] > plain[1]);
        Ok(Plan { retriever: helps.then_some(retriever), ..plan })
    }

    pub fn learning_curve(&self, plan: &Plan) -> Result<Vec<RecommenderPoint>> {
        self.run.progress("measuring the learning curve", 0, 1);
        let (mut rng, quiet, plan) = (self.run.rng(3), self.run.part(1), Plan { retriever: None, ..*plan });
        let eighths: Vec<u8> = (0..self.train.len()).map(|_| rng.below(8) as u8).collect();
        let mut points = Vec::new();
        for share in [1, 2, 4, 8] {
            let pairs = Arc::new(self.train.filter(|place, _| eighths[place] < share));
            if pairs.is_empty() {
                continue;
            }
            let validation_loss = match self.trials.iter().find(|trial| share == 8 && trial.name == plan.name()) {
                Some(trial) => trial.validation_loss,
                None => self.loss(&plan.fit(self.data, &pairs, false, &quiet)?, &self.validation)?,
            };
            let baseline = match self.data.feedback {
                Feedback::Implicit => super::popularity(&pairs)?,
                _ => super::biases(self.data, &pairs, &quiet)?,
            };
            let baseline_loss = self.loss(&baseline, &self.validation)?;
            points.push(RecommenderPoint { rows: pairs.len(), validation_loss, baseline_loss });
        }
        Ok(points)
    }
}
