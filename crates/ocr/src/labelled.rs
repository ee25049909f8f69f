//! Folders of images with the truth about their text.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use schuss_core::{Error, Result, Run, StagedFile, make_folder};
use schuss_vision::{Image, MAX_SIDE};
use serde::{Deserialize, Serialize};

use crate::words::reach;
use crate::{Line, Piece, Scene};

const LABELS: &str = "boxes.csv";

/// A line of text as it truly is.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    /// Where it lies.
    pub line: Line,
    /// What it says.
    pub text: String,
    /// Where each character and space starts and ends along the line; empty if that is not known.
    pub extents: Vec<[f32; 2]>,
}

impl Written {
    /// What a perfect segmentation would give.
    pub fn pieces(&self) -> Vec<Piece> {
        let marks = self.text.chars().zip(" ".chars().chain(self.text.chars())).zip(&self.extents);
        marks
            .filter(|((mark, _), _)| *mark != ' ')
            .map(|((_, before), &extent)| Piece { extent, starts_word: before == ' ' })
            .collect()
    }
}

/// One row of the labels: a box that is turned clockwise by `angle` degrees about the middle of its left side.
#[derive(Debug, Serialize, Deserialize)]
struct Label {
    image: String,
    x: f32,
    y: f32,
    width: f32,
    height: f32,
    text: String,
    #[serde(default)]
    angle: Option<f32>,
    #[serde(default)]
    light: Option<bool>,
    /// The start and end of each character from the box's left side, with spaces between the numbers.
    #[serde(default)]
    extents: String,
}

impl Label {
    fn new(image: &str, Written { line, text, extents }: &Written) -> Self {
        let ([above, below], tenths) =
            (reach(text).map(|share| share * line.height), |at: f32| (at * 10.0).round() / 10.0);
        let ([x, y], height) = (line.point(0.0, (below - above) / 2.0), above + below);
        let [x, y, width, height] = [x, y - height / 2.0, line.length, height].map(tenths);
        let extents = extents.as_flattened().iter().map(|&at| tenths(at).to_string()).collect::<Vec<_>>().join(" ");
        let angle = Some(tenths(line.angle.to_degrees() * 10.0) / 10.0);
        Self {
            image: image.to_owned(),
            x,
            y,
            width,
            height,
            text: text.clone(),
            angle,
            light: Some(line.light),
            extents,
        }
    }

    fn written(&self) -> Result<Written, String> {
        let (angle, side) = (self.angle.unwrap_or_default().to_radians(), MAX_SIDE as f32);
        let is_box = [self.x, self.y, angle].iter().all(|at| at.abs() <= side) && (0.5..=side).contains(&self.width);
        if !is_box || !(2.0..=side).contains(&self.height) {
            return Err("the box is empty or lies far outside any image".to_owned());
        }
        let numbers: Vec<f32> =
            self.extents.split_whitespace().map(|number| number.parse().unwrap_or(f32::NAN)).collect();
        if !numbers.is_empty()
            && (numbers.len() != 2 * self.text.chars().count() || !numbers.iter().all(|at| at.abs() <= side))
        {
            return Err("\"extents\" should hold two numbers for each character of the text".to_owned());
        }
        let [above, below] = reach(&self.text);
        let (start, height) = ([self.x, self.y + self.height / 2.0], self.height / (above + below));
        let line = Line { start, length: self.width, height, angle, sag: 0.0, light: self.light.unwrap_or_default() };
        let line = Line { start: line.point(0.0, (above - below) / 2.0 * height), ..line };
        Ok(Written { line, text: self.text.clone(), extents: numbers.as_chunks().0.to_vec() })
    }
}

/// A folder of images, and a `boxes.csv` with `image`, `x`, `y`, `width`, `height` and `text` for each line in them.
#[derive(Clone, Debug)]
pub struct LabelledFolder {
    /// Each image's path with its lines.
    pub images: Vec<(PathBuf, Vec<Written>)>,
}

impl LabelledFolder {
    /// Reads the labels.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(LABELS);
        let help = "give it the columns image, x, y, width, height and text; `schuss ocr pages` makes an example";
        let bytes = std::fs::read(&path).map_err(|cause| Error::file("read", &path, &cause).with_help(help))?;
        let unreadable = |cause: csv::Error| Error::data(cause.to_string()).within(path.display()).with_help(help);
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::Headers).from_reader(&bytes[..]);
        let (header, mut images) = (reader.headers().map_err(unreadable)?.clone(), BTreeMap::<_, Vec<_>>::new());
        for record in reader.records() {
            let record = record.map_err(unreadable)?;
            let label: Label = record.deserialize(Some(&header)).map_err(unreadable)?;
            let place = format!("{}, line {}", path.display(), record.position().map_or(0, csv::Position::line));
            let written = label.written().map_err(|fault| Error::data(fault).within(place))?;
            images.entry(folder.join(&label.image)).or_default().push(written);
        }
        if images.is_empty() {
            return Err(Error::data("there are no rows").within(path.display()).with_help(help));
        }
        Ok(Self { images: images.into_iter().collect() })
    }

    /// Writes `count` scenes into a folder that holds no labels yet. `draw` gives each one's name and content.
    pub fn create(
        folder: &Path,
        count: usize,
        run: &Run,
        draw: impl Fn(usize) -> (String, Scene) + Sync,
    ) -> Result<()> {
        if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::usage(format!("{} is not empty", folder.display())).with_help("name a new folder"));
        }
        make_folder(folder)?;
        let labels = run.try_map(0..count, |number| {
            let (name, scene) = draw(number);
            StagedFile::holding(&folder.join(&name), &Image::from(&scene.picture).to_png()?)?.commit()?;
            Ok(scene.lines.iter().map(|written| Label::new(&name, written)).collect::<Vec<_>>())
        })?;
        let mut table = csv::Writer::from_writer(Vec::new());
        labels.iter().flatten().try_for_each(|label| table.serialize(label)).expect("a label is a row of plain cells");
        StagedFile::holding(&folder.join(LABELS), &table.into_inner().expect("memory takes any bytes"))?.commit()
    }
}

/// The F1 of the words in each text against those of its true lines, pooled. Letter case and order do not count, and
/// punctuation does.
pub fn word_f1<'a>(images: impl IntoIterator<Item = (String, &'a [Written])>) -> f64 {
    let (mut shared, mut all) = (0, 0);
    for (text, truth) in images {
        let mut counts = HashMap::<String, [usize; 2]>::new();
        for (side, text) in [(0, &text)].into_iter().chain(truth.iter().map(|written| (1, &written.text))) {
            text.split_whitespace().for_each(|word| counts.entry(word.to_uppercase()).or_default()[side] += 1);
        }
        counts.values().for_each(|[read, written]| (shared, all) = (shared + read.min(written), all + read + written));
    }
    if all == 0 { 1.0 } else { 2.0 * shared as f64 / all as f64 }
}
