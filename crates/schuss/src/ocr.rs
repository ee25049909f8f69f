//! Photo OCR: finding and reading text in photographs and scans.
//!
//! ```no_run
//! use schuss::ocr::{Method, Reader};
//! use schuss::vision::Image;
//!
//! let reading = Reader::built_in().read(&Image::open("photo.jpg")?, Method::Lines, &schuss::Run::new())?;
//! for word in &reading.words {
//!     println!("{} at {}, {}", word.text, word.x, word.y);
//! }
//! # Ok::<(), schuss::Error>(())
//! ```

use std::path::PathBuf;

use schuss_core::summary::{Ceiling, PageScore, ReaderSummary, StageLosses};
use schuss_core::{Result, Run};
pub use schuss_ocr::*;
use schuss_vision::Image;
use schuss_workflow::ceiling::Stages;

type Labelled = (PathBuf, Vec<Written>);

/// The ceiling analysis of a reader on a labelled folder, by word F1.
///
/// Segmentation is a stage of its own only with [`Method::Characters`], and only if every line has its characters' places.
pub fn ceiling(reader: &Reader, folder: &LabelledFolder, method: Method, run: &Run) -> Result<Ceiling> {
    let opened = |(path, _): &Labelled| Ok(Pyramid::new(Image::open(path)?.grey()));
    let found = Stages::first(
        "detection",
        |case| opened(case).and_then(|pyramid| Ok((reader.detect(&pyramid, run)?, pyramid))),
        |case| Ok((case.1.iter().map(|written| (written.line, 1.0)).collect(), opened(case)?)),
    );
    let words = |lines: Vec<ReadLine>, pyramid: &Pyramid| {
        Ok(Vec::from_iter(Reading::gather(lines, pyramid.picture()).words.into_iter().map(|word| word.text)))
    };
    let true_words = |case: &Labelled| Ok(Vec::from_iter(case.1.iter().map(|written| written.text.clone())));
    let knows_cuts = folder.images.iter().flat_map(|case| &case.1).all(|written| !written.extents.is_empty());

    let stages = if method == Method::Characters && knows_cuts {
        let cut = |_: &Labelled, (lines, pyramid): (Vec<(Line, f32)>, Pyramid)| {
            Ok((
                Vec::from_iter(lines.into_iter().map(|(line, chance)| (line, chance, reader.segment(&pyramid, &line)))),
                pyramid,
            ))
        };
        let true_cuts = |case: &Labelled| {
            Ok((case.1.iter().map(|written| (written.line, 1.0, written.pieces())).collect(), opened(case)?))
        };
        let recognise = |_: &Labelled, (lines, pyramid): (Vec<(Line, f32, Vec<Piece>)>, Pyramid)| {
            let read = |(line, chance, pieces): (_, _, Vec<_>)| ReadLine {
                line,
                chance,
                characters: reader.recognise(&pyramid, &line, &pieces),
            };
            words(lines.into_iter().map(read).collect(), &pyramid)
        };
        found.then("segmentation", cut, true_cuts).then("recognition", recognise, true_words)
    } else {
        let read = |_: &Labelled, (lines, pyramid): (Vec<(Line, f32)>, Pyramid)| {
            words(
                lines.iter().map(|(line, chance)| reader.read_line(&pyramid, line, *chance, method)).collect(),
                &pyramid,
            )
        };
        found.then("reading", read, true_words)
    };
    stages.ceiling(&folder.images, "word F1", run, |outputs| {
        Ok(word_f1(outputs.iter().zip(&folder.images).map(|(read, case)| (read.join(" "), &case.1[..]))))
    })
}

/// What there is to say of a reader that `training` made. It is tested on new pages from `test`, or else from the
/// training's own studio.
pub fn summary(reader: &Reader, training: &Training<'_>, test: Option<&Studio>, run: &Run) -> Result<ReaderSummary> {
    const PAGES: u64 = 20;
    run.progress("testing", 0, 1);
    let score = |kind: PageKind| {
        let scenes =
            run.map(0..PAGES, |number| test.unwrap_or(training.studio).page(kind, &mut run.part(number).rng(0)));
        let by = |method| {
            let read = run.try_map(&scenes, |scene| {
                Ok((reader.read_plane(scene.picture.clone(), method, run)?.text(), &scene.lines[..]))
            });
            read.map(word_f1)
        };
        Ok(PageScore { pages: kind.name().to_owned(), lines: by(Method::Lines)?, characters: by(Method::Characters)? })
    };
    let losses = |stage: Stage| StageLosses {
        stage: stage.name().to_owned(),
        weights: reader.network(stage).parameters().len(),
        losses: reader.losses(stage).to_vec(),
    };
    Ok(ReaderSummary {
        fonts: training.studio.fonts().count(),
        crops: training.crops.count(),
        stages: Stage::ALL.into_iter().filter(|stage| training.stages.contains(stage)).map(losses).collect(),
        test: PageKind::ALL.into_iter().map(score).collect::<Result<_>>()?,
        test_fonts: test.is_some(),
    })
}
