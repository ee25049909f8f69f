//! The fields of `onnx.proto` that are written. Scalars are optional, since a zero must not be left out.

use prost::Message;

/// `TensorProto.DataType`
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Byte = 2,
    Whole = 7,
    Text = 8,
    Number = 11,
}

/// `ModelProto`
#[derive(Clone, PartialEq, Message)]
pub struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<Opset>,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<Entry>,
}

/// `OperatorSetIdProto`
#[derive(Clone, PartialEq, Message)]
pub struct Opset {
    #[prost(string, optional, tag = "1")]
    pub domain: Option<String>,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

/// `StringStringEntryProto`
#[derive(Clone, PartialEq, Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

/// `GraphProto`
#[derive(Clone, PartialEq, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Constant>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<Port>,
}

/// `NodeProto`
#[derive(Clone, PartialEq, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

/// `AttributeProto`
#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, optional, tag = "3")]
    pub single: Option<i64>,
    #[prost(message, optional, tag = "5")]
    pub tensor: Option<Constant>,
    #[prost(int64, repeated, tag = "8")]
    pub wholes: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    pub texts: Vec<String>,
    #[prost(int32, tag = "20")]
    pub kind: i32,
}

/// `TensorProto`
#[derive(Clone, PartialEq, Message)]
pub struct Constant {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, repeated, tag = "6")]
    pub texts: Vec<String>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub raw_data: Vec<u8>,
}

/// `ValueInfoProto`
#[derive(Clone, PartialEq, Message)]
pub struct Port {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub kind: Option<PortType>,
}

/// `TypeProto`
#[derive(Clone, PartialEq, Message)]
pub struct PortType {
    #[prost(message, optional, tag = "1")]
    pub tensor_type: Option<TensorType>,
}

/// `TypeProto.Tensor`
#[derive(Clone, PartialEq, Message)]
pub struct TensorType {
    #[prost(int32, tag = "1")]
    pub elem_type: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Shape>,
}

/// `TensorShapeProto`
#[derive(Clone, PartialEq, Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub dim: Vec<Dimension>,
}

/// `TensorShapeProto.Dimension`
#[derive(Clone, PartialEq, Message)]
pub struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    pub param: Option<String>,
}

impl Constant {
    fn new(kind: Type, shape: &[usize], raw_data: impl Iterator<Item = u8>) -> Self {
        let dims = shape.iter().map(|&size| size as i64).collect();
        Self { dims, data_type: kind as i32, raw_data: raw_data.collect(), ..Self::default() }
    }

    pub fn numbers(shape: &[usize], values: &[f64]) -> Self {
        Self::new(Type::Number, shape, values.iter().flat_map(|value| value.to_le_bytes()))
    }

    pub fn wholes(shape: &[usize], values: &[i64]) -> Self {
        Self::new(Type::Whole, shape, values.iter().flat_map(|value| value.to_le_bytes()))
    }

    pub fn bytes(values: &[u8]) -> Self {
        Self::new(Type::Byte, &[values.len()], values.iter().copied())
    }

    pub fn texts(texts: &[String]) -> Self {
        Self { texts: texts.to_vec(), ..Self::new(Type::Text, &[texts.len()], std::iter::empty()) }
    }
}

/// `kind` is an `AttributeProto.AttributeType`.
impl Attribute {
    pub fn whole(name: &str, value: i64) -> Self {
        Self { name: name.to_owned(), kind: 2, single: Some(value), ..Self::default() }
    }

    pub fn tensor(name: &str, value: Constant) -> Self {
        Self { name: name.to_owned(), kind: 4, tensor: Some(value), ..Self::default() }
    }

    pub fn wholes(name: &str, values: impl IntoIterator<Item = i64>) -> Self {
        Self { name: name.to_owned(), kind: 7, wholes: values.into_iter().collect(), ..Self::default() }
    }

    pub fn texts(name: &str, texts: Vec<String>) -> Self {
        Self { name: name.to_owned(), kind: 8, texts, ..Self::default() }
    }
}

impl Port {
    /// A tensor of any number of rows. A further size that is `None` is left open.
    pub fn new(name: &str, kind: Type, sizes: &[Option<usize>]) -> Self {
        let further = sizes.iter().map(|size| Dimension { value: size.map(|size| size as i64), param: None });
        let dim = [Dimension { value: None, param: Some("rows".to_owned()) }].into_iter().chain(further).collect();
        let tensor_type = Some(TensorType { elem_type: kind as i32, shape: Some(Shape { dim }) });
        Self { name: name.to_owned(), kind: Some(PortType { tensor_type }) }
    }
}
