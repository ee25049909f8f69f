//! One-vs-all against binary fits made by hand.

use schuss_core::{AnyModel, Output, Params, Target};
use schuss_learn::linear::{Sgd, SgdLoss};
use schuss_learn::multiclass::{OneVsAll, OneVsAllModel};

use super::*;

#[test]
fn each_member_is_the_binary_fit_and_an_absent_class_is_never_predicted() {
    let (rows, run) = (labelled(dense(100, 5), Some(3)), Run::new());
    let codes = Vec::from_iter(rows.target().codes().iter().map(|code| code + 1));
    let rows = rows.with_target(Target::Classes { codes: codes.clone().into(), count: 4 }).unwrap();
    let mut learner = OneVsAll::new(LogisticRegression::new());
    learner.set("l2", &0.3.into()).unwrap();
    let archive = learner.fit(&rows).unwrap().to_archive();
    let open = |part: &schuss_core::Archive| LinearModel::from_archive(part).map(AnyModel::new);
    let model = OneVsAllModel::from_archive(&archive, open).unwrap();
    assert!(OneVsAllModel::from_archive(&archive.with_field("classes", 3), open).is_err());

    let mut own = vec![0.0];
    for class in 1..4 {
        let binary =
            rows.clone().with_classes(Vec::from_iter(codes.iter().map(|&code| u32::from(code == class)))).unwrap();
        own.push(LogisticRegression::new().l2(0.3).fit(&binary).unwrap().probabilities(rows.x()).unwrap().get(0, 1));
    }
    let total: f64 = own.iter().sum();
    assert!((total - 1.0).abs() > 1e-3);
    assert_eq!(model.raw_probabilities(rows.x(), &run).unwrap().into_vec()[..4], own);
    let shares = model.probabilities(rows.x()).unwrap().into_vec();
    assert_close(&shares[..4], &Vec::from_iter(own.iter().map(|own| own / total)), 1e-14);
    for (line, class) in shares.chunks(4).zip(model.predict(rows.x()).unwrap()) {
        assert!(line.iter().all(|&share| share <= line[class as usize]) && class > 0.0);
    }
}

#[test]
fn a_row_that_no_member_claims_goes_to_the_least_unwilling() {
    let member = |slope: f64| LinearModel::from_parameters(Some(2), &[0.0, slope]).unwrap().to_archive();
    let archive = schuss_core::Archive::new(OneVsAllModel::KIND).with_field("classes", 3);
    let archive = archive.with_array("member_classes", vec![0_u32, 1, 2]).with_parts([2.0, 1.0, 3.0].map(member));
    let model =
        OneVsAllModel::from_archive(&archive, |part| LinearModel::from_archive(part).map(AnyModel::new)).unwrap();
    let x = Matrix::from_rows(&[[-1e4], [1e4]]);
    assert_eq!(model.predict(&x).unwrap(), [1.0, 2.0]);
    assert_eq!(model.probabilities(&x).unwrap().into_vec()[..3], [0.0, 1.0, 0.0]);
}

#[test]
fn two_classes_need_one_member_and_members_need_no_probabilities() {
    let (two, three, run) = (labelled(dense(100, 5), Some(2)), labelled(dense(300, 5), Some(3)), Run::new());
    let scores = |model: &dyn Model| model.apply(Output::Scores, two.x(), &run).unwrap();
    let logistic = LogisticRegression::new();
    assert_eq!(scores(&OneVsAll::new(logistic.clone()).fit(&two).unwrap()), scores(&logistic.fit(&two).unwrap()));

    let hinges = OneVsAll::new(Sgd::new().loss(SgdLoss::Hinge)).fit(&three).unwrap();
    let right = hinges
        .predict(three.x())
        .unwrap()
        .iter()
        .zip(three.target().codes())
        .filter(|(a, b)| **a == f64::from(**b))
        .count();
    assert!(right > 225 && hinges.probabilities(three.x()).is_err(), "{right}");
    assert!(OneVsAll::new(LinearRegression::new()).fit(&three).unwrap_err().message().contains("needs a classifier"));
}
