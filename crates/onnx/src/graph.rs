//! A graph under construction, and its file.

use std::cell::RefCell;
use std::collections::HashSet;

use prost::Message;
use schuss_core::{Error, Result};

use crate::proto::{self, Attribute, Constant, Entry, Node, Opset, Port, Type};
use crate::refusal;
use crate::tensor::Tensor;

const ML_DOMAIN: &str = "ai.onnx.ml";

/// Where a tensor comes from.
enum Source {
    Input(Port),
    Constant(Constant),
    /// The node, and the tensors that it takes.
    Node(Node, Vec<usize>),
}

/// Tensors by number, each after those that it is made from.
#[derive(Default)]
pub struct Graph(RefCell<Vec<Source>>);

/// A result of the graph: its name, its tensor, and that tensor's type and sizes after the rows.
pub type Outlet<'g> = (&'static str, Tensor<'g>, Type, Vec<Option<usize>>);

impl Graph {
    fn add(&self, source: Source) -> Tensor<'_> {
        self.0.borrow_mut().push(source);
        Tensor { graph: self, number: self.0.borrow().len() - 1 }
    }

    /// An input of any number of rows and so many columns.
    pub fn input(&self, name: &str, kind: Type, columns: usize) -> Tensor<'_> {
        self.add(Source::Input(Port::new(name, kind, &[Some(columns)])))
    }

    pub fn constant(&self, constant: Constant) -> Tensor<'_> {
        self.add(Source::Constant(constant))
    }

    pub fn number(&self, value: f64) -> Tensor<'_> {
        self.constant(Constant::numbers(&[], &[value]))
    }

    pub fn vector(&self, values: &[f64]) -> Tensor<'_> {
        self.constant(Constant::numbers(&[values.len()], values))
    }

    /// A matrix from its rows of so many `columns`.
    pub fn matrix(&self, values: &[f64], columns: usize) -> Tensor<'_> {
        self.constant(Constant::numbers(&[values.len() / columns, columns], values))
    }

    pub fn matrix_of(&self, [rows, columns]: [usize; 2], cell: impl Fn(usize, usize) -> f64) -> Tensor<'_> {
        self.matrix(&Vec::from_iter((0..rows * columns).map(|at| cell(at / columns, at % columns))), columns)
    }

    pub fn wholes(&self, values: impl IntoIterator<Item = i64>) -> Tensor<'_> {
        let values = Vec::from_iter(values);
        self.constant(Constant::wholes(&[values.len()], &values))
    }

    pub fn node(&self, operator: &str, inputs: &[Tensor<'_>], attribute: Vec<Attribute>) -> Tensor<'_> {
        let domain = if matches!(operator, "LabelEncoder" | "TreeEnsemble") { ML_DOMAIN } else { "" };
        let node = Node { op_type: operator.to_owned(), attribute, domain: domain.to_owned(), ..Node::default() };
        self.add(Source::Node(node, inputs.iter().map(|input| input.number).collect()))
    }

    /// The file of all inputs and of what the `outlets` need.
    pub fn file(&self, outlets: &[Outlet<'_>], classes: &[String]) -> Result<Vec<u8>> {
        let ends = Vec::from_iter(outlets.iter().map(|outlet| outlet.1.apply("Identity").number));
        let sources = self.0.take();
        let input_name =
            |source: &Source| if let Source::Input(port) = source { Some(port.name.clone()) } else { None };
        let mut taken = HashSet::new();
        for name in sources.iter().filter_map(input_name) {
            // To ONNX, an empty name means an input that is left out.
            if name.is_empty() {
                return Err(refusal("a column without a name"));
            }
            if let Some(name) = taken.replace(name) {
                return Err(refusal(&format!("two columns named {name:?}")));
            }
        }
        let free = |name: String| {
            std::iter::successors(Some(name), |name| Some(format!("{name}_"))).find(|name| !taken.contains(name))
        };
        let own_name = |number: usize| {
            ends.iter().position(|&end| end == number).map_or(format!("t{number}"), |at| outlets[at].0.into())
        };
        let names = Vec::from_iter(
            (0..).zip(&sources).flat_map(|(number, source)| input_name(source).or_else(|| free(own_name(number)))),
        );

        let (mut needed, mut graph) =
            (HashSet::<usize>::from_iter(ends.clone()), proto::Graph { name: "schuss".into(), ..Default::default() });
        for (number, source) in sources.into_iter().enumerate().rev() {
            match source {
                Source::Input(port) => graph.input.push(port),
                _ if !needed.contains(&number) => {}
                Source::Constant(constant) => {
                    graph.initializer.push(Constant { name: names[number].clone(), ..constant })
                }
                Source::Node(node, inputs) => {
                    let input = inputs.iter().map(|&input| names[input].clone()).collect();
                    graph.node.push(Node { input, output: vec![names[number].clone()], ..node });
                    needed.extend(inputs);
                }
            }
        }
        graph.input.reverse();
        graph.node.reverse();
        graph.output =
            outlets.iter().zip(ends).map(|((_, _, kind, sizes), end)| Port::new(&names[end], *kind, sizes)).collect();
        let mut opset_import = vec![Opset { domain: Some(String::new()), version: 21 }];
        opset_import.extend(
            graph
                .node
                .iter()
                .any(|node| node.domain == ML_DOMAIN)
                .then(|| Opset { domain: Some(ML_DOMAIN.into()), version: 5 }),
        );
        let listed = (!classes.is_empty())
            .then(|| Entry { key: "classes".into(), value: serde_json::json!(classes).to_string() });
        let model = proto::Model {
            ir_version: 10,
            producer_name: "schuss".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(graph),
            opset_import,
            metadata_props: listed.into_iter().collect(),
        };
        match model.encoded_len() < i32::MAX as usize {
            true => Ok(model.encode_to_vec()),
            false => {
                Err(Error::data("the graph would exceed 2 GiB, the limit of an ONNX file")
                    .with_help("use a smaller model"))
            }
        }
    }
}
