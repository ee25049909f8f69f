//! Arithmetic that adds its nodes to a graph. Tensors hold doubles and broadcast as NumPy's arrays do.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::graph::Graph;
use crate::proto::{Attribute, Type};

#[derive(Clone, Copy)]
pub struct Tensor<'g> {
    pub graph: &'g Graph,
    pub number: usize,
}

/// A tensor, or one number.
pub trait Operand<'g> {
    fn within(self, graph: &'g Graph) -> Tensor<'g>;
}

impl<'g> Operand<'g> for Tensor<'g> {
    fn within(self, _: &'g Graph) -> Self {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn within(self, graph: &'g Graph) -> Tensor<'g> {
        graph.number(self)
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<'g, T: Operand<'g>> $operator<T> for Tensor<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(stringify!($operator), other)
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Tensor<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply("Neg")
    }
}

impl<'g> Tensor<'g> {
    pub fn apply(self, operator: &str) -> Self {
        self.graph.node(operator, &[self], Vec::new())
    }

    pub fn with(self, operator: &str, other: impl Operand<'g>) -> Self {
        self.graph.node(operator, &[self, other.within(self.graph)], Vec::new())
    }

    /// The matrix product.
    pub fn times(self, matrix: Self) -> Self {
        // onnxruntime would fold a neighbouring factor into a product in single precision.
        self.graph.node("Gemm", &[self, matrix], Vec::new())
    }

    pub fn cast(self, kind: Type) -> Self {
        self.graph.node("Cast", &[self], vec![Attribute::whole("to", kind as i64)])
    }

    /// 1 where the comparison holds, else 0.
    pub fn count(self, comparison: &str, other: impl Operand<'g>) -> Self {
        self.with(comparison, other).cast(Type::Number)
    }

    /// For a tensor of flags.
    pub fn choose(self, yes: impl Operand<'g>, no: impl Operand<'g>) -> Self {
        self.graph.node("Where", &[self, yes.within(self.graph), no.within(self.graph)], Vec::new())
    }

    pub fn clamp(self, low: impl Operand<'g>, high: impl Operand<'g>) -> Self {
        self.with("Max", low).with("Min", high)
    }

    /// Applies `"ReduceSum"` or the like along an axis, which keeps a size of 1 if `keep`.
    pub fn reduce(self, operator: &str, axis: i64, keep: bool) -> Self {
        self.graph.node(operator, &[self, self.graph.wholes([axis])], vec![Attribute::whole("keepdims", keep.into())])
    }

    /// A column of each row's sum.
    pub fn row_sums(self) -> Self {
        self.reduce("ReduceSum", 1, true)
    }

    /// A column of the place of each row's first greatest number.
    pub fn place_of_greatest(self) -> Self {
        self.graph.node("ArgMax", &[self], vec![Attribute::whole("axis", 1)]).cast(Type::Number)
    }

    /// For a column of places, a row for each with a 1 there.
    pub fn one_hot(self, width: usize) -> Self {
        self.count("Equal", self.graph.matrix_of([1, width], |_, place| place as f64))
    }

    /// The items at these whole `places` along an axis.
    pub fn gather(self, axis: i64, places: Self) -> Self {
        self.graph.node("Gather", &[self, places], vec![Attribute::whole("axis", axis)])
    }

    pub fn columns(self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.gather(1, self.graph.wholes(columns.into_iter().map(|column| column as i64)))
    }

    /// With a new axis of size 1.
    pub fn spread(self, axis: i64) -> Self {
        self.with("Unsqueeze", self.graph.wholes([axis]))
    }

    /// Without an axis of size 1.
    pub fn squeeze(self, axis: i64) -> Self {
        self.with("Squeeze", self.graph.wholes([axis]))
    }

    /// The same rows, each in this shape.
    pub fn shaped(self, sizes: &[usize]) -> Self {
        self.with("Reshape", self.graph.wholes([0].into_iter().chain(sizes.iter().map(|&size| size as i64))))
    }

    /// A column of zeros, whatever it holds.
    pub fn zeros(self) -> Self {
        self.columns([0]).apply("IsNaN").cast(Type::Number) * 0.0
    }

    /// The columns of all the `parts`, of which there is at least one.
    pub fn beside(parts: &[Self]) -> Self {
        if let [only] = parts { *only } else { parts[0].graph.node("Concat", parts, vec![Attribute::whole("axis", 1)]) }
    }

    /// Written out, since runtimes approximate their own.
    pub fn sigmoid(self) -> Self {
        self.graph.number(1.0) / ((-self).apply("Exp") + 1.0)
    }

    pub fn log_sigmoid(self) -> Self {
        self.with("Min", 0.0) - ((-self.apply("Abs")).apply("Exp") + 1.0).apply("Log")
    }

    pub fn softmax(self) -> Self {
        (self - self.reduce("ReduceMax", 1, true)).apply("Exp").shares()
    }

    /// Each row divided by its sum.
    pub fn shares(self) -> Self {
        self / self.row_sums()
    }

    /// Each row divided by its length; a row of zeros stays.
    pub fn unit_rows(self) -> Self {
        self / (self * self).row_sums().apply("Sqrt").with("Max", f64::MIN_POSITIVE)
    }

    /// For a column of texts, each one's whole number among `keys`, or else `otherwise`.
    pub fn look_up(self, keys: impl IntoIterator<Item = (String, i64)>, otherwise: i64) -> Self {
        let (keys, values): (Vec<_>, Vec<_>) = std::collections::BTreeMap::from_iter(keys).into_iter().unzip();
        let table = [Attribute::texts("keys_strings", keys), Attribute::wholes("values_int64s", values)];
        self.graph.node("LabelEncoder", &[self], [&table[..], &[Attribute::whole("default_int64", otherwise)]].concat())
    }

    /// For a column of numbers, each one's whole place among `levels`, or else their number. NaN can be a level.
    pub fn place_among(self, levels: &[f64]) -> Self {
        let both_gaps = self.apply("IsNaN").cast(Type::Number)
            * self.graph.matrix_of([1, levels.len()], |_, at| levels[at].is_nan().into());
        let matches = self.count("Equal", self.graph.vector(levels)) + both_gaps;
        Self::beside(&[matches, self.zeros() + 0.5]).place_of_greatest().cast(Type::Whole)
    }
}
