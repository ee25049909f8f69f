//! Numbers, categories and gaps as features in which a distance of 1 is about equally surprising.
//!
//! A number becomes its deviations from the median. A category becomes its rarity, and a flag for
//! each common level, so that levels can go with each other and with numbers. A rarity is `−ln p`,
//! where `p` is the share of rows whose level is no commoner: one typing mistake among three levels
//! is rare, but one village among a thousand is not. One more feature is the rarity of a row's gaps.

use schuss_core::{Archive, Matrix, Result, Rows, Run};

use super::{Density, FARTHEST, standardised};

/// The most levels of a column that have flags, and the share of rows that may go without one.
const MOST_FLAGS: usize = 16;
const UNFLAGGED_SHARE: f64 = 0.05;
/// If that takes more flags, only levels with this share get one: else having a flag would itself be strange.
const COMMON_SHARE: f64 = 0.1;
/// A number's spread is measured as if this share at either end were no further out than the rest.
const WILD_SHARE: f64 = 0.01;
/// The variance that a Gaussian adds to a flag, which is far from Gaussian.
const FLAG_NOISE: f64 = 0.05;
/// The variance that it adds to a number, so that rounding does not break a relation between columns.
const NUMBER_NOISE: f64 = 1e-3;

/// The rarity of what `weight` of the `total` rows hold. What none held counts as half of `least`.
fn rarity(weight: f64, least: f64, total: f64) -> f64 {
    (total / if weight > 0.0 { weight } else { least / 2.0 }).ln().max(0.0)
}

#[derive(Clone, Debug)]
struct Number {
    input: usize,
    median: f64,
    spread: f64,
    /// The rarities of a gap and of a value.
    rarities: [f64; 2],
}

#[derive(Clone, Debug)]
struct Category {
    input: usize,
    /// The levels, rising.
    levels: Vec<f64>,
    /// The rarity of each level, and then of any other.
    rarities: Vec<f64>,
    /// The levels that have flags.
    flagged: Vec<f64>,
}

/// A gap is a level like any other, under a number that can be compared and saved.
fn level(value: f64) -> f64 {
    if value.is_nan() { f64::MAX } else { value + 0.0 }
}

impl Number {
    /// `cells` are the different values with their weights, rising. There are several.
    fn fit(input: usize, cells: &[(f64, f64)], gaps: f64, least: f64) -> Self {
        let present: f64 = cells.iter().map(|cell| cell.1).sum();
        let quantile = |share: f64| {
            let mut left = share * present;
            let reached = cells.iter().find(|cell| {
                left -= cell.1;
                left <= 0.0
            });
            reached.unwrap_or(&cells[cells.len() - 1]).0
        };
        let median = quantile(0.5);
        let deviation = |low: f64, high: f64| {
            let reach = (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE);
            let z = |cell: &(f64, f64)| standardised(cell.0.clamp(low, high), median, reach);
            let moment = |power| cells.iter().map(|cell| cell.1 / present * z(cell).powi(power)).sum::<f64>();
            reach * (moment(2) - moment(1).powi(2)).max(0.0).sqrt()
        };
        // At least one row at either end, or a single wild value would set the spread of a small table.
        let wild = WILD_SHARE.max(1.5 * least / present).min(0.25);
        let tame = Some(deviation(quantile(wild), quantile(1.0 - wild))).filter(|&spread| spread > 0.0);
        let spread = tame.unwrap_or_else(|| deviation(cells[0].0, cells[cells.len() - 1].0));
        let rarities = [gaps, present].map(|weight| rarity(weight, least, gaps + present));
        Self { input, median, spread: spread.clamp(f64::MIN_POSITIVE, f64::MAX), rarities }
    }
}

impl Category {
    /// `cells` are the levels with their weights, rising.
    fn fit(input: usize, cells: &[(f64, f64)], least: f64) -> Self {
        let total: f64 = cells.iter().map(|cell| cell.1).sum();
        let mut rarest_first: Vec<usize> = (0..cells.len()).rev().collect();
        rarest_first.sort_by(|&a, &b| cells[a].1.total_cmp(&cells[b].1));
        let (mut rarities, mut flagged, mut passed) = (vec![0.0; cells.len()], Vec::new(), 0.0);
        let mut seen_once = least;
        for equals in rarest_first.chunk_by(|&a, &b| cells[a].1 == cells[b].1) {
            let weight = cells[equals[0]].1;
            passed += weight * equals.len() as f64;
            seen_once = if weight <= least { passed } else { seen_once };
            // A level counts as no rarer than its share of the commonest one's rows makes it.
            let commonest = cells[rarest_first[cells.len() - 1]].1;
            equals.iter().for_each(|&at| rarities[at] = rarity(passed, least, total).min((commonest / weight).ln()));
            flagged.extend(equals.iter().filter(|_| passed >= UNFLAGGED_SHARE * total).map(|&at| cells[at]));
        }
        rarities.push(rarity(0.0, seen_once, total));
        if flagged.len() > MOST_FLAGS {
            flagged.retain(|cell| cell.1 >= COMMON_SHARE * total);
        }
        // Of two levels, one flag says all.
        let flagged = flagged.iter().rev().map(|cell| cell.0).take(cells.len() - usize::from(cells.len() <= 2));
        Self { input, levels: cells.iter().map(|cell| cell.0).collect(), rarities, flagged: flagged.collect() }
    }
}

/// The way from a row to its features: the numbers, each category's rarity and flags, and the gaps' rarity.
#[derive(Clone, Debug)]
pub(super) struct Encoding {
    numbers: Vec<Number>,
    categories: Vec<Category>,
}

impl Encoding {
    /// A column of numbers with at most two values is a category.
    pub fn fit(rows: &Rows<'_>, run: &Run) -> Result<Self> {
        let counted: Vec<usize> = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0).collect();
        let least =
            counted.iter().fold(1.0_f64, |least, &row| least.min(rows.weight(row))).max(1e-12 * rows.total_weight());
        let columns = run.try_map(0..rows.x().columns(), |input| {
            let mut cells: Vec<_> =
                counted.iter().map(|&row| (level(rows.x().get(row, input)), rows.weight(row))).collect();
            cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let merged = |same: &[(f64, f64)]| (same[0].0, same.iter().map(|cell| cell.1).sum());
            let cells: Vec<(f64, f64)> = cells.chunk_by(|a, b| a.0 == b.0).map(merged).collect();
            let (values, gaps) = cells.split_at(cells.partition_point(|cell| cell.0 < level(f64::NAN)));
            Ok(match values.len() <= 2 || rows.categorical().contains(&input) {
                true => (None, Some(Category::fit(input, &cells, least))),
                false => (Some(Number::fit(input, values, gaps.first().map_or(0.0, |gap| gap.1), least)), None),
            })
        })?;
        let (numbers, categories): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        Ok(Self {
            numbers: numbers.into_iter().flatten().collect(),
            categories: categories.into_iter().flatten().collect(),
        })
    }

    pub fn inputs(&self) -> usize {
        self.numbers.len() + self.categories.len()
    }

    /// How many of the first features are numbers.
    pub fn numbers(&self) -> usize {
        self.numbers.len()
    }

    pub fn width(&self) -> usize {
        self.numbers.len() + self.categories.iter().map(|category| 1 + category.flagged.len()).sum::<usize>() + 1
    }

    /// The deviation of the noise that a Gaussian of so many rows should add to each feature.
    ///
    /// A rarity gets 1, so that it counts as it stands. Numbers get more if there are few rows to
    /// learn their relations from, and if filled gaps make those look tighter than they are.
    pub fn noise(&self, rows: usize) -> Vec<f64> {
        let doubt = self.width() as f64 / rows as f64 / 2.0;
        let numbers = self.numbers.iter().map(|number| NUMBER_NOISE + 1.0 - (-number.rarities[1]).exp());
        let of_category = |category: &Category| [1.0].into_iter().chain(vec![FLAG_NOISE; category.flagged.len()]);
        let variances = numbers.chain(self.categories.iter().flat_map(of_category)).chain([1.0]);
        variances.map(|variance| (variance + doubt).sqrt()).collect()
    }

    /// The features of each row. A gap in a number is filled from the row's other columns by
    /// `filler`, or else with the median, so that it breaks no relation between them.
    pub fn apply(&self, x: &Matrix<'_>, filler: Option<&Density>) -> Result<Matrix<'static>> {
        let (mut features, mut gaps, mut scratch) =
            (Vec::with_capacity(x.rows() * self.width()), Vec::new(), Vec::new());
        for row in x.dense_block::<f64>(0..x.rows(), &mut scratch).chunks_exact(x.columns()) {
            let (first, mut rarest) = (features.len(), 0.0_f64);
            gaps.clear();
            for (feature, number) in self.numbers.iter().enumerate() {
                let value = row[number.input];
                gaps.extend(value.is_nan().then_some(feature));
                features.push(if value.is_nan() { 0.0 } else { standardised(value, number.median, number.spread) });
                rarest = rarest.max(number.rarities[usize::from(!value.is_nan())]);
            }
            for Category { input, levels, rarities, flagged } in &self.categories {
                let own = level(row[*input]);
                features.push(rarities[levels.binary_search_by(|level| level.total_cmp(&own)).unwrap_or(levels.len())]);
                features.extend(flagged.iter().map(|&level| f64::from(level == own)));
            }
            features.push(rarest);
            if let Some(filler) = filler.filter(|_| !gaps.is_empty()) {
                filler.complete(&mut features[first..], &gaps);
                features[first..].iter_mut().for_each(|value| *value = value.clamp(-FARTHEST, FARTHEST));
            }
        }
        Matrix::new(x.rows(), self.width(), features)
    }

    /// What each number of the row would be filled with by `filler`, if it were a gap.
    pub fn expected(&self, row: &[f64], filler: &Density) -> Vec<Option<f64>> {
        let mut expected = vec![None; row.len()];
        let features = Matrix::new(1, row.len(), row).and_then(|x| self.apply(&x, Some(filler)));
        if let Ok(features) = features.map(Matrix::into_vec) {
            for (feature, number) in self.numbers.iter().enumerate() {
                let mut features = features.clone();
                filler.complete(&mut features, &[feature]);
                expected[number.input] =
                    Some(number.median + number.spread * features[feature]).filter(|x| x.is_finite());
            }
        }
        expected
    }

    /// Hands the blame of one row's features back to its inputs.
    pub fn trace(&self, row: &[f64], of_features: &[f64], of_inputs: &mut [f64]) {
        let rarity = |number: &Number| number.rarities[usize::from(!row[number.input].is_nan())].powi(2);
        let total = self.numbers.iter().map(rarity).sum::<f64>().max(f64::MIN_POSITIVE);
        let (of_gaps, mut rest) = (of_features[of_features.len() - 1], of_features.iter());
        for (number, own) in self.numbers.iter().zip(&mut rest) {
            of_inputs[number.input] =
                if row[number.input].is_nan() { 0.0 } else { *own } + rarity(number) / total * of_gaps;
        }
        for category in &self.categories {
            of_inputs[category.input] = rest.by_ref().take(1 + category.flagged.len()).sum();
        }
    }

    pub fn save(&self, archive: Archive) -> Archive {
        let numbers = self.numbers.iter().flat_map(|n| [n.median, n.spread, n.rarities[0], n.rarities[1]]);
        let sizes =
            self.categories.iter().flat_map(|c| [c.input, c.levels.len(), c.flagged.len()].map(|size| size as u32));
        let levels = self.categories.iter().flat_map(|c| c.levels.iter().chain(&c.rarities).chain(&c.flagged));
        (archive.with_array("number_inputs", self.numbers.iter().map(|number| number.input as u32).collect()))
            .with_array("numbers", numbers.collect())
            .with_array("categories", sizes.collect())
            .with_array("levels", levels.copied().collect())
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let (inputs, sizes) = (archive.array::<u32>("number_inputs")?, archive.array::<u32>("categories")?);
        let sizes: Vec<[usize; 3]> = sizes.as_chunks().0.iter().map(|sizes| sizes.map(|size| size as usize)).collect();
        let number = |(&input, &[median, spread, gap, value]): (&u32, &[f64; 4])| Number {
            input: input as usize,
            median,
            spread,
            rarities: [gap, value],
        };
        let numbers: Vec<_> =
            inputs.iter().zip(archive.finite("numbers", 4 * inputs.len())?.as_chunks().0).map(number).collect();
        let mut rest =
            archive.finite("levels", sizes.iter().map(|[_, levels, flags]| 2 * levels + 1 + flags).sum())?.iter();
        let mut next = |count: usize| rest.by_ref().take(count).copied().collect();
        let categories: Vec<_> = (sizes.into_iter())
            .map(|[input, levels, flags]| Category {
                input,
                levels: next(levels),
                rarities: next(levels + 1),
                flagged: next(flags),
            })
            .collect();
        let mut inputs: Vec<usize> =
            numbers.iter().map(|n| n.input).chain(categories.iter().map(|c| c.input)).collect();
        inputs.sort_unstable();
        let each_once = !inputs.is_empty() && inputs.iter().copied().eq(0..inputs.len());
        archive
            .require(each_once && numbers.iter().all(|number| number.spread > 0.0), "each input needs one encoding")?;
        Ok(Self { numbers, categories })
    }
}
