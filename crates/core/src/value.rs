//! The values that parameters take, apart from their Rust types.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A parameter's value as the command line, Python and a search pass it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// No value: no limit, or the learner's own choice.
    None,
    /// Yes or no.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// A word.
    Text(String),
    /// Several values.
    List(Vec<Value>),
}

impl Value {
    /// Reads a value as typed after `--set NAME=`. Commas make a list.
    pub fn parse(typed: &str) -> Self {
        let typed = typed.trim();
        if typed.contains(',') {
            return Self::List(typed.split_terminator(',').map(Self::parse).collect());
        }
        match typed.to_lowercase().as_str() {
            "none" => Self::None,
            "true" => Self::Bool(true),
            "false" => Self::Bool(false),
            _ => (typed.parse().map(Self::Integer))
                .or_else(|_| typed.parse().map(Self::Number))
                .unwrap_or_else(|_| typed.into()),
        }
    }

    /// The value if it is a number, whole or not.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Integer(whole) => Some(whole as f64),
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The value if it is a word.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl<T: ParamType> From<T> for Value {
    fn from(value: T) -> Self {
        value.to_value()
    }
}

/// Prints what [`Value::parse`] reads.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Integer(whole) => whole.fmt(f),
            Self::Number(number) if *number != 0.0 && !(1e-4..1e9).contains(&number.abs()) => {
                write!(f, "{number:e}")
            }
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => f.write_str(&items.iter().map(Self::to_string).collect::<Vec<_>>().join(",")),
        }
    }
}

/// A Rust type that a parameter can have. Derive [`Choice`](crate::Choice) for an enum.
pub trait ParamType: Sized {
    /// What a value must be, to end the sentence "l2 must be ...".
    fn expected() -> String;
    /// This value without its type.
    fn to_value(&self) -> Value;
    /// The typed value, if `value` is one.
    fn from_value(value: &Value) -> Option<Self>;
}

impl ParamType for f64 {
    fn expected() -> String {
        "a finite number".to_owned()
    }

    fn to_value(&self) -> Value {
        Value::Number(*self)
    }

    fn from_value(value: &Value) -> Option<Self> {
        value.as_number()
    }
}

impl ParamType for usize {
    fn expected() -> String {
        "a whole number".to_owned()
    }

    fn to_value(&self) -> Value {
        Value::Integer(i64::try_from(*self).unwrap_or(i64::MAX))
    }

    fn from_value(value: &Value) -> Option<Self> {
        value.as_number().filter(|n| n.fract() == 0.0 && *n >= 0.0).map(|n| n as usize)
    }
}

impl ParamType for bool {
    fn expected() -> String {
        "true or false".to_owned()
    }

    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(flag) => Some(*flag),
            _ => None,
        }
    }
}

impl<T: ParamType> ParamType for Option<T> {
    fn expected() -> String {
        format!("none or {}", T::expected())
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::None, T::to_value)
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::None => Some(None),
            _ => T::from_value(value).map(Some),
        }
    }
}

impl<T: ParamType> ParamType for Vec<T> {
    fn expected() -> String {
        format!("a list, each item {}", T::expected())
    }

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::List(items) => items.iter().map(T::from_value).collect(),
            single => T::from_value(single).map(|item| vec![item]),
        }
    }
}
