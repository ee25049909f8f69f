//! Reading text in images, classifying images, and ceiling analysis.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use schuss::images::{self, FitImages, FittedImages};
use schuss::ocr::{self, LabelledFolder, Method};
use schuss::report::{self, Context};
use schuss::vision::Image;
use schuss::{Error, Memory, Predictions, Result, summary};

use crate::errors::exception;
use crate::job::Job;
use crate::options::{Fitting, choice};
use crate::plot::Plot;
use crate::table_model::{Rendered, render};

/// An image from Python: the bytes of a file, its path, or pixels by row, column and channel.
pub enum Source {
    Encoded(Vec<u8>),
    File(PathBuf),
    Pixels([usize; 2], Vec<u8>),
}

impl<'py> FromPyObject<'_, 'py> for Source {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Self::Encoded(bytes.as_bytes().to_vec()));
        }
        match object.extract::<PyReadonlyArray3<'_, u8>>() {
            Ok(pixels) => {
                Ok(Self::Pixels([pixels.shape()[1], pixels.shape()[0]], pixels.as_array().iter().copied().collect()))
            }
            Err(_) => object.extract().map(Self::File),
        }
    }
}

impl Source {
    fn open(self) -> Result<Image> {
        match self {
            Self::Encoded(bytes) => Image::decode(&bytes),
            Self::File(path) => Image::open(path),
            Self::Pixels([width, height], bytes) => Image::from_pixels(width, height, bytes),
        }
    }
}

fn json(value: serde_json::Result<String>) -> Result<String> {
    value.map_err(|cause| Error::data(cause.to_string()))
}

fn method(name: &str) -> PyResult<Method> {
    choice("method", name, Method::ALL, Method::name).map_err(exception)
}

/// A reader of text.
#[pyclass(module = "schuss._native", frozen)]
pub struct Reader(pub ocr::Reader);

#[pymethods]
impl Reader {
    /// The one that comes with schuss.
    #[new]
    fn new() -> Self {
        Self(ocr::Reader::built_in().clone())
    }

    fn read(&self, py: Python<'_>, image: Source, by: &str, threads: usize) -> PyResult<ReadText> {
        let method = method(by)?;
        Job::new(0, threads).watched(py, None, |run| {
            let image = image.open()?;
            Ok(ReadText(self.0.read(&image, method, run)?, image))
        })
    }

    fn ceiling(&self, py: Python<'_>, folder: PathBuf, by: &str, threads: usize) -> PyResult<Ceiling> {
        let method = method(by)?;
        Job::new(0, threads)
            .watched(py, None, |run| ocr::ceiling(&self.0, &LabelledFolder::open(&folder)?, method, run).map(Ceiling))
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        self.0.to_archive().to_bytes().map_err(exception)
    }
}

/// The words of an image, with that image.
#[pyclass(module = "schuss._native", frozen)]
pub struct ReadText(ocr::Reading, Image);

#[pymethods]
impl ReadText {
    /// The words in JSON.
    fn words(&self) -> PyResult<String> {
        json(serde_json::to_string(&self.0.words)).map_err(exception)
    }

    fn text(&self) -> String {
        self.0.text()
    }

    /// A PNG of the image with the boxes drawn.
    fn drawn(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.draw_on(&self.1).to_png()).map_err(exception)
    }
}

/// A ceiling analysis.
#[pyclass(module = "schuss._native", frozen)]
pub struct Ceiling(summary::Ceiling);

#[pymethods]
impl Ceiling {
    #[new]
    fn new(metric: &str, score: f64, perfected: Vec<(String, f64)>) -> Self {
        Self(summary::Ceiling::new(metric, score, perfected))
    }

    fn summary(&self) -> PyResult<String> {
        json(serde_json::to_string(&self.0)).map_err(exception)
    }

    fn table(&self) -> String {
        report::ceiling_table(&self.0)
    }

    fn plot(&self) -> Plot {
        Plot(schuss::plot::ceiling(&self.0))
    }
}

/// A classifier of images.
#[pyclass(module = "schuss._native", frozen)]
pub struct ImageModel(pub images::ImageModel);

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pymethods]
impl ImageModel {
    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    /// Each image's probabilities in turn, and each image's class.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        images: Vec<Source>,
        threads: usize,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, usize>)> {
        let each = Job::new(0, threads)
            .watched(py, None, |run| run.try_map(images, |image| self.0.classify(&image.open()?, run)))?;
        let classes = Vec::from_iter(each.iter().map(|predictions| predictions.class(0)));
        Ok((
            Vec::from_iter(each.iter().flat_map(Predictions::values).copied()).into_pyarray(py),
            classes.into_pyarray(py),
        ))
    }

    /// The scores on a folder of classes, as JSON and as text.
    fn evaluate(&self, py: Python<'_>, folder: PathBuf, seed: u64, threads: usize) -> PyResult<(String, String)> {
        Job::new(seed, threads).watched(py, None, |run| {
            let evaluation = self.0.evaluate(&folder, Memory::default(), run)?;
            Ok((
                json(serde_json::to_string(&evaluation))?,
                report::terminal_evaluation(&evaluation, &Context::default()),
            ))
        })
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        self.0.to_archive().to_bytes().map_err(exception)
    }
}

/// Chooses, tests and diagnoses a classifier of images, and trains it on all of them.
#[pyfunction]
pub fn fit_images(
    py: Python<'_>,
    folder: PathBuf,
    fitting: Fitting<'_>,
    test: Option<PathBuf>,
    seed: u64,
    threads: usize,
) -> PyResult<(ImageModel, Rendered)> {
    let options = fitting.options()?;
    let options =
        FitImages { settings: options.settings, effort: options.effort, metric: options.metric, memory: None };
    Job::new(seed, threads).watched(py, None, |run| {
        let FittedImages { model, summary } = options.fit(&folder, test.as_deref(), run)?;
        Ok((ImageModel(model), render(&summary)?))
    })
}
