//! The report of `schuss separate`.

use maud::{Markup, html};
use schuss_core::summary::{Severity, Source, Unmixing, count};

use super::parts::{Strip, cut, figure, plotted, strips};
use super::{findings, page};
use crate::plot::{Axis, Colour, Layer, Plot};
use crate::screen::{Ink, Screen};
use crate::text::shortened;
use crate::wording::{counted, number, percent};
use crate::{Context, Report};

const MOST_SHOWN: usize = 12;

impl Report for Unmixing {
    fn terminal(&self, context: &Context) -> String {
        let mut screen = Screen::new(context);
        screen.heading(&format!("{} from {}", counted(self.sources.len(), "source"), subject(self)));
        screen.gap();
        for source in self.sources.iter().take(MOST_SHOWN) {
            screen.entry("Source", Ink::Label, &format!("{}: {}", source.file, described(self, source)));
        }
        if self.sources.len() > MOST_SHOWN {
            screen.entry("", Ink::Label, &format!("({} more)", self.sources.len() - MOST_SHOWN));
        }
        screen.gap();
        screen.few_findings(&self.findings.iter().collect::<Vec<_>>(), context);
        screen.gap();
        screen.files(context);
        screen.finish()
    }

    fn html(&self, context: &Context) -> String {
        let doubtful = self.findings.iter().any(|finding| finding.severity == Severity::Problem);
        let verdict = html! {
            section #verdict aria-label="Verdict" {
                @if doubtful {
                    p.alarm { strong { "Some sources may still be mixed. " } a href="#problems" { "See why." } }
                }
                p.score { span.eyebrow { "Sources" } " " strong { (self.sources.len()) } }
                p.lead { "Each is a weighted sum of the channels. Its loudness and sign cannot be known, so it is scaled to just below clipping." }
                dl {
                    @for source in self.sources.iter().take(MOST_SHOWN) { dt { (source.file) } dd { (described(self, source)) } }
                }
                @if self.sources.len() > MOST_SHOWN { p.aside { (cut(MOST_SHOWN, self.sources.len())) } }
            }
            (findings::sections(&self.findings))
        };
        let sources = html! {
            @for (at, source) in self.sources.iter().enumerate().take(MOST_SHOWN) {
                (plotted(&source.file, waveform(self, &source.outline, Colour::nth(at)), character(source)))
            }
        };
        let channels = html! {
            @for (at, channel) in self.channels.iter().enumerate().take(MOST_SHOWN) {
                (plotted(&channel_name(self, at), waveform(self, &channel.outline, Colour::Grey), ""))
            }
        };
        let sections = [
            ("sources", "Sources", "The separated sources", sources),
            ("mixing", "Mixing", "What each channel heard", mixing(self)),
            ("channels", "Channels", "The recordings", channels),
        ];
        page("Separating recordings", &subject(self), verdict, sections, context)
    }
}

fn seconds(summary: &Unmixing) -> f64 {
    summary.samples as f64 / f64::from(summary.rate)
}

fn subject(summary: &Unmixing) -> String {
    let channels = counted(summary.channels.len(), "channel");
    format!("{channels} of {} seconds at {} Hz", number(seconds(summary)), count(summary.rate as usize))
}

/// Without its folders, unless they are needed to tell it from another.
fn channel_name(summary: &Unmixing, channel: usize) -> String {
    let (whole, short) = (&summary.channels[channel].name, crate::wording::source);
    let alike = summary.channels.iter().filter(|other| short(&other.name) == short(whole)).count();
    if alike == 1 { short(whole) } else { shortened(whole, 200) }
}

fn described(summary: &Unmixing, source: &Source) -> String {
    let strength = |channel: &usize| source.mixing[*channel].abs();
    let loudest = (0..source.mixing.len()).max_by(|a, b| strength(a).total_cmp(&strength(b))).unwrap_or(0);
    let (share, channel) = (percent(source.share), channel_name(summary, loudest));
    format!("{share} of the power, loudest in {channel}, excess kurtosis {}.", number(source.kurtosis))
}

fn character(source: &Source) -> &'static str {
    match source.kurtosis {
        _ if source.gaussian => "Its samples are spread like Gaussian noise.",
        0.0.. => "It has more quiet and more loud samples than noise, as speech and music do.",
        _ => "It has fewer extremes than noise, as a steady tone or hum does.",
    }
}

fn waveform(summary: &Unmixing, outline: &[[f64; 2]], colour: Colour) -> Plot {
    let time = |at: usize| seconds(summary) * (at as f64 + 0.5) / outline.len() as f64;
    let strokes = outline.iter().enumerate().flat_map(|(at, extremes)| extremes.map(|sample| [time(at), sample]));
    Plot::new(Axis::linear("seconds").between(0.0, seconds(summary)), Axis::linear("sample"))
        .with(Layer::curves([strokes.collect()]).colour(colour).thin())
        .sized(360, 150)
}

fn mixing(summary: &Unmixing) -> Markup {
    let strip = |source: &Source, channel: usize| Strip {
        label: source.file.clone(),
        detail: format!("× {}", number(source.mixing[channel])),
        value: percent(source.channel_shares[channel]),
        bar: Some(source.channel_shares[channel]),
        ..Strip::default()
    };
    html! {
        p.intro.wide { "Each source's share of a channel's power, and the factor by which its file's samples appear there." }
        @for channel in 0..summary.channels.len().min(MOST_SHOWN) {
            @let rows = summary.sources.iter().take(MOST_SHOWN).map(|source| strip(source, channel)).collect::<Vec<_>>();
            (figure(&channel_name(summary, channel), html! { .compact { (strips(&rows, &[0.0, 1.0])) } }, ""))
        }
    }
}
