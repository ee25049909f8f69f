//! Altering a saved model so that its file stays well formed, and using it if it opens. The fuzzer does this too.

use std::collections::BTreeMap;
use std::path::Path;

use schuss::images::ImageModel;
use schuss::ocr::{Line, Method, Pyramid, Reader};
use schuss::recommend::Recommender;
use schuss::table::Table;
use schuss::table::read::ReadOptions;
use schuss::vision::{Image, Plane};
use schuss::{Archive, Array, Matrix, MatrixModel, Model, Result, Run, TableModel, catalogue};
use serde_json::{Value, json};

/// Gives a number below its argument.
pub type Choose<'a> = dyn FnMut(usize) -> usize + 'a;

fn fixtures() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|folder| folder.join("tests/saved_models"))
        .find(|path| path.is_dir())
        .unwrap()
}

/// Every model file that is kept as a fixture, by name.
pub fn saved_models() -> BTreeMap<String, Archive> {
    let folders = ["", "estimators", "images", "matrices"].map(|folder| fixtures().join(folder).read_dir().unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let models = paths.filter(|path| path.extension().is_some_and(|ending| ending == "schuss"));
    models.map(|path| (path.file_name().unwrap().display().to_string(), Archive::read(&path).unwrap())).collect()
}

/// The archive with one field, array or part changed, at any depth.
pub fn alter(archive: &Archive, choose: &mut Choose<'_>) -> Archive {
    let (mut fields, mut arrays, mut parts) =
        (archive.fields().clone(), archive.arrays().clone(), archive.parts().to_vec());
    let own = fields.len() + arrays.len();
    match choose(own + 4 * parts.len().min(4) + 1) {
        at if at < fields.len() => alter_value(fields.values_mut().nth(at).unwrap(), choose),
        at if at < own => match arrays.values_mut().nth(at - fields.len()).unwrap() {
            Array::F64(values) => alter_list(values, &[0.0, -1.0, 0.5, 1e300, -1e300, f64::NAN, f64::INFINITY], choose),
            Array::F32(values) => alter_list(values, &[0.0, -1.0, 0.5, 1e38, f32::NAN, f32::INFINITY], choose),
            Array::U32(values) => alter_list(values, &[0, 1, 2, 3, 7, 300, 1 << 20, 1 << 31, u32::MAX], choose),
            Array::U8(values) => alter_list(values, &[0, 1, 2, 3, 128, 255], choose),
        },
        at if at == own => alter_list(&mut parts, &[], choose),
        _ => {
            let at = choose(parts.len());
            parts[at] = alter(&parts[at], choose);
        }
    }
    let altered = fields.iter().fold(Archive::new(archive.kind()), |all, (name, value)| all.with_field(name, value));
    arrays.into_iter().fold(altered.with_parts(parts), |all, (name, array)| match array {
        Array::F64(values) => all.with_array(&name, values),
        Array::F32(values) => all.with_array(&name, values),
        Array::U32(values) => all.with_array(&name, values),
        Array::U8(values) => all.with_array(&name, values),
    })
}

fn alter_list<T: Clone>(list: &mut Vec<T>, extremes: &[T], choose: &mut Choose<'_>) {
    if list.is_empty() {
        return list.extend(extremes.first().cloned());
    }
    let [at, other] = [(); 2].map(|()| choose(list.len()));
    match choose(5 + extremes.len()) {
        0 => list.truncate(at),
        1 => list.clear(),
        2 => list.push(list[at].clone()),
        3 => list[at] = list[other].clone(),
        4 => list.swap(at, other),
        extreme if choose(4) == 0 => list.fill(extremes[extreme - 5].clone()),
        extreme => list[at] = extremes[extreme - 5].clone(),
    }
}

fn alter_value(value: &mut Value, choose: &mut Choose<'_>) {
    let extremes =
        [json!(0), json!(1), json!(2), json!(-1), json!(1e300), json!(1_u64 << 31), json!(u64::MAX), Value::Null];
    match value {
        Value::Array(items) if !items.is_empty() && choose(2) == 0 => {
            let at = choose(items.len());
            alter_value(&mut items[at], choose);
        }
        Value::Array(items) => alter_list(items, &extremes[..2], choose),
        Value::Object(fields) if !fields.is_empty() => {
            let at = choose(fields.len());
            alter_value(fields.values_mut().nth(at).unwrap(), choose);
        }
        Value::Bool(flag) => *flag ^= true,
        Value::String(text) => {
            let words = [
                "",
                "number",
                "category",
                "text",
                "date",
                "id",
                "month",
                "length",
                "island",
                "species",
                "regression",
                "classification",
            ];
            *text = words[choose(words.len())].to_owned();
        }
        Value::Number(number) if number.is_u64() && choose(2) == 0 => {
            *value = json!(number.as_u64().unwrap().saturating_add_signed([-1, 1][choose(2)]));
        }
        _ => *value = extremes[choose(extremes.len())].clone(),
    }
}

/// Opens the model, and then does everything with it. Only an error of opening is returned.
pub fn open_and_use(archive: &Archive, rows: &Table) -> Result<()> {
    let run = &Run::new().with_threads(1);
    match archive.kind() {
        TableModel::KIND => {
            let model = TableModel::from_archive(archive, catalogue::open)?;
            model.columns().iter().for_each(|column| drop(column.describe()));
            drop((model.output_names(run), model.outputs(rows, run), model.explain(&rows.take(&[0, 1]), run)));
            drop((schuss::evaluate(&model, rows, run), schuss::table_outline(&model, 3), model.to_archive()));
        }
        ImageModel::KIND => {
            drop(ImageModel::from_archive(archive)?.classify(&stripes(), run).map(|found| found.class(0)))
        }
        Reader::KIND => {
            let (reader, pyramid) = (Reader::from_archive(archive)?, Pyramid::new(stripes().grey()));
            let line = Line { start: [2.0, 10.0], length: 20.0, height: 12.0, ..Line::default() };
            drop((
                reader.detect(&pyramid, run),
                Method::ALL.map(|method| reader.read_line(&pyramid, &line, 1.0, method)),
            ));
        }
        Recommender::KIND => {
            let model = Recommender::from_archive(archive)?;
            for (user, item) in model.users().names().iter().zip(model.items().names()).take(3) {
                drop((model.predict(user, item), model.suggest(user, 5), model.similar(item, 5), model.suggest("", 5)));
            }
        }
        _ => {
            let model = MatrixModel::from_archive(archive)?;
            let x = match model.model.inputs() {
                width @ ..1000 => Matrix::new(4, width, Vec::from_iter((0..4 * width).map(|at| (at % 3) as f64))),
                _ => schuss::table::text::as_matrix(&["the quick fox", ""]),
            };
            drop((x.map(|x| model.outputs(&x, run)), model.model.to_archive()));
        }
    }
    drop(schuss::to_onnx(archive));
    Ok(())
}

fn stripes() -> Image {
    Image::from(&Plane::from_fn(24, 20, |x, _| (x / 6.0).fract()))
}

/// Rows that the models of tables take.
pub fn rows() -> Table {
    ReadOptions::default().read(fixtures().join("rows.csv"), &Run::new()).unwrap()
}
