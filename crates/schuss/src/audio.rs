//! WAV files of whole numbers of 8 to 32 bits, floats of 32 or 64, A-law or µ-law; plain or extensible.

use std::io::Read;
use std::path::Path;

use schuss_core::{Error, Result};

const WHOLE_NUMBERS: u16 = 1;
const FLOATS: u16 = 3;
const A_LAW: u16 = 6;
const MU_LAW: u16 = 7;
const EXTENSIBLE: u16 = 0xfffe;

/// How samples are stored, from the coarsest to the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum SampleFormat {
    U8,
    I16,
    I24,
    I32,
    F32,
    F64,
}

impl SampleFormat {
    fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::I16 => 2,
            Self::I24 => 3,
            Self::I32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The distance between neighbouring values of about this `size`.
    pub fn step(self, size: f64) -> f64 {
        match self {
            Self::F32 => size * f64::from(f32::EPSILON),
            Self::F64 => size * f64::EPSILON,
            _ => 2_f64.powi(1 - 8 * self.bytes() as i32),
        }
    }

    #[inline]
    fn decode(self, bytes: &[u8]) -> f64 {
        let whole = |high_last: [u8; 4]| f64::from(i32::from_le_bytes(high_last)) / 2_147_483_648.0;
        match self {
            Self::U8 => whole([0, 0, 0, bytes[0] ^ 0x80]),
            Self::I16 => whole([0, 0, bytes[0], bytes[1]]),
            Self::I24 => whole([0, bytes[0], bytes[1], bytes[2]]),
            Self::I32 => whole(std::array::from_fn(|at| bytes[at])),
            Self::F32 => f32::from_le_bytes(std::array::from_fn(|at| bytes[at])).into(),
            Self::F64 => f64::from_le_bytes(std::array::from_fn(|at| bytes[at])),
        }
    }

    fn encode(self, sample: f64, out: &mut Vec<u8>) {
        let whole = || {
            let top = self.step(1.0).recip();
            ((sample * top).round().clamp(-top, top - 1.0) as i32).to_le_bytes()
        };
        match self {
            Self::U8 => out.push(whole()[0] ^ 0x80),
            Self::I16 | Self::I24 | Self::I32 => out.extend(&whole()[..self.bytes()]),
            Self::F32 => out.extend((sample as f32).to_le_bytes()),
            Self::F64 => out.extend(sample.to_le_bytes()),
        }
    }
}

/// Sound from one or more microphones.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// What messages call it.
    pub name: String,
    /// The samples in each second.
    pub rate: u32,
    /// How its file stores samples. A-law and µ-law count as the 16 bits that they stand for.
    pub format: SampleFormat,
    /// Each channel's samples; full scale is from −1 to 1.
    pub channels: Vec<Vec<f64>>,
}

impl Recording {
    /// Reads a WAV file; `-` is standard input.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = match path == Path::new("-") {
            true => std::io::stdin().read_to_end(&mut bytes),
            false => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
        };
        read.map_err(|cause| Error::file("read", path, &cause))?;
        Self::from_wav(&path.display().to_string(), &bytes)
    }

    /// Reads the bytes of a WAV file.
    pub fn from_wav(name: &str, bytes: &[u8]) -> Result<Self> {
        let fault = |cause: &str| {
            Error::data(format!("{name} {cause}")).with_help("save it again as an uncompressed WAV file of under 4 GB")
        };
        if !(bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WAVE")) {
            return Err(fault("is not an ordinary WAV file: it does not begin with RIFF and WAVE"));
        }
        let (_, header) = chunk(bytes, b"fmt ")
            .filter(|(_, body)| body.len() >= 16)
            .ok_or_else(|| fault("has no whole format chunk"))?;
        let field = |at: usize| header.get(at..at + 2).map_or(0, |two| u16::from_le_bytes([two[0], two[1]]));
        let (count, frame, rate) =
            (usize::from(field(2)), usize::from(field(12)), u32::from(field(4)) | u32::from(field(6)) << 16);
        if count == 0 || rate == 0 {
            return Err(fault("says that it has no channels or a rate of 0"));
        }
        // Samples fill their bytes from the top, so the number of bits that count changes nothing.
        let coding = if field(0) == EXTENSIBLE { field(24) } else { field(0) };
        let format = match (coding, frame / count, frame % count) {
            (WHOLE_NUMBERS, 1, 0) => SampleFormat::U8,
            (WHOLE_NUMBERS, 2, 0) => SampleFormat::I16,
            (WHOLE_NUMBERS, 3, 0) => SampleFormat::I24,
            (WHOLE_NUMBERS, 4, 0) => SampleFormat::I32,
            (FLOATS, 4, 0) => SampleFormat::F32,
            (FLOATS, 8, 0) => SampleFormat::F64,
            (A_LAW | MU_LAW, 1, 0) => SampleFormat::I16,
            (WHOLE_NUMBERS | FLOATS, ..) => {
                return Err(fault(&format!("has samples of an unusual size: {frame} bytes for {count} channels")));
            }
            _ => return Err(fault(&format!("is compressed (format {coding:#06x})"))),
        };
        let (declared, data) = chunk(bytes, b"data").ok_or_else(|| fault("has no samples"))?;
        // A program that writes to a pipe cannot know the length, and declares a huge one.
        if data.len() < declared && declared < 0x7fff_0000 {
            return Err(fault(&format!("is cut short: it has {} of its {declared} bytes of samples", data.len())));
        }
        let sample = |bytes: &[u8]| match coding {
            A_LAW => from_a_law(bytes[0]),
            MU_LAW => from_mu_law(bytes[0]),
            _ => format.decode(bytes),
        };
        let channel = |at: usize| data.chunks_exact(frame).map(|all| sample(&all[at * (frame / count)..])).collect();
        Ok(Self { name: name.to_owned(), rate, format, channels: (0..count).map(channel).collect() })
    }

    /// The bytes of its WAV file. Whole-number formats clip what lies beyond full scale.
    pub fn to_wav(&self) -> Result<Vec<u8>> {
        let (count, length) = (self.channels.len(), self.channels.iter().map(Vec::len).min().unwrap_or(0));
        let (frame, size) = (count * self.format.bytes(), length * count * self.format.bytes());
        let too_large = |_| Error::data(format!("{} is too large for a WAV file", self.name));
        let wide = |number: usize| u32::try_from(number).map(u32::to_le_bytes).map_err(too_large);
        let narrow = |number: usize| u16::try_from(number).map(u16::to_le_bytes).map_err(too_large);
        let coding = if self.format >= SampleFormat::F32 { FLOATS } else { WHOLE_NUMBERS };
        let parts: [&[u8]; 12] = [
            b"RIFF",
            &wide(36 + size.next_multiple_of(2))?,
            b"WAVEfmt ",
            &wide(16)?,
            &coding.to_le_bytes(),
            &narrow(count)?,
            &self.rate.to_le_bytes(),
            &wide(self.rate as usize * frame)?,
            &narrow(frame)?,
            &narrow(8 * self.format.bytes())?,
            b"data",
            &wide(size)?,
        ];
        let mut bytes = parts.concat();
        (0..length).for_each(|at| self.channels.iter().for_each(|channel| self.format.encode(channel[at], &mut bytes)));
        bytes.resize(bytes.len().next_multiple_of(2), 0);
        Ok(bytes)
    }
}

/// The telephone's codes (G.711) are tiny floats: a sign, three bits of exponent and four of fraction.
fn from_a_law(code: u8) -> f64 {
    let (exponent, fraction) = (((code ^ 0x55) >> 4) & 7, u32::from((code ^ 0x55) & 15));
    let size = if exponent == 0 { 16 * fraction + 8 } else { (8 * fraction + 132) << exponent };
    f64::from(size) / if code < 0x80 { -32_768.0 } else { 32_768.0 }
}

fn from_mu_law(code: u8) -> f64 {
    let (exponent, fraction) = ((!code >> 4) & 7, u32::from(!code & 15));
    f64::from(((8 * fraction + 132) << exponent) - 132) / if code < 0x80 { -32_768.0 } else { 32_768.0 }
}

/// The declared size of the first chunk with this `id`, and as much of it as the file has.
fn chunk<'a>(file: &'a [u8], id: &[u8; 4]) -> Option<(usize, &'a [u8])> {
    let mut rest = file.get(12..)?;
    loop {
        let (found, after) = rest.split_first_chunk::<4>()?;
        let (size, body) = after.split_first_chunk::<4>()?;
        let size = u32::from_le_bytes(*size) as usize;
        if found == id {
            return Some((size, &body[..size.min(body.len())]));
        }
        rest = body.get(size.next_multiple_of(2)..)?;
    }
}
