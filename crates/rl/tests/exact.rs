//! Decision processes, worlds and menus against closed forms and published answers.

use schuss_core::Rng;
use schuss_rl::{Actions, AgentLearner, GridWorld, Mdp, Menu, Outcome, QLearning, discounted_return};
use schuss_testing::assert_close;

/// The rover's Q values at a discount of 0.5, where it goes right from the fifth square alone.
///
/// With `a` and `b` the discounted chances of a true step and a misstep, each value is a multiple of the next
/// plus a constant, and the chain is solved from its right end.
fn rover_in_closed_form(misstep: f64) -> Vec<f64> {
    let (a, b) = (0.5 * (1.0 - misstep), 0.5 * misstep);
    let (m2, c2) = (b, 100.0 * a);
    let (m3, c3) = (b / (1.0 - a * m2), a * c2 / (1.0 - a * m2));
    let (m4, c4) = (b / (1.0 - a * m3), a * c3 / (1.0 - a * m3));
    let v5 = (40.0 * a + b * c4) / (1.0 - b * m4);
    let v4 = m4 * v5 + c4;
    let v3 = m3 * v4 + c3;
    let values = [100.0, m2 * v3 + c2, v3, v4, v5, 40.0];
    let inner = values.windows(3).flat_map(|near| [a * near[0] + b * near[2], b * near[0] + a * near[2]]);
    [100.0; 2].into_iter().chain(inner).chain([40.0; 2]).collect()
}

#[test]
fn the_rovers_q_values_are_the_closed_form_with_and_without_missteps() {
    assert_eq!(rover_in_closed_form(0.0), [100.0, 100.0, 50.0, 12.5, 25.0, 6.25, 12.5, 10.0, 6.25, 20.0, 40.0, 40.0]);
    for misstep in [0.0, 0.05, 0.1] {
        let (rover, expected) = (GridWorld::rover(misstep).unwrap(), rover_in_closed_form(misstep));
        assert_close(rover.mdp().value_iteration(0.5).unwrap().as_slice(), &expected, 1e-13);
        assert_close(rover.mdp().policy_iteration(0.5).unwrap().as_slice(), &expected, 1e-13);
        let agent = QLearning::new().discount(0.5).decay(0.85).fit(&mut rover.environment(), 100_000).unwrap();
        assert_close(agent.table().unwrap().as_slice(), &expected, if misstep == 0.0 { 1e-4 } else { 0.01 });
    }
}

#[test]
fn a_policys_values_are_its_discounted_returns() {
    assert_eq!(discounted_return(&[0.0, 0.0, 0.0, 100.0], 0.5), 12.5);
    let rover = GridWorld::rover(0.0).unwrap();
    assert_eq!(rover.mdp().policy_values(&[1; 6], 0.5).unwrap(), [100.0, 2.5, 5.0, 10.0, 20.0, 40.0]);
}

#[test]
fn the_four_by_three_world_has_russell_and_norvigs_utilities() {
    let world = GridWorld::new(". . . 1 \n . # . -1 \n S . . .", -0.04, 0.2).unwrap();
    let table = world.mdp().value_iteration(1.0).unwrap();
    let published = [0.812, 0.868, 0.918, 1.0, 0.762, 0.0, 0.660, -1.0, 0.705, 0.655, 0.611, 0.388];
    assert_close(&table.values(), &published, 6e-4);
    assert_eq!(String::from_iter(table.policy()[8..].iter().map(|&action| world.arrows()[action])), "↑←←←");
}

#[test]
fn both_iterations_agree_on_random_processes_of_any_scale() {
    let mut rng = Rng::new(0);
    for (discount, scale) in [(0.0, 1.0), (0.9, 1e-30), (0.9, 1e30), (0.999, 1.0)] {
        let mut outcome = |probability| {
            let next = Some(rng.below(41)).filter(|&next| next < 40);
            Outcome { probability, next, reward: scale * rng.normal() }
        };
        let mdp = Mdp::new(40, 3, |_, _| [0.5, 0.3, 0.2].map(&mut outcome).into()).unwrap();
        let (swept, solved) = (mdp.value_iteration(discount).unwrap(), mdp.policy_iteration(discount).unwrap());
        assert_eq!(swept.policy(), solved.policy());
        assert_close(swept.as_slice(), solved.as_slice(), 1e-9);
    }
}

#[test]
fn unsound_processes_and_maps_are_refused_by_their_fault() {
    let only = |probability, next, reward| Mdp::new(2, 1, |_, _| vec![Outcome { probability, next, reward }]);
    let endless = only(1.0, Some(0), 1.0).unwrap();
    let refusals = [
        (only(0.9, None, 0.0).err(), "state 0, action 0: the probabilities sum to 0.9"),
        (only(1.0, Some(2), 0.0).err(), "the next state is 2"),
        (only(1.0, None, f64::NAN).err(), "a reward is NaN"),
        (endless.value_iteration(1.0).err(), "the values still change"),
        (endless.value_iteration(1.5).err(), "it is 1.5"),
        (endless.policy_iteration(1.0).err(), "below 1"),
        (endless.policy_values(&[0, 1], 0.5).err(), "an action from 0 to 0"),
        (GridWorld::new(". .\n.", 0.0, 0.0).err(), "line 2 of the map: it has 1 squares"),
        (GridWorld::new("..1", 0.0, 0.0).err(), "\"..1\" is no square"),
        (GridWorld::new("", 0.0, 0.0).err(), "no square to stand on"),
        (GridWorld::rover(f64::NAN).err(), "misstep"),
    ];
    for (error, cause) in refusals {
        assert!(error.as_ref().is_some_and(|error| error.message().contains(cause)), "{cause}: {error:?}");
    }
}

#[test]
fn continuous_controls_are_cut_as_stated() {
    let all = |bounds: &[[f64; 2]], levels| {
        let menu = Menu::new(Actions::Continuous(bounds.to_vec()), levels).unwrap();
        Vec::from_iter((0..menu.count()).map(|number| menu.action(number).controls))
    };
    assert_eq!(all(&[[-2.0, 2.0]], None).concat(), [-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0]);
    assert_eq!(all(&[[0.0, 1.0], [5.0, 7.0]], Some(2)), [[0.0, 5.0], [0.0, 7.0], [1.0, 5.0], [1.0, 7.0]]);
    let counts = Vec::from_iter((1..=8).map(|controls| all(&vec![[-1.0, 1.0]; controls], None).len()));
    assert_eq!(counts, [9, 25, 27, 81, 243, 729, 15, 17]);
    let singly = all(&[[-2.0, 2.0]; 7], Some(5));
    assert_eq!(Vec::from_iter(singly.iter().take(6).map(|controls| controls[0])), [0.0, -2.0, -1.0, 1.0, 2.0, 0.0]);
    assert_eq!(singly[28], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0]);
    assert!(Menu::new(Actions::Continuous(vec![[0.0, f64::INFINITY]]), None).is_err());
    assert!(Menu::new(Actions::Discrete(2), Some(3)).is_err() && Menu::new(Actions::Discrete(0), None).is_err());
}
