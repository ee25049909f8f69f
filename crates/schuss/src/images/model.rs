//! A classifier of image files.

use std::path::{Path, PathBuf};

use schuss_core::summary::Evaluation;
use schuss_core::{Archive, Error, Matrix, Memory, Model, Result, Run, Target, Task};
use schuss_vision::{ConvModel, Image};
use schuss_workflow::metrics::{Experience, Judged, usual};
use schuss_workflow::{Predictions, Threshold};

use super::album::{Album, CLASS, pixels};

/// A network with its classes' names, which takes images of any size.
#[derive(Clone, Debug)]
pub struct ImageModel {
    pub(super) network: ConvModel,
    pub(super) classes: Vec<String>,
    /// The share of each class in training.
    pub(super) shares: Vec<f64>,
    pub(super) threshold: Threshold,
}

impl ImageModel {
    /// The name of this type in a model file.
    pub const KIND: &str = "image_model";

    /// The names of the classes, in the order of their probabilities.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Its network.
    pub fn network(&self) -> &ConvModel {
        &self.network
    }

    /// Each file's probabilities and class.
    pub fn predict(&self, paths: &[PathBuf], run: &Run) -> Result<Predictions> {
        Ok(Predictions::joined(&run.try_map(paths, |path| self.classify(&Image::open(path)?, run))?))
    }

    /// One image's probabilities and class.
    pub fn classify(&self, image: &Image, run: &Run) -> Result<Predictions> {
        self.of_pixels(&Matrix::new(1, self.network.inputs(), pixels(image, self.network.shape()))?, run)
    }

    fn of_pixels(&self, pixels: &Matrix<'_>, run: &Run) -> Result<Predictions> {
        Ok(Predictions::of(&self.network, pixels, run)?.with_threshold(self.threshold))
    }

    /// Its scores on a folder with one subfolder for each class.
    pub fn evaluate(&self, folder: &Path, budget: Memory, run: &Run) -> Result<Evaluation> {
        let album = Album::open(folder, budget, run, |_| Ok(self.network.shape()))?;
        let code = |(_, class): &(String, String)| {
            self.classes.iter().position(|known| known == class).map(|code| code as u32).ok_or_else(|| {
                let error = Error::data(format!("{}: the model knows no class {class:?}", folder.display()));
                error.suggesting(class, self.classes.iter().map(String::as_str))
            })
        };
        let codes: Vec<u32> = album.files.iter().map(code).collect::<Result<_>>()?;
        let (rows, classes, metrics) = (codes.len(), self.classes.len(), usual(Task::Classification));
        let (target, predictions) =
            (Target::Classes { codes: codes.into(), count: classes }, self.of_pixels(&album.pixels, run)?);
        let baseline = Predictions::probabilities(classes, self.shares.repeat(rows))?
            .with_threshold(Threshold { above: 0.5, ..self.threshold });
        let judged = Judged::new(&target, None, &predictions)?;
        Ok(Evaluation {
            source: folder.display().to_string(),
            target: CLASS.to_owned(),
            task: Task::Classification,
            rows,
            test: judged.scores(metrics),
            test_interval: judged.intervals(metrics, Experience::default(), run),
            baseline: Judged::new(&target, None, &baseline)?.scores(metrics),
            findings: album.findings,
        })
    }

    /// Everything that it knows.
    pub fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("classes", &self.classes).with_field("positive", self.threshold.positive))
            .with_array("threshold", vec![self.threshold.above])
            .with_array("shares", self.shares.clone())
            .with_parts([self.network.to_archive()])
    }

    /// Opens what [`to_archive`](Self::to_archive) made.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        if archive.kind() != Self::KIND {
            return Err(Error::data("the model is no classifier of images").with_help("`schuss fit FOLDER` makes one"));
        }
        let [part] = archive.parts() else { return Err(archive.inconsistent("it should have one network")) };
        let (network, classes) = (ConvModel::from_archive(part)?, archive.field::<Vec<String>>("classes")?);
        let threshold = Threshold { positive: archive.field("positive")?, above: archive.finite("threshold", 1)?[0] };
        let sound =
            network.classes() == Some(classes.len()) && threshold.positive < 2 && matches!(network.shape()[2], 1 | 3);
        archive.require(sound, "the network does not suit its classes, or takes no image")?;
        Ok(Self { network, shares: archive.finite("shares", classes.len())?.to_vec(), classes, threshold })
    }

    /// Writes a model file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.to_archive().write(path.as_ref())
    }

    /// Opens a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_archive(&Archive::read(path.as_ref())?).map_err(|error| error.within(path.as_ref().display()))
    }
}
