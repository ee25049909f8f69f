//! What `schuss inspect` says of an agent.

use std::path::Path;

use schuss::FORMAT_VERSION;
use schuss::report::printable;
use schuss::rl::{Agent, Feature};
use schuss::summary::{count, figure};
use serde_json::{Map, Value, json};

pub fn inspect(agent: &Agent, path: &Path) -> (String, Value) {
    let (record, menu) = (agent.record(), agent.menu());
    let [steps, episodes] = [record.steps, record.episodes.len()].map(count);
    let feature = |alike: &[Feature]| match (alike[0], alike.len()) {
        (Feature::Number, 1) => "a number".to_owned(),
        (Feature::Number, all) => format!("{} numbers", count(all)),
        (Feature::Category(levels), 1) => format!("a category of {} values", count(levels)),
        (Feature::Category(levels), all) => format!("{} categories of {} values", count(all), count(levels)),
    };
    let settings = record.settings.iter().map(|(name, value)| format!("{name}={value}"));
    let policy = record.kept.map_or("the last of its training".to_owned(), |kept| {
        let (step, mean, trials) = (count(kept.step), figure(kept.mean_return), count(kept.trials));
        format!("that of step {step}, with a mean return of {mean} in the trials that chose it ({trials})")
    });
    let mut lines = vec![
        format!(
            "{}: an agent, trained for {steps} steps in {episodes} episodes (format {FORMAT_VERSION})",
            path.display()
        ),
        format!("Model: {}", agent.about()),
        format!("Observes: {}", Vec::from_iter(agent.features().chunk_by(PartialEq::eq).map(feature)).join(", ")),
        format!("Actions: {menu}"),
        format!("Policy: {policy}"),
    ];
    let recent = record.recent_return(20);
    lines.extend(recent.map(|mean| format!("Mean return of the last episodes with exploration: {}", figure(mean))));
    lines.push(format!("Learner: {}, seed {}, {}", record.learner, record.seed, Vec::from_iter(settings).join(" ")));
    let value = json!({
        "type": "model",
        "format": FORMAT_VERSION,
        "kind": Agent::KIND,
        "model": agent.about(),
        "features": agent.features(),
        "actions": menu.actions(),
        "choices": menu.count(),
        "steps": record.steps,
        "episodes": record.episodes.len(),
        "kept": record.kept,
        "recent_return": recent,
        "learner": record.learner,
        "seed": record.seed,
        "settings": Map::from_iter(record.settings.iter().map(|(name, value)| (name.clone(), json!(value)))),
    });
    (Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n"), value)
}
