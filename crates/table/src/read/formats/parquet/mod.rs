//! Parquet files. A row's line is its number, from 1.

mod arrow_schema;

use std::fmt::Display;
use std::io::{BufReader, Read};

use jiff::SignedDuration;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use schuss_core::{Error, Result, Run};

use self::arrow_schema::ArrowSchema;
use super::guard::decode;
use super::{Grids, check_cells};
use crate::Note;
use crate::column::moment_text;
use crate::read::grid::{Grid, Heading};
use crate::read::limits::MAX_EXPANSION;
use crate::read::notes::{changed, layout_note, listing};
use crate::read::source::{Remainder, Source, most_unpacked};
use crate::read::strip::Strip;

const WHAT: &str = "Parquet";
/// A batch has about so many cells, in so many grids.
const BATCH_CELLS: usize = 1 << 20;
const BATCH_GRIDS: usize = 16;
const EPOCH: jiff::civil::DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);

impl Length for Source {
    fn len(&self) -> u64 {
        self.size()
    }
}

// The library's own reader of files shares one position among threads.
impl ChunkReader for Source {
    type T = BufReader<Remainder>;

    fn get_read(&self, start: u64) -> Decoded<Self::T> {
        Ok(BufReader::new(self.after(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Decoded<bytes::Bytes> {
        if length as u64 > self.size().saturating_sub(start) {
            return Err(ParquetError::EOF("a part lies beyond its end".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.after(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

struct Opened {
    file: SerializedFileReader<Source>,
    /// The columns that are read, by their numbers in the file.
    columns: Vec<(usize, Meaning)>,
}

impl Opened {
    fn new(name: &str, source: &Source) -> Result<Self> {
        let file = decode(name, WHAT, || SerializedFileReader::new(source.clone()))?;
        let metadata = file.metadata().file_metadata();
        let entry = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "ARROW:schema");
        let arrow = ArrowSchema::from_base_64(entry.and_then(|entry| entry.value.as_deref()).unwrap_or_default());
        // pandas and Dask save their row numbers under such names.
        let is_index = |name: &str| name.starts_with("__index_level_") || name == "__null_dask_index__";
        let read = |(index, column): (usize, &ColumnDescriptor)| {
            let steps = arrow.steps_in_a_second(metadata.schema_descr().get_column_root_idx(index));
            let meaning = steps.map_or_else(|| Meaning::of(column), Meaning::Duration);
            (column.max_rep_level() == 0 && !is_index(column.name())).then_some((index, meaning))
        };
        let columns =
            metadata.schema_descr().columns().iter().map(AsRef::as_ref).enumerate().filter_map(read).collect();
        Ok(Self { file, columns })
    }

    fn names(&self) -> Vec<String> {
        let schema = self.file.metadata().file_metadata().schema_descr();
        self.columns.iter().map(|&(index, _)| schema.column(index).path().string().trim().to_owned()).collect()
    }
}

pub(crate) fn survey(name: &str, source: &Source, notes: &mut Vec<Note>) -> Result<Heading> {
    let opened = Opened::new(name, source)?;
    let (metadata, size) = (opened.file.metadata(), source.size());
    let sum = |sum: u64, count: i64| sum.saturating_add(count as u64);
    let groups = || metadata.row_groups().iter();
    check_cells(name, groups().map(|group| group.num_rows()).fold(0, sum), opened.columns.len(), size)?;
    if groups().flat_map(|group| group.columns()).map(|chunk| chunk.uncompressed_size()).fold(0, sum)
        > most_unpacked(size)
    {
        return Err(Error::data(format!("{name} unpacks to over {MAX_EXPANSION} times its size, the limit")));
    }
    let lists = metadata.file_metadata().schema_descr().columns().iter().filter(|column| column.max_rep_level() > 0);
    let mut lists = Vec::from_iter(lists.filter_map(|column| column.path().parts().first().cloned()));
    lists.dedup();
    if opened.columns.is_empty() {
        return Err(Error::data(format!("{name} has no columns, lists aside")));
    }
    if !lists.is_empty() {
        let names = listing(lists.iter().map(|name| format!("{name:?}")), lists.len());
        notes.push(layout_note(format!("The lists in {names} were left out. To use them, give each item a column.")));
    }
    Ok(Heading::named(name, opened.names()))
}

pub(crate) fn grids(heading: &Heading, source: &Source) -> Result<Grids> {
    let (name, opened) = (heading.source.clone(), Opened::new(&heading.source, source)?);
    if opened.names() != heading.names {
        return Err(changed(&name));
    }
    let grid_rows = (BATCH_CELLS / BATCH_GRIDS / opened.columns.len()).clamp(64, 4096);
    let (mut readers, mut groups, mut left, mut line) = (Vec::new(), 0..opened.file.num_row_groups(), 0, 1);
    Ok(Box::new(move |run: &Run| {
        while left == 0 {
            let Some(group) = groups.next() else { return Ok(Vec::new()) };
            left = opened.file.metadata().row_group(group).num_rows() as usize;
            readers = decode(&name, WHAT, || {
                let group = opened.file.get_row_group(group)?;
                let reader = |&(index, meaning): &(usize, Meaning)| {
                    let defined = group.metadata().column(index).column_descr().max_def_level();
                    Ok((group.get_column_reader(index)?, meaning, defined))
                };
                opened.columns.iter().map(reader).collect::<Decoded<_>>()
            })?;
        }
        let rows = left.min(grid_rows * BATCH_GRIDS);
        let sizes = Vec::from_iter((0..rows).step_by(grid_rows).map(|first| grid_rows.min(rows - first)));
        let mut columns = run.try_map(&mut readers, |(reader, meaning, defined)| {
            let strips =
                || sizes.iter().map(|&rows| strip(reader, *meaning, (rows, *defined))).collect::<Decoded<Vec<_>>>();
            decode(&name, WHAT, strips).map(Vec::into_iter)
        })?;
        left -= rows;
        let grid = |&rows: &usize| {
            line += rows;
            Grid::of_strips(columns.iter_mut().flat_map(Iterator::next).collect(), (line - rows..line).collect())
        };
        sizes.iter().map(grid).collect::<Result<_>>().map_err(|error| error.within(&name))
    }))
}

/// What a column's integers or bytes stand for.
#[derive(Clone, Copy)]
enum Meaning {
    /// Signed integers, or text.
    Plain,
    Unsigned,
    /// So many of the digits are decimals.
    Decimal(i32),
    /// The time since 1970, in steps of so many nanoseconds.
    Moment(i128),
    TimeOfDay(i128),
    /// So many steps make a second.
    Duration(f64),
    HalfFloat,
    Uuid,
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        match (column.converted_type(), column.logical_type_ref()) {
            (_, Some(LogicalType::Timestamp(time))) if time.unit == TimeUnit::NANOS => Self::Moment(1),
            (_, Some(LogicalType::Time(time))) if time.unit == TimeUnit::NANOS => Self::TimeOfDay(1),
            (_, Some(LogicalType::Float16)) => Self::HalfFloat,
            (_, Some(LogicalType::Uuid)) => Self::Uuid,
            (ConvertedType::TIMESTAMP_MICROS, _) => Self::Moment(1000),
            (ConvertedType::TIMESTAMP_MILLIS, _) => Self::Moment(1_000_000),
            (ConvertedType::DATE, _) => Self::Moment(86_400_000_000_000),
            (ConvertedType::TIME_MICROS, _) => Self::TimeOfDay(1000),
            (ConvertedType::TIME_MILLIS, _) => Self::TimeOfDay(1_000_000),
            (ConvertedType::DECIMAL, _) => Self::Decimal(column.type_scale()),
            (ConvertedType::UINT_32 | ConvertedType::UINT_64, _) => Self::Unsigned,
            _ => Self::Plain,
        }
    }

    /// Adds an integer, given with and without a sign.
    fn push(self, strip: &mut Strip, signed: i128, unsigned: u64) {
        match self {
            Self::Plain | Self::HalfFloat | Self::Uuid | Self::Decimal(0) => strip.push_integer(signed),
            Self::Unsigned => strip.push_integer(unsigned.into()),
            Self::Decimal(scale) => strip.push_number(scaled(signed, scale)),
            Self::Duration(steps) => strip.push_number(signed as f64 / steps),
            Self::Moment(step) | Self::TimeOfDay(step) => {
                // jiff's `Timestamp` ends before 9999-12-31, which databases write for "no end".
                let time = signed.checked_mul(step).and_then(SignedDuration::try_from_nanos_i128);
                strip.push_text(&match time.and_then(|time| EPOCH.checked_add(time).ok()) {
                    Some(moment) if matches!(self, Self::TimeOfDay(_)) => moment.time().to_string(),
                    Some(moment) => moment_text(moment),
                    None => format!("{signed} steps from 1970"),
                });
            }
        }
    }

    fn push_bytes(self, strip: &mut Strip, bytes: &[u8]) {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        match (self, bytes) {
            (Self::HalfFloat, &[low, high]) => strip.push_number(half::f16::from_le_bytes([low, high]).into()),
            (Self::Uuid, _) if bytes.len() == 16 => {
                strip.push_text(&[0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-"));
            }
            (Self::Decimal(scale), [first, rest @ ..]) => {
                let shifted = |number: i128, &byte: &u8| number.checked_mul(256)?.checked_add(byte.into());
                match rest.iter().try_fold(i128::from(first.cast_signed()), shifted) {
                    Some(number) => self.push(strip, number, 0),
                    None => match long_integer(bytes) {
                        Some(digits) if scale > 0 => strip.push_number(scaled(digits, scale)),
                        digits => strip.push_text(digits.as_deref().unwrap_or("over 90 digits")),
                    },
                }
            }
            _ => match str::from_utf8(bytes) {
                Ok(text) => strip.push_text(text),
                Err(_) => strip.push_text(&hex(bytes)),
            },
        }
    }
}

/// The nearest float to an integer of which `scale` digits are decimals.
fn scaled(integer: impl Display, scale: i32) -> f64 {
    format!("{integer}e-{scale}").parse().unwrap_or(f64::NAN)
}

/// The spelling of a big-endian integer in two's complement, if it has at most 90 digits.
fn long_integer(bytes: &[u8]) -> Option<String> {
    const BASE: u128 = 10_u128.pow(30);
    let (is_negative, mut limbs) = (bytes.first()?.cast_signed() < 0, [0_u128; 3]);
    for (count, &byte) in (1..).zip(bytes) {
        let mut carry = if is_negative { u128::from(!byte) + u128::from(count == bytes.len()) } else { byte.into() };
        for limb in limbs.iter_mut().rev() {
            carry += *limb * 256;
            (*limb, carry) = (carry % BASE, carry / BASE);
        }
        if carry > 0 {
            return None;
        }
    }
    let digits = limbs.map(|limb| format!("{limb:030}")).concat();
    Some([if is_negative { "-" } else { "" }, digits.trim_start_matches('0')].concat())
}

/// The next cells of a column. `size` is as for [`fill`].
fn strip(reader: &mut ColumnReader, meaning: Meaning, size: (usize, i16)) -> Decoded<Strip> {
    // The shortest spelling of a narrow float is the number that its owner sees.
    let narrow = |value: f32| fast_float2::parse(zmij::Buffer::new().format(value)).unwrap_or(value.into());
    match reader {
        ColumnReader::BoolColumnReader(r) => fill(r, size, |s, &flag| s.push_text(if flag { "true" } else { "false" })),
        ColumnReader::Int32ColumnReader(r) => {
            fill(r, size, |s, &n| meaning.push(s, n.into(), n.cast_unsigned().into()))
        }
        ColumnReader::Int64ColumnReader(r) => fill(r, size, |s, &n| meaning.push(s, n.into(), n.cast_unsigned())),
        ColumnReader::Int96ColumnReader(r) => {
            fill(r, size, |s, n| Meaning::Moment(1000).push(s, n.to_micros().into(), 0))
        }
        ColumnReader::FloatColumnReader(r) => fill(r, size, |s, &value| s.push_number(narrow(value))),
        ColumnReader::DoubleColumnReader(r) => fill(r, size, |s, &value| s.push_number(value)),
        ColumnReader::ByteArrayColumnReader(r) => fill(r, size, |s, cell| meaning.push_bytes(s, cell.data())),
        ColumnReader::FixedLenByteArrayColumnReader(r) => fill(r, size, |s, cell| meaning.push_bytes(s, cell.data())),
    }
}

/// So many `rows`. A cell is a gap unless its level is `defined`.
fn fill<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    (rows, defined): (usize, i16),
    push: impl Fn(&mut Strip, &T::T),
) -> Decoded<Strip> {
    let (mut levels, mut values, mut strip) =
        (Vec::with_capacity(rows), Vec::with_capacity(rows), Strip::with_room(rows));
    if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
        return Err(ParquetError::EOF("a column is shorter than its table".to_owned()));
    }
    levels.resize(rows, defined);
    let mut values = values.iter();
    for level in levels {
        match (level == defined).then(|| values.next()).flatten() {
            Some(value) => push(&mut strip, value),
            None => strip.push_number(f64::NAN),
        }
    }
    Ok(strip)
}
