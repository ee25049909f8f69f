//! Colours.

/// The colour of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Colour {
    #[default]
    Blue,
    Orange,
    Green,
    Purple,
    Red,
    Cyan,
    Gold,
    Pink,
    Brown,
    Lime,
    Grey,
    Black,
}

impl Colour {
    /// The colour for the series or class with this number. They repeat after eleven.
    pub fn nth(number: usize) -> Self {
        use Colour::*;
        [Blue, Orange, Green, Purple, Red, Cyan, Gold, Pink, Brown, Lime, Black][number % 11]
    }

    pub(super) fn ink(self) -> Ink {
        match self {
            Self::Blue => Ink::named("blue", 0x2563b0),
            Self::Orange => Ink::named("orange", 0xc9661a),
            Self::Green => Ink::named("green", 0x1d8468),
            Self::Purple => Ink::named("purple", 0x8455b5),
            Self::Red => Ink::named("red", 0xc22f3e),
            Self::Cyan => Ink::named("cyan", 0x1fa3c4),
            Self::Gold => Ink::named("gold", 0xb39b00),
            Self::Pink => Ink::named("pink", 0xd662a8),
            Self::Brown => Ink::named("brown", 0x7a5238),
            Self::Lime => Ink::named("lime", 0x74b32e),
            Self::Grey => Ink::named("grey", 0x838c97),
            Self::Black => Ink::named("black", 0x1c232b),
        }
    }
}

/// A colour, with the class by which a page may change it.
#[derive(Clone, Copy, Debug)]
pub struct Ink {
    pub class: Option<&'static str>,
    pub rgb: [u8; 3],
}

impl Ink {
    pub const PAPER: Self = Self::named("paper", 0xffffff);
    pub const PANEL: Self = Self::named("panel", 0xf4f6f9);
    pub const GRID: Self = Self::named("grid", 0xe4e7eb);
    pub const LABEL: Self = Self::named("label", 0x56606b);

    const fn named(class: &'static str, hex: u32) -> Self {
        let [_, red, green, blue] = hex.to_be_bytes();
        Self { class: Some(class), rgb: [red, green, blue] }
    }

    /// The colour a `share` of the way from this to another.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let mixed = |i: usize| (f64::from(self.rgb[i]) * (1.0 - share) + f64::from(other.rgb[i]) * share).round() as u8;
        Self { class: None, rgb: std::array::from_fn(mixed) }
    }

    /// The colour a `share` of the way along some evenly spaced colours, at least two.
    pub fn along(stops: &[u32], share: f64) -> Self {
        let place = share.clamp(0.0, 1.0) * (stops.len() - 1) as f64;
        let before = (place as usize).min(stops.len() - 2);
        Self::named("", stops[before]).towards(Self::named("", stops[before + 1]), place - before as f64)
    }
}
