//! All of `schuss separate`: independent sources from recordings of their mixtures.

use std::path::{Path, PathBuf};

use schuss_core::summary::{Channel, Finding, FindingKind, Source, Unmixing, count, percent};
use schuss_core::{Error, Event, Learner, Matrix, Model, Order, Output, Result, Rows, Run, StagedFile, make_folder};
use schuss_learn::decompose::{FastIca, Pca, Projection};
use schuss_workflow::diagnose::{agreeing, listed};

use super::signals::{Lags, clipped_share, outline, peak, variance};
use crate::audio::{Recording, SampleFormat};

const MOST_CHANNELS: usize = 256;
const LEAST_SAMPLES_PER_CHANNEL: usize = 10;
const MOST_STEPS: usize = 500;
/// The greatest sample of a source, which leaves room for the overshoot of a player's filter.
const PEAK: f64 = 0.9;

/// Separates sounds that several microphones heard at once, each at its own loudness.
///
/// ```no_run
/// use schuss::audio::Recording;
/// use schuss::discover::Separate;
///
/// let mixes = [Recording::read("left.wav")?, Recording::read("right.wav")?];
/// Separate::new().fit(&mixes)?.save_sources("voices")?;
/// # Ok::<(), schuss::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Separate {
    /// The number of sources; with none, as many as there are independent channels.
    pub sources: Option<usize>,
}

/// Separated sources, with the model that gives them and what was found out on the way.
#[derive(Clone, Debug)]
pub struct Separation {
    /// One channel for each source, named as its file is, and scaled so that it does not clip.
    pub sources: Vec<Recording>,
    /// From a sample of each channel to one of each source, at variance 1.
    pub model: Projection,
    /// What the command reports.
    pub summary: Unmixing,
    /// The recordings' files, which must not be written over.
    inputs: Vec<PathBuf>,
}

impl Separate {
    /// Looks for as many sources as there are independent channels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks for this many sources.
    #[must_use]
    pub fn sources(self, sources: usize) -> Self {
        Self { sources: Some(sources) }
    }

    /// Does the job on every core with seed 0.
    pub fn fit(&self, recordings: &[Recording]) -> Result<Separation> {
        self.fit_with(recordings, &Run::new())
    }

    /// Does the job with the given threads, seed and sink.
    pub fn fit_with(&self, recordings: &[Recording], run: &Run) -> Result<Separation> {
        let mixture = Mixture::of(recordings)?;
        let (independent, shortage) = mixture.independent_channels(run)?;
        let (channels, sources) = (mixture.names.len(), self.sources.unwrap_or(independent));
        if independent < sources.max(2) {
            let needed = format!("separating {} sources takes as many channels that differ", sources.max(2));
            let cause = shortage.unwrap_or_else(|| format!("there are {channels} channels"));
            return Err(
                Error::data(format!("{cause}, but {needed}")).with_help("record with microphones in different places")
            );
        }
        // A failure to converge becomes a finding, which can say more about its cause.
        let outer = run.clone();
        let quiet = run.clone().with_sink(move |event| {
            if let Event::Progress { stage, done, total } = event {
                outer.progress(stage, done, total);
            }
        });
        let ica = FastIca::new().components(sources).max_iterations(MOST_STEPS).tolerance(1e-9);
        let mut separation = mixture.separated(ica.fit_with(&mixture.rows, &quiet)?, run)?;
        let findings = &mut separation.summary.findings;
        if separation.summary.iterations == MOST_STEPS && findings.is_empty() {
            let message = format!(
                "The search did not settle in {MOST_STEPS} steps, so some sources may still be mixed. Try fewer with --sources."
            );
            findings.push(Finding::problem(FindingKind::Unseparated, message));
        }
        findings.extend(shortage.map(|cause| {
            Finding::note(
                FindingKind::Reading,
                format!("The {channels} channels hold only {independent} sources: {cause}."),
            )
        }));
        Ok(separation)
    }
}

impl Separation {
    /// Applies an earlier separation's `model` to new recordings from the same microphones in the same places.
    pub fn by(model: Projection, recordings: &[Recording], run: &Run) -> Result<Self> {
        let mixture = Mixture::of(recordings)?;
        let (given, needed) = (mixture.names.len(), model.inputs());
        if given != needed {
            return Err(Error::data(format!("there are {given} channels, but the model was trained on {needed}")));
        }
        mixture.separated(model, run)
    }

    /// Makes the folder and writes `source_1.wav` and so on. Older files stay until all new ones are whole.
    pub fn save_sources(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        make_folder(folder)?;
        let stage = |source: &Recording| match folder.join(&source.name) {
            path if path.canonicalize().is_ok_and(|path| self.inputs.contains(&path)) => {
                Err(Error::data(format!("{} is an input, and would be lost if it were the output too", path.display()))
                    .with_help("choose another folder"))
            }
            path => StagedFile::holding(&path, &source.to_wav()?),
        };
        let staged: Vec<_> = self.sources.iter().map(stage).collect::<Result<_>>()?;
        staged.into_iter().try_for_each(StagedFile::commit)
    }
}

/// Channels that were sampled together.
struct Mixture<'a> {
    names: Vec<String>,
    channels: Vec<&'a [f64]>,
    formats: Vec<SampleFormat>,
    rate: u32,
    files: Vec<PathBuf>,
    /// A row for each instant.
    rows: Rows<'static>,
}

impl<'a> Mixture<'a> {
    fn of(recordings: &'a [Recording]) -> Result<Self> {
        let (mut names, mut channels, mut formats) = (Vec::new(), Vec::<&[f64]>::new(), Vec::new());
        let first = recordings.first().ok_or_else(|| Error::usage("there are no recordings to separate"))?;
        for Recording { name, rate, format, channels: own } in recordings {
            if *rate != first.rate {
                let rates = format!("{} has {} Hz, and {name} has {rate} Hz", first.name, first.rate);
                return Err(Error::data(format!("the recordings have different sample rates: {rates}"))
                    .with_help("resample them to one rate"));
            }
            for (number, samples) in (1..).zip(own) {
                names.push(if own.len() == 1 { name.clone() } else { format!("{name} channel {number}") });
                channels.push(samples);
                formats.push(*format);
            }
        }
        let length = channels.first().map_or(0, |samples| samples.len());
        for (name, samples) in names.iter().zip(&channels) {
            if samples.len() != length {
                let lengths =
                    format!("{} has {} samples, and {name} has {}", names[0], count(length), count(samples.len()));
                return Err(Error::data(format!("the recordings have different lengths: {lengths}"))
                    .with_help("cut them so that they begin and end at the same instants"));
            }
            if let Some(at) = samples.iter().position(|sample| !sample.is_finite()) {
                return Err(Error::data(format!("{name}: sample {} is NaN or infinite", at + 1)));
            }
        }
        let (width, least) = (channels.len(), LEAST_SAMPLES_PER_CHANNEL * channels.len());
        if width < 2 {
            return Err(Error::data(format!(
                "{} has only one channel, and separating takes one for each source",
                first.name
            ))
            .with_help("give several recordings of the same scene, or one with several channels"));
        } else if width > MOST_CHANNELS {
            return Err(Error::data(format!("there are {width} channels, and the most is {MOST_CHANNELS}")));
        } else if length < least {
            return Err(Error::data(format!(
                "{} is too short: it has {length} samples, and {width} channels take {least}",
                first.name
            )));
        }
        let rows = Rows::new(Matrix::dense(length, width, Order::ColumnMajor, channels.concat())?);
        let files = recordings.iter().filter_map(|recording| Path::new(&recording.name).canonicalize().ok()).collect();
        Ok(Self { names, channels, formats, rate: first.rate, files, rows })
    }

    /// In how many directions the channels vary by more than their rounding, and if not in all, why.
    fn independent_channels(&self, run: &Run) -> Result<(usize, Option<String>)> {
        let width = self.names.len();
        let axes = Pca::new().components(width).fit_with(&self.rows, run)?;
        let steps: Vec<f64> = self.formats.iter().zip(&self.channels).map(|(format, x)| format.step(peak(x))).collect();
        // Rounding has a variance of a twelfth of a step squared, and with dither a quarter.
        let rounding = |k: usize| axes.component(k).iter().zip(&steps).map(|(v, step)| (v * step).powi(2)).sum::<f64>();
        let empty: Vec<usize> = (0..width).filter(|&k| axes.variances()[k] <= 0.4 * rounding(k)).collect();
        let (mut silent, mut repeated) = (Vec::new(), Vec::new());
        for (channel, name) in self.names.iter().enumerate() {
            match empty.iter().map(|&k| axes.component(k)[channel].powi(2)).sum::<f64>() {
                0.9999.. => silent.push(name),
                1e-4.. => repeated.push(name),
                _ => {}
            }
        }
        let mut causes = Vec::new();
        if !silent.is_empty() {
            causes.push(format!("{} {} silent", listed(&silent), agreeing(silent.len(), "is", "are")));
        }
        if !repeated.is_empty() {
            let relation = if repeated.len() == 2 { "copies of each other" } else { "copies or mixes of each other" };
            causes.push(format!("{} are {relation}", listed(&repeated)));
        }
        Ok((width - empty.len(), (!causes.is_empty()).then(|| causes.join(", and "))))
    }

    fn separated(&self, model: Projection, run: &Run) -> Result<Separation> {
        let (found, width) = (model.dimensions(), self.names.len());
        let values = model.apply(Output::Embedding, self.rows.x(), run)?.into_vec();
        let mut signals: Vec<Vec<f64>> = run.map(0..found, |k| values.iter().skip(k).step_by(found).copied().collect());
        drop(values);
        let gains: Vec<f64> = signals.iter().map(|signal| (PEAK / peak(signal)).min(f64::MAX)).collect();
        for (signal, gain) in signals.iter_mut().zip(&gains) {
            signal.iter_mut().for_each(|sample| *sample *= gain);
        }
        let lags = Lags::measure(&signals, self.rate, run)?;
        let powers: Vec<f64> =
            signals.iter().zip(&gains).map(|(signal, gain)| variance(signal) / gain / gain).collect();
        let heard = |k: usize, channel: usize| powers[k] * model.patterns()[k * width + channel].powi(2);
        let totals: Vec<f64> = self.channels.iter().map(|samples| variance(samples)).collect();
        let share = |part: f64, whole: f64| if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 };
        let describe = |(k, signal): (usize, &Vec<f64>)| {
            let (kurtosis, gaussian) = lags.kurtosis(k, signal);
            Source {
                file: format!("source_{}.wav", k + 1),
                share: share((0..width).map(|channel| heard(k, channel)).sum(), totals.iter().sum()),
                kurtosis,
                gaussian,
                mixing: model.patterns()[k * width..][..width].iter().map(|factor| factor / gains[k]).collect(),
                channel_shares: (0..width).map(|channel| share(heard(k, channel), totals[channel])).collect(),
                outline: outline(signal),
            }
        };
        let sources: Vec<Source> = run.map(signals.iter().enumerate(), describe);
        let channel = |(name, samples): (&String, &&[f64])| Channel { name: name.clone(), outline: outline(samples) };
        let summary = Unmixing {
            rate: self.rate,
            samples: self.rows.len(),
            channels: self.names.iter().zip(&self.channels).map(channel).collect(),
            iterations: model.history().map_or(0, |history| history.iterations),
            findings: [gaussian(&sources), self.echo(&lags, &sources), self.clipping()].into_iter().flatten().collect(),
            sources,
        };
        let format = match self.formats.iter().max() {
            Some(SampleFormat::U8 | SampleFormat::I16) => SampleFormat::I16,
            Some(SampleFormat::I24) => SampleFormat::I24,
            _ => SampleFormat::F32,
        };
        let recording = |(source, signal): (&Source, Vec<f64>)| Recording {
            name: source.file.clone(),
            rate: self.rate,
            format,
            channels: vec![signal],
        };
        Ok(Separation {
            sources: summary.sources.iter().zip(signals).map(recording).collect(),
            model,
            summary,
            inputs: self.files.clone(),
        })
    }

    fn clipping(&self) -> Option<Finding> {
        const HARMLESS: f64 = 1e-3;
        let shares = self.channels.iter().map(|samples| clipped_share(samples));
        let (share, name) = shares.zip(&self.names).max_by(|a, b| a.0.total_cmp(&b.0))?;
        (share > HARMLESS).then(|| {
            let message = format!(
                "{name} is clipped: {} of its samples are stuck at full scale. It is no weighted sum of the sources there, \
                 so they leak into each other. Record at a lower level.",
                percent(share)
            );
            Finding::problem(FindingKind::Unseparated, message)
        })
    }

    fn echo(&self, lags: &Lags, sources: &[Source]) -> Option<Finding> {
        let echo = lags.strongest_echo()?;
        let message = format!(
            "{} and {} share {} of their power when one is delayed by {:.1} ms, so they are not separate. \
             The microphones probably heard a source at different times, or with echoes, which a weighted sum cannot undo.",
            sources[echo.pair[0]].file,
            sources[echo.pair[1]].file,
            percent(echo.correlation.powi(2)),
            1000.0 * echo.lag as f64 / f64::from(self.rate),
        );
        Some(Finding::problem(FindingKind::Unseparated, message))
    }
}

fn gaussian(sources: &[Source]) -> Option<Finding> {
    let names: Vec<&str> = sources.iter().filter(|source| source.gaussian).map(|source| source.file.as_str()).collect();
    (names.len() > 1).then(|| {
        let message = format!(
            "{} look like Gaussian noise. Any mix of such sources looks as independent as they do, \
             so they cannot be told apart, and each of these files may hold some of each.",
            listed(&names)
        );
        Finding::problem(FindingKind::GaussianSources, message)
    })
}
