//! Trying the remedies for bias and variance on validation rows.
//!
//! Each is a variant of the leading candidate. Under `--model auto` one that helps joins the
//! blend; otherwise it becomes advice.

use schuss_core::summary::{Action, Importance, Metric, ValidationCurve};
use schuss_core::{Params, Raises, Result, Run};
use schuss_workflow::diagnose::{Remedy, agreeing, important_columns, listed, promising_pairs};
use schuss_workflow::metrics::Judged;
use schuss_workflow::validation::cross_validate;
use schuss_workflow::{Blend, Dataset, Labelled, Predictions, Trainer};

use super::conclusion::Method;
use super::contest::{Contender, Contest};
use super::selection::Standing;
use super::study::{Study, silenced};
use super::{AutoFit, Effort, Family};

/// A variant goes on to all folds if blending it in lowers the loss on the first by this share.
const PROMISING: f64 = 0.002;

pub(super) struct Tried {
    pub standing: Standing,
    pub remedies: Vec<Remedy>,
    pub validation_curve: Option<ValidationCurve>,
}

/// The leading candidate with one change.
struct Variant {
    action: Action,
    change: String,
    options: Vec<String>,
    contender: Contender,
}

pub(super) fn try_all(
    options: &AutoFit,
    standing: Standing,
    importance: &[Importance],
    contest: &Contest<'_>,
) -> Result<Tried> {
    let (folds, lead) = (contest.trial_folds(options.effort), standing.lead());
    let (validation, blended) = (contest.validation(folds), standing.predictions(folds));
    let exact = Judged::on(&validation, &blended)?.score(Metric::R2).is_some_and(|explained| explained > 1.0 - 1e-9);
    if options.effort == Effort::Quick || exact {
        return Ok(Tried { standing, remedies: Vec::new(), validation_curve: None });
    }
    let mut variants = other_columns(&standing, importance, contest)?;
    let own_columns = variants.len();
    variants.extend(other_settings(options, lead, contest, folds)?);
    let mut contenders: Vec<Contender> = variants.iter().map(|variant| variant.contender.clone()).collect();
    contest.advance(&mut contenders, folds, &|| ())?;
    variants.iter_mut().zip(contenders).for_each(|(variant, contender)| variant.contender = contender);
    let validation_curve = curve(lead, &variants[own_columns..], contest, folds)?;

    let of_lead = lead.predictions(folds);
    let (judged_lead, judged_blend) = (Judged::on(&validation, &of_lead)?, Judged::on(&validation, &blended)?);
    let mut measured: Vec<(Variant, Predictions)> =
        variants.into_iter().map(|v| (v.contender.predictions(folds), v)).map(|(p, v)| (v, p)).collect();
    // Of several values in one direction, only the best is a remedy.
    measured.sort_by(|a, b| judged_lead.gain_of(&b.1).mean.total_cmp(&judged_lead.gain_of(&a.1).mean));
    let (mut remedies, mut promoted): (Vec<(Remedy, String)>, Vec<Contender>) = Default::default();
    for (Variant { action, change, options: how, contender }, predictions) in measured {
        if remedies.iter().any(|(remedy, _)| remedy.action == action) {
            continue;
        }
        let remedy = Remedy {
            action,
            change,
            gain: judged_lead.gain_of(&predictions),
            against: judged_lead.loss(),
            options: how,
            taken: false,
            open: options.model != Family::Auto,
        };
        remedies.push((remedy, contender.entrant.pipeline.name.clone()));
        let promising = |share: f64| {
            let gain = judged_blend.gain_of(&Blend::combine([(1.0 - share, &blended), (share, &predictions)]));
            gain.mean > PROMISING * judged_blend.loss() && gain.z() > 1.0
        };
        if options.model == Family::Auto && (promising(0.3) || promising(0.7)) {
            promoted.push(contender);
        }
    }
    if options.model != Family::Auto {
        let mut remedies: Vec<Remedy> = remedies.into_iter().map(|(remedy, _)| remedy).collect();
        remedies.push(richer_model(&of_lead, contest, folds)?);
        return Ok(Tried { standing, remedies, validation_curve });
    }

    contest.advance(&mut promoted, contest.folds.len(), &|| ())?;
    let standing = match promoted.is_empty() {
        true => standing,
        false => Standing::weighed(standing.contenders.into_iter().chain(promoted).collect(), options.model, contest)?,
    };
    let settle = |(remedy, name): (Remedy, String)| {
        let taken =
            standing.weighted().any(|(weight, contender)| weight > 0.0 && contender.entrant.pipeline.name == name);
        Remedy { taken, ..remedy }
    };
    let remedies = remedies.into_iter().map(settle).collect();
    Ok(Tried { standing, remedies, validation_curve })
}

/// The lead without the columns that it does not need, and with promising new ones.
fn other_columns(standing: &Standing, importance: &[Importance], contest: &Contest<'_>) -> Result<Vec<Variant>> {
    let (lead, all) = (&standing.lead().entrant, contest.folds.len());
    let (name, mut variants) = (&lead.pipeline.name, Vec::new());
    let useless: Vec<String> =
        importance.iter().skip(1).filter(|each| each.rise < 0.5 * each.error).map(|each| each.column.clone()).collect();
    if 5 * useless.len() >= importance.len() && !useless.is_empty() {
        variants.push(Variant {
            action: Action::FewerFeatures,
            change: format!("{name} without {}", listed(&useless)),
            options: useless.iter().flat_map(|column| ["--drop".to_owned(), column.clone()]).collect(),
            contender: lead.varied(" on fewer columns", |pipeline| pipeline.ignored = useless).into(),
        });
    }
    // Pairs are picked on other rows than the last fold's, on which every trial is judged.
    let picking = contest.validation(all);
    let rows: Vec<usize> =
        (0..picking.row_count() - if all > 1 { contest.folds[all - 1].validation.len() } else { 0 }).collect();
    let picking = picking.subset(&rows);
    let pairs = promising_pairs(&picking, &standing.predictions(all).take(&rows), importance, &contest.run)?;
    if !pairs.is_empty() {
        let names: Vec<String> = pairs.iter().map(|pair| pair.name()).collect();
        variants.push(Variant {
            action: Action::NewFeatures,
            change: format!("{name} with the new {} {}", agreeing(names.len(), "column", "columns"), listed(&names)),
            options: Vec::new(),
            contender: lead.varied(" with new columns", |pipeline| pipeline.derived = pairs).into(),
        });
    }
    Ok(variants)
}

/// The lead with its knob at other values.
fn other_settings(options: &AutoFit, lead: &Contender, contest: &Contest<'_>, folds: usize) -> Result<Vec<Variant>> {
    let (entrant, knob) = (&lead.entrant, lead.entrant.knob);
    let Some(chosen) = entrant.knob_value() else { return Ok(Vec::new()) };
    let spec = entrant.pipeline.learner.spec(knob)?;
    let contenders: Vec<Contender> = if entrant.stops_early() && spec.whole {
        [0.125, 0.35, 2.5].iter().filter_map(|factor| entrant.turned_to(chosen * factor)).map(Contender::from).collect()
    } else {
        let start = entrant.knob_range().and_then(|(low, high)| entrant.turned_to(chosen.clamp(low, high)));
        start.map(|start| contest.climb(&start, folds, 2)).transpose()?.map_or(Vec::new(), |(ladder, _)| ladder)
    };
    let variant = |mut contender: Contender| {
        let value = contender.entrant.knob_value().filter(|&value| value != chosen)?;
        let setting = format!("{knob}={}", contender.entrant.pipeline.learner.get(knob)?);
        let change = format!("{} with {setting}", entrant.pipeline.name);
        contender.entrant.pipeline.name.clone_from(&change);
        let richer = (value > chosen) == (spec.raises == Some(Raises::Variance));
        let action = if richer { Action::LessRegularization } else { Action::MoreRegularization };
        let options = if options.model == Family::Auto { Vec::new() } else { vec!["--set".to_owned(), setting] };
        Some(Variant { action, change, options, contender })
    };
    Ok(contenders.into_iter().filter_map(variant).collect())
}

fn curve(lead: &Contender, others: &[Variant], contest: &Contest<'_>, folds: usize) -> Result<Option<ValidationCurve>> {
    let (entrant, contenders) = (&lead.entrant, others.iter().map(|variant| &variant.contender).chain([lead]));
    let mut points = contenders.map(|contender| contest.point(contender, folds)).collect::<Result<Vec<_>>>()?;
    points.retain(|point| point.at > 0.0);
    points.sort_by(|a, b| a.at.total_cmp(&b.at));
    let larger_is_richer = entrant.pipeline.learner.spec(entrant.knob)?.raises == Some(Raises::Variance);
    let (model, parameter) = (entrant.pipeline.name.clone(), entrant.knob.to_owned());
    Ok(entrant.knob_value().filter(|_| points.len() > 2).map(|chosen| ValidationCurve {
        model,
        parameter,
        larger_is_richer,
        chosen,
        points,
    }))
}

/// What a quick automatic choice gains over `own` predictions for the last `folds` folds.
fn richer_model(own: &Predictions, contest: &Contest<'_>, folds: usize) -> Result<Remedy> {
    let contest =
        Contest { folds: &contest.folds[contest.folds.len() - folds..], run: contest.run.clone(), ..*contest };
    let reference = Standing::open(&AutoFit { effort: Effort::Quick, ..AutoFit::default() }, &contest, &contest.run)?;
    let validation = contest.validation(folds);
    let judged = Judged::on(&validation, own)?;
    Ok(Remedy {
        action: Action::RicherModel,
        change: format!("a quick automatic fit (led by {})", reference.lead().entrant.pipeline.name),
        gain: judged.gain_of(&reference.predictions(folds)),
        against: judged.loss(),
        options: vec!["--model".to_owned(), Family::Auto.name().to_owned()],
        taken: false,
        open: true,
    })
}

/// Validates a caller's method, and tries the one remedy that needs no knowledge of it.
pub(super) fn examine_foreign<'a>(
    options: &AutoFit,
    method: &'a dyn Trainer<Dataset>,
    description: &str,
    study: &Study<'_>,
    run: &Run,
) -> Result<Method<'a>> {
    let contest = Contest { data: &study.development, folds: &study.folds, run: silenced(run) };
    let (validated, folds) =
        (cross_validate(method, contest.data, contest.folds, run)?.folds, contest.trial_folds(options.effort));
    let richer = richer_model(&Predictions::joined(&validated[validated.len() - folds..]), &contest, folds)?;
    Ok(Method {
        description: description.to_owned(),
        validated: Predictions::joined(&validated),
        sketch: method,
        importance: important_columns(method, contest.data, &contest.folds[0], run)?,
        remedies: vec![Remedy { options: Vec::new(), ..richer }],
        ignored: Vec::new(),
        has_columns: true,
    })
}
