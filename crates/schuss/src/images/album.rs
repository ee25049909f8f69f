//! A folder of classes, as a table of names and a matrix of pixels.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schuss_core::summary::{Finding, FindingKind, count};
use schuss_core::{Error, Matrix, Memory, Result, Run, Task};
use schuss_table::{Column, Table};
use schuss_vision::{Image, Plane};
use schuss_workflow::Dataset;
use schuss_workflow::diagnose::{agreeing, listed};

use super::files::listing;

pub(super) const CLASS: &str = "class";
const FILE: &str = "file";
const LOOK: &str = "look";

/// The height, width and channels to which images are brought.
pub(super) type Shape = [usize; 3];

/// An image as a row of a matrix.
pub(super) fn pixels(image: &Image, [height, width, channels]: Shape) -> Vec<f32> {
    let planes = if channels == 1 { vec![image.grey()] } else { image.colours().into() };
    planes.iter().flat_map(|plane| plane.resized(width, height).values().to_vec()).collect()
}

/// The images of a folder with one subfolder for each class.
pub(super) struct Album {
    pub shape: Shape,
    /// Each image's path within the folder, and its class.
    pub files: Vec<(String, String)>,
    pub pixels: Matrix<'static>,
    pub findings: Vec<Finding>,
}

impl Album {
    /// Reads the folder. `shape` is told the images' paths and chooses their shape.
    pub fn open(
        folder: &Path,
        budget: Memory,
        run: &Run,
        shape: impl FnOnce(&[PathBuf]) -> Result<Shape>,
    ) -> Result<Self> {
        let (images, others) = listing(folder)?;
        let within = |path: &Path| {
            Vec::from_iter(
                path.strip_prefix(folder).unwrap_or(path).iter().map(|part| part.to_string_lossy().into_owned()),
            )
        };
        let (paths, loose): (Vec<_>, Vec<_>) = images.into_iter().partition(|path| within(path).len() > 1);
        if paths.is_empty() {
            return Err(Error::data(format!("{} has images, but no subfolder with any", folder.display()))
                .with_help("put the images of each class in a subfolder with its name"));
        }
        let shape = shape(&paths)?;
        let columns: usize = shape.iter().product();
        // The pixels are copied for each fold and each point of the learning curve.
        let needed = 4 * size_of::<f32>() * columns * paths.len();
        if needed > budget.bytes() {
            let message = format!(
                "{} images of {} × {} pixels would take about {}",
                count(paths.len()),
                shape[1],
                shape[0],
                Memory::mebibytes(needed.div_ceil(1 << 20))
            );
            return Err(Error::data(message)
                .within(folder.display())
                .with_help("allow that with --memory, or use a smaller --set side=N"));
        }

        let read = run.map(&paths, |path| run.check().and_then(|()| Ok(pixels(&Image::open(path)?, shape))));
        run.check()?;
        let (mut files, mut values, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for (path, read) in paths.iter().zip(read) {
            match read {
                Ok(pixels) => {
                    values.extend(pixels);
                    files.push((within(path).join("/"), within(path).swap_remove(0)));
                }
                Err(fault) => faults.push(fault),
            }
        }
        if files.is_empty() {
            return Err(faults.swap_remove(0));
        }
        let left_out = |paths: &[PathBuf], why: &str| {
            let names = Vec::from_iter(paths.iter().map(|path| within(path).join("/")));
            let message = format!(
                "{} {} left out, for {why}: {}.",
                count(names.len()),
                agreeing(names.len(), "file was", "files were"),
                listed(&names)
            );
            (!names.is_empty()).then(|| Finding::note(FindingKind::Reading, message))
        };
        let damaged = faults.first().map(|first| {
            let were = agreeing(faults.len(), "image was left out", "images were left out. The first");
            Finding::problem(FindingKind::Reading, format!("{} {were}: {}.", count(faults.len()), first.message()))
        });
        let findings = [
            damaged,
            left_out(&loose, "lying in no class's subfolder"),
            left_out(&others, "being neither PNG nor JPEG"),
        ];
        Ok(Self {
            shape,
            pixels: Matrix::new(files.len(), columns, values)?,
            files,
            findings: findings.into_iter().flatten().collect(),
        })
    }

    /// A table with a row for each image, on the line of its number plus 2.
    pub fn table(&self, folder: &Path) -> Result<Table> {
        let (hasher, mut buffer) = (foldhash::fast::FixedState::default(), Vec::new());
        let look = |row: usize| {
            let bits = self.pixels.dense_block::<f32>(row..row + 1, &mut buffer).iter().map(|shade| shade.to_bits());
            hasher.hash_one(Vec::from_iter(bits)).to_string()
        };
        let looks = Vec::from_iter((0..self.files.len()).map(look));
        let columns = vec![
            Column::texts(FILE, self.files.iter().map(|(file, _)| file.as_str())),
            Column::categories(LOOK, looks.iter().map(String::as_str)),
            Column::categories(CLASS, self.files.iter().map(|(_, class)| class.as_str())),
        ];
        Table::new(&folder.display().to_string(), columns)
    }

    /// Which images each row of a dataset of the [`table`](Self::table) stands for.
    pub fn rows_of(data: &Dataset) -> Vec<usize> {
        data.features().lines().iter().map(|line| line - 2).collect()
    }

    /// The classes of a table's images, with copies of an image grouped. They are those of `like`, if it is given.
    pub fn dataset(table: &Table, like: Option<&Dataset>) -> Result<(Dataset, Vec<Finding>)> {
        let (data, findings) = match like.and_then(Dataset::outcome) {
            Some(outcome) => Dataset::with_outcome(table, Arc::clone(outcome))?,
            None => Dataset::new(table, CLASS, Some(Task::Classification))?,
        };
        Ok((data.grouped_by(table, LOOK)?, findings))
    }

    /// The rows of `table` that look exactly like an earlier one, or like one of `earlier`.
    pub fn copies(table: &Table, earlier: Option<&Table>) -> Result<Vec<usize>> {
        let looks = |table: &Table| {
            table.column(LOOK).map(|column| Vec::from_iter((0..column.len()).map(|row| column.text(row))))
        };
        let mut seen: foldhash::HashSet<String> = earlier.map(looks).transpose()?.into_iter().flatten().collect();
        let is_copy = |(_, look): &(usize, String)| {
            if earlier.is_some() { seen.contains(look) } else { !seen.insert(look.clone()) }
        };
        Ok(looks(table)?.into_iter().enumerate().filter(is_copy).map(|(row, _)| row).collect())
    }

    /// An image as the model sees it.
    pub fn png(&self, row: usize) -> Result<Vec<u8>> {
        let [height, width, channels] = self.shape;
        let planes = (0..channels).map(|channel| {
            Plane::from_fn(width, height, |x, y| {
                self.pixels.get(row, (channel * height + y as usize) * width + x as usize) as f32
            })
        });
        // This bounds the size of the report.
        let shrunk = |side: usize| (side * 80 / height.max(width).max(80)).max(1);
        let planes = Vec::from_iter(planes.map(|plane| plane.resized(shrunk(width), shrunk(height))));
        let bytes = (0..planes[0].values().len())
            .flat_map(|at| planes.iter().map(move |plane| (plane.values()[at] * 255.0).round() as u8));
        Image::from_pixels(shrunk(width), shrunk(height), bytes.collect())?.to_png()
    }
}

/// The usual shape of some of the images, shrunk until no side is longer than `side`; in colour if any of them is.
pub(super) fn usual_shape(paths: &[PathBuf], side: usize, run: &Run) -> Result<Shape> {
    let sample = run.map(paths.iter().step_by(paths.len().div_ceil(200)), |path| {
        let image = Image::open(path)?;
        let is_coloured =
            image.pixels().iter().any(|&[red, green, blue]| red.abs_diff(green).max(green.abs_diff(blue)) > 6);
        Ok(([image.height(), image.width()], is_coloured))
    });
    let seen = Vec::from_iter(sample.iter().flatten());
    if seen.is_empty() {
        return sample[0].clone().map(|_| Shape::default());
    }
    let [height, width] = [0, 1].map(|axis| {
        let mut sides = Vec::from_iter(seen.iter().map(|(sides, _)| sides[axis]));
        *sides.select_nth_unstable(seen.len() / 2).1
    });
    let shrunk = |length: usize| (length * side).div_ceil(height.max(width).max(side));
    Ok([shrunk(height), shrunk(width), if seen.iter().any(|(_, is_coloured)| *is_coloured) { 3 } else { 1 }])
}
