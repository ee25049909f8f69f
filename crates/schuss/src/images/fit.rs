//! Choosing, testing and diagnosing a classifier of images, as for a table.

use std::path::Path;
use std::sync::Arc;

use schuss_core::summary::{
    Action, Candidate, Finding, FindingKind, ImageDetails, Metric, NamedImages, Split, SplitKind, Summary, WrongImage,
    count,
};
use schuss_core::{AnyLearner, Error, Learner, Memory, Model, Params, Result, Rows, Run, Task, Value};
use schuss_table::Table;
use schuss_vision::{ConvClassifier, ConvModel};
use schuss_workflow::diagnose::agreeing;
use schuss_workflow::split::Splitter;
use schuss_workflow::validation::{cross_validate, score, validation_rows};
use schuss_workflow::{Dataset, Labelled, Predictions, Predictor, Threshold, Trainer};

use super::ImageModel;
use super::album::{Album, Shape, usual_shape};
use crate::auto::{AutoFit, Effort, Method, Study, folds};

const LEAST_IMAGES: usize = 10;
const USUAL_SIDE: usize = 64;

/// The options of `schuss fit FOLDER`.
#[derive(Clone, Debug, Default)]
pub struct FitImages {
    /// Parameters of [`ConvClassifier`] to fix, and `side`: the most pixels along a side, to which images are shrunk.
    pub settings: Vec<(String, Value)>,
    /// How much work to do.
    pub effort: Effort,
    /// The score to lead with and, for two classes, to choose the threshold for.
    pub metric: Option<Metric>,
    /// The memory to keep within, if not the usual share of the machine's.
    pub memory: Option<Memory>,
}

/// A classifier that has learnt from every image, and what is known about it.
#[derive(Clone, Debug)]
pub struct FittedImages {
    /// The model.
    pub model: ImageModel,
    /// Its scores and diagnosis, in which `rows` counts images.
    pub summary: Summary,
}

/// A learner or a model, with the album whose images a dataset's rows stand for.
struct OfAlbum<T> {
    inner: T,
    albums: Arc<Albums>,
}

/// The folder's images, and those of a test folder.
struct Albums {
    own: (Album, Table),
    test: Option<(Album, Table)>,
}

impl Albums {
    fn rows(&self, data: &Dataset) -> Result<Rows<'static>> {
        let test = self.test.iter().find(|(_, table)| table.source() == data.features().source());
        Rows::new(test.unwrap_or(&self.own).0.pixels.take(&Album::rows_of(data)))
            .with_target(data.target().take(&Vec::from_iter(0..data.row_count())))
    }
}

impl Trainer<Dataset> for OfAlbum<ConvClassifier> {
    fn trained_on(&self, data: &Dataset, run: &Run) -> Result<Box<dyn Predictor<Dataset>>> {
        Ok(Box::new(OfAlbum {
            inner: self.inner.fit_with(&self.albums.rows(data)?, run)?,
            albums: self.albums.clone(),
        }))
    }
}

impl Predictor<Dataset> for OfAlbum<ConvModel> {
    fn predictions(&self, data: &Dataset, run: &Run) -> Result<Predictions> {
        Predictions::of(&self.inner, self.albums.rows(data)?.x(), run)
    }
}

impl FitImages {
    /// Chooses, tests and diagnoses a network, and trains it on every image. It is tested on the folder `test`, or else on
    /// a fifth of the images.
    pub fn fit(&self, folder: &Path, test: Option<&Path>, run: &Run) -> Result<FittedImages> {
        if let Some(metric) = self.metric.filter(|metric| metric.task() != Task::Classification) {
            return Err(Error::usage(format!("{} does not score classes of images", metric.name())));
        }
        self.entrants([1; 3])?;
        run.progress("reading images", 0, 1);
        let (side, budget) = (self.side()?, self.memory.unwrap_or_default());
        let with_table = |album: Album, folder| album.table(folder).map(|table| (album, table));
        let own = with_table(Album::open(folder, budget, run, |paths| usual_shape(paths, side, run))?, folder)?;
        let test =
            test.map(|test| with_table(Album::open(test, budget, run, |_| Ok(own.0.shape))?, test)).transpose()?;
        let albums = Arc::new(Albums { own, test });
        let study = self.study(&albums, run)?;

        let (validation, entrants) =
            (study.development.subset(&validation_rows(&study.folds)), self.entrants(albums.own.0.shape)?);
        let mut contenders = Vec::new();
        for (done, (name, learner)) in entrants.iter().enumerate() {
            run.progress("comparing models", done, entrants.len());
            let trainer = OfAlbum { inner: learner.clone(), albums: albums.clone() };
            let validated =
                Predictions::joined(&cross_validate(&trainer, &study.development, &study.folds, &run.part(0))?.folds);
            contenders.push((score(&validation, &validated, Metric::LogLoss)?, *name, trainer, validated));
        }
        contenders.sort_by(|one, other| one.0.total_cmp(&other.0));
        let candidate = |(place, (loss, name, trainer, _)): (usize, &(f64, &str, OfAlbum<ConvClassifier>, _))| {
            let settings =
                ["anywhere", "jitter", "mirror"].map(|name| Some(format!("{name}={}", trainer.inner.get(name)?)));
            let settings = Vec::from_iter(settings.into_iter().flatten()).join(" ");
            Candidate { name: (*name).to_owned(), validation_loss: *loss, weight: f64::from(place == 0), settings }
        };
        let candidates = contenders.iter().enumerate().map(candidate).collect();
        let (_, name, trainer, validated) = contenders.swap_remove(0);

        run.progress("training", 0, 1);
        let train = |data: &Dataset, part| trainer.inner.fit_with(&albums.rows(data)?, &run.part(part));
        let network = train(&study.all, 2)?;
        let tested = if study.has_held_out_rows() { train(&study.development, 1)? } else { network.clone() };
        let [height, width, channels] = network.shape();
        let description =
            format!("a {name}, on {width} × {height} pixels in {}", if channels == 1 { "grey" } else { "colour" });
        let method = Method {
            description,
            validated,
            sketch: &trainer,
            importance: Vec::new(),
            remedies: Vec::new(),
            ignored: Vec::new(),
            has_columns: false,
        };
        let options = AutoFit { effort: Effort::Quick, metric: self.metric, ..AutoFit::default() };
        let (mut summary, above) =
            run.install(|| study.conclude(&options, &OfAlbum { inner: tested, albums: albums.clone() }, method, run))?;
        summary.candidates = candidates;
        speak_of_images(&mut summary, &albums.own.0)?;

        let positive =
            study.all.outcome().filter(|_| network.classes() == Some(2)).map_or(1, |outcome| outcome.positive());
        let shares = Predictions::baseline(study.all.target(), None).values().to_vec();
        let model =
            ImageModel { network, classes: summary.classes.clone(), shares, threshold: Threshold { positive, above } };
        Ok(FittedImages { model, summary })
    }

    fn side(&self) -> Result<usize> {
        let Some((_, value)) = self.settings.iter().rfind(|(name, _)| name == "side") else { return Ok(USUAL_SIDE) };
        let side = <usize as schuss_core::ParamType>::from_value(value).filter(|side| (4..=256).contains(side));
        side.ok_or_else(|| Error::usage(format!("side must be a whole number from 4 to 256, not {value}")))
    }

    /// One network for shapes, one for marks that may be anywhere, and one for images in which every pixel's place counts.
    fn entrants(&self, [_, width, channels]: Shape) -> Result<Vec<(&'static str, ConvClassifier)>> {
        let usual = ConvClassifier::new()
            .width(width)
            .channels(channels)
            .views([15_000, 40_000, 200_000][self.effort as usize]);
        let mut entrants = vec![
            ("convolutional network", usual.clone()),
            ("convolutional network for marks anywhere", usual.clone().anywhere(true).mirror(true).jitter(0.03)),
        ];
        entrants.extend(
            (self.effort > Effort::Quick).then(|| ("convolutional network without augmentation", usual.jitter(0.0))),
        );
        for (name, value) in self.settings.iter().filter(|(name, _)| name != "side") {
            if name == "width" || name == "channels" {
                return Err(Error::usage(format!("{name} comes from the images")).with_help("set side to shrink them"));
            }
            entrants.iter_mut().try_for_each(|(_, learner)| learner.set(name, value))?;
        }
        // Settings that are fixed can make entrants alike, and their names untrue.
        if self.settings.iter().any(|(name, _)| ["anywhere", "jitter", "mirror"].contains(&name.as_str())) {
            entrants.truncate(2);
            entrants.dedup_by_key(|(_, learner)| AnyLearner::new(learner.clone()).to_string());
            entrants.iter_mut().for_each(|(name, _)| *name = "convolutional network");
        }
        Ok(entrants)
    }

    fn study<'a>(&self, albums: &'a Albums, run: &Run) -> Result<Study<'a>> {
        let (album, table) = &albums.own;
        let within = |error: Error| error.within(table.source());
        if album.files.len() < LEAST_IMAGES || album.files.iter().all(|(_, class)| *class == album.files[0].1) {
            return Err(within(Error::data(format!(
                "it takes at least {LEAST_IMAGES} images, in at least two subfolders, to train and test a model"
            )))
            .with_help("put the images of each class in a subfolder with its name"));
        }
        let (all, mut findings) = Album::dataset(table, None)?;
        findings.extend(album.findings.iter().cloned());
        let copies = Album::copies(table, None)?;
        if !copies.is_empty() {
            let repeat = agreeing(copies.len(), "image repeats", "images repeat");
            let message = format!(
                "{} {repeat} an earlier one. Copies were kept on one side of every split, so they do not flatter the score.",
                count(copies.len())
            );
            findings.push(
                Finding::note(FindingKind::Duplicates, message).on_lines(copies.iter().map(|row| row + 2).collect()),
            );
        }
        let (development, test, kind) = match &albums.test {
            Some((album, other)) => {
                let (test, noticed) = Album::dataset(other, Some(&all))?;
                let seen = Album::copies(other, Some(table))?.len();
                let message = format!(
                    "{} {} also among those learnt from, which flatters the score.",
                    count(seen),
                    agreeing(seen, "image is", "images are")
                );
                let noticed = noticed
                    .into_iter()
                    .chain(album.findings.iter().cloned())
                    .chain((seen > 0).then(|| Finding::problem(FindingKind::Duplicates, message)));
                findings.extend(noticed.map(|each| Finding {
                    message: format!("In the test folder: {}", each.message),
                    lines: Vec::new(),
                    ..each
                }));
                (all.clone(), test, SplitKind::File)
            }
            None => {
                let fold = Splitter::of(&all).seed(run.seed()).holdout(0.2).map_err(within)?;
                (all.subset(&fold.train), all.subset(&fold.validation), SplitKind::Random)
            }
        };
        let folds = folds(&development, Effort::Quick, run).map_err(within)?;
        let split = Split { kind, column: None, test_rows: test.row_count(), folds: folds.len() };
        Ok(Study { table, all, development, folds, test, split, clock: None, findings })
    }
}

/// Puts files in the place of lines, and images in that of columns.
fn speak_of_images(summary: &mut Summary, album: &Album) -> Result<()> {
    let file = |line: usize| album.files[line - 2].0.clone();
    let about_images = summary.findings.iter_mut().filter(|finding| !finding.lines.is_empty());
    let named = about_images
        .map(|finding| NamedImages { kind: finding.kind, files: finding.lines.drain(..).map(file).collect() })
        .collect();
    let worst = summary.details.worst_errors.take().into_iter().flat_map(|worst| worst.rows).map(|row| {
        let (probability_of_actual, png) = (row.probability_of_actual.unwrap_or_default(), album.png(row.line - 2)?);
        Ok(WrongImage {
            file: file(row.line),
            actual: row.actual,
            predicted: row.predicted,
            probability_of_actual,
            png,
        })
    });
    let [height, width, channels] = album.shape;
    summary.details.images =
        Some(ImageDetails { height, width, channels, named, worst: worst.collect::<Result<_>>()? });
    summary.columns.clear();
    for finding in summary.findings.iter_mut().filter(|finding| finding.kind != FindingKind::Reading) {
        finding.message = of_images(&finding.message);
    }
    for advice in &mut summary.advice {
        match advice.action {
            Action::NewFeatures => {
                advice.message =
                    "Take images that show more: the worst errors in the report may suggest a closer crop or steadier \
                                  light. If the telling detail is lost in shrinking, raise --set side=N."
                        .to_owned();
            }
            Action::FixLabels => {
                advice.message =
                    "Check the images that seem to be in the wrong folder; the report lists them.".to_owned()
            }
            _ => advice.message = of_images(&advice.message),
        }
    }
    Ok(())
}

/// A sentence of the diagnosis with images for its rows. The names that it quotes stay as they are.
fn of_images(message: &str) -> String {
    let reworded = |(at, part): (usize, &str)| match at % 2 {
        0 => part.replace(" row", " image").replace("these columns", "these images"),
        _ => part.to_owned(),
    };
    Vec::from_iter(message.split('"').enumerate().map(reworded)).join("\"")
}
