//! A recommender, for a terminal.

use schuss_core::summary::{Feedback, RecommenderScores, RecommenderSummary, RecommenderTest, ScoredItem, count};

use crate::screen::{Ink, Screen};
use crate::text::shortened;
use crate::wording::{self, counted, number, percent};
use crate::{Context, Report};

impl Report for RecommenderSummary {
    fn terminal(&self, context: &Context) -> String {
        let mut screen = Screen::new(context);
        screen.heading(&format!("A recommender from {}", subject(self)));
        screen.gap();
        screen.entry("Model", Ink::Label, &wording::capitalised(&self.model));
        if let Some(tested) = &self.tested {
            screen.entry("Test", Ink::Label, &test_pairs(self, tested));
            screen.gap();
            let models = compared(tested);
            let header: Vec<&str> = [""].into_iter().chain(models.iter().map(|model| model.0)).collect();
            let row = |row: Row| [row.name].into_iter().chain(row.values).collect();
            screen.table(
                &header,
                &Vec::from_iter(rows(tested).into_iter().map(row)),
                &[false, true, true, true][..header.len()],
            );
        }
        screen.gap();
        if let Some(sentence) = self.tested.as_ref().and_then(|tested| new_items(self, tested)) {
            screen.entry("New", Ink::Label, &sentence);
        }
        if let Some(example) = self.examples.first().filter(|example| !example.suggestions.is_empty()) {
            let items: Vec<String> = example.suggestions.iter().take(3).map(label).collect();
            screen.entry(
                "Example",
                Ink::Label,
                &format!("For user {}: {}", wording::quoted(&example.user), items.join("; ")),
            );
        }
        screen.gap();
        screen.few_findings(&Vec::from_iter(&self.findings), context);
        screen.gap();
        screen.files(context);
        screen.finish()
    }

    fn html(&self, context: &Context) -> String {
        crate::page::recommender::html(self, context)
    }
}

/// What the log calls one pair.
pub fn noun(summary: &RecommenderSummary) -> &'static str {
    if summary.feedback == Feedback::Implicit { "interaction" } else { "rating" }
}

/// "100,000 ratings by 943 users of 1,682 items, in u.data".
pub fn subject(summary: &RecommenderSummary) -> String {
    let (users, items) = (counted(summary.users, "user"), counted(summary.items, "item"));
    format!("{} of {items} by {users}, in {}", counted(summary.rows, noun(summary)), wording::source(&summary.source))
}

pub fn label(item: &ScoredItem) -> String {
    shortened(item.title.as_ref().unwrap_or(&item.item), 80)
}

pub fn test_pairs(summary: &RecommenderSummary, tested: &RecommenderTest) -> String {
    let pairs = counted(tested.split.test_rows, noun(summary));
    let which = match &tested.split.column {
        Some(column) => format!("The latest {pairs} by {}", wording::quoted(column)),
        None => format!("{pairs}, drawn at random"),
    };
    let hit = match summary.feedback {
        Feedback::Ratings => format!("rated {} or more", tested.liked_from as f32),
        Feedback::Likes => "liked".to_owned(),
        Feedback::Implicit => "chose".to_owned(),
    };
    let users = count(tested.split.ranked_users);
    format!("{which}. Lists were made for {users} of their users, and a hit is an item that the user {hit} there.")
}

pub fn new_items(summary: &RecommenderSummary, tested: &RecommenderTest) -> Option<String> {
    let (found, name) = (tested.new_items?, lead(summary));
    let (loss, baseline) = (number(found.loss), number(found.baseline));
    Some(format!(
        "Items known only by their features get a validation {name} of {loss}, against {baseline} from biases."
    ))
}

/// The name of the score that models are chosen by.
pub fn lead(summary: &RecommenderSummary) -> &'static str {
    match summary.feedback {
        Feedback::Ratings => "RMSE",
        Feedback::Likes => "log loss",
        Feedback::Implicit => "NDCG",
    }
}

/// The model and its baselines.
pub fn compared(tested: &RecommenderTest) -> Vec<(&'static str, RecommenderScores)> {
    let biases = tested.bias_baseline.map(|scores| ("Biases", scores));
    [("Model", tested.test)].into_iter().chain(biases).chain([("Popularity", tested.popularity_baseline)]).collect()
}

/// One score of the [`compared`] models.
pub struct Row {
    pub name: String,
    pub values: Vec<String>,
    pub interval: Option<[f64; 2]>,
    pub meaning: &'static str,
}

pub fn rows(tested: &RecommenderTest) -> Vec<Row> {
    fn listed<T>(scores: RecommenderScores<T>) -> [Option<T>; 7] {
        [scores.rmse, scores.mae, scores.log_loss, scores.ndcg, scores.precision, scores.recall, scores.coverage]
    }
    let names = [
        ("RMSE", "The typical error of a predicted rating, with large ones counting most."),
        ("MAE", "The mean error of a predicted rating."),
        ("Log loss", "How surprised the model is by likes and dislikes. Lower is better."),
        ("NDCG", "Hits, with those near the top counting most. A perfect list gets 1."),
        ("Precision", "The share of a list that is hits."),
        ("Recall", "The share of a user's possible hits that the list holds."),
        ("Coverage", "The share of all items that is in some list."),
    ];
    let row = |(place, (name, meaning)): (usize, (&str, &'static str))| {
        let text = |value: f64| if name == "Coverage" { percent(value) } else { number(value) };
        let values = compared(tested).iter().map(|model| listed(model.1)[place].map_or("–".to_owned(), text)).collect();
        let name = if place < 3 { name.to_owned() } else { format!("{name}@{}", tested.k) };
        listed(tested.test)[place].map(|_| Row { name, values, interval: listed(tested.test_interval)[place], meaning })
    };
    names.into_iter().enumerate().filter_map(row).collect()
}
