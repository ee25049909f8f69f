//! Stochastic descent against the textbook loop and the exact optimum.

use schuss_core::Output;
use schuss_learn::linear::{Sgd, SgdLoss, SgdModel, SgdSchedule};

use super::*;

#[test]
fn it_takes_the_textbooks_steps_and_averages_them() {
    let rows = labelled(dense(50, 4), None).with_weights(vec![0.5; 50]).unwrap();
    let (mut theta, mut mean, mut losses) = (vec![0.0; 5], vec![0.0; 5], Vec::new());
    for step in 0..500 {
        let line = Vec::from_iter([1.0].into_iter().chain((0..4).map(|j| rows.x().get(step % 50, j))));
        let error = line.iter().zip(&theta).map(|(x, w)| x * w).sum::<f64>() - rows.target().numbers()[step % 50];
        losses.push(0.5 * error * error / 2.0);
        for j in 0..5 {
            theta[j] -= 0.05 * (0.5 * error * line[j] + if j > 0 { 6.0 * theta[j] } else { 0.0 });
            mean[j] += f64::from(step >= 100) * theta[j] / 400.0;
        }
    }
    let sgd =
        Sgd::new().rate(0.05).schedule(SgdSchedule::Constant).l2(6.0).shuffle(false).max_epochs(10).tolerance(None);
    let model = sgd.clone().window(125).fit(&rows).unwrap();
    assert_close(&model.linear().parameters(), &theta, 1e-12);
    assert_close(
        model.window_costs(),
        &Vec::from_iter(losses.chunks(125).map(|w| w.iter().sum::<f64>() / 125.0)),
        1e-12,
    );
    assert_close(&sgd.average_from(101).fit(&rows).unwrap().linear().parameters(), &mean, 1e-10);
}

#[test]
fn it_comes_near_the_exact_optimum_and_l1_gives_zeros() {
    for classes in [None, Some(2)] {
        let rows = labelled(dense(2000, 10), classes);
        // The penalties of the mean loss below, times the 1,600 rows that have weight.
        let exact = match classes {
            None => LinearRegression::new().l1(48.0).l2(16.0).fit(&rows).unwrap(),
            Some(_) => LogisticRegression::new().l1(48.0).l2(16.0).fit(&rows).unwrap(),
        };
        let sgd = Sgd::new().l1(0.03).l2(0.01).schedule(SgdSchedule::Adaptive);
        let model = sgd.fit_with(&rows, &strict()).unwrap();
        assert_close(&model.linear().parameters(), &exact.parameters(), 0.02);
        assert!(model.linear().coefficients().iter().filter(|&&value| value == 0.0).count() >= 5);
    }
}

#[test]
fn sparse_rows_threads_and_a_saved_state_change_nothing() {
    for (classes, loss) in [(None, SgdLoss::Auto), (Some(2), SgdLoss::Hinge), (Some(3), SgdLoss::Log)] {
        let rows = labelled(sparse(3000, 40, 3, &mut Rng::new(2)), classes);
        for average_from in [None, Some(100)] {
            let sgd = Sgd::new().loss(loss).l1(1e-3).average_from(average_from).max_epochs(3).tolerance(None);
            let whole = sgd.fit_with(&rows, &Run::new().with_threads(3)).unwrap();
            assert_eq!(sgd.fit_with(&rows, &Run::new().with_threads(1)).unwrap(), whole);
            let expected = whole.linear().parameters();
            assert_close(&sgd.fit(&made_dense(&rows)).unwrap().linear().parameters(), &expected, 1e-8);
            let mut model = None;
            for _ in 0..3 {
                let next = sgd.partial_fit(&rows, model.as_ref(), &Run::new()).unwrap();
                model = Some(SgdModel::from_archive(&next.to_archive()).unwrap());
            }
            let model = model.unwrap();
            assert_eq!((model.linear().parameters(), model.window_costs()), (expected, whole.window_costs()));
        }
    }
}

#[test]
fn rows_may_come_one_at_a_time_but_not_in_another_shape() {
    let rows = labelled(dense(40, 5), Some(3)).with_weights(vec![1.0; 40]).unwrap();
    let (sgd, run) = (Sgd::new().rate(0.1).shuffle(false), Run::new());
    let single =
        (0..40).fold(None, |model, row| sgd.partial_fit(&rows.take(&[row]), model.as_ref(), &run).ok()).unwrap();
    assert_close(
        &single.linear().parameters(),
        &sgd.partial_fit(&rows, None, &run).unwrap().linear().parameters(),
        1e-12,
    );
    let error = sgd.partial_fit(&labelled(dense(40, 6), Some(3)), Some(&single), &run).unwrap_err();
    assert!(error.message().contains("6 columns"), "{error}");

    let scores = single.apply(Output::Scores, rows.x(), &run).unwrap().into_vec();
    let sigmoids = Vec::from_iter(scores[..3].iter().map(|score| 1.0 / (1.0 + (-score).exp())));
    let shares = Vec::from_iter(sigmoids.iter().map(|own| own / sigmoids.iter().sum::<f64>()));
    assert_close(&single.probabilities(rows.x()).unwrap().into_vec()[..3], &shares, 1e-12);
    assert!(sgd.loss(SgdLoss::Hinge).fit(&rows).unwrap().probabilities(rows.x()).is_err());
}

#[test]
fn a_rate_that_would_diverge_is_named_and_still_gives_a_fair_line() {
    let rows = labelled(dense(500, 5), None);
    let said = Arc::new(Mutex::new(String::new()));
    let sink = said.clone();
    let run = Run::new().with_sink(move |event| {
        if let Event::Warning(warning) = event {
            sink.lock().unwrap().push_str(&warning.message);
        }
    });
    let model = Sgd::new().rate(1000.0).fit_with(&rows, &run).unwrap();
    assert!(said.lock().unwrap().contains("learning rate 1000 "));
    assert_close(&model.linear().parameters(), &[5.0, 2.0, -1.0, 0.0, 0.0, 0.0], 0.4);
}
