//! The one declaration of a learner's parameters.

use std::ops::{Bound, RangeBounds};

use crate::{Error, ParamType, Result, Value};

/// Parameters that can be listed, read and set by name. Derive it:
///
/// ```
/// use schuss_core::Params;
///
/// /// Predicts a shrunken mean.
/// #[derive(Clone, Params)]
/// #[params(name = "mean")]
/// pub struct Mean {
///     /// How many imagined rows of zero join the real ones.
///     #[param(default = 1.0, min = 0, search = Log(0.01, 100.0), raises = Bias)]
///     prior: f64,
/// }
///
/// let mut learner = Mean::new().prior(2.0);
/// learner.set("prior", &5.0.into())?;
/// assert_eq!(learner.get("prior"), Some(5.0.into()));
/// let error = learner.set("prior", &(-1.0).into()).unwrap_err();
/// assert_eq!(error.message(), "prior must be a finite number, at least 0, but it is -1");
/// # Ok::<(), schuss_core::Error>(())
/// ```
///
/// Every field needs a `default`. `min`, `above`, `max` and `below` bound a number, `search` is a
/// [`SearchRange`], and `raises` says what a larger value [`Raises`].
pub trait Params {
    /// The learner's name in the catalogue.
    fn name(&self) -> &'static str;

    /// What the learner does, in a sentence.
    fn about(&self) -> &'static str;

    /// The declaration of each parameter.
    fn specs(&self) -> &'static [ParamSpec];

    /// A parameter's current value.
    fn get(&self, name: &str) -> Option<Value>;

    /// Sets a parameter, if the value has the right type and range.
    fn set(&mut self, name: &str, value: &Value) -> Result<()>;

    /// The declaration of one parameter.
    fn spec(&self, name: &str) -> Result<&'static ParamSpec> {
        self.specs().iter().find(|spec| spec.name == name).ok_or_else(|| {
            Error::usage(format!("{} has no parameter {name:?}", self.name()))
                .suggesting(name, self.specs().iter().map(|spec| spec.name))
        })
    }

    /// Every parameter with its current value.
    fn values(&self) -> Vec<(&'static ParamSpec, Value)> {
        self.specs().iter().filter_map(|spec| Some((spec, self.get(spec.name)?))).collect()
    }

    /// Fails if a builder method was given a value out of range.
    fn check(&self) -> Result<()> {
        self.values().iter().try_for_each(|(spec, value)| spec.check(value))
    }
}

/// Where a search should look for a good value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SearchRange {
    /// Evenly between the two ends.
    Linear(f64, f64),
    /// Evenly in the logarithm between the two ends.
    Log(f64, f64),
}

/// What a larger value of a parameter adds to the error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Raises {
    /// The model gets simpler.
    Bias,
    /// The model gets more flexible.
    Variance,
}

/// The declaration of one parameter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParamSpec {
    /// The name of the field, the builder method and the `--set` key.
    pub name: &'static str,
    /// The first paragraph of its documentation.
    pub doc: &'static str,
    /// Its value unless set.
    pub default: Value,
    /// The lower limit of a number.
    pub low: Bound<f64>,
    /// The upper limit of a number.
    pub high: Bound<f64>,
    /// Where to search, if it is worth searching.
    pub search: Option<SearchRange>,
    /// Its effect on bias and variance, if it has a clear one.
    pub raises: Option<Raises>,
    /// Whether it takes whole numbers only.
    pub whole: bool,
    expected: String,
}

impl ParamSpec {
    /// An unbounded parameter of type `T`.
    pub fn new<T: ParamType>(name: &'static str, doc: &'static str, default: &T) -> Self {
        let accepts = |number| T::from_value(&Value::Number(number)).is_some();
        Self {
            name,
            doc,
            default: default.to_value(),
            low: Bound::Unbounded,
            high: Bound::Unbounded,
            search: None,
            raises: None,
            whole: accepts(1.0) && !accepts(0.5),
            expected: T::expected(),
        }
    }

    /// The values allowed, in words.
    pub fn allowed(&self) -> String {
        let limit = |bound, closed, open| match bound {
            Bound::Included(limit) => format!(", {closed} {limit}"),
            Bound::Excluded(limit) => format!(", {open} {limit}"),
            Bound::Unbounded => String::new(),
        };
        let (low, high) = (limit(self.low, "at least", "above"), limit(self.high, "at most", "below"));
        format!("{}{low}{high}", self.expected)
    }

    /// The typed value, or an error that says what is allowed.
    pub fn convert<T: ParamType>(&self, value: &Value) -> Result<T> {
        self.check(value)?;
        T::from_value(value).ok_or_else(|| self.refuse(value))
    }

    fn check(&self, value: &Value) -> Result<()> {
        if let Value::List(items) = value {
            return items.iter().try_for_each(|item| self.check(item));
        }
        match value.as_number() {
            Some(n) if !n.is_finite() || !(self.low, self.high).contains(&n) => Err(self.refuse(value)),
            _ => Ok(()),
        }
    }

    fn refuse(&self, value: &Value) -> Error {
        Error::usage(format!("{} must be {}, but it is {value}", self.name, self.allowed()))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Choice, Params, Value};

    #[derive(Clone, Copy, Debug, PartialEq, Choice)]
    enum Shape {
        Flat,
        BellCurve,
    }

    /// A learner for tests.
    #[derive(Clone, Params)]
    #[params(name = "toy")]
    struct Toy {
        /// How deep.
        ///
        /// Not part of the summary.
        #[param(default = None, min = 1, max = 9)]
        depth: Option<usize>,
        /// Which shape.
        #[param(default = Shape::Flat)]
        shape: Shape,
        /// Layer widths.
        #[param(default = vec![4], min = 1)]
        widths: Vec<usize>,
    }

    #[test]
    fn typed_text_sets_every_kind_of_field() {
        let mut toy = Toy::new().shape(Shape::Flat).widths(vec![1]);
        for (name, typed) in [("depth", "3"), ("shape", "bell_curve"), ("widths", "8,2")] {
            toy.set(name, &Value::parse(typed)).unwrap();
            assert_eq!(toy.get(name).unwrap().to_string(), typed);
        }
        assert_eq!((toy.depth, toy.shape, &toy.widths[..]), (Some(3), Shape::BellCurve, &[8, 2][..]));
        assert_eq!((toy.specs()[0].doc, toy.specs()[0].whole), ("How deep.", true));
    }

    #[test]
    fn wrong_names_types_and_ranges_are_refused() {
        let refusal = |name, typed| Toy::new().set(name, &Value::parse(typed)).unwrap_err().to_string();
        assert!(refusal("dept", "3").contains("did you mean \"depth\""));
        assert!(refusal("depth", "2.5").contains("a whole number"));
        assert!(refusal("shape", "round").contains("one of flat, bell_curve"));
        assert!(refusal("widths", "3,0").contains("at least 1"));
        assert!(Toy::new().depth(10).check().is_err());
    }
}
