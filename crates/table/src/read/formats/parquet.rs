//! Parquet files. A row's line is its number, from 1.

use std::io::{BufReader, Read};
use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use schuss_core::{Error, Result, Run};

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
    /// The columns that are read, with their numbers in the file.
    columns: Vec<(usize, ColumnDescPtr)>,
}

impl Opened {
    fn new(name: &str, source: &Source) -> Result<Self> {
        let file = decode(name, WHAT, || SerializedFileReader::new(source.clone()))?;
        let all = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
        // pandas saves its row numbers under such a name.
        let is_read =
            |column: &ColumnDescriptor| column.max_rep_level() == 0 && !column.name().starts_with("__index_level_");
        Ok(Self { columns: all.filter(|(_, column)| is_read(column)).collect(), file })
    }

    fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(_, column)| column.path().string().trim().to_owned()).collect()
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
                let reader =
                    |(index, about): &(usize, ColumnDescPtr)| Ok((group.get_column_reader(*index)?, Arc::clone(about)));
                opened.columns.iter().map(reader).collect::<Decoded<_>>()
            })?;
        }
        let rows = left.min(grid_rows * BATCH_GRIDS);
        let sizes = Vec::from_iter((0..rows).step_by(grid_rows).map(|first| grid_rows.min(rows - first)));
        let mut columns = run.try_map(&mut readers, |(reader, about)| {
            let strips = || sizes.iter().map(|&rows| strip(reader, about, rows)).collect::<Decoded<Vec<_>>>();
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

/// What a column's integers stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Signed,
    Unsigned,
    /// So many of the digits are decimals.
    Decimal(i32),
    /// The time since 1970, in steps of so many nanoseconds.
    Moment(i128),
    TimeOfDay(i128),
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        match (column.converted_type(), column.logical_type_ref()) {
            (_, Some(LogicalType::Timestamp(time))) if time.unit == TimeUnit::NANOS => Self::Moment(1),
            (_, Some(LogicalType::Time(time))) if time.unit == TimeUnit::NANOS => Self::TimeOfDay(1),
            (ConvertedType::TIMESTAMP_MICROS, _) => Self::Moment(1000),
            (ConvertedType::TIMESTAMP_MILLIS, _) => Self::Moment(1_000_000),
            (ConvertedType::DATE, _) => Self::Moment(86_400_000_000_000),
            (ConvertedType::TIME_MICROS, _) => Self::TimeOfDay(1000),
            (ConvertedType::TIME_MILLIS, _) => Self::TimeOfDay(1_000_000),
            (ConvertedType::DECIMAL, _) => Self::Decimal(column.type_scale()),
            (ConvertedType::UINT_32 | ConvertedType::UINT_64, _) => Self::Unsigned,
            _ => Self::Signed,
        }
    }

    /// Adds an integer, given with and without a sign.
    fn push(self, strip: &mut Strip, signed: i128, unsigned: u64) {
        match self {
            Self::Signed | Self::Decimal(0) => strip.push_integer(signed),
            Self::Unsigned => strip.push_integer(unsigned.into()),
            Self::Decimal(scale) => strip.push_number(format!("{signed}e-{scale}").parse().unwrap_or(f64::NAN)),
            Self::Moment(step) | Self::TimeOfDay(step) => {
                let moment = signed.checked_mul(step).and_then(|time| jiff::Timestamp::from_nanosecond(time).ok());
                strip.push_text(&match moment.map(|moment| jiff::tz::Offset::UTC.to_datetime(moment)) {
                    Some(moment) if matches!(self, Self::TimeOfDay(_)) => moment.time().to_string(),
                    Some(moment) => moment_text(moment),
                    None => format!("{signed} steps from 1970"),
                });
            }
        }
    }
}

/// The next `rows` of a column.
fn strip(reader: &mut ColumnReader, about: &ColumnDescriptor, rows: usize) -> Decoded<Strip> {
    let (meaning, is_half) = (Meaning::of(about), matches!(about.logical_type_ref(), Some(LogicalType::Float16)));
    // The shortest spelling of a narrow float is the number that its owner sees.
    let narrow = |value: f32| fast_float2::parse(zmij::Buffer::new().format(value)).unwrap_or(value.into());
    let bytes = |strip: &mut Strip, bytes: &[u8]| match (meaning, bytes) {
        (_, &[low, high]) if is_half => strip.push_number(half::f16::from_le_bytes([low, high]).into()),
        (Meaning::Decimal(_), [first, rest @ ..]) => {
            let shifted = |number: i128, &byte: &u8| number.checked_mul(256)?.checked_add(byte.into());
            match rest.iter().try_fold(i128::from(first.cast_signed()), shifted) {
                Some(number) => meaning.push(strip, number, 0),
                None => strip.push_text("over 38 digits"),
            }
        }
        _ => match str::from_utf8(bytes) {
            Ok(text) if !matches!(about.logical_type_ref(), Some(LogicalType::Uuid)) => strip.push_text(text),
            _ => strip.push_text(&bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
        },
    };
    let size = (rows, about.max_def_level());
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
        ColumnReader::ByteArrayColumnReader(r) => fill(r, size, |s, cell| bytes(s, cell.data())),
        ColumnReader::FixedLenByteArrayColumnReader(r) => fill(r, size, |s, cell| bytes(s, cell.data())),
    }
}

/// A cell is a gap unless its level is `defined`.
fn fill<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    (rows, defined): (usize, i16),
    push: impl Fn(&mut Strip, &T::T),
) -> Decoded<Strip> {
    let (mut levels, mut values, mut strip) = (Vec::new(), Vec::new(), Strip::default());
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
