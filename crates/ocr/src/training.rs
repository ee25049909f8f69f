//! Training a reader.

use schuss_core::{Error, Result, Rng, Run};
use schuss_vision::{ConvNet, Image, Plane, Pupil, Regimen};

use crate::alphabet;
use crate::line::{STRIP_CAPITALS, strip};
use crate::stages::{classifier, detector, line_reader, splitter};
use crate::synthesis::{Dice, Specimen, shaken};
use crate::{LabelledFolder, Line, Pyramid, Reader, Stage, Studio};

/// The share of the lines that are real crops, if there are any.
const REAL_SHARE: f32 = 0.25;

/// Labelled lines from real images, which the reader of lines learns from beside the artificial ones.
#[derive(Clone, Debug, Default)]
pub struct Crops(Vec<((Plane, Line), String)>);

impl Crops {
    /// Cuts out the folder's lines. Those with a character outside the alphabet are left out.
    pub fn cut(folder: &LabelledFolder, run: &Run) -> Result<Self> {
        let crops = run.try_map(&folder.images, |(path, lines)| {
            let pyramid = Pyramid::new(Image::open(path)?.grey());
            let texts = lines
                .iter()
                .map(|written| (written.line, written.text.split_whitespace().collect::<Vec<_>>().join(" ")));
            let known = texts.filter(|(_, text)| text.chars().all(|character| alphabet::class(character).is_some()));
            Ok(Vec::from_iter(known.map(|(line, text)| (pyramid.surroundings(&line), text))))
        })?;
        Some(Self(crops.concat())).filter(|crops| crops.count() > 0).ok_or_else(|| {
            Error::data("every labelled line has a character that cannot be read")
                .with_help(format!("use only {}", alphabet::ALPHABET))
        })
    }

    /// How many lines there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    fn specimen(&self, rng: &mut Rng) -> Specimen {
        let ((picture, line), text) = rng.pick(&self.0);
        Specimen { strip: strip(picture, &shaken(*line, rng)), text: text.clone(), extents: Vec::new() }
    }
}

impl Pyramid {
    /// A level picture of the line with room round it, and the line in that.
    fn surroundings(&self, line: &Line) -> (Plane, Line) {
        let (picture, seen) = self.level_for(line);
        let (step, start) = (seen.height / STRIP_CAPITALS, [40.0, 24.0]);
        let level =
            Line { start, length: seen.length / step, height: STRIP_CAPITALS, angle: 0.0, sag: 0.0, light: line.light };
        let cut = Plane::from_fn(level.length as usize + 80, 48, |x, y| {
            let [x, y] = seen.point((x - start[0]) * step, (y - start[1]) * step);
            picture.sample(x, y)
        });
        (cut, level)
    }
}

/// What a reader is trained on, and for how long.
#[derive(Clone, Debug)]
pub struct Training<'a> {
    /// The source of artificial examples.
    pub studio: &'a Studio,
    /// Real examples.
    pub crops: &'a Crops,
    /// The number of steps, as a share of those that made the built-in reader.
    pub length: f64,
    /// A reader to go on from, at a lower learning rate, instead of random weights.
    pub start: Option<&'a Reader>,
    /// The stages to train. The others stay as they are in `start`.
    pub stages: &'a [Stage],
}

impl Training<'_> {
    /// Trains the stages one after another. Each has random numbers of its own, so none depends on the others.
    pub fn train(&self, run: &Run) -> Result<Reader> {
        if !(self.length > 0.0 && self.length <= 1000.0) {
            return Err(Error::usage(format!(
                "the length of training must be above 0 and at most 1000, not {}",
                self.length
            )));
        }
        if self.start.is_none() && !Stage::ALL.iter().all(|stage| self.stages.contains(stage)) {
            return Err(Error::usage("without a reader to start from, every stage must be trained"));
        }
        let next = |stage| match self.start.filter(|_| !self.stages.contains(&stage)) {
            Some(start) => Ok((start.network(stage).clone(), start.losses(stage).to_vec())),
            None => self.train_stage(stage, run),
        };
        let trained =
            [next(Stage::Detection)?, next(Stage::Reading)?, next(Stage::Segmentation)?, next(Stage::Recognition)?];
        Ok(Reader {
            losses: trained.each_ref().map(|(_, losses)| losses.clone()),
            networks: trained.map(|(network, _)| network),
        })
    }

    /// One stage's network, and its losses.
    pub fn train_stage(&self, stage: Stage, run: &Run) -> Result<(ConvNet, Vec<f64>)> {
        let run = &run.clone().with_seed(run.rng(!(stage as u64)).bits());
        let (layers, steps, shares, rate) = match stage {
            Stage::Detection => (detector::layers(), 10_000, 4, 0.002),
            Stage::Reading => (line_reader::layers(), 24_000, 4, 0.0012),
            Stage::Segmentation => (splitter::layers(), 3_000, 4, 0.005),
            Stage::Recognition => (classifier::layers(), 3_000, 4, 0.005),
        };
        let (mut network, rate) = match self.start {
            Some(start) => (start.network(stage).clone(), rate / 4.0),
            None => (ConvNet::new(1, layers, &mut run.rng(u64::MAX))?, rate),
        };
        let specimen = |pupil: &mut Pupil<'_>| match self.crops.count() > 0 && pupil.rng.chance(REAL_SHARE) {
            true => self.crops.specimen(&mut pupil.rng),
            false => self.studio.specimen(&mut pupil.rng),
        };
        let (name, steps) = (format!("training {}", stage.name()), (f64::from(steps) * self.length).ceil() as usize);
        let losses =
            Regimen { stage: &name, steps, shares, rate, decay: 0.05 }.train(
                &mut network,
                run,
                |pupil| match stage {
                    Stage::Detection => detector::lesson(self.studio, pupil),
                    Stage::Reading => line_reader::lesson(specimen, pupil),
                    Stage::Segmentation => splitter::lesson(self.studio, pupil),
                    Stage::Recognition => classifier::lesson(self.studio, pupil),
                },
            )?;
        Ok((network, losses))
    }
}
