//! Classifying small pictures, each of which is one row of a matrix.

use schuss_core::{
    Abilities, Archive, Error, History, Learner, Matrix, Model, Output, Params, Reach, Result, Rng, Rows, Run, Task,
};

use crate::{ConvNet, Convolution, Layer, Loss, Maps, Plane, Pupil, Regimen, Trace, softmax};

const SHARES: usize = 4;
const VIEWS_IN_SHARE: usize = 8;
/// Fewer passes would leave pictures unused, and more would only memorise them.
const EPOCHS: [usize; 2] = [2, 80];
const MOST_SIDE: usize = 256;

/// A convolutional network that tells classes of pictures apart.
///
/// It minimises the log loss of the pictures, each moved, turned and scaled anew whenever it is seen. A row holds one
/// picture, channel by channel and row by row.
#[derive(Clone, Debug, Params)]
#[params(name = "convnet")]
pub struct ConvClassifier {
    /// The pixels in a row of a picture.
    #[param(default = 28, min = 1, max = 256)]
    width: usize,
    /// The channels of a picture: 1 for grey, 3 for colour.
    #[param(default = 1, min = 1, max = 16)]
    channels: usize,
    /// The number of patterns that the first layer looks for; later layers have two and four times as many.
    #[param(default = 16, min = 1, max = 256, raises = Variance)]
    filters: usize,
    /// Ask only whether a pattern occurs, and not where, as for a scratch on a part.
    #[param(default = false)]
    anywhere: bool,
    /// How far a picture is moved in training, as a share of its side; it is turned and scaled in proportion.
    #[param(default = 0.07, min = 0, max = 0.5, raises = Bias)]
    jitter: f64,
    /// Whether pictures are also mirrored in training.
    #[param(default = false)]
    mirror: bool,
    /// How many pictures it sees in all, though each at least 2 and at most 80 times.
    #[param(default = 40_000, min = 1, raises = Variance)]
    views: usize,
    /// The size of the first steps.
    #[param(default = 0.006, above = 0, max = 1)]
    learning_rate: f64,
}

impl ConvClassifier {
    /// Convolutions and pools until the grid is a few places wide, and then a small ordinary network.
    fn layers(&self, height: usize, classes: usize) -> Vec<Layer> {
        let (mut shape, mut layers) = ([height, self.width], Vec::new());
        for factor in [1, 2, 4, 4, 4, 4] {
            let convolution = Convolution::new(factor * self.filters, [3, 3]);
            // On a large picture a stride does the pool's work at a quarter of the cost.
            match shape[0] * shape[1] > 1600 {
                true => layers.push(convolution.stride([2, 2]).into()),
                false => layers.extend([convolution.into(), Layer::MaxPool(Some(2))]),
            }
            shape = shape.map(|side| side.div_ceil(2));
            if factor == 4 && shape[0].max(shape[1]) <= 5 {
                break;
            }
        }
        if self.anywhere {
            layers.push(Layer::MaxPool(None));
            shape = [1, 1];
        }
        layers.push(Convolution::new(4 * self.filters, shape).unpadded().into());
        layers.push(Convolution::new(classes, [1, 1]).linear().into());
        layers
    }

    /// Where each pixel of a view comes from.
    fn distortion(&self, height: usize, rng: &mut Rng) -> impl Fn(f32, f32) -> [f32; 2] + use<> {
        let mut within = |reach: f64| (self.jitter * reach * (2.0 * rng.uniform() - 1.0)) as f32;
        let middle = [self.width, height].map(|side| side as f32 / 2.0);
        let (shift, zoom, (sine, cosine)) =
            (middle.map(|half| half * within(2.0)), within(1.4).exp(), within(2.5).sin_cos());
        let flip = if self.mirror && rng.below(2) == 1 { -1.0 } else { 1.0 };
        move |x, y| {
            let (x, y) = ((x - middle[0]) * zoom * flip, (y - middle[1]) * zoom);
            [middle[0] + shift[0] + x * cosine - y * sine, middle[1] + shift[1] + x * sine + y * cosine]
        }
    }
}

impl Learner for ConvClassifier {
    type Model = ConvModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Classification],
            sparse: false,
            missing: false,
            categories: false,
            needs_scaling: false,
            weights_equal_copies: false,
            reach: Reach::AllRows,
        }
    }

    fn train(&self, rows: &Rows<'_>, _start: Option<&ConvModel>, run: &Run) -> Result<ConvModel> {
        let (x, line) = (rows.x(), self.width * self.channels);
        let (height, classes) = (x.columns() / line, rows.target().classes().unwrap_or_default());
        if !x.columns().is_multiple_of(line) || height > MOST_SIDE {
            let shape = format!("{} channels, {} pixels wide and up to {MOST_SIDE} high", self.channels, self.width);
            return Err(Error::usage(format!("rows of {} numbers are no pictures of {shape}", x.columns()))
                .with_help("set width and channels"));
        }
        x.require_finite(run)?;
        let mut network = ConvNet::new(self.channels, self.layers(height, classes), &mut run.rng(u64::MAX))?;
        let frame = Frame { shape: [height, self.width], channels: self.channels, shades: shades(x) };

        let views = self.views.clamp(EPOCHS[0] * rows.len(), EPOCHS[1] * rows.len());
        let (steps, mut rng) = (views.div_ceil(SHARES * VIEWS_IN_SHARE), run.rng(u64::MAX - 1));
        let epochs = std::iter::repeat_with(|| rng.permutation(rows.len())).flatten();
        let order: Vec<usize> = epochs.take(steps * SHARES * VIEWS_IN_SHARE).collect();
        let lesson = |pupil: &mut Pupil<'_>| {
            for &row in &order[pupil.number * VIEWS_IN_SHARE..][..VIEWS_IN_SHARE] {
                let (class, weight) = (rows.target().codes()[row] as usize, rows.weight(row));
                let view = frame.view(x, row, self.distortion(height, &mut pupil.rng));
                pupil.learn(&view, |output, slopes| {
                    softmax(&output.values()[..classes], &mut slopes[..classes]);
                    let sum = -weight * f64::from(slopes[class]).ln();
                    slopes[class] -= 1.0;
                    slopes.iter_mut().for_each(|slope| *slope *= weight as f32);
                    Loss { sum, count: weight }
                });
            }
        };
        let regimen = Regimen { stage: "training", steps, shares: SHARES, rate: self.learning_rate, decay: 0.1 };
        let training = regimen.train(&mut network, run, lesson)?;
        let history = History { iterations: steps, training, validation: Vec::new() };
        Ok(ConvModel { network, frame, classes, history })
    }
}

/// The mean and the standard deviation of the pixels of up to a thousand pictures.
fn shades(x: &Matrix<'_>) -> [f64; 2] {
    let pixels =
        (0..x.rows()).step_by(x.rows().div_ceil(1000)).flat_map(|row| (0..x.columns()).map(move |at| x.get(row, at)));
    let count = pixels.clone().count() as f64;
    let mean = pixels.clone().sum::<f64>() / count;
    let deviation = (pixels.map(|shade| (shade - mean).powi(2)).sum::<f64>() / count).sqrt();
    [mean, if deviation > 0.0 { deviation } else { 1.0 }]
}

/// How a row becomes the network's input.
#[derive(Clone, Debug)]
struct Frame {
    shape: [usize; 2],
    channels: usize,
    shades: [f64; 2],
}

impl Frame {
    fn view(&self, x: &Matrix<'_>, row: usize, source: impl Fn(f32, f32) -> [f32; 2]) -> Maps {
        let ([height, width], [mean, deviation], mut buffer) = (self.shape, self.shades, Vec::new());
        let mut values = vec![0.0; x.columns()];
        for (channel, pixels) in x.dense_block::<f64>(row..row + 1, &mut buffer).chunks(height * width).enumerate() {
            let plane =
                Plane::new(width, height, pixels.iter().map(|shade| ((shade - mean) / deviation) as f32).collect());
            let view = Plane::from_fn(width, height, |x, y| {
                let [x, y] = source(x, y);
                plane.sample(x, y)
            });
            values[channel..]
                .iter_mut()
                .step_by(self.channels)
                .zip(view.values())
                .for_each(|(value, &shade)| *value = shade);
        }
        Maps::new(height, width, self.channels, &values)
    }
}

/// A trained [`ConvClassifier`].
#[derive(Clone, Debug)]
pub struct ConvModel {
    network: ConvNet,
    frame: Frame,
    classes: usize,
    history: History,
}

impl ConvModel {
    /// The name of this type in a model file.
    pub const KIND: &str = "convnet";

    /// The height, width and channels of its pictures.
    pub fn shape(&self) -> [usize; 3] {
        [self.frame.shape[0], self.frame.shape[1], self.frame.channels]
    }

    /// Its network.
    pub fn network(&self) -> &ConvNet {
        &self.network
    }

    /// Opens what [`to_archive`](Model::to_archive) made.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let [part] = archive.parts() else { return Err(archive.inconsistent("it should have one network")) };
        let (network, shape, classes) =
            (ConvNet::from_archive(part)?, archive.field::<[usize; 2]>("shape")?, archive.field("classes")?);
        let fits = shape.iter().all(|side| (1..=MOST_SIDE).contains(side)) && network.output_shape(shape) == [1, 1];
        archive.require(
            fits && (2..=network.output_channels()).contains(&classes),
            "the network does not suit its pictures and classes",
        )?;
        let shades = archive.finite("shades", 2)?;
        archive.require(shades[1] > 0.0, "the pixels' deviation should be positive")?;
        let frame = Frame { shape, channels: network.input_channels(), shades: [shades[0], shades[1]] };
        Ok(Self { network, frame, classes, history: History::load(archive)? })
    }
}

impl Model for ConvModel {
    fn inputs(&self) -> usize {
        self.shape().iter().product()
    }

    fn classes(&self) -> Option<usize> {
        Some(self.classes)
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        const ROWS_AT_ONCE: usize = 64;
        if !matches!(want, Output::Prediction | Output::Probabilities) {
            return Err(want.refused_by("a classifier of pictures"));
        }
        x.require_finite(run)?;
        let blocks = run.try_map((0..x.rows()).step_by(ROWS_AT_ONCE), |first| {
            let (mut trace, mut chances, mut results) = (Trace::default(), vec![0.0; self.classes], Vec::new());
            for row in first..x.rows().min(first + ROWS_AT_ONCE) {
                let output = self.network.forward(&self.frame.view(x, row, |x, y| [x, y]), &mut trace);
                softmax(&output.values()[..self.classes], &mut chances);
                let total: f64 = chances.iter().map(|&chance| f64::from(chance)).sum();
                if !total.is_finite() {
                    return Err(Error::data(format!("the network overflows on row {}", row + 1)));
                }
                match want {
                    Output::Probabilities => results.extend(chances.iter().map(|&chance| f64::from(chance) / total)),
                    _ => results.push(
                        (0..self.classes)
                            .fold(0, |best, class| if chances[class] > chances[best] { class } else { best })
                            as f64,
                    ),
                }
            }
            Ok(results)
        })?;
        Matrix::new(x.rows(), if want == Output::Probabilities { self.classes } else { 1 }, blocks.concat())
    }

    fn to_archive(&self) -> Archive {
        let archive =
            Archive::new(Self::KIND).with_field("shape", self.frame.shape).with_field("classes", self.classes);
        self.history
            .save(archive.with_array("shades", self.frame.shades.to_vec()).with_parts([self.network.to_archive()]))
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }
}
