//! PCA, the truncated SVD and ICA, on rows that are built from known components.

use schuss::audio::{Recording, SampleFormat};
use schuss::decompose::{Contrast, Extraction, Projection, Solver};
use schuss::prelude::*;
use schuss::{Order, Rng};
use schuss_testing::assert_close;

use super::quiet;

const SOLVERS: [Solver; 2] = [Solver::Exact, Solver::Randomised];

/// Wave number `k` of an orthonormal family; all but the first have a mean of 0.
fn wave(length: usize, k: usize, at: usize) -> f64 {
    let angle = std::f64::consts::PI * k as f64 * (at as f64 + 0.5) / length as f64;
    angle.cos() * ((1 + usize::from(k > 0)) as f64 / length as f64).sqrt()
}

fn from_fn(rows: usize, columns: usize, cell: impl Fn(usize, usize) -> f64) -> Matrix<'static> {
    Matrix::new(rows, columns, (0..rows * columns).map(|at| cell(at / columns, at % columns)).collect::<Vec<_>>())
        .unwrap()
}

/// Centred rows with these singular values, whose component `k` is wave `k`.
fn with_spectrum(rows: usize, columns: usize, values: &[f64]) -> Matrix<'static> {
    from_fn(rows, columns, |i, j| (0..).zip(values).map(|(k, s)| s * wave(rows, k + 1, i) * wave(columns, k, j)).sum())
}

fn sparse(x: &Matrix<'_>) -> Matrix<'static> {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..x.rows() {
        let cells = (0..x.columns()).map(|j| (j as u32, x.get(row, j))).filter(|cell| cell.1 != 0.0);
        for (j, value) in cells {
            indices.push(j);
            values.push(value);
        }
        offsets.push(values.len());
    }
    Matrix::sparse(x.columns(), offsets, indices, values).unwrap()
}

fn fit(learner: impl Learner<Model = Projection>, x: &Matrix<'_>) -> Projection {
    learner.fit_with(&Rows::new(x.view()), &quiet()).unwrap()
}

#[track_caller]
fn assert_each_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let ratios: Vec<f64> = found.iter().zip(expected).map(|(found, expected)| found / expected).collect();
    assert_close(&ratios, &vec![1.0; expected.len()], tolerance);
}

#[track_caller]
fn assert_orthonormal(model: &Projection) {
    let count = model.dimensions();
    let product = |a, b| model.component(a).iter().zip(model.component(b)).map(|(a, b)| a * b).sum();
    assert_close(
        &from_fn(count, count, product).into_vec(),
        &from_fn(count, count, |a, b| f64::from(a == b)).into_vec(),
        1e-9,
    );
}

#[test]
fn every_solver_finds_known_components_of_tall_wide_and_sparse_rows_wherever_they_lie() {
    let values: Vec<f64> = (0..38).map(|k| 100.0 * 0.8_f64.powi(k)).collect();
    for (rows, columns, solver) in SOLVERS.into_iter().flat_map(|solver| [(230, 40, solver), (40, 230, solver)]) {
        let x = with_spectrum(rows, columns, &values);
        let far = from_fn(rows, columns, |i, j| x.get(i, j) + if j == 3 { 1e8 } else { 0.0 });
        for x in [sparse(&far), far, x] {
            let model = fit(Pca::new().components(18).solver(solver).tolerance(1e-9), &x);
            assert_each_close(model.singular_values(), &values[..18], 1e-6);
            assert_close(&model.variance_shares()[..1], &[0.36], 1e-6);
            for k in 0..18 {
                let cosine: f64 = model.component(k).iter().enumerate().map(|(j, v)| v * wave(columns, k, j)).sum();
                let greatest = model.component(k).iter().fold([0.0; 2], |[low, high], &v| [v.min(low), v.max(high)]);
                assert!((cosine.abs() - 1.0).abs() < 1e-8 && greatest[1] > -0.999 * greatest[0], "{solver:?} {k}");
            }
        }
    }
}

#[test]
fn tiny_variances_keep_their_digits_and_absent_ones_are_zero() {
    let (units, mixed) = ([1e9, 1e4, 1.0, 1e-3, 1e-8], [1.0, 1e-3, 1e-6, 1e-9]);
    for solver in SOLVERS {
        // Neighbouring columns are correlated, and each adds one wave to those of the larger ones.
        let x =
            from_fn(60, 5, |i, j| units[4 - j] * (wave(60, 5 - j, i) + if j < 4 { wave(60, 4 - j, i) } else { 0.0 }));
        assert_each_close(fit(Pca::new().components(5).solver(solver), &x).singular_values(), &units, 1e-5);
        for x in [with_spectrum(50, 9, &mixed), with_spectrum(9, 50, &mixed)] {
            let model = fit(Pca::new().components(9).solver(solver).whiten(true), &x);
            assert_each_close(model.singular_values(), &mixed, 1e-5);
            assert_eq!(model.variances()[4..], [0.0; 5]);
            assert_orthonormal(&model);
            let white = model.transform(&x).unwrap();
            let variance = |k| (0..x.rows()).map(|i| white.get(i, k).powi(2)).sum::<f64>() / (x.rows() - 1) as f64;
            assert_close(&(2..6).map(variance).collect::<Vec<_>>(), &[1.0, 1.0, 0.0, 0.0], 1e-5);
            assert_close(&model.invert(&white, &quiet()).unwrap().into_vec(), &x.into_vec(), 1e-12);
        }
    }
}

#[test]
fn single_precision_rows_give_what_their_numbers_do_in_double() {
    let mut rng = Rng::new(3);
    let noise: Vec<f64> = (0..1200 * 130).map(|_| rng.uniform()).collect();
    for scale in [1.0, 1e25, 1e-25] {
        let cell = |at: usize| (scale * (50.0 + noise[at - at % 130] + noise[at] / (1 + at % 130) as f64)) as f32;
        let single = Matrix::new(1200, 130, (0..noise.len()).map(cell).collect::<Vec<_>>()).unwrap();
        let double = Matrix::new(1200, 130, single.view().into_vec()).unwrap();
        let [found, expected] = [single, double].map(|x| fit(Pca::new().components(100), &x));
        assert_each_close(found.variances(), expected.variances(), 1e-4);
    }
}

#[test]
fn many_single_precision_rows_keep_their_digits_and_a_gap_among_them_is_found() {
    let (rows, columns, mut rng) = (1 << 15, 64, Rng::new(5));
    // Each column has 512 rows to itself, in pairs of opposite sign, so the covariance is diagonal.
    let (mut cells, mut squares) = (vec![0.0_f32; rows * columns], vec![0.0; columns]);
    for (pair, two) in cells.chunks_exact_mut(2 * columns).enumerate() {
        let (column, value) = (pair % columns, (rng.uniform() * 0.5_f64.powi((pair % columns) as i32)) as f32);
        (two[column], two[columns + column]) = (value, -value);
        squares[column] += 2.0 * f64::from(value).powi(2) / (rows - 1) as f64;
    }
    let model = fit(Pca::new().components(8), &Matrix::new(rows, columns, &cells[..]).unwrap());
    assert_each_close(model.variances(), &squares[..8], 1e-5);
    cells[70] = f32::NAN;
    let error = Pca::new().fit(&Rows::new(Matrix::new(rows, columns, cells).unwrap())).unwrap_err();
    assert!(error.message().contains("row 1, column 6"), "{error}");
}

#[test]
fn the_variance_chooses_the_fewest_components_and_the_rest_is_the_error() {
    let values: Vec<f64> = (0..60).map(|k| 0.95_f64.powi(k).sqrt()).collect();
    let (x, lost) = (with_spectrum(100, 70, &values), (0.95_f64.powi(57) - 0.95_f64.powi(60)) / 0.05);
    for solver in SOLVERS {
        let model = fit(Pca::new().solver(solver), &x);
        assert_eq!((model.dimensions(), model.components_for(0.5)), (57, 13));
        let rows: f64 = model.row_errors(&x, &quiet()).unwrap().iter().sum();
        let columns: f64 = model.column_errors(&x, &quiet()).unwrap().iter().sum();
        let cells: f64 = model.residuals(&x, &quiet()).unwrap().into_vec().iter().map(|cell| cell * cell).sum();
        assert_close(&[rows, 100.0 * columns, cells], &[lost; 3], 1e-9);
    }
    let constant = Rows::new(from_fn(9, 3, |_, j| j as f64 / 10.0));
    assert!(Pca::new().fit(&constant).unwrap_err().message().contains("constant"));
    assert!(Pca::new().components(4).fit(&constant).unwrap_err().message().contains("at most 3"));
    let model = Pca::new().components(3).fit(&constant).unwrap();
    assert_eq!(model.variances(), [0.0; 3]);
    assert_orthonormal(&model);
}

#[test]
fn weights_are_copies_in_wide_rows_too_and_threads_change_no_bit() {
    let x = sparse(&with_spectrum(12, 40, &[9.0, 7.0, 5.0, 3.0, 2.0, 1.0]));
    let copies: Vec<usize> = (0..12).flat_map(|row| std::iter::repeat_n(row, row % 3)).collect();
    let weighted = Rows::new(x.view()).with_weights((0..12).map(|row| f64::from(row % 3)).collect::<Vec<_>>()).unwrap();
    let large = Rows::new(with_spectrum(700, 400, &[3.0, 2.0, 1.0]));
    for pca in SOLVERS.map(|solver| Pca::new().components(3).solver(solver)) {
        let (found, expected) = (pca.fit(&weighted).unwrap(), fit(pca.clone(), &x.take(&copies)));
        assert_close(found.components(), expected.components(), 1e-6);
        assert_close(found.variances(), expected.variances(), 1e-9);
        let [one, three] = [1, 3].map(|threads| pca.fit_with(&large, &quiet().with_threads(threads)).unwrap());
        assert_eq!(one.to_archive(), three.to_archive());
    }
}

#[test]
fn a_truncated_svd_keeps_the_mean_and_can_give_unit_rows() {
    let x = from_fn(30, 8, |i, j| 1e7 * wave(30, 0, i) * wave(8, 0, j) + 2.0 * wave(30, 1, i) * wave(8, 1, j));
    for svd in SOLVERS.map(|solver| TruncatedSvd::new().components(2).solver(solver)) {
        let model = fit(svd.clone(), &sparse(&x));
        assert_each_close(model.singular_values(), &[1e7, 2.0], 1e-7);
        assert_close(model.variances(), &[0.0, 4.0 / 29.0], 1e-7);
        let rows = Matrix::from_rows(&[[1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0], [0.0; 8]]);
        let unit = fit(svd.unit_rows(true), &x).transform(&rows).unwrap();
        assert_close(&[0, 1].map(|row| unit.get(row, 0).hypot(unit.get(row, 1))), &[1.0, 0.0], 1e-12);
    }
}

#[test]
fn a_chain_regresses_on_components() {
    let x = with_spectrum(80, 10, &[5.0, 3.0, 1e-3]);
    let y: Vec<f64> = (0..80).map(|i| 4.0 + wave(80, 1, i) - wave(80, 2, i)).collect();
    let rows = Rows::new(x.view()).with_numbers(y.clone()).unwrap();
    let model = Chain::new(Pca::new()).then(LinearRegression::new()).fit(&rows).unwrap();
    assert_close(&model.predict(&x).unwrap(), &y, 1e-9);
}

#[test]
fn ica_finds_the_mixing_with_every_contrast_in_any_units_and_place() {
    let (count, mut rng) = (6000, Rng::new(4));
    let spiky = |rng: &mut Rng| (rng.uniform() / rng.uniform()).ln() / 2_f64.sqrt();
    let source =
        |i: usize| [spiky(&mut rng), 12_f64.sqrt() * (rng.uniform() - 0.5), 2_f64.sqrt() * (i as f64 / 7.0).sin()];
    let sources: Vec<[f64; 3]> = (0..count).map(source).collect();
    let (mixing, units) = ([[4.0, 1.0, -1.0, 2.0], [2.0, -1.0, 1.0, 0.5], [1.0, 0.5, 0.5, 0.0]], [1e6, 1.0, 1e-6, 1.0]);
    let heard = |i: usize, j: usize| units[j] * (0..3).map(|k| sources[i][k] * mixing[k][j]).sum::<f64>();
    let cells: Vec<f64> = (0..4 * count).map(|at| heard(at % count, at / count)).collect();
    let x = Matrix::dense(count, 4, Order::ColumnMajor, cells).unwrap();
    let far = from_fn(count, 4, |i, j| x.get(i, j) + if j == 1 { 1e8 } else { 0.0 });
    for contrast in [Contrast::Logcosh, Contrast::Exp, Contrast::Cube] {
        for algorithm in [Extraction::Parallel, Extraction::Deflation] {
            let ica = FastIca::new().contrast(contrast).algorithm(algorithm);
            let model = fit(ica.clone(), &x);
            let found: Vec<f64> = model.patterns().iter().zip(units.iter().cycle()).map(|(a, unit)| a / unit).collect();
            assert_close(&found, mixing.as_flattened(), 0.05);
            let unmixed = model.transform(&x).unwrap();
            assert_close(&model.invert(&unmixed, &quiet()).unwrap().into_vec(), &x.view().into_vec(), 1e-9);
            assert_close(&fit(ica, &far).transform(&far).unwrap().into_vec(), &unmixed.into_vec(), 1e-4);
        }
    }
    let error = FastIca::new().components(4).fit(&Rows::new(x)).unwrap_err();
    assert!(error.message().contains("independent columns (3)"), "{error}");
}

#[test]
fn a_wav_file_keeps_its_samples_and_a_damaged_one_never_panics() {
    use SampleFormat::*;
    for format in [U8, I16, I24, I32, F32, F64] {
        let channels = vec![vec![-1.0, 0.5, 0.0]; 3];
        let recording = Recording { name: "a.wav".into(), rate: 96_000, format, channels };
        let bytes = recording.to_wav().unwrap();
        assert_eq!(Recording::from_wav("a.wav", &bytes).unwrap(), recording);
        for at in 0..bytes.len() - 1 {
            assert!(Recording::from_wav("a.wav", &bytes[..at]).is_err());
            for byte in [0, 1, 255] {
                let damaged = [&bytes[..at], &[byte], &bytes[at + 1..]].concat();
                let read = Recording::from_wav("a.wav", &damaged);
                assert!(
                    read.map_or_else(|error| error.message().contains("a.wav"), |read| read.channels[0].len() <= 72)
                );
            }
        }
    }
}

#[test]
fn telephone_codes_give_their_standard_values() {
    let recording =
        Recording { name: "a.wav".into(), rate: 8000, format: SampleFormat::U8, channels: vec![vec![0.0; 4]] };
    let a_law = (6, [0xd5, 0x55, 0xaa, 0x40], [8.0, -8.0, 32_256.0, -344.0]);
    let mu_law = (7, [0xff, 0x7e, 0x80, 0x40], [0.0, -8.0, 32_124.0, -1884.0]);
    for (coding, codes, values) in [a_law, mu_law] {
        let mut bytes = recording.to_wav().unwrap();
        bytes[20] = coding;
        bytes[44..].copy_from_slice(&codes);
        assert_eq!(Recording::from_wav("a.wav", &bytes).unwrap().channels, [values.map(|value| value / 32_768.0)]);
    }
}
