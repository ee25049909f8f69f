//! What `--set` does to the candidates.

use schuss_core::{AnyLearner, Error, Learner, ParamType, Params, Result, Value};
use schuss_learn::features::Polynomial;
use schuss_learn::multiclass::OneVsAll;
use schuss_workflow::{Chain, Pipeline};

use super::entrant::{Entrant, STEP_COUNTS};
use super::{AutoFit, Family};

/// The setting that trains a classifier once for each class against the others.
const ONE_VS_ALL: &str = "one_vs_all";

pub(super) fn apply(options: &AutoFit, entrants: &mut [Entrant]) -> Result<()> {
    let (wrapping, own): (Vec<_>, Vec<_>) = options
        .settings
        .iter()
        .partition(|(name, _)| name == ONE_VS_ALL || (name == "degree" && options.model != Family::Svm));
    for (name, value) in own {
        fix(entrants, name, value)?;
    }
    for (name, value) in wrapping {
        wrap(entrants, name, value)?;
    }
    Ok(())
}

/// Sets a parameter in every entrant that has it, and stops it from being tuned.
fn fix(entrants: &mut [Entrant], name: &str, value: &Value) -> Result<()> {
    let specs = entrants.iter().flat_map(|entrant| entrant.pipeline.learner.specs());
    let names: std::collections::BTreeSet<&str> = specs.map(|spec| spec.name).collect();
    if !names.contains(name) {
        return Err(Error::usage(format!("this model has no parameter {name:?}")).suggesting(name, names));
    }
    for entrant in entrants.iter_mut().filter(|entrant| entrant.pipeline.learner.get(name).is_some()) {
        entrant.pipeline.learner.set(name, value)?;
        entrant.climbs &= entrant.knob != name;
        if entrant.stops_early() && STEP_COUNTS.iter().any(|(steps, _)| *steps == name) {
            entrant.pipeline.learner.set("patience", &Value::None)?;
        }
    }
    Ok(())
}

/// Puts polynomial terms before each learner that takes no categories, or one-vs-all around each.
fn wrap(entrants: &mut [Entrant], name: &str, value: &Value) -> Result<()> {
    if name != ONE_VS_ALL && entrants.iter().all(|entrant| entrant.pipeline.learner.abilities().categories) {
        return Err(Error::usage(format!("this model has no parameter {name:?}: trees need no polynomial terms")));
    }
    let refused = || Error::usage(format!("{name} must be true or false, but it is {value}"));
    for Entrant { pipeline: Pipeline { learner, .. }, .. } in entrants {
        if name != ONE_VS_ALL && !learner.abilities().categories {
            *learner = AnyLearner::new(
                Chain::new(AnyLearner::new(Polynomial::new()).with(name, value.clone())?).then(learner.clone()),
            );
        } else if name == ONE_VS_ALL && bool::from_value(value).ok_or_else(refused)? {
            *learner = AnyLearner::new(OneVsAll::new(learner.clone()));
        }
    }
    Ok(())
}
