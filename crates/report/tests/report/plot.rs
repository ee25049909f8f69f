use schuss_report::plot::{Axis, Layer, Plot};

/// The values of one attribute, in order.
fn values(svg: &str, attribute: &str) -> Vec<f64> {
    let opening = format!(" {attribute}=\"");
    svg.split(&opening).skip(1).map(|rest| rest.split('"').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn equal_ratios_are_evenly_spaced_on_a_log_axis_and_larger_is_higher() {
    let points = [[1.0, 0.0], [10.0, 1.0], [100.0, 3.0]];
    let svg = Plot::new(Axis::log("x"), Axis::linear("y")).with(Layer::points(points)).to_svg();
    let (x, y) = (values(&svg, "cx"), values(&svg, "cy"));
    assert!(x[1] > x[0] + 100.0 && (x[2] - 2.0 * x[1] + x[0]).abs() < 0.21, "{x:?}");
    assert!(y[1] < y[0] - 40.0 && (y[2] - 3.0 * y[1] + 2.0 * y[0]).abs() < 0.31, "{y:?}");
}

#[test]
fn a_value_that_cannot_be_shown_breaks_a_line() {
    let points = [1.0, 2.0, f64::NAN, 3.0, 4.0, 0.0, 5.0, 6.0].map(|value| [value, value]);
    let svg = Plot::new(Axis::log("x"), Axis::linear("y")).with(Layer::line(points)).to_svg();
    let line = svg.rsplit(" d=\"").next().unwrap().split('"').next().unwrap();
    assert_eq!(line.replace(|c: char| !c.is_alphabetic(), ""), "MLMLML");
}

#[test]
fn every_dot_is_inside_the_picture_whatever_the_values() {
    let ends = [f64::NAN, f64::INFINITY, f64::MIN, -1e299, 0.0, 5e-324, 1e-299, 1.0, 1.0 + 1e-15, 1e299];
    for (a, b) in ends.iter().flat_map(|&a| ends.map(|b| (a, b))) {
        for axis in [Axis::linear("a"), Axis::log("a")] {
            let (points, spans) = ([[a, b], [b, a]], [[a, a, b], [b, b, a]]);
            let layers = [Layer::line(points), Layer::bars(points), Layer::band(spans), Layer::ranges(spans)];
            let svg = layers.into_iter().fold(Plot::new(axis.clone(), axis), Plot::with).to_svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{a:e}, {b:e}");
            assert!(values(&svg, "cx").iter().all(|x| (0.0..360.0).contains(x)), "{a:e}, {b:e}");
            assert!(values(&svg, "cy").iter().all(|y| (0.0..240.0).contains(y)), "{a:e}, {b:e}");
        }
    }
}
