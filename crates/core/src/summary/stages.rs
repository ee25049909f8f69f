//! What is found out about a pipeline of stages.

use serde::Serialize;

/// What each stage of a pipeline could gain, if it were perfect.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ceiling {
    /// The name of the end-to-end score.
    pub metric: String,
    /// That score as the pipeline is.
    pub score: f64,
    /// The stages in order.
    pub stages: Vec<StageCeiling>,
}

/// One row of a [`Ceiling`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StageCeiling {
    /// The stage's name.
    pub stage: String,
    /// The end-to-end score when this stage and all before it give the truth.
    pub score: f64,
    /// How much better that is than with only the earlier ones perfect.
    pub gain: f64,
}

impl Ceiling {
    /// The analysis of these scores. Whether a score should rise or fall is told from the perfect pipeline's.
    pub fn new(metric: &str, score: f64, perfected: impl IntoIterator<Item = (String, f64)>) -> Self {
        let perfected: Vec<_> = perfected.into_iter().collect();
        let (falls, mut before) = (perfected.last().is_some_and(|last| last.1 < score), score);
        let row = |(stage, score): (String, f64)| {
            let before = std::mem::replace(&mut before, score);
            StageCeiling { stage, score, gain: if falls { before - score } else { score - before } }
        };
        Self { metric: metric.to_owned(), score, stages: perfected.into_iter().map(row).collect() }
    }

    /// The stage that could gain most, if any could gain.
    pub fn most_promising(&self) -> Option<&StageCeiling> {
        self.stages
            .iter()
            .filter(|stage| stage.gain > 0.0)
            .reduce(|best, next| if next.gain > best.gain { next } else { best })
    }
}

/// What `schuss ocr train` reports.
#[derive(Clone, Debug, Serialize)]
pub struct ReaderSummary {
    /// The number of fonts that it learnt from.
    pub fonts: usize,
    /// The number of real lines that it learnt from.
    pub crops: usize,
    /// The networks that were trained.
    pub stages: Vec<StageLosses>,
    /// Scores on new generated pages.
    pub test: Vec<PageScore>,
    /// Whether those pages have fonts of their own.
    pub test_fonts: bool,
}

/// How one network's training went.
#[derive(Clone, Debug, Serialize)]
pub struct StageLosses {
    /// The stage's name.
    pub stage: String,
    /// Its number of weights.
    pub weights: usize,
    /// The mean loss of examples not yet learnt from, over equal stretches of the training.
    pub losses: Vec<f64>,
}

/// How well one kind of generated page is read.
#[derive(Clone, Debug, Serialize)]
pub struct PageScore {
    /// The kind of page.
    pub pages: String,
    /// The word F1 when whole lines are read.
    pub lines: f64,
    /// The word F1 when lines are cut into characters.
    pub characters: f64,
}
