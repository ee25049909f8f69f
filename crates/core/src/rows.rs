//! What a learner learns from.

use std::borrow::Cow;

use crate::{Error, Matrix, Pages, Result, Run, Task};

/// The answer for each row.
#[derive(Clone, Debug, PartialEq)]
pub enum Target<'a> {
    /// There is none: the learning is unsupervised.
    None,
    /// A number for each row.
    Numbers(Cow<'a, [f64]>),
    /// A class for each row.
    Classes {
        /// Each row's class, counted from 0.
        codes: Cow<'a, [u32]>,
        /// The number of classes. Some may have no rows.
        count: usize,
    },
}

impl Target<'_> {
    /// The task that this target poses.
    pub fn task(&self) -> Task {
        match self {
            Self::None => Task::Unsupervised,
            Self::Numbers(_) => Task::Regression,
            Self::Classes { .. } => Task::Classification,
        }
    }

    /// The number of answers.
    pub fn len(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Numbers(numbers) => numbers.len(),
            Self::Classes { codes, .. } => codes.len(),
        }
    }

    /// Whether there are no answers.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The answers if they are numbers, else none.
    pub fn numbers(&self) -> &[f64] {
        if let Self::Numbers(numbers) = self { numbers } else { &[] }
    }

    /// The answers if they are classes, else none.
    pub fn codes(&self) -> &[u32] {
        if let Self::Classes { codes, .. } = self { codes } else { &[] }
    }

    /// The number of classes, if the answers are classes.
    pub fn classes(&self) -> Option<usize> {
        if let Self::Classes { count, .. } = self { Some(*count) } else { None }
    }

    /// A copy of the answers for these rows.
    pub fn take(&self, rows: &[usize]) -> Target<'static> {
        match self {
            Self::None => Target::None,
            Self::Numbers(numbers) => Target::Numbers(gather(numbers, rows)),
            Self::Classes { codes, count } => Target::Classes { codes: gather(codes, rows), count: *count },
        }
    }

    /// The same answers, borrowed.
    pub fn view(&self) -> Target<'_> {
        match self {
            Self::None => Target::None,
            Self::Numbers(numbers) => Target::Numbers(numbers[..].into()),
            Self::Classes { codes, count } => Target::Classes { codes: codes[..].into(), count: *count },
        }
    }
}

fn gather<T: Copy>(values: &[T], rows: &[usize]) -> Cow<'static, [T]> {
    rows.iter().map(|&row| values[row]).collect()
}

/// A matrix of features with, for each row, an optional target, weight and group.
///
/// ```
/// use schuss_core::{Matrix, Rows};
///
/// let x = Matrix::from_rows(&[[1.0], [2.0], [3.0]]);
/// let rows = Rows::new(x).with_numbers(vec![2.0, 4.0, 6.0])?.with_weights(vec![1.0, 1.0, 5.0])?;
/// assert_eq!(rows.total_weight(), 7.0);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    x: Matrix<'a>,
    target: Target<'a>,
    weights: Option<Cow<'a, [f64]>>,
    groups: Option<Cow<'a, [u32]>>,
    categorical: Vec<usize>,
    validation: Option<Box<Rows<'a>>>,
    pages: Option<Box<Pages>>,
}

impl<'a> Rows<'a> {
    /// Rows with features alone.
    pub fn new(x: Matrix<'a>) -> Self {
        let (weights, groups, categorical, validation, pages) = Default::default();
        Self { x, target: Target::None, weights, groups, categorical, validation, pages }
    }

    /// Adds a number to predict for each row.
    pub fn with_numbers(self, numbers: impl Into<Cow<'a, [f64]>>) -> Result<Self> {
        self.with_target(Target::Numbers(numbers.into()))
    }

    /// Adds a class to predict for each row, counted from 0.
    pub fn with_classes(self, codes: impl Into<Cow<'a, [u32]>>) -> Result<Self> {
        let codes = codes.into();
        let count = codes.iter().max().map_or(0, |&last| last as usize + 1);
        self.with_target(Target::Classes { codes, count })
    }

    /// Adds a target of either kind.
    pub fn with_target(mut self, target: Target<'a>) -> Result<Self> {
        /// Far above real use; models keep numbers for every class.
        const MAX_CLASSES: usize = 100_000;
        match &target {
            Target::None => {}
            Target::Numbers(numbers) => {
                self.require_each("target", numbers, "finite, not NaN or infinity", |y| y.is_finite())?;
            }
            Target::Classes { count: count @ MAX_CLASSES.., .. } => {
                return Err(Error::data(format!("there are {count} classes, and there must be under {MAX_CLASSES}")));
            }
            Target::Classes { codes, count } => {
                self.require_each("class", codes, &format!("below {count}"), |&code| (code as usize) < *count)?;
            }
        }
        self.target = target;
        Ok(self)
    }

    /// Adds a weight for each row. A weight of 3 counts as three copies of the row.
    pub fn with_weights(mut self, weights: impl Into<Cow<'a, [f64]>>) -> Result<Self> {
        let weights = weights.into();
        self.require_each("weight", &weights, "finite and not negative", |w| w.is_finite() && *w >= 0.0)?;
        self.weights = Some(weights);
        Ok(self)
    }

    /// Adds a group number for each row. Splits keep the rows of a group together.
    pub fn with_groups(mut self, groups: impl Into<Cow<'a, [u32]>>) -> Result<Self> {
        let groups = groups.into();
        self.require_each("group", &groups, "a number", |_| true)?;
        self.groups = Some(groups);
        Ok(self)
    }

    /// Says that the numbers in these columns are names of categories, without order.
    pub fn with_categorical(mut self, columns: Vec<usize>) -> Result<Self> {
        if let Some(column) = columns.iter().find(|&&column| column >= self.x.columns()) {
            let width = self.x.columns();
            return Err(Error::usage(format!("column {column} cannot be categorical: there are {width} columns")));
        }
        self.categorical = columns;
        Ok(self)
    }

    /// Adds rows that a learner may use to decide when to stop, but not learn from.
    pub fn with_validation(mut self, validation: Rows<'a>) -> Result<Self> {
        let shape = |rows: &Rows<'_>| (rows.x.columns(), rows.target.task(), rows.target.classes());
        if shape(&validation) != shape(&self) {
            return Err(Error::data("validation rows must have the training rows' columns and kind of target"));
        }
        self.validation = Some(Box::new(validation));
        Ok(self)
    }

    /// Makes these rows a sample that stands for all those of `pages`.
    ///
    /// [`sum`](Self::sum), the totals of weights and [`counted`](Self::counted) are then of the pages. Everything
    /// else is still of the sample, which gives a learner its starting point and its bins.
    #[must_use]
    pub fn with_pages(self, pages: Option<Pages>) -> Self {
        Self { pages: pages.map(Box::new), ..self }
    }

    /// The rows that these stand for, if they are only a sample.
    pub fn pages(&self) -> Option<&Pages> {
        self.pages.as_deref()
    }

    /// The rows that are in memory, without their pages or validation rows.
    pub fn held(&self) -> Rows<'_> {
        let (weights, groups) = (self.weights().map(Cow::Borrowed), self.groups().map(Cow::Borrowed));
        let (target, categorical) = (self.target.view(), self.categorical.clone());
        Rows { target, weights, groups, categorical, ..Rows::new(self.x.view()) }
    }

    /// A copy of these rows and their pages as `change` leaves each, without the validation rows.
    pub fn changed(
        &self,
        change: impl Fn(Rows<'static>, &Run) -> Result<Rows<'static>> + Send + Sync + 'static,
        run: &Run,
    ) -> Result<Rows<'static>> {
        let held = change(self.take(&Vec::from_iter(0..self.len())), run)?;
        Ok(held.with_pages(self.pages().map(|pages| pages.map(change).recounted(run)).transpose()?))
    }

    fn require_each<T: std::fmt::Display>(
        &self,
        noun: &str,
        values: &[T],
        rule: &str,
        holds: impl Fn(&T) -> bool,
    ) -> Result<()> {
        if values.len() != self.len() {
            let (rows, given) = (self.len(), values.len());
            return Err(Error::data(format!("each of the {rows} rows needs one {noun}, but {given} are given")));
        }
        match values.iter().position(|value| !holds(value)) {
            Some(row) => Err(Error::data(format!(
                "the {noun} of row {row} (counted from 0) is {}, but it must be {rule}",
                values[row]
            ))),
            None => Ok(()),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.x.rows()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The features.
    pub fn x(&self) -> &Matrix<'a> {
        &self.x
    }

    /// The answers.
    pub fn target(&self) -> &Target<'a> {
        &self.target
    }

    /// The weights, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The weight of one row.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// The number of rows that have weight.
    pub fn counted(&self) -> usize {
        let held = || (0..self.len()).filter(|&row| self.weight(row) > 0.0).count();
        self.pages().map_or_else(held, |pages| pages.totals.rows)
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        if let Some(pages) = self.pages() {
            return pages.totals.weight;
        }
        self.weights().map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    /// The sum of the weights in each class; empty unless the target is classes.
    pub fn class_weights(&self) -> Vec<f64> {
        let Target::Classes { codes, count } = &self.target else { return Vec::new() };
        if let Some(pages) = self.pages() {
            return pages.totals.class_weights.clone();
        }
        let mut totals = vec![0.0; *count];
        for (row, &code) in codes.iter().enumerate() {
            totals[code as usize] += self.weight(row);
        }
        totals
    }

    /// The groups, if any.
    pub fn groups(&self) -> Option<&[u32]> {
        self.groups.as_deref()
    }

    /// The columns that hold categories.
    pub fn categorical(&self) -> &[usize] {
        &self.categorical
    }

    /// The rows for deciding when to stop, if any.
    pub fn validation(&self) -> Option<&Rows<'a>> {
        self.validation.as_deref()
    }

    /// These rows with other features, none of them categorical, and without validation rows or pages.
    pub fn with_features<'b>(&self, x: Matrix<'b>) -> Result<Rows<'b>>
    where
        'a: 'b,
    {
        if x.rows() != self.len() {
            return Err(Error::data(format!("{} rows of features cannot replace {}", x.rows(), self.len())));
        }
        let (target, weights, groups) = (self.target.clone(), self.weights.clone(), self.groups.clone());
        Ok(Rows { target, weights, groups, ..Rows::new(x) })
    }

    /// A copy of these rows, without validation rows or pages.
    pub fn take(&self, rows: &[usize]) -> Rows<'static> {
        Rows {
            x: self.x.take(rows),
            target: self.target.take(rows),
            weights: self.weights().map(|weights| gather(weights, rows)),
            groups: self.groups().map(|groups| gather(groups, rows)),
            categorical: self.categorical.clone(),
            validation: None,
            pages: None,
        }
    }
}
