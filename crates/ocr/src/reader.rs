//! The pipeline from a picture to its words.

use std::path::Path;
use std::sync::LazyLock;

use schuss_core::{Archive, Error, Result, Run};
use schuss_vision::{ConvNet, Image, Plane};

use crate::alphabet::{ALPHABET, CLASSES};
use crate::line::STRIP_HEIGHT;
use crate::stages::{classifier, detector, line_reader, splitter};
use crate::{Line, Pyramid, ReadLine, Reading};

/// How a line that was found is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// All at once, which reads better.
    #[default]
    Lines,
    /// As the course does: cut it into characters, and classify each.
    Characters,
}

impl Method {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Lines, Self::Characters];

    /// Its name after `--method`.
    pub fn name(self) -> &'static str {
        ["lines", "characters"][self as usize]
    }
}

/// One of a reader's networks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Finding lines of text.
    Detection,
    /// Reading a whole line.
    Reading,
    /// Cutting a line into characters.
    Segmentation,
    /// Classifying one character.
    Recognition,
}

impl Stage {
    /// All four, in the order in which a model file holds them.
    pub const ALL: [Self; 4] = [Self::Detection, Self::Reading, Self::Segmentation, Self::Recognition];

    /// Its name in options and reports.
    pub fn name(self) -> &'static str {
        ["detection", "reading", "segmentation", "recognition"][self as usize]
    }

    /// Whether the network takes and gives the shapes that this stage relies on.
    fn admits(self, network: &ConvNet) -> bool {
        let quarters = |height, rows| {
            [16, 400, 4000].iter().all(|&width| network.output_shape([height, width]) == [rows, width / 4])
        };
        let channels = network.output_channels();
        network.input_channels() == 1
            && match self {
                Self::Detection => quarters(16, 4) && quarters(448, 112) && channels >= detector::OUTPUTS,
                Self::Reading => quarters(STRIP_HEIGHT, 1) && channels == line_reader::OUTPUTS,
                Self::Segmentation => quarters(STRIP_HEIGHT, 1) && channels == splitter::OUTPUTS,
                Self::Recognition => {
                    network.output_shape([STRIP_HEIGHT, classifier::WINDOW]) == [1, 1] && channels == CLASSES
                }
            }
    }
}

/// A character that has been cut out but not yet read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// Where it starts and ends along its line.
    pub extent: [f32; 2],
    /// Whether a space comes before it.
    pub starts_word: bool,
}

/// A character that has been read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Character {
    /// What it is.
    pub character: char,
    /// Where it starts and ends along its line.
    pub extent: [f32; 2],
    /// The probability that the network gives it.
    pub confidence: f32,
}

/// Finds and reads text.
///
/// ```no_run
/// use schuss_core::Run;
/// use schuss_ocr::{Method, Reader};
/// use schuss_vision::Image;
///
/// let reading = Reader::built_in().read(&Image::open("photo.jpg")?, Method::Lines, &Run::new())?;
/// println!("{}", reading.text());
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reader {
    pub(crate) networks: [ConvNet; 4],
    pub(crate) losses: [Vec<f64>; 4],
}

impl Reader {
    /// The name of this type in a model file.
    pub const KIND: &str = "text_reader";

    /// The reader that comes with schuss.
    pub fn built_in() -> &'static Self {
        static READER: LazyLock<Reader> = LazyLock::new(|| {
            let archive = Archive::from_bytes(include_bytes!("../reader.schuss"));
            archive
                .and_then(|archive| Reader::from_archive(&archive))
                .expect("the built-in reader is a sound model file")
        });
        &READER
    }

    /// The words of an image.
    pub fn read(&self, image: &Image, method: Method, run: &Run) -> Result<Reading> {
        self.read_plane(image.grey(), method, run)
    }

    /// The words of a grey picture.
    pub fn read_plane(&self, picture: Plane, method: Method, run: &Run) -> Result<Reading> {
        let pyramid = Pyramid::new(picture);
        let lines = run.try_map(self.detect(&pyramid, run)?, |(line, chance)| {
            Ok(self.read_line(&pyramid, &line, chance, method))
        })?;
        Ok(Reading::gather(lines, pyramid.picture()))
    }

    /// The first stage: the lines of text, each with its probability. A line may be found at two scales, and
    /// [`Reading::gather`] then keeps the one that reads better.
    pub fn detect(&self, pyramid: &Pyramid, run: &Run) -> Result<Vec<(Line, f32)>> {
        detector::find(self.network(Stage::Detection), pyramid, run)
    }

    /// The second stage: a line's characters, unread.
    pub fn segment(&self, pyramid: &Pyramid, line: &Line) -> Vec<Piece> {
        splitter::split(self.network(Stage::Segmentation), line, &pyramid.strip(line))
    }

    /// The third stage: what each piece of a line is.
    pub fn recognise(&self, pyramid: &Pyramid, line: &Line, pieces: &[Piece]) -> Vec<Character> {
        classifier::classify(self.network(Stage::Recognition), line, &pyramid.strip(line), pieces)
    }

    /// What follows detection, by either method. `chance` is the probability that the line is text.
    pub fn read_line(&self, pyramid: &Pyramid, line: &Line, chance: f32, method: Method) -> ReadLine {
        let attempt = |factor: f32| {
            let line = Line { height: factor * line.height, ..*line };
            let characters = match method {
                Method::Lines => line_reader::read(self.network(Stage::Reading), &line, &pyramid.strip(&line)),
                Method::Characters => self.recognise(pyramid, &line, &self.segment(pyramid, &line)),
            };
            ReadLine { line, chance, characters }
        };
        let first = attempt(1.0);
        if first.characters.iter().all(|mark| mark.confidence > 0.7) {
            return first;
        }
        // Doubt may come from the height that the detector gave.
        [0.925, 1.08]
            .map(attempt)
            .into_iter()
            .fold(first, |best, next| if next.evidence() > best.evidence() { next } else { best })
    }

    /// The network of one stage.
    pub fn network(&self, stage: Stage) -> &ConvNet {
        &self.networks[stage as usize]
    }

    /// A stage's mean loss over equal stretches of its last training. Every example was new when it was scored.
    pub fn losses(&self, stage: Stage) -> &[f64] {
        &self.losses[stage as usize]
    }

    /// Everything that it knows.
    pub fn to_archive(&self) -> Archive {
        let part = |stage| self.network(stage).to_archive().with_array("losses", self.losses(stage).to_vec());
        Archive::new(Self::KIND).with_field("alphabet", ALPHABET).with_parts(Stage::ALL.map(part))
    }

    /// Opens what [`to_archive`](Self::to_archive) made.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        if archive.kind() != Self::KIND {
            return Err(Error::data("the model is no reader of text").with_help("`schuss ocr train` makes one"));
        }
        archive.require(archive.field::<String>("alphabet")? == ALPHABET, "its alphabet is unknown")?;
        let networks: Vec<_> = archive.parts().iter().map(ConvNet::from_archive).collect::<Result<_>>()?;
        let networks: [ConvNet; 4] =
            networks.try_into().map_err(|_| archive.inconsistent("it should have four networks"))?;
        let mut losses: [Vec<f64>; 4] = Default::default();
        for (stage, part) in Stage::ALL.into_iter().zip(archive.parts()) {
            archive.require(
                stage.admits(&networks[stage as usize]),
                &format!("its {} network has the wrong shape", stage.name()),
            )?;
            losses[stage as usize] = part.array("losses")?.to_vec();
        }
        Ok(Self { networks, losses })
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
