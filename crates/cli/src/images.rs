//! `fit`, `predict`, `evaluate` and `inspect` for classes of images.

use std::path::Path;

use schuss::auto::Family;
use schuss::images::{FitImages, FittedImages, ImageModel, image_files, is_image_folder};
use schuss::report::printable;
use schuss::summary::{Evaluation, count};
use schuss::table::read::ReadOptions;
use schuss::vision::Image;
use schuss::{Error, FORMAT_VERSION, Result, Run, Task};
use serde_json::{Value, json};

use crate::console::Console;
use crate::evaluate::Evaluate;
use crate::fit::Fit;
use crate::input::{Input, Reading};
use crate::learning::Destination;
use crate::paths;
use crate::predict::Predict;
use crate::sheet::{Cell, Sheet};

/// Fails if any option was given that only a table can use, or if one of `others` is so marked.
fn refuse_options(reading: &Reading, others: &[(&str, bool)]) -> Result<()> {
    let reads_table = ReadOptions { memory: None, ..reading.options() } != ReadOptions::default();
    match others.iter().chain([&("an option for reading a table", reads_table)]).find(|(_, given)| *given) {
        Some((option, _)) => Err(Error::usage(format!("{option} does not apply to images"))),
        None => Ok(()),
    }
}

fn one_folder(input: &Input) -> Result<&Path> {
    match &input.paths[..] {
        [folder] if folder.is_dir() => Ok(folder),
        _ => Err(Error::usage("give one folder of images, with a subfolder for each class")),
    }
}

/// `schuss fit` without a target.
pub fn fit(args: &Fit, console: &Console) -> Result<()> {
    if !is_image_folder(args.input.first()) {
        let inspect = paths::command(["inspect", &args.input.first().to_string_lossy()]);
        return Err(Error::usage("--target COL is required, to name the column to predict")
            .with_help(format!("`{inspect}` lists the columns. Only a folder of PNG or JPEG images needs none")));
    }
    let others = [
        ("that --model", !matches!(args.model, Family::Auto | Family::Network)),
        ("--task regression", args.task == Some(Task::Regression)),
        ("--time", args.time.is_some()),
        ("--group", args.group.is_some()),
        ("--weight", args.weight.is_some()),
    ];
    refuse_options(&args.reading, &others)?;
    let folder = one_folder(&args.input)?;
    let destination = Destination::checked(args.out.as_deref(), folder, &[])?;
    let options = FitImages {
        settings: args.set.clone(),
        effort: args.effort,
        metric: args.metric,
        memory: args.reading.options().memory,
    };
    let FittedImages { model, summary } = options.fit(folder, args.test.as_deref(), &console.run())?;
    destination.deliver(&model.to_archive(), &summary, Some(destination.command(&["predict"], &["new.png"])), console)
}

pub fn predict(model: &ImageModel, args: &Predict, console: &Console) -> Result<()> {
    refuse_options(&args.reading, &[("--keep", !args.keep.is_empty()), ("--explain", args.explain)])?;
    let (files, run) = (image_files(&args.input.paths)?, console.run());
    let chances = model.classes().iter().map(|class| format!("p_{class}"));
    let header = Vec::from_iter(["image", "prediction"].map(str::to_owned).into_iter().chain(chances));
    let mut sheet = Sheet::new(args.out.as_deref(), files.iter().chain([&args.model]), &header, console)?;
    console.stage("predicting");
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for (file, result) in files.iter().zip(run.map(&files, |file| model.classify(&Image::open(file)?, &run))) {
        match result {
            Ok(predictions) => rows.push((file.to_string_lossy(), predictions)),
            Err(error) => failures.push(error),
        }
    }
    if rows.is_empty() {
        return conclude(failures, files.len(), console);
    }
    let cells = rows.iter().map(|(file, predictions)| {
        let texts = [file, model.classes()[predictions.class(0)].as_str()].map(Cell::Text);
        texts.into_iter().chain(predictions.row(0).iter().copied().map(Cell::Number))
    });
    console.clear_progress();
    sheet.add(sheet.format().lines(cells))?;
    sheet.finish()?;
    conclude(failures, files.len(), console)
}

/// Reports the images that could not be read, after the others have been.
pub fn conclude(mut failures: Vec<Error>, images: usize, console: &Console) -> Result<()> {
    if images == 1 || failures.is_empty() {
        return failures.pop().map_or(Ok(()), Err);
    }
    failures.iter().for_each(|failure| console.error(failure));
    Err(Error::data(format!("{} of the {} images could not be read", count(failures.len()), count(images))))
}

pub fn evaluate(model: &ImageModel, args: &Evaluate, run: &Run) -> Result<Evaluation> {
    refuse_options(&args.reading, &[])?;
    model.evaluate(one_folder(&args.input)?, args.reading.options().budget(), run)
}

pub fn inspect(model: &ImageModel, path: &Path) -> (String, Value) {
    let ([height, width, channels], weights) = (model.network().shape(), model.network().network().parameters().len());
    let colour = if channels == 1 { "grey" } else { "colour" };
    let lines = [
        format!("{}: a classifier of images (format {FORMAT_VERSION})", path.display()),
        format!(
            "Model: a convolutional network of {} weights, on {width} × {height} pixels in {colour}",
            count(weights)
        ),
        format!("Classes: {}", model.classes().join(", ")),
    ];
    let value = json!({
        "type": "model",
        "format": FORMAT_VERSION,
        "kind": ImageModel::KIND,
        "classes": model.classes(),
        "height": height,
        "width": width,
        "channels": channels,
        "weights": weights,
    });
    (lines.map(|line| printable(&line).into_owned()).join("\n"), value)
}
