//! Which steps each kind of column gets, for each kind of learner.

use schuss_core::{Run, Target};

use super::encoder::Encoder;
use super::levels::Levels;
use super::means::Means;
use super::pairs::Pairs;
use super::part::Part;
use super::piece::Piece;
use super::scaling::Scaling;
use super::terms::{Terms, Unit};
use super::{Answers, Numbers, Step, Style, topics};
use crate::{Column, Kind};

/// Trees split up to so many levels as they are. More overfit, and are target-encoded instead.
const MOST_CODED_LEVELS: usize = 16;
/// Other learners get a feature for so many levels, and target encoding if there are more.
const MOST_ONE_HOT_LEVELS: usize = 64;
/// Learners that cannot take every term of a text get so many telling words.
const TELLING_WORDS: usize = 24;
/// And so many telling indices of sparse rows.
const TELLING_INDICES: usize = 200;
/// Without a target to tell which words matter, so many common ones; more for a learner of sparse rows.
const COMMON_WORDS: usize = 500;
const COMMON_SPARSE_WORDS: usize = 20_000;
/// Where most texts have more characters than this, their words suffice.
const LONG_TEXT: f64 = 500.0;
/// How many average rows a level's mean is shrunk with, and the same for a term's smaller weights.
const LEVEL_SMOOTHING: f64 = 10.0;
const TERM_SMOOTHING: f64 = 1.0;

/// The column's steps, each with the features of the training rows.
pub(super) fn fit_column(column: &Column, answers: Answers<'_>, style: Style, run: &Run) -> Vec<(Step, Piece)> {
    let mut plan = Plan { column, answers, style, run, steps: Vec::new() };
    let labelled = !matches!(answers.target, Target::None);
    match column.kind() {
        Kind::Text if column.spec.habits.pairs => plan.pairs(),
        _ if !labelled && style.abilities.categories && style.abilities.missing => plan.as_it_is(),
        Kind::Category => plan.category(),
        Kind::Text if labelled => plan.text(),
        Kind::Text => plan.topics(),
        // Without a target, a date is one number, or the parts of the calendar would outweigh other columns.
        Kind::Date if labelled => plan.date(),
        _ => plan.number(Part::Whole, style.numbers),
    };
    plan.steps
}

/// Each method gives `None` if it finds nothing to add.
struct Plan<'a> {
    column: &'a Column,
    answers: Answers<'a>,
    style: Style,
    run: &'a Run,
    steps: Vec<(Step, Piece)>,
}

impl Plan<'_> {
    fn add_fitted(&mut self, part: Part, encoder: Encoder, features: Piece) {
        if encoder.width() > 0 {
            self.steps.push((Step { column: self.column.name().to_owned(), part, encoder }, features));
        }
    }

    fn add(&mut self, part: Part, encoder: Encoder) -> Option<()> {
        let features = encoder.encode(part, self.column, self.run)?;
        self.add_fitted(part, encoder, features);
        Some(())
    }

    fn number(&mut self, part: Part, numbers: Numbers) -> Option<()> {
        let (values, abilities) = (part.of(self.column)?, self.style.abilities);
        if abilities.needs_scaling || !abilities.missing {
            let numbers = if abilities.needs_scaling { numbers } else { Numbers::Standardised };
            return self.add(part, Encoder::Scaling(Scaling::fit(&values, self.answers, numbers)?));
        }
        values.iter().find(|value| value.to_bits() != values[0].to_bits())?;
        self.add(part, Encoder::Number)
    }

    fn date(&mut self) -> Option<()> {
        // December is not twelve times January, so the parts of the calendar are always curved.
        for part in Part::OF_DATES {
            self.number(part, Numbers::Curved);
        }
        self.number(Part::Whole, self.style.numbers)
    }

    fn category(&mut self) -> Option<()> {
        let levels = Some(Levels::fit(self.column, self.answers)).filter(|levels| levels.len() > 1)?;
        let coded = self.style.abilities.categories;
        if levels.len() <= if coded { MOST_CODED_LEVELS } else { MOST_ONE_HOT_LEVELS } {
            return self.add(Part::Whole, if coded { Encoder::Code(levels) } else { Encoder::OneHot(levels) });
        }
        self.add(
            Part::Whole,
            match coded {
                true => Encoder::Code(levels.commonest(MOST_CODED_LEVELS)),
                false => Encoder::Commonest(levels.commonest(MOST_ONE_HOT_LEVELS)),
            },
        );
        let (means, features, _) = Means::fit(&levels.one_hot(self.column, false)?, self.answers, LEVEL_SMOOTHING)?;
        self.add_fitted(Part::Whole, Encoder::LevelMeans(levels, means), features);
        Some(())
    }

    /// For a learner that weighs every cell itself, and to which any value that training lacks matters.
    fn as_it_is(&mut self) -> Option<()> {
        match self.column.kind() {
            Kind::Category => return self.add(Part::Whole, Encoder::Code(Levels::fit(self.column, self.answers))),
            Kind::Text => return Part::OF_TEXTS.into_iter().try_for_each(|part| self.add(part, Encoder::Number)),
            Kind::Date => {
                [Part::Weekday, Part::Hour].into_iter().try_for_each(|part| self.add(part, Encoder::Number))?;
                // Rows in order of time are a log, in which every new row is later than all before.
                let days = Part::Whole.of(self.column)?;
                let known = || days.iter().filter(|day| !day.is_nan());
                (!known().is_sorted() && !known().rev().is_sorted()).then_some(())?;
            }
            _ => {}
        }
        self.add(Part::Whole, Encoder::Number)
    }

    fn pairs(&mut self) -> Option<()> {
        let (pairs, uses) = Pairs::fit(self.column)?;
        if matches!(self.answers.target, Target::None) {
            let most = if self.style.abilities.sparse { COMMON_SPARSE_WORDS } else { COMMON_WORDS };
            return self.add(Part::Whole, Encoder::Pairs(pairs.best(&uses, most)));
        }
        if self.style.abilities.sparse {
            return self.add(Part::Whole, Encoder::Pairs(pairs));
        }
        let sizes = pairs.encode_sizes(self.column, self.run)?;
        let (means, encoded, merits) = Means::fit(&sizes, self.answers, TERM_SMOOTHING)?;
        let merits = Vec::from_iter(merits.chunks(2).map(|signs| signs.iter().sum()));
        self.add(Part::Whole, Encoder::Pairs(pairs.best(&merits, TELLING_INDICES)));
        self.add_fitted(Part::Whole, Encoder::PairMeans(pairs, means), encoded);
        Some(())
    }

    fn topics(&mut self) -> Option<()> {
        let most = if self.style.abilities.sparse { COMMON_SPARSE_WORDS } else { COMMON_WORDS };
        let (words, features) = topics::fit(self.column, most, self.run)?;
        self.add_fitted(Part::Whole, Encoder::Topics(Box::new(words)), Piece::Sparse(features));
        Some(())
    }

    fn text(&mut self) -> Option<()> {
        let takes_every_term = self.style.abilities.sparse;
        for part in Part::OF_TEXTS.into_iter().filter(|_| !takes_every_term) {
            self.number(part, Numbers::Tamed);
        }
        let lengths = Part::Length.of(self.column)?;
        let short = lengths.iter().filter(|&&length| length <= LONG_TEXT.ln()).count();
        let units = if 2 * short >= self.column.len() - self.column.missing() { 2 } else { 1 };
        for unit in [Unit::Words, Unit::Characters].into_iter().take(units) {
            let (terms, features) = Terms::fit(self.column, unit, self.run)?;
            if takes_every_term {
                self.add_fitted(Part::Whole, Encoder::TfIdf(terms), Piece::Sparse(features));
                continue;
            }
            let (means, encoded, merits) = Means::fit(&features, self.answers, TERM_SMOOTHING)?;
            if unit == Unit::Words {
                self.add(Part::Whole, Encoder::TfIdf(terms.best(&merits, TELLING_WORDS)));
            }
            self.add_fitted(Part::Whole, Encoder::TermMeans(terms, means), encoded);
        }
        Some(())
    }
}
