use schuss::plot::{self, Axis, Figure, Layer, Plot};
use schuss::prelude::*;
use schuss::summary::{CurvePoint, Outline};
use schuss::svm::Kernel;
use schuss::{Result, Rng};

/// The values of one attribute, in order.
fn values(svg: &str, attribute: &str) -> Vec<f64> {
    let opening = format!(" {attribute}=\"");
    svg.split(&opening).skip(1).map(|rest| rest.split('"').next().unwrap().parse().unwrap()).collect()
}

/// The corners of the first path with this class and these attributes.
fn corners(svg: &str, class: &str, attributes: &str) -> Vec<[f64; 2]> {
    let is_it =
        |element: &&str| element.starts_with(&format!("path class=\"{class}\"")) && element.contains(attributes);
    let data = svg.split('<').find(is_it).unwrap().split(" d=\"").nth(1).unwrap().split('"').next().unwrap();
    let numbers: Vec<f64> = data.split(['M', 'L', 'Z', ' ']).filter_map(|number| number.parse().ok()).collect();
    numbers.as_chunks().0.to_vec()
}

fn refusal<T>(result: Result<T>) -> String {
    result.err().unwrap().to_string()
}

fn two_clumps() -> Rows<'static> {
    let x = Matrix::from_rows(&[[-3.0, -2.0], [-1.0, 0.0], [-4.0, 2.0], [1.0, 0.0], [4.0, -2.0], [3.0, 2.0]]);
    Rows::new(x).with_classes(vec![0, 0, 0, 1, 1, 1]).unwrap()
}

#[test]
fn margins_pass_through_the_support_vectors_with_the_boundary_midway() {
    let (rows, svm) = (two_clumps(), Svm::new().kernel(Kernel::Linear).c(100.0));
    let kept = plot::margins(&svm.fit(&rows).unwrap(), &rows, &[]).unwrap().to_svg();
    // Behind a scaler, the machine's own vectors are in other coordinates.
    let inferred =
        plot::margins(&Chain::new(Scaler::new()).then(svm).fit(&rows).unwrap(), &rows, &[]).unwrap().to_svg();
    assert!(kept.contains("support vectors") && inferred.contains("on or past the margin"));
    for svg in [kept, inferred] {
        let rings = svg.split("<g class=\"black\"").nth(1).unwrap().split("</g>").next().unwrap();
        let [left, right] = values(rings, "cx")[..] else { panic!("{rings}") };
        let near = |x: f64, place: f64| (x - place).abs() < 0.6;
        assert!(corners(&svg, "black", "dasharray").iter().all(|&[x, _]| near(x, left) || near(x, right)));
        assert!(corners(&svg, "black", "stroke").iter().all(|&[x, _]| near(x, (left + right) / 2.0)));
    }
}

#[test]
fn a_fit_passes_through_exact_data() {
    let xs = [[-2.0], [-1.0], [0.5], [3.0]];
    let rows = Rows::new(Matrix::from_rows(&xs)).with_numbers(xs.map(|[x]| x * x).to_vec()).unwrap();
    let model = Chain::new(Polynomial::new()).then(LinearRegression::new()).fit(&rows).unwrap();
    let svg = plot::fit(&model, &rows).unwrap().to_svg();
    let curve = corners(&svg, "orange", "");
    for (x, y) in values(&svg, "cx").into_iter().zip(values(&svg, "cy")).take(4) {
        assert!(curve.iter().any(|point| (point[0] - x).hypot(point[1] - y) < 1.5), "{x}, {y}");
    }
}

#[test]
fn a_diverging_cost_leaves_at_the_top_and_does_not_flatten_the_others() {
    let mut bowl = |theta: &[f64], gradient: &mut [f64]| {
        gradient[0] = theta[0];
        1.0 + theta[0] * theta[0] / 2.0
    };
    let svg = plot::learning_rates(&mut bowl, &[3.0], &[0.1, 50.0], 400).unwrap().to_svg();
    let (good, bad) = (corners(&svg, "blue", ""), corners(&svg, "orange", ""));
    assert!(good[400][1] - good[0][1] > 150.0 && bad.len() == 2 && bad[1][1] == 24.0, "{bad:?}");
}

#[test]
fn averages_and_best_points_are_the_right_ones() {
    let zigzag: Vec<f64> = (0..40).map(|step| f64::from(5 + step % 2 + step / 20)).collect();
    let line = corners(&plot::averaged_costs(&zigzag, &[10]).unwrap().to_svg(), "blue", "");
    assert!(line.len() == 4 && line[0][1] == line[1][1] && line[2][1] == line[3][1] && line[2][1] < line[1][1]);
    let points =
        [(1.0, 0.5), (3.0, 0.2), (2.0, 0.9)].map(|(at, validation)| CurvePoint { at, training: 0.1, validation });
    assert!(plot::validation_curve(points, "k", Metric::Rmse).unwrap().to_svg().contains("best, at 3<"));
    assert!(plot::validation_curve(points, "k", Metric::F1).unwrap().to_svg().contains("best, at 2<"));
    let curve = plot::cost_curve(|w| Ok((w - 0.25).powi(2)), ("w", -1.0..=1.0)).unwrap();
    assert!(curve.to_svg().contains("lowest, at w = 0.250"));
}

#[test]
fn any_cost_gives_a_sound_picture() {
    let costs: [fn(&[f64]) -> f64; 6] = [
        |_| 7.0,
        |t| t[0].ln() + t[1].sqrt(),
        |t| 1.0 / (t[0] * t[1]),
        |t| (800.0 * t[0]).exp(),
        |t| 1e-310 * t[0],
        |t| (9.0 * t[0]).sin() * (9.0 * t[1]).sin(),
    ];
    let (sweeps, path) =
        ([("a", -1.0..=1.0), ("b", -1.0..=1.0)], [vec![0.5, 0.5], vec![-1e200, 3.0], vec![f64::NAN; 2]]);
    for cost in costs {
        let contours = plot::contours(|theta| Ok(cost(theta)), sweeps.clone(), &path).unwrap().sized(160, 120);
        let figure =
            Figure::row([contours.into(), plot::surface(|theta| Ok(cost(theta)), sweeps.clone(), &path).unwrap()]);
        assert!(!figure.to_svg().contains("NaN") && !figure.to_svg().contains("inf"));
        assert!(figure.to_png().is_ok());
    }
}

#[test]
fn many_points_make_a_small_file_that_still_shows_a_stray_one() {
    let mut rng = Rng::new(0);
    let crowd = (0..200_000).map(|_| [rng.normal(), rng.normal()]).chain([[40.0, 0.0]]);
    let svg = Plot::new(Axis::linear("x"), Axis::linear("y")).with(Layer::points(crowd)).to_svg();
    assert!(svg.len() < 200_000 && values(&svg, "cx").iter().filter(|&&x| x > 300.0).count() == 1);
}

#[test]
fn names_stay_text() {
    let name = "<b>&\u{1b}\u{ffff}";
    let leaf = Outline { text: name.to_owned(), rows: 1, branches: Vec::new() };
    let rows = two_clumps();
    let figures = [
        plot::boundary(&LogisticRegression::new().fit(&rows).unwrap(), &rows, &[name]).unwrap().x_title(name).into(),
        plot::surface(|theta| Ok(theta[0]), [(name, 0.0..=1.0), (name, 0.0..=1.0)], &[]).unwrap(),
        plot::images(&Matrix::from_rows(&[[1.0]]), [1, 1], &[name]).unwrap(),
        plot::tree(&Outline { branches: vec![(name.to_owned(), leaf.clone())], ..leaf }).unwrap(),
    ];
    for figure in figures {
        assert!(figure.to_svg().contains("&lt;b&gt;&amp;"));
        assert!(!["<b>", "\u{1b}", "\u{ffff}"].iter().any(|raw| figure.clone().titled(name).to_svg().contains(raw)));
    }
}

#[test]
fn what_cannot_be_drawn_is_refused_with_its_cause() {
    let rows = two_clumps();
    let numbers = Rows::new(rows.x().view()).with_numbers(vec![0.1, 0.2, 0.3, 0.4, 0.5, 0.7]).unwrap();
    let line = LinearRegression::new().fit(&numbers).unwrap();
    assert!(refusal(plot::boundary(&line, &rows, &[])).contains("needs a classifier"));
    assert!(refusal(plot::boundary(&line, &numbers, &[])).contains("rows with classes"));
    assert!(refusal(plot::fits(&[("line", &line)], &numbers)).contains("one feature"));
    assert!(refusal(plot::cost_curve(Ok, ("w", 1.0..=1.0))).contains("w must rise"));
    assert!(refusal(plot::cost_curve(|_| Ok(f64::NAN), ("w", 0.0..=1.0))).contains("no finite value"));
    assert!(refusal(plot::averaged_costs(&[1.0; 5], &[0])).contains("1 to 5 steps"));
    assert!(refusal(plot::images(rows.x(), [2, 2], &[])).contains("no image of 2 by 2"));
    assert!(refusal(Figure::from(plot::sigmoid().sized(50_000, 50_000)).to_png()).contains("64 million"));

    let folder = tempfile::tempdir().unwrap();
    assert!(refusal(plot::sigmoid().save(folder.path().join("sigmoid.jpg"))).contains(".svg or .png"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
