//! `schuss ocr`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use schuss::images::image_files;
use schuss::ocr::{
    self, Crops, Fonts, LabelledFolder, Method, PageKind, Reader, Reading, Stage, Studio, Training, Words,
};
use schuss::report::{ceiling_table, printable};
use schuss::summary::count;
use schuss::vision::Image;
use schuss::{Error, FORMAT_VERSION, Result, Run, StagedFile, make_folder, plot};
use serde_json::{Value, json};

use crate::args::one_of;
use crate::console::Console;
use crate::learning::Destination;
use crate::paths;

/// What `--from` takes for the reader that comes with schuss.
const BUILT_IN: &str = "built-in";

#[derive(Subcommand)]
pub enum Ocr {
    /// Print the text of photographs and scans
    #[command(after_help = "Examples:\n  schuss ocr read photo.jpg\n  schuss ocr read scans --json --draw boxes")]
    Read(Read),
    /// Train a reader on text that is drawn from fonts
    #[command(
        after_help = "Examples:\n  schuss ocr train /usr/share/fonts\n  schuss ocr train /usr/share/fonts --from built-in --crops labelled --stage reading --length 0.05"
    )]
    Train(Train),
    /// Measure what each stage of the reader could gain, on a labelled folder
    #[command(after_help = "Example:\n  schuss ocr ceiling pages --method characters --plot ceiling.png")]
    Ceiling(Ceiling),
    /// Generate a labelled folder
    #[command(after_help = "Example:\n  schuss ocr pages /usr/share/fonts --out pages")]
    Pages(Pages),
}

#[derive(Args)]
struct Using {
    /// A reader from `schuss ocr train` [default: the built-in one]
    #[arg(long, value_name = "PATH.schuss")]
    model: Option<PathBuf>,
    /// Read whole lines, or cut them into characters as the course does
    #[arg(long, default_value = "lines", value_parser = one_of(Method::ALL, Method::name))]
    method: Method,
}

#[derive(Args)]
pub struct Read {
    /// PNG or JPEG files, or folders of them; - for standard input
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    /// Write copies with the words' boxes drawn into this folder, as NAME.boxes.png
    #[arg(long, value_name = "FOLDER")]
    draw: Option<PathBuf>,
    #[command(flatten)]
    using: Using,
}

#[derive(Args)]
struct Drawing {
    /// A folder of TrueType or OpenType fonts
    fonts: PathBuf,
    /// A text file of words to draw [default: made-up words]
    #[arg(long, value_name = "FILE")]
    words: Option<PathBuf>,
}

#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    drawing: Drawing,
    /// Where to save the reader; its report goes beside it as .html
    #[arg(long, short, value_name = "PATH.schuss", default_value = "reader.schuss")]
    out: PathBuf,
    /// A labelled folder, whose lines are added to the drawn ones
    #[arg(long, value_name = "FOLDER")]
    crops: Option<PathBuf>,
    /// How long to train, as a share of the built-in reader's training
    #[arg(long, value_name = "SHARE", default_value_t = 1.0)]
    length: f64,
    /// Go on from this reader, or from "built-in", instead of from random weights
    #[arg(long, value_name = "PATH.schuss")]
    from: Option<PathBuf>,
    /// Train only this stage, and keep the others
    #[arg(long, requires = "from", value_parser = one_of(Stage::ALL, Stage::name))]
    stage: Vec<Stage>,
    /// Test on pages in the fonts of this folder [default: those of training]
    #[arg(long, value_name = "FOLDER")]
    test_fonts: Option<PathBuf>,
}

#[derive(Args)]
pub struct Ceiling {
    /// Images, and a boxes.csv with image, x, y, width, height and text for each line in them
    folder: PathBuf,
    /// Also draw the result, as .png or .svg
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    using: Using,
}

#[derive(Args)]
pub struct Pages {
    #[command(flatten)]
    drawing: Drawing,
    /// The new folder
    #[arg(long, short, value_name = "FOLDER")]
    out: PathBuf,
    /// The number of images
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    count: u32,
    /// Clean prose, worn slips, or signs in a street [default: each in turn]
    #[arg(long, value_parser = one_of(PageKind::ALL, PageKind::name))]
    kind: Vec<PageKind>,
}

pub fn run(command: &Ocr, console: &Console) -> Result<()> {
    match command {
        Ocr::Read(args) => read(args, console),
        Ocr::Train(args) => train(args, console),
        Ocr::Ceiling(args) => ceiling(args, console),
        Ocr::Pages(args) => pages(args, console),
    }
}

fn reader(path: Option<&Path>) -> Result<Cow<'static, Reader>> {
    path.filter(|path| *path != BUILT_IN)
        .map_or_else(|| Ok(Cow::Borrowed(Reader::built_in())), |path| Reader::load(path).map(Cow::Owned))
}

impl Drawing {
    fn studio(&self, fonts: &Path, run: &Run) -> Result<Studio> {
        let text = self
            .words
            .iter()
            .map(|path| std::fs::read_to_string(path).map_err(|cause| Error::file("read", path, &cause)));
        Ok(Studio::new(Fonts::open(fonts, run)?, Words::new(&text.collect::<Result<String>>()?), run))
    }
}

fn read(args: &Read, console: &Console) -> Result<()> {
    let (reader, run, files) = (reader(args.using.model.as_deref())?, console.run(), image_files(&args.images)?);
    let copies = args.draw.as_deref().map(|folder| copy_paths(folder, &files)).transpose()?;
    let read_one = |number: usize| -> Result<Reading> {
        let image = Image::open(if files[number] == *"-" { Path::new("/dev/stdin") } else { &files[number] })?;
        let reading = reader.read(&image, args.using.method, &run)?;
        if let Some(copies) = &copies {
            StagedFile::holding(&copies[number], &reading.draw_on(&image).to_png()?)?.commit()?;
        }
        Ok(reading)
    };
    let (mut entries, mut failures) = (Vec::new(), Vec::new());
    // A few at a time, since each holds its image in memory.
    for batch in Vec::from_iter(0..files.len()).chunks(run.threads().min(4)) {
        run.progress("reading", batch[0], files.len());
        for (&number, reading) in batch.iter().zip(run.map(batch.iter().copied(), read_one)) {
            let path = files[number].to_string_lossy();
            match reading {
                Ok(reading) if console.options.json => entries.push(json!({"path": path, "words": reading.words})),
                Ok(reading) if files.len() > 1 => {
                    let gap = if number > 0 { "\n" } else { "" };
                    console.print(&format!("{gap}==> {} <==\n{}", printable(&path), reading.text()))?;
                }
                Ok(reading) if reading.words.is_empty() => {}
                Ok(reading) => console.print(&reading.text())?,
                Err(error) => {
                    entries.push(json!({"path": path, "words": [], "error": error.message()}));
                    failures.push(error);
                }
            }
        }
    }
    if console.options.json {
        console.print_json(&json!({"images": entries}))?;
    }
    crate::images::conclude(failures, files.len(), console)
}

/// A path in `folder` for each file's copy. Files of one name get numbers.
fn copy_paths(folder: &Path, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    make_folder(folder)?;
    let mut taken = std::collections::HashSet::new();
    let copy = |file: &PathBuf| {
        let stem = file.file_stem().filter(|stem| *stem != "-").unwrap_or("image".as_ref()).to_string_lossy();
        let mut names = [format!("{stem}.boxes.png")]
            .into_iter()
            .chain((2_usize..).map(|number| format!("{stem}.{number}.boxes.png")));
        folder.join(names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default())
    };
    let copies = Vec::from_iter(files.iter().map(copy));
    let inputs: std::collections::HashSet<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
    match copies.iter().find(|copy| copy.canonicalize().is_ok_and(|copy| inputs.contains(&copy))) {
        Some(copy) => {
            Err(Error::data(format!("{} is an input, and would be lost if it were an output too", copy.display()))
                .with_help("give --draw another folder"))
        }
        None => Ok(copies),
    }
}

fn train(args: &Train, console: &Console) -> Result<()> {
    let inputs = Vec::from_iter(args.from.iter().filter(|path| *path != BUILT_IN).chain(&args.drawing.words));
    let (destination, run) = (Destination::checked(Some(&args.out), Path::new("reader"), &inputs)?, console.run());
    console.stage("reading fonts");
    let start = args.from.as_deref().map(|path| reader(Some(path))).transpose()?;
    let studio = args.drawing.studio(&args.drawing.fonts, &run)?;
    let test = args.test_fonts.as_deref().map(|fonts| args.drawing.studio(fonts, &run.part(0))).transpose()?;
    let crops = args.crops.as_deref().map(|folder| Crops::cut(&LabelledFolder::open(folder)?, &run)).transpose()?;
    let stages = if args.stage.is_empty() { &Stage::ALL[..] } else { &args.stage };
    if crops.is_some() && !stages.contains(&Stage::Reading) {
        return Err(Error::usage("only the reading stage learns from --crops").with_help("add --stage reading"));
    }
    let training = Training {
        studio: &studio,
        crops: &crops.unwrap_or_default(),
        length: args.length,
        start: start.as_deref(),
        stages,
    };
    let reader = training.train(&run)?;
    let summary = ocr::summary(&reader, &training, test.as_ref(), &run)?;
    let next = destination.command(&["ocr", "read", "photo.jpg", "--model"], &[]);
    destination.deliver(&reader.to_archive(), &summary, Some(next), console)
}

fn ceiling(args: &Ceiling, console: &Console) -> Result<()> {
    let (reader, folder) = (reader(args.using.model.as_deref())?, LabelledFolder::open(&args.folder)?);
    args.plot.iter().try_for_each(|plot| paths::check_output(plot, folder.images.iter().map(|(path, _)| path)))?;
    let ceiling = ocr::ceiling(&reader, &folder, args.using.method, &console.run())?;
    console.answer(&ceiling, || ceiling_table(&ceiling))?;
    args.plot.iter().try_for_each(|path| plot::ceiling(&ceiling).save(path))
}

fn pages(args: &Pages, console: &Console) -> Result<()> {
    console.stage("drawing");
    // Another stream than training's, so that the grounds are new under the same seed.
    let run = console.run().part(1);
    let studio = args.drawing.studio(&args.drawing.fonts, &run)?;
    let kinds = if args.kind.is_empty() { &PageKind::ALL[..] } else { &args.kind };
    LabelledFolder::create(&args.out, args.count as usize, &run, |number| {
        let kind = kinds[number % kinds.len()];
        (format!("{}_{:04}.png", kind.name(), number + 1), studio.page(kind, &mut run.part(number as u64).rng(0)))
    })?;
    let folder = args.out.to_string_lossy();
    let next = paths::command(["ocr", "ceiling", &folder]);
    let text = || format!("Saved the images and their boxes.csv. Next: {}", printable(&next));
    console.announce(&json!({"images": args.count, "out": folder}), text)
}

/// What `schuss inspect` says of a reader.
pub fn inspect(reader: &Reader, path: &Path) -> (String, Value) {
    let weights = Stage::ALL.map(|stage| (stage.name(), reader.network(stage).parameters().len()));
    let stages = weights.map(|(stage, weights)| format!("{stage} ({} weights)", count(weights))).join(", ");
    let heading = format!("{}: a reader of text (format {FORMAT_VERSION})", path.display());
    let weights = serde_json::Map::from_iter(weights.map(|(stage, weights)| (stage.to_owned(), json!(weights))));
    (
        format!("{}\nNetworks: {stages}\nAlphabet:{}", printable(&heading), ocr::ALPHABET),
        json!({"type": "model", "format": FORMAT_VERSION, "kind": Reader::KIND, "weights": weights, "alphabet": ocr::ALPHABET}),
    )
}
