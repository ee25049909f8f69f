//! Layers against their definitions, gradients against differences, and learning.

use schuss_core::{Archive, Learner, Matrix, Model, Rng, Rows, Run};
use schuss_vision::{Backprop, ConvClassifier, ConvModel, ConvNet, Convolution, Layer, Maps, Plane, Trace};

fn noise(count: usize, rng: &mut Rng) -> Vec<f64> {
    (0..count).map(|_| rng.normal()).collect()
}

/// A network whose biases are random too.
fn random_network(channels: usize, layers: Vec<Layer>, rng: &mut Rng) -> ConvNet<f64> {
    let mut network = ConvNet::new(channels, layers, rng).unwrap();
    let moved: Vec<f64> = network.parameters().iter().map(|weight| weight + 0.05 * rng.normal()).collect();
    network.set_parameters(&moved);
    network
}

#[test]
fn a_convolution_is_the_sum_over_its_window() {
    let mut rng = Rng::new(0);
    for _ in 0..40 {
        let mut pair = |most: usize| [1 + rng.below(most), 1 + rng.below(most)];
        let (size, stride, dilation, [height, width], [channels, padded]) =
            (pair(4), pair(3), pair(2), pair(15), pair(3));
        let layer = Convolution::new(16, size).stride(stride).dilation(dilation).linear();
        let network =
            random_network(channels, vec![if padded > 1 { layer } else { layer.unpadded() }.into()], &mut rng);
        let (input, weights) =
            (Maps::new(height, width, channels, &noise(height * width * channels, &mut rng)), network.parameters());
        let output = network.forward(&input, &mut Trace::default()).clone();
        assert_eq!(output.shape(), network.output_shape([height, width]));

        for (at, found) in output.values().iter().enumerate() {
            let (place, unit) = ([at / 16 / output.shape()[1], at / 16 % output.shape()[1]], at % 16);
            let mut sum = weights[weights.len() - 16 + unit];
            for (line, weights) in weights.chunks(16).take(size[0] * size[1] * channels).enumerate() {
                let step = [line / channels / size[1], line / channels % size[1]];
                let [row, column] = [0, 1].map(|axis| {
                    let padding = if padded > 1 { (size[axis] - 1) * dilation[axis] / 2 } else { 0 };
                    (place[axis] * stride[axis] + step[axis] * dilation[axis]).wrapping_sub(padding)
                });
                sum += if row < height && column < width {
                    weights[unit] * input.at(row, column)[line % channels]
                } else {
                    0.0
                };
            }
            assert!((found - sum).abs() < 1e-12);
        }
    }
}

#[test]
fn pools_take_the_largest_and_the_mean_also_at_ragged_edges() {
    let pooled = |pool: Layer| {
        let layers = vec![Convolution::new(1, [1, 1]).linear().into(), pool];
        let mut network = ConvNet::new(1, layers, &mut Rng::new(0)).unwrap();
        network.set_parameters(&[[1.0; 16], [0.0; 16]].concat());
        let input = Maps::new(3, 3, 1, &[-1.0, -2.0, 3.0, -4.0, -5.0, 6.0, 7.0, 8.0, -3.0]);
        network
            .forward(&input, &mut Trace::default())
            .values()
            .iter()
            .step_by(16)
            .map(|value: &f64| (value * 1e9).round() / 1e9)
            .collect::<Vec<_>>()
    };
    assert_eq!(pooled(Layer::MaxPool(Some(2))), [-1.0, 6.0, 8.0, -3.0]);
    assert_eq!(pooled(Layer::MeanPool(Some(2))), [-3.0, 4.5, 7.5, -3.0]);
    assert_eq!((pooled(Layer::MaxPool(None)), pooled(Layer::MeanPool(None))), (vec![8.0], vec![1.0]));
}

#[test]
fn the_gradient_of_every_kind_of_layer_agrees_with_central_differences() {
    let mut rng = Rng::new(1);
    for last_pool in [Layer::MaxPool(None), Layer::MeanPool(None)] {
        let layers = vec![
            Convolution::new(16, [4, 4]).stride([2, 2]).into(),
            Convolution::new(16, [3, 3]).dilation([1, 2]).residual().into(),
            Convolution::new(32, [3, 2]).stride([2, 1]).into(),
            Layer::MaxPool(Some(2)),
            Convolution::new(16, [2, 3]).unpadded().linear().into(),
            Layer::MeanPool(Some(2)),
            last_pool,
        ];
        let mut network = random_network(2, layers, &mut rng);
        // More places than go through a product at once.
        let (input, wanted) = (Maps::new(27, 31, 2, &noise(27 * 31 * 2, &mut rng)), noise(16, &mut rng));
        let cost = |output: &Maps<f64>, slopes: &mut [f64]| {
            (0..16).for_each(|unit| slopes[unit] = output.values()[unit] - wanted[unit]);
            slopes.iter().map(|error| error * error / 2.0).sum::<f64>()
        };
        let mut backprop = Backprop::new(&network);
        backprop.add(&network, &input, cost);
        backprop.add(&network, &input, cost);
        let (gradient, weights) = (backprop.gradient(), network.parameters());
        assert!(gradient.iter().filter(|slope| **slope != 0.0).count() > gradient.len() / 2);
        for at in (0..weights.len()).step_by(13) {
            let mut moved = |step: f64| {
                let mut weights = weights.clone();
                weights[at] += step;
                network.set_parameters(&weights);
                cost(network.forward(&input, &mut Trace::default()), &mut [0.0; 16])
            };
            let slope = (moved(1e-6) - moved(-1e-6)) / 2e-6;
            assert!((gradient[at] / 2.0 - slope).abs() < 1e-6 * slope.abs().max(1.0), "weight {at}: {slope}");
        }
    }
}

#[test]
fn layers_that_do_not_fit_are_refused() {
    let first = Layer::from(Convolution::new(16, [3, 3]));
    let seconds = [
        Convolution::new(32, [3, 3]).residual(),
        Convolution::new(16, [3, 3]).stride([0, 1]),
        Convolution::new(0, [1, 1]),
    ];
    let stacks = seconds.map(|second| vec![first, second.into()]).into_iter();
    for layers in stacks.chain([vec![], vec![Layer::MaxPool(Some(2))], vec![first, Layer::MeanPool(Some(0))]]) {
        assert!(ConvNet::<f32>::new(1, layers, &mut Rng::new(0)).is_err());
    }
}

/// Noisy pictures of 12 by 10 pixels with a level or an upright bar somewhere.
fn bars(count: usize, seed: u64) -> Rows<'static> {
    let (mut rng, mut pixels) = (Rng::new(seed), Vec::new());
    for row in 0..count {
        let (mut picture, start) = (noise(120, &mut rng), rng.below(6) * 12 + rng.below(8));
        (0..5).for_each(|step| picture[start + step * [1, 12][row % 2]] += 4.0);
        pixels.extend(picture);
    }
    Rows::new(Matrix::new(count, 120, pixels).unwrap())
        .with_classes(Vec::from_iter((0..count as u32).map(|row| row % 2)))
        .unwrap()
}

#[test]
fn a_classifier_learns_the_same_on_any_number_of_threads_and_is_saved_whole() {
    let (learner, train, test) =
        (ConvClassifier::new().width(12).anywhere(true).views(3000), bars(300, 0), bars(200, 1));
    let [model, other] = [1, 3].map(|threads| learner.fit_with(&train, &Run::new().with_threads(threads)).unwrap());
    assert_eq!(model.to_archive(), other.to_archive());
    let predicted = model.predict(test.x()).unwrap();
    assert!(
        predicted.iter().zip(test.target().codes()).filter(|(found, class)| **found as u32 == **class).count() > 190
    );

    let opened =
        ConvModel::from_archive(&Archive::from_bytes(&model.to_archive().to_bytes().unwrap()).unwrap()).unwrap();
    let [before, after] = [&model, &opened].map(|model| model.probabilities(test.x()).unwrap().into_vec());
    assert_eq!(before, after);
    assert_eq!(model.probabilities(&test.x().take(&[70])).unwrap().into_vec(), before[140..142]);
    for (field, value) in [("classes", 17), ("classes", 1)] {
        assert!(ConvModel::from_archive(&model.to_archive().with_field(field, value)).is_err());
    }
    assert!(learner.width(7).fit(&train).unwrap_err().message().contains("no pictures"));
}

#[test]
fn standardising_takes_out_brightness_and_contrast_and_resizing_keeps_a_ramp() {
    let mut rng = Rng::new(2);
    let picture = Plane::from_fn(40, 30, |_, _| rng.uniform() as f32);
    let dimmer = Plane::from_fn(40, 30, |x, y| 0.2 + 0.3 * picture.sample(x, y));
    let [one, other] = [picture, dimmer].map(|plane| plane.standardised([5, 4], 0.0));
    assert!(one.values().iter().zip(other.values()).all(|(one, other)| (one - other).abs() < 1e-4));

    let ramp = Plane::from_fn(100, 60, |x, y| x + 2.0 * y);
    for (changed, factor) in [
        (ramp.halved(), 2.0),
        (ramp.resized(20, 12), 5.0),
        (ramp.resized(200, 120), 0.5),
        (ramp.blurred([1.0, 2.0]), 1.0),
    ] {
        assert!((changed.sample(8.0, 7.0) - 22.0 * factor).abs() < 1e-3);
    }
}
