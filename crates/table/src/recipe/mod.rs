//! Columns to features: preprocessing that is fitted on training rows only and saved with the model.

mod derived;
mod encoder;
mod levels;
mod means;
mod paged;
mod pairs;
mod part;
mod piece;
mod plan;
mod scaling;
mod terms;
mod topics;

use schuss_core::{Abilities, Archive, Error, FeatureName, Matrix, Result, Run, Target};

pub use self::derived::{Derived, Operation};
use self::encoder::Encoder;
pub use self::paged::{Page, PagedRecipe};
pub use self::part::Part;
use self::piece::Piece;
use crate::{Cells, Column, Table};

/// The most numbers in a dense matrix of features: 32 GiB.
const MOST_DENSE_VALUES: usize = 1 << 32;

/// How a column of numbers reaches a learner that needs scaling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Numbers {
    /// Less the mean, over the standard deviation. A linear model stays linear in the column.
    #[default]
    Standardised,
    /// Less the median, over the interquartile range, with extremes bent softly to within ±3.
    Tamed,
    /// Tamed, and also cut into ramps, from which a linear model can build any smooth curve.
    Curved,
    /// Standardised by all but the extremes, which are bent softly to within ±3, so that every column has a like
    /// say in a distance. The two values of a flag are as far apart as two categories.
    Balanced,
}

/// Which features to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// What the learner takes as it is.
    pub abilities: Abilities,
    /// The treatment of numbers, if the learner needs scaling.
    pub numbers: Numbers,
}

impl From<Abilities> for Style {
    fn from(abilities: Abilities) -> Self {
        Self { abilities, numbers: Numbers::default() }
    }
}

/// What is known of the training rows besides their features.
#[derive(Clone, Copy, Debug)]
pub struct Answers<'a> {
    /// The target.
    pub target: &'a Target<'a>,
    /// The weights, unless all are 1.
    pub weights: Option<&'a [f64]>,
    /// Groups of rows, such as copies, none of which may be encoded with another's target.
    pub groups: Option<&'a [u32]>,
}

impl Answers<'_> {
    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }
}

/// What one feature says of its column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Its number or date, perhaps scaled.
    Amount,
    /// Whether it has a gap.
    Gap,
    /// Whether it holds this category.
    Level(String),
    /// How much of its text is this word.
    Word(String),
    /// Something that no person would look at, such as a ramp or a hashed term.
    Other,
}

impl Meaning {
    /// What a person would call this feature of `column`.
    pub fn name(&self, column: &str) -> String {
        match self {
            Self::Amount | Self::Other => column.to_owned(),
            Self::Gap => format!("{column} is missing"),
            Self::Level(label) => format!("{column} is {label}"),
            Self::Word(word) => format!("{column}: {word}"),
        }
    }
}

/// Each row's text, which is empty for a gap; `None` unless the cells are labels.
fn texts(column: &Column) -> Option<Vec<&str>> {
    let Cells::Labels { codes, levels } = column.cells() else { return None };
    Some(codes.iter().map(|&code| levels.get(code as usize).map_or("", String::as_str)).collect())
}

/// The places, rising, of the `most` greatest of `merit`.
fn greatest(merit: &[f64], most: usize) -> impl Iterator<Item = usize> {
    let mut order: Vec<usize> = (0..merit.len()).collect();
    order.sort_by(|&a, &b| merit[b].total_cmp(&merit[a]));
    order.truncate(most);
    order.sort_unstable();
    order.into_iter()
}

/// One part of one column, and how it is encoded.
#[derive(Clone, Debug)]
struct Step {
    column: String,
    part: Part,
    encoder: Encoder,
}

/// The fitted way from a table's columns to a matrix.
#[derive(Clone, Debug)]
pub struct Recipe {
    derived: Vec<Derived>,
    steps: Vec<Step>,
    sparse: bool,
}

impl Recipe {
    /// The name of a recipe in a model file.
    pub const KIND: &str = "recipe";

    /// Fits a recipe to every feature column and to the `derived` ones, and returns it with the training matrix.
    ///
    /// That matrix is not quite what [`apply`](Self::apply) gives for the same rows: features made
    /// from the target are computed for each row from other rows, or they would give it away.
    pub fn fit(
        table: &Table,
        derived: &[Derived],
        answers: Answers<'_>,
        style: Style,
        run: &Run,
    ) -> Result<(Self, Matrix<'static>)> {
        let table = &Derived::added_to(table, derived)?;
        let columns = table.columns().filter(|column| column.kind().is_feature());
        let fitted = run.try_map(columns, |column| Ok(plan::fit_column(column, answers, style, run)))?;
        let (steps, pieces): (Vec<Step>, Vec<Piece>) = fitted.into_iter().flatten().unzip();
        let (width, stored) =
            (pieces.iter().map(Piece::width).sum::<usize>(), pieces.iter().map(Piece::stored).sum::<usize>());
        let sparse = style.abilities.sparse && width > 256 && 8 * stored < width * table.rows();
        let recipe = Self { derived: derived.to_vec(), steps, sparse };
        let matrix = recipe.assemble(table, &pieces, run)?;
        Ok((recipe, matrix))
    }

    /// The features of each row. The table's columns must have the training columns' names and kinds.
    pub fn apply(&self, table: &Table, run: &Run) -> Result<Matrix<'static>> {
        self.apply_by(table, |_, step, column, run| step.encoder.encode(step.part, column, run), run)
    }

    /// The same, with each step's features made by `encode`, which is also given the step's number.
    fn apply_by(
        &self,
        table: &Table,
        encode: impl Fn(usize, &Step, &Column, &Run) -> Option<Piece> + Sync,
        run: &Run,
    ) -> Result<Matrix<'static>> {
        let table = &Derived::added_to(table, &self.derived)?;
        let by_name: foldhash::HashMap<_, _> = table.columns().map(|column| (column.name(), column)).collect();
        let encode = |(number, step): (usize, &Step)| {
            let column =
                by_name.get(step.column.as_str()).map_or_else(|| table.column(&step.column), |&found| Ok(found))?;
            encode(number, step, column, run).ok_or_else(|| {
                let (source, name, kind) = (table.source(), column.name(), column.kind().name());
                Error::data(format!("{source}: the model cannot use column {name:?} as a {kind} column"))
            })
        };
        let run = &if table.rows() < 256 { run.clone().with_threads(1) } else { run.clone() };
        self.assemble(table, &run.try_map(self.steps.iter().enumerate(), encode)?, run)
    }

    fn assemble(&self, table: &Table, pieces: &[Piece], run: &Run) -> Result<Matrix<'static>> {
        let (rows, width) = (table.rows(), self.width());
        if self.sparse {
            return piece::side_by_side_sparse(pieces, rows, width);
        }
        if rows.saturating_mul(width) > MOST_DENSE_VALUES {
            return Err(Error::data(format!(
                "{}: {rows} rows of {width} features are too many to hold",
                table.source()
            ))
            .with_help("leave out some columns, or use fewer rows"));
        }
        piece::side_by_side_dense(pieces, rows, width, run)
    }

    /// Adds a last feature for a category that training did not have, if the column has one for others.
    pub fn admit(&mut self, column: &str, label: &str) -> bool {
        let has_levels =
            |step: &Step| step.column == column && matches!(step.encoder, Encoder::OneHot(_) | Encoder::Commonest(_));
        let admitted = self.steps.iter().any(has_levels);
        let encoder = Encoder::Commonest(levels::Levels::newcomer(label));
        self.steps.extend(admitted.then(|| Step { column: column.to_owned(), part: Part::Whole, encoder }));
        admitted
    }

    /// The number of features. A recipe that finds nothing to use makes one, of zeros.
    pub fn width(&self) -> usize {
        self.steps.iter().map(|step| step.encoder.width()).sum::<usize>().max(1)
    }

    /// For each feature, the two columns that it comes from: one twice over, unless it is derived.
    pub fn origins(&self) -> impl Iterator<Item = [&str; 2]> {
        self.steps.iter().flat_map(|step| {
            let derived = self.derived.iter().find(|derived| derived.name() == step.column);
            let sources = derived.map_or([&step.column; 2], |derived| derived.columns.each_ref());
            std::iter::repeat_n(sources.map(String::as_str), step.encoder.width())
        })
    }

    /// What each feature is. Whether it has gaps is left for the caller to say.
    pub fn feature_names(&self) -> Vec<FeatureName> {
        self.steps.iter().flat_map(|step| step.encoder.names(&step.part.name(&step.column))).collect()
    }

    /// Each feature's column, and what it says of it. It is empty if the recipe found nothing to use.
    pub fn meanings(&self) -> Vec<(&str, Meaning)> {
        let mut all = Vec::new();
        for step in &self.steps {
            let of_whole = |meaning| if step.part == Part::Whole { meaning } else { Meaning::Other };
            all.extend(step.encoder.meanings().into_iter().map(|meaning| (step.column.as_str(), of_whole(meaning))));
        }
        all
    }

    /// Each feature's column, and the part of its cells that it is made from.
    pub fn parts(&self) -> Vec<(&str, Part)> {
        self.steps.iter().flat_map(|step| vec![(step.column.as_str(), step.part); step.encoder.width()]).collect()
    }

    /// The features that are codes of categories.
    pub fn categorical(&self) -> Vec<usize> {
        let each =
            self.steps.iter().flat_map(|step| std::iter::repeat_n(step.encoder.gives_codes(), step.encoder.width()));
        each.enumerate().filter_map(|(feature, codes)| codes.then_some(feature)).collect()
    }

    /// Everything that it has learnt.
    pub fn to_archive(&self) -> Archive {
        let step =
            |step: &Step| step.encoder.to_archive().with_field("column", &step.column).with_field("part", step.part);
        Archive::new(Self::KIND)
            .with_field("derived", &self.derived)
            .with_field("sparse", self.sparse)
            .with_parts(self.steps.iter().map(step))
    }

    /// Opens what [`to_archive`](Self::to_archive) saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let step = |saved: &Archive| {
            Ok(Step {
                column: saved.field("column")?,
                part: saved.field("part")?,
                encoder: Encoder::from_archive(saved)?,
            })
        };
        Ok(Self {
            derived: archive.field("derived")?,
            steps: archive.parts().iter().map(step).collect::<Result<_>>()?,
            sparse: archive.field("sparse")?,
        })
    }
}
