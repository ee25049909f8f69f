use super::*;

fn rosenbrock(x: &[f64], gradient: &mut [f64]) -> f64 {
    let valley = x[1] - x[0] * x[0];
    gradient.copy_from_slice(&[-400.0 * x[0] * valley - 2.0 * (1.0 - x[0]), 200.0 * valley]);
    100.0 * valley * valley + (1.0 - x[0]).powi(2)
}

/// Least at (3, −1), where it is 0, with cancellation.
fn bowl(x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.copy_from_slice(&[2.0 * x[0] - 6.0, 8.0 * x[1] + 8.0]);
    x[0] * x[0] - 6.0 * x[0] + 4.0 * x[1] * x[1] + 8.0 * x[1] + 13.0
}

fn searchers() -> [(&'static str, Box<dyn Optimizer>); 4] {
    [
        ("cg", Box::new(ConjugateGradient::default())),
        ("bfgs", Box::new(Bfgs::default())),
        ("lbfgs", Box::new(Lbfgs::default())),
        ("newton", Box::new(Newton::default())),
    ]
}

#[track_caller]
fn reaches(name: &str, minimum: &Minimum, expected: &[f64], within: f64) {
    let near = largest(&difference(&minimum.theta, expected)) <= within;
    assert!(minimum.converged && near, "{name}: {:?}, converged: {}", minimum.theta, minimum.converged);
}

#[test]
fn the_minimum_is_found_whatever_the_units_and_the_sign_of_the_cost() {
    for (name, optimizer) in searchers() {
        for (height, offset, unit) in
            [(1.0, 0.0, 1.0), (1.0, -24.2, 1.0), (1.0, -100.0, 1e6), (1e-20, 1e-20, 1e-4), (1e20, 0.0, 1e10)]
        {
            let mut cost = |x: &[f64], gradient: &mut [f64]| {
                let cost = rosenbrock(&[x[0] / unit, x[1] / unit], gradient);
                gradient.iter_mut().for_each(|slope| *slope *= height / unit);
                height * cost + offset
            };
            let minimum = optimizer.minimize(&mut cost, vec![-1.2 * unit, unit], &Run::new()).unwrap();
            reaches(&format!("{name} {height} {offset} {unit}"), &minimum, &[unit; 2], 1e-5 * unit);
            assert!(minimum.costs.is_sorted_by(|a, b| a > b) && minimum.iterations() < 150, "{name}");
        }
    }
}

#[test]
fn a_minimum_of_zero_a_steep_start_and_a_start_at_the_minimum_all_converge() {
    let mut quartic = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 4.0 * x[0].powi(3);
        x[0].powi(4)
    };
    let mut steep = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = x[0].sinh();
        x[0].cosh()
    };
    for (name, optimizer) in searchers() {
        let minimize = |cost: &mut dyn Objective, start: &[f64]| optimizer.minimize(cost, start.into(), &Run::new());
        reaches(name, &minimize(&mut quartic, &[0.7]).unwrap(), &[0.0], 1e-8);
        reaches(name, &minimize(&mut steep, &[90.3]).unwrap(), &[0.0], 1e-5);
        for start in [[0.0, 0.0], [3.0001, -1.0002], [3.0, -1.0], [3.0 + 1e-15, -1.0]] {
            reaches(name, &minimize(&mut bowl, &start).unwrap(), &[3.0, -1.0], 1e-6);
        }
    }
}

#[test]
fn a_wrong_gradient_a_bottomless_cost_or_too_few_iterations_is_not_convergence() {
    let mut uphill = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -2.0 * x[0];
        x[0] * x[0]
    };
    let mut slide = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -1.0;
        -x[0]
    };
    for (name, optimizer) in searchers() {
        assert!(!optimizer.minimize(&mut uphill, vec![1.0], &Run::new()).unwrap().converged, "{name}");
        let error = optimizer.minimize(&mut slide, vec![0.0], &Run::new()).unwrap_err();
        assert!(error.message().contains("no minimum"), "{name}");
        assert!(optimizer.minimize(&mut slide, vec![f64::NAN], &Run::new()).is_err());
    }
    let hasty = Lbfgs { max_iterations: 5, ..Lbfgs::default() };
    let cut_short = hasty.minimize(&mut rosenbrock, vec![-1.2, 1.0], &Run::new()).unwrap();
    assert_eq!((cut_short.converged, cut_short.iterations()), (false, 5));
}

#[test]
fn curvature_is_seldom_measured_on_a_negative_cost_and_newton_uses_a_given_hessian() {
    struct Sunken(usize);
    impl Objective for Sunken {
        fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
            Ok(rosenbrock(theta, gradient) - 1000.0)
        }
        fn hessian(&mut self, x: &[f64], hessian: &mut [f64]) -> Result<bool> {
            self.0 += 1;
            hessian.copy_from_slice(&[1200.0 * x[0] * x[0] - 400.0 * x[1] + 2.0, -400.0 * x[0], -400.0 * x[0], 200.0]);
            Ok(true)
        }
        fn measure_curvature(&mut self, _: &[f64]) -> Result<bool> {
            self.0 += 1;
            Ok(true)
        }
    }
    let mut cost = Sunken(0);
    reaches("lbfgs", &Lbfgs::default().minimize(&mut cost, vec![-1.2, 1.0], &Run::new()).unwrap(), &[1.0; 2], 1e-4);
    assert_eq!(cost.0, 1);
    let minimum = Newton::default().minimize(&mut cost, vec![-1.2, 1.0], &Run::new()).unwrap();
    reaches("newton", &minimum, &[1.0; 2], 1e-6);
    assert!(cost.0 > minimum.iterations());
}

#[test]
fn descent_takes_exactly_the_steps_asked_for_and_records_them() {
    let descent = GradientDescent { record_path: true, ..GradientDescent::exactly(500, 0.1) };
    let minimum = descent.minimize(&mut bowl, vec![0.0, 0.0], &Run::new()).unwrap();
    assert_eq!((minimum.iterations(), minimum.path.len()), (500, 501));
    for (steps, theta) in (0..).zip(&minimum.path) {
        assert!((theta[0] - 3.0 * (1.0 - 0.8_f64.powi(steps))).abs() < 1e-12);
    }
}

#[test]
fn every_rule_and_schedule_converges_and_a_tiny_rate_does_not() {
    let plain = GradientDescent::new(0.1);
    for descent in [
        plain,
        GradientDescent { rule: UpdateRule::Momentum(0.9), ..plain },
        GradientDescent { rule: UpdateRule::ADAM, ..plain },
        GradientDescent { schedule: Schedule::Decaying { delay: 100.0, power: 0.5 }, ..plain },
        GradientDescent { schedule: Schedule::Adaptive, rate: 1e6, ..plain },
    ] {
        let mut raised = |x: &[f64], gradient: &mut [f64]| bowl(x, gradient) + 5.0;
        let minimum = descent.minimize(&mut raised, vec![0.0, 0.0], &Run::new()).unwrap();
        reaches(&format!("{descent:?}"), &minimum, &[3.0, -1.0], 1e-4);
    }
    reaches("zero", &plain.minimize(&mut bowl, vec![0.0, 0.0], &Run::new()).unwrap(), &[3.0, -1.0], 1e-8);
    assert!(!GradientDescent::new(1e-15).minimize(&mut bowl, vec![0.0, 0.0], &Run::new()).unwrap().converged);
}

#[test]
fn divergence_names_the_rate_even_while_the_cost_is_below_where_it_began() {
    for (steps, rate, start) in [(3, 1.0, 0.0), (1000, 1e200, 0.0), (100, 0.26, -1.0001)] {
        let descent = GradientDescent::exactly(steps, rate);
        let error = descent.minimize(&mut bowl, vec![0.0, start], &Run::new()).unwrap_err();
        assert!(error.message().contains(&format!("learning rate {}", crate::Value::Number(rate))), "{error}");
        let allowed = GradientDescent { allow_divergence: true, ..descent };
        assert!(!allowed.minimize(&mut bowl, vec![0.0, start], &Run::new()).unwrap().converged);
    }
}

/// Half the mean squared distance to the numbers from 0 to 100.
struct Spread;

impl Objective for Spread {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.eval_rows(theta, &(0..self.rows()).collect::<Vec<_>>(), gradient)
    }

    fn as_rows(&mut self) -> Option<&mut dyn RowObjective> {
        Some(self)
    }
}

impl RowObjective for Spread {
    fn rows(&self) -> usize {
        101
    }

    fn eval_rows(&mut self, theta: &[f64], rows: &[usize], gradient: &mut [f64]) -> Result<f64> {
        let mean = |power| rows.iter().map(|&row| (theta[0] - row as f64).powi(power)).sum::<f64>() / rows.len() as f64;
        gradient[0] = mean(1);
        Ok(mean(2) / 2.0)
    }
}

#[test]
fn stochastic_descent_finds_the_mean_and_follows_its_seed() {
    let minimize =
        |descent: StochasticDescent, seed| descent.minimize(&mut Spread, vec![0.0], &Run::new().with_seed(seed));
    // At a rate of 1 / t, single rows give the running mean exactly.
    let schedule = Schedule::Decaying { delay: 1.0, power: 1.0 };
    let running_mean = StochasticDescent { batch_size: 1, schedule, ..StochasticDescent::new(1.0) };
    reaches("running mean", &minimize(running_mean, 0).unwrap(), &[50.0], 1e-9);
    let batches = StochasticDescent { batch_size: 10, ..StochasticDescent::default() };
    for descent in [
        batches,
        StochasticDescent { rule: UpdateRule::ADAM, rate: 0.3, ..batches },
        StochasticDescent { schedule: Schedule::Adaptive, rate: 10.0, ..batches },
    ] {
        reaches(&format!("{descent:?}"), &minimize(descent, 0).unwrap(), &[50.0], 2.0);
    }
    let ends = [0, 0, 1].map(|seed| minimize(batches, seed).unwrap().theta);
    assert!(ends[0] == ends[1] && ends[0] != ends[2]);
    assert!(minimize(StochasticDescent::new(3.0), 0).unwrap_err().message().contains("learning rate 3 "));
    assert!(batches.minimize(&mut bowl, vec![0.0; 2], &Run::new()).is_err());
}

#[test]
fn the_check_passes_right_gradients_and_names_the_wrong_parameter() {
    for theta in [[-1.2, 1.0], [1.0, 1.0], [0.0, 0.0], [1e4, -3e7]] {
        let check = check_gradient(&mut rosenbrock, &theta).unwrap();
        assert!(check.passed(), "{check}");
    }
    let mut slipped = |x: &[f64], gradient: &mut [f64]| {
        let cost = rosenbrock(x, gradient);
        gradient[1] *= 1.001;
        cost
    };
    let check = check_gradient(&mut slipped, &[-1.2, 1.0]).unwrap();
    assert!(!check.passed() && check.to_string().contains("wrong: at worst, parameter 1 "), "{check}");
}
