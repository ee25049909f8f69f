//! What to try next, in order of the gain to expect.

use schuss_core::Result;
use schuss_core::summary::{Action, Advice, Evidence, Finding, FindingKind, Severity, Trial, count, figure, percent};

use super::forecast::Growth;
use super::{Case, agreeing, listed};
use crate::statistics::Estimate;

/// A gain below this share of the loss is not worth anyone's time.
const WORTHWHILE: f64 = 0.01;

/// A change that was tried on validation rows.
#[derive(Clone, Debug)]
pub struct Remedy {
    /// Which of the remedies it is.
    pub action: Action,
    /// What was tried, such as "boosting with leaves=12".
    pub change: String,
    /// The fall in loss.
    pub gain: Estimate,
    /// The loss that it fell from.
    pub against: f64,
    /// The options of `schuss fit` that make the change, if there are such.
    pub options: Vec<String>,
    /// Whether the model already includes it.
    pub taken: bool,
    /// Whether it is the user's to take. If not, it was weighed when the model was chosen.
    pub open: bool,
}

impl Remedy {
    /// Whether it is still to be had, real, and large enough to matter beside `loss`.
    pub(super) fn helps(&self, loss: f64) -> bool {
        self.open && self.gain.z() > 2.0 && self.gain.mean > WORTHWHILE * loss
    }

    pub(super) fn trial(&self) -> Trial {
        Trial { action: self.action, change: self.change.clone(), gain: self.gain.interval(), taken: self.taken }
    }
}

fn advice(action: Action, message: String, evidence: Evidence, gain: Option<[f64; 2]>) -> Advice {
    Advice { action, message, evidence, gain, options: Vec::new(), command: None }
}

pub(super) fn rank(
    case: &Case<'_>,
    findings: &[Finding],
    growth: Option<&Growth>,
    label_cost: Option<f64>,
) -> Result<Vec<Advice>> {
    let found = |kind: FindingKind| findings.iter().find(|finding| finding.kind == kind);
    if let Some(Finding { columns, .. }) = found(FindingKind::Leak) {
        let they = agreeing(columns.len(), "it is", "they are");
        let message = format!("Fit again without {}, unless {they} really known when you predict.", listed(columns));
        let options = columns.iter().flat_map(|column| ["--drop".to_owned(), column.clone()]).collect();
        return Ok(vec![Advice { options, ..advice(Action::DropColumn, message, Evidence::Tried, None) }]);
    }
    let (metric, loss) = (case.loss_metric().label(), case.validation_loss()?);
    let mut ranked: Vec<Advice> = Vec::new();
    for remedy in case.remedies.iter().filter(|remedy| remedy.helps(loss)) {
        // A better model need not be a richer one: it may be one that overfits less.
        let action = match (remedy.action, found(FindingKind::HighVariance)) {
            (Action::RicherModel, Some(_)) => Action::MoreRegularization,
            (action, _) => action,
        };
        let todo = match remedy.action {
            Action::RicherModel if action != Action::RicherModel => "Use a model that overfits less",
            Action::RicherModel => "Use a richer model",
            Action::MoreRegularization => "Regularise more",
            Action::LessRegularization => "Regularise less",
            Action::FewerFeatures => "Use fewer columns",
            _ => "Add columns",
        };
        let (from, to) = (figure(remedy.against), figure(remedy.against - remedy.gain.mean));
        let message = format!("{todo}: {} lowered the validation {metric} from {from} to {to}.", remedy.change);
        ranked.push(Advice {
            options: remedy.options.clone(),
            ..advice(action, message, Evidence::Tried, Some(remedy.gain.interval()))
        });
    }
    if let (Some(cost), Some(finding)) = (label_cost, found(FindingKind::LabelNoise)) {
        let rows = finding.lines.len();
        let message = format!(
            "Check the {} {} wrong; the report lists the lines, and --json all of them.",
            count(rows),
            agreeing(rows, "label that looks", "labels that look")
        );
        // Nothing is gained if they prove right, which only a pattern makes unlikely.
        let least = if finding.severity == Severity::Problem { cost / 2.0 } else { 0.0 };
        ranked.push(advice(Action::FixLabels, message, Evidence::Extrapolated, Some([least, cost])));
    }
    let no_signal = found(FindingKind::NoSignal).map(|finding| finding.severity);
    let still_learning =
        growth.filter(|growth| growth.recent_fall.z() > 1.5 && growth.doubling_gain.mean > WORTHWHILE * loss);
    if let Some(Growth { doubling_gain, forecast, recent_fall, .. }) =
        still_learning.filter(|_| no_signal != Some(Severity::Problem) && found(FindingKind::HighBias).is_none())
    {
        let [low, high] = doubling_gain.interval().map(|gain| gain.clamp(0.0, loss));
        let falls = if recent_fall.z() > 2.0 { "is still falling" } else { "may still be falling" };
        let (rows, least, most) = (count(forecast[0].rows), percent(low / loss), percent(high / loss));
        let message = format!(
            "Collect more rows: the learning curve {falls}, and {rows} rows should lower the {metric} by {least} to {most}."
        );
        ranked.push(advice(Action::MoreRows, message, Evidence::Extrapolated, Some([low, high])));
    }
    let middle = |advice: &Advice| advice.gain.map_or(0.0, |[low, high]| low + high);
    ranked.sort_by(|a, b| middle(b).total_cmp(&middle(a)));

    // What cannot be measured comes after what can.
    let unsure = growth.is_none()
        || no_signal == Some(Severity::Note)
        || found(FindingKind::HighVariance).or(found(FindingKind::Inconclusive)).is_some();
    if unsure && !ranked.iter().any(|advice| advice.action == Action::MoreRows) {
        let message = format!("Collect more rows: {} are too few to tell how much that will help.", count(case.rows()));
        ranked.push(advice(Action::MoreRows, message, Evidence::Extrapolated, None));
    }
    if !ranked.iter().any(|advice| advice.action == Action::NewFeatures) {
        let why = match (no_signal, found(FindingKind::WeakSegment)) {
            (Some(Severity::Problem), _) => "these columns hold nothing that a model could use".to_owned(),
            _ if ranked.is_empty() => {
                "neither more rows nor any change that was tried is likely to gain much".to_owned()
            }
            (_, Some(weak)) => {
                format!("begin with what sets apart the rows of the weak segment of {}", listed(&weak.columns))
            }
            _ => "the worst errors in the report may show what the model does not know".to_owned(),
        };
        let message = format!("Find new columns that bear on \"{}\": {why}.", case.development.target_name());
        ranked.push(advice(Action::NewFeatures, message, Evidence::Extrapolated, None));
    }
    Ok(ranked)
}
