//! Text features against worked examples and published values.

use schuss::prelude::*;
use schuss::split::Splitter;
use schuss::text::{TextFeatures, Unit, Words, as_matrix, email_words, from_matrix, stem};
use schuss::validation::cross_validate;
use schuss::{Archive, Rng, catalogue};
use schuss_testing::{assert_close, shared_data};

fn terms(vectorizer: Vectorizer, texts: &[&str]) -> String {
    vectorizer.fit_texts(texts, &Run::new()).unwrap().0.terms().join("|")
}

/// Texts of words of 1 to 20 letters, some beyond ASCII.
fn babble(count: usize) -> Vec<String> {
    let mut rng = Rng::new(1);
    let word = |rng: &mut Rng| (0..=rng.below(20)).map(|_| ['a', 'a', 'a', 'a', 'B', 'é'][rng.below(6)]).collect();
    let words: Vec<String> = (0..400).map(|_| word(&mut rng)).collect();
    let text = |_| (0..rng.below(60)).map(|_| words[rng.below(400)].clone() + [" ", ", ", "—"][rng.below(3)]).collect();
    (0..count).map(text).collect()
}

#[test]
fn each_unit_gives_its_terms() {
    let unit = |unit, shortest, longest| Vectorizer::new().unit(unit).shortest(shortest).longest(longest);
    assert_eq!(terms(Vectorizer::new(), &["A Straße, é x_1 42 日本"]), "42|straße|x_1|日本");
    let stemmed = unit(Unit::Words, 1, 2).stem(true).stop_words(["the"].into_iter().collect());
    assert_eq!(terms(stemmed, &["Running the races"]), "race|run|run race");
    assert_eq!(terms(unit(Unit::Characters, 2, 2).lowercase(false), &["aÉ \n b"]), " b|aÉ|É ");
    assert_eq!(terms(unit(Unit::CharactersOfWords, 4, 5), &["a bcd"]), " a | bcd| bcd |bcd ");
}

#[test]
fn limits_choose_the_terms() {
    let texts = ["all two one one one", "all two", "all"];
    assert_eq!(terms(Vectorizer::new().least_texts(2), &texts), "all|two");
    assert_eq!(terms(Vectorizer::new().most_share(0.7), &texts), "one|two");
    assert_eq!(terms(Vectorizer::new().most_terms(2), &texts), "all|one");
    let refusal = |vectorizer: Vectorizer| vectorizer.fit_texts(&texts, &Run::new()).unwrap_err().to_string();
    assert!(refusal(Vectorizer::new().least_texts(4)).contains("empty vocabulary"));
    assert!(refusal(Vectorizer::new().vocabulary(Words(vec!["a".into(); 2]))).contains("twice"));
    assert!(refusal(Vectorizer::hashing(8).most_terms(2)).contains("learnt"));
}

#[test]
fn tf_idf_is_its_formula() {
    let (features, x) = Vectorizer::new().fit_texts(&["aa aa bb", "bb", ""], &Run::new()).unwrap();
    let (rare, common) = (1.0 + (4.0_f64 / 2.0).ln(), 1.0 + (4.0_f64 / 3.0).ln());
    assert_close(features.rarities(), &[rare, common], 1e-15);
    let length = (2.0 * rare).hypot(common);
    assert_close(&x.into_vec(), &[2.0 * rare / length, common / length, 0.0, 1.0, 0.0, 0.0], 1e-15);
}

#[test]
fn counts_match_a_plain_count_on_any_number_of_threads() {
    let texts = babble(900);
    let (features, x) = Vectorizer::counts().fit_texts(&texts, &Run::new().with_threads(3)).unwrap();
    let mut expected = vec![0.0; texts.len() * features.terms().len()];
    for (text, row) in texts.iter().zip(expected.chunks_mut(features.terms().len())) {
        for word in text.to_lowercase().split([' ', ',', '—']).filter(|word| word.chars().count() > 1) {
            row[features.terms().binary_search(&word.to_owned()).unwrap()] += 1.0;
        }
    }
    assert_eq!(x.into_vec(), expected);

    for vectorizer in [Vectorizer::new().longest(2).least_texts(3).most_terms(500), Vectorizer::hashing(64).idf(true)] {
        let (features, x) = vectorizer.fit_texts(&texts, &Run::new().with_threads(1)).unwrap();
        assert_eq!(vectorizer.fit_texts(&texts, &Run::new().with_threads(4)).unwrap().1, x);
        let archive = Archive::from_bytes(&features.to_archive().to_bytes().unwrap()).unwrap();
        assert_eq!(TextFeatures::from_archive(&archive).unwrap().transform_texts(&texts, &Run::new()).unwrap(), x);
        assert!(catalogue::open(&archive.with_field("columns", 7)).is_err());
    }
}

#[test]
fn weights_equal_copies_of_texts() {
    let (texts, vectorizer) = (babble(30), Vectorizer::new().least_texts(3).most_terms(50));
    let rows = Rows::new(as_matrix(&texts).unwrap());
    assert_eq!(from_matrix(rows.x()).unwrap(), texts);
    let copies = rows.take(&(0..30).flat_map(|row| vec![row; row % 3]).collect::<Vec<_>>());
    let weighted = rows.with_weights((0..30).map(|row| f64::from(row % 3)).collect::<Vec<_>>()).unwrap();
    assert_eq!(vectorizer.fit(&weighted).unwrap().to_archive(), vectorizer.fit(&copies).unwrap().to_archive());
    let numbers = Rows::new(Matrix::from_rows(&[[1.0]]));
    assert!(vectorizer.fit(&numbers).unwrap_err().message().contains("not texts"));
}

/// The examples of Porter's paper, taken through all of its steps.
#[test]
fn words_get_porters_stems() {
    let pairs = "caresses caress ponies poni cats cat feed feed agreed agre plastered plaster bled bled motoring motor \
        sing sing conflated conflat troubled troubl sized size hopping hop falling fall hissing hiss failing fail \
        filing file happy happi sky sky relational relat conditional condit rational ration digitizer digit \
        vietnamization vietnam decisiveness decis hopefulness hope sensibility sensibl triplicate triplic \
        formative form electrical electr revival reviv replacement replac adjustment adjust adoption adopt \
        communism commun probate probat rate rate cease ceas controlling control roll roll generalizations gener \
        oscillators oscil technology technolog possibly possibl is is cafés cafés";
    for pair in pairs.split_whitespace().collect::<Vec<_>>().chunks(2) {
        assert_eq!(stem(pair[0]), pair[1]);
    }
}

#[test]
fn headers_are_marked_or_left_out_and_prose_is_not_taken_for_them() {
    let message = "From: Ann <ann@shop7.example>\nSubject: Free\n offers\nDate: today\n\nPay €20 to <b>bob@x.org</b>";
    let body = ["pai", "dollarnumb", "to", "emailaddr"];
    let headers = ["from:ann", "from:ann", "from:shopnumb", "from:exampl", "subject:free", "subject:offer"];
    for message in [message.to_owned(), format!("\u{feff}{}", message.replace('\n', "\r\n"))] {
        assert_eq!(email_words(&message, false), body);
        assert_eq!(email_words(&message, true), [&headers[..], &body].concat());
    }
    assert_eq!(email_words("Warning: 1 < 2\n\nbye", true), ["warn", "number", "number", "bye"]);
}

#[test]
fn a_chain_from_texts_to_classes_finds_spam() {
    let Some(path) = shared_data("text/SMSSpamCollection.tsv") else { return };
    let file = std::fs::read_to_string(path).unwrap();
    let (labels, texts): (Vec<_>, Vec<_>) = file.lines().map(|line| line.split_once('\t').unwrap()).unzip();
    let classes: Vec<u32> = labels.iter().map(|&label| u32::from(label == "spam")).collect();
    let rows = Rows::new(as_matrix(&texts).unwrap()).with_classes(classes).unwrap();
    let (chain, folds) = (Chain::new(Vectorizer::new()).then(LinearSvm::new()), Splitter::of(&rows).folds(3).unwrap());
    let score = cross_validate(&chain, &rows, &folds, &Run::new()).unwrap().score(&rows, Metric::F1).unwrap();
    assert!(score > 0.92, "{score}");

    let model = catalogue::open(&chain.fit(&rows).unwrap().to_archive()).unwrap();
    let new = as_matrix(&["URGENT! You have won a prize, call now to claim", "See you at lunch"]).unwrap();
    assert_eq!(model.predict(&new).unwrap(), [1.0, 0.0]);
}
