//! Connectionist temporal classification: the cost of a text, summed over all ways to spread it over frames.

use std::ops::Range;

use crate::alphabet::BLANK;

/// One character of the text: its class, and the frames in which it may stand.
pub(crate) type Label = (usize, Range<usize>);

/// Given each frame's probabilities of `classes`, returns minus the log probability of the text, and replaces them by
/// its slope in their scores. Returns `None`, and leaves zeros, if the text does not fit in its frames.
pub(crate) fn cost_and_slopes(probabilities: &mut [f32], classes: usize, text: &[Label]) -> Option<f64> {
    let (frames, states) = (probabilities.len() / classes, 2 * text.len() + 1);
    // Even states are the blanks around the characters.
    let class = |state: usize| if state.is_multiple_of(2) { BLANK } else { text[state / 2].0 };
    let may_skip_to = |state: usize| state >= 3 && state < states && class(state) != class(state - 2);
    let emitted: Vec<f64> = (0..frames * states)
        .map(|at| (at / states, at % states))
        .map(|(frame, state)| match state.is_multiple_of(2) || text[state / 2].1.contains(&frame) {
            true => probabilities[frame * classes + class(state)].into(),
            false => 0.0,
        })
        .collect();

    // Each frame's chances are scaled to sum to 1, since their product would underflow.
    let (mut forward, mut cost) = (vec![0.0; (frames + 1) * states], 0.0);
    forward[0] = 1.0;
    for frame in 0..frames {
        let (before, now) = forward[frame * states..][..2 * states].split_at_mut(states);
        for state in 0..states {
            let stepped = if state >= 1 { before[state - 1] } else { 0.0 };
            let skipped = if may_skip_to(state) { before[state - 2] } else { 0.0 };
            now[state] = (before[state] + stepped + skipped) * emitted[frame * states + state];
        }
        cost -= normalise(now).ln();
    }
    cost -= forward[forward.len() - states.min(2)..].iter().sum::<f64>().ln();
    if !cost.is_finite() {
        probabilities.fill(0.0);
        return None;
    }

    let (mut backward, mut shares) = (vec![0.0; states + 2], vec![0.0; states]);
    backward[states.saturating_sub(2)..states].fill(1.0);
    for frame in (0..frames).rev() {
        (0..states).for_each(|state| shares[state] = forward[(frame + 1) * states + state] * backward[state]);
        normalise(&mut shares);
        (0..states).for_each(|state| probabilities[frame * classes + class(state)] -= shares[state] as f32);
        backward.iter_mut().zip(&emitted[frame * states..][..states]).for_each(|(chance, emitted)| *chance *= emitted);
        for state in 0..states {
            backward[state] += backward[state + 1] + if may_skip_to(state + 2) { backward[state + 2] } else { 0.0 };
        }
        normalise(&mut backward);
    }
    // Slopes too small to matter would make subnormal products, which are slow.
    probabilities.iter_mut().filter(|slope| slope.abs() < 1e-7).for_each(|slope| *slope = 0.0);
    Some(cost)
}

fn normalise(chances: &mut [f64]) -> f64 {
    let total: f64 = chances.iter().sum();
    chances.iter_mut().for_each(|chance| *chance /= total.max(f64::MIN_POSITIVE));
    total
}

#[cfg(test)]
mod tests {
    use schuss_core::Rng;
    use schuss_vision::softmax;

    use super::*;

    const FRAMES: usize = 6;

    /// The cost, by going through every path of three classes.
    fn by_listing(scores: &[f32], text: &[Label]) -> f64 {
        let chance = |frame: usize, class: usize| {
            let scores = &scores[frame * 3..][..3];
            f64::from(scores[class]).exp() / scores.iter().map(|&score| f64::from(score).exp()).sum::<f64>()
        };
        let paths = (0..3_usize.pow(FRAMES as u32)).map(|number| -> Vec<_> {
            (0..FRAMES).map(|frame| (frame, number / 3_usize.pow(frame as u32) % 3)).collect()
        });
        let spells = |path: &Vec<(usize, usize)>| {
            let runs: Vec<_> = path.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 != BLANK).collect();
            let fits = |(run, label): (&&[(usize, usize)], &Label)| {
                run.iter().all(|at| at.1 == label.0 && label.1.contains(&at.0))
            };
            runs.len() == text.len() && runs.iter().zip(text).all(fits)
        };
        -paths
            .filter(spells)
            .map(|path| path.iter().map(|&(frame, class)| chance(frame, class)).product::<f64>())
            .sum::<f64>()
            .ln()
    }

    #[test]
    fn the_cost_is_the_sum_over_all_paths_and_the_slopes_are_its_differences() {
        let mut rng = Rng::new(0);
        let texts: [&[Label]; 4] = [&[], &[(1, 0..6)], &[(2, 0..6), (2, 0..6), (1, 0..6)], &[(1, 1..3), (2, 2..5)]];
        for text in texts {
            let scores: Vec<f32> = (0..FRAMES * 3).map(|_| rng.normal() as f32).collect();
            let mut slopes = scores.clone();
            scores.chunks(3).zip(slopes.chunks_mut(3)).for_each(|(scores, out)| softmax(scores, out));
            let cost = cost_and_slopes(&mut slopes, 3, text).unwrap();
            assert!((cost - by_listing(&scores, text)).abs() < 1e-5);
            for (at, slope) in slopes.iter().enumerate() {
                let moved = |step: f32| {
                    let mut scores = scores.clone();
                    scores[at] += step;
                    by_listing(&scores, text)
                };
                assert!((f64::from(*slope) - (moved(0.01) - moved(-0.01)) / 0.02).abs() < 1e-4);
            }
        }
    }

    #[test]
    fn a_text_too_long_for_its_frames_teaches_nothing() {
        let mut slopes = [0.5; 4];
        assert_eq!(cost_and_slopes(&mut slopes, 2, &[(1, 0..2), (1, 0..2)]), None);
        assert_eq!(slopes, [0.0; 4]);
    }
}
