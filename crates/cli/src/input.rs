//! The arguments that name a table and say how to read it.

use std::path::{Path, PathBuf};

use clap::Args;
use schuss::Memory;
use schuss::table::Kind;
use schuss::table::read::{DateOrder, Decimal, Files, ReadOptions};

use crate::args::one_of;

#[derive(Args)]
pub struct Input {
    /// The table: CSV, TSV, Excel, Parquet, JSON Lines or libsvm; several files or a folder; - for standard input
    #[arg(value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
}

impl Input {
    pub fn files(&self) -> Files {
        self.paths.iter().collect()
    }

    /// The one after which outputs are named.
    pub fn first(&self) -> &Path {
        &self.paths[0]
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading the table")]
pub struct Reading {
    /// Leave this column out
    #[arg(long, value_name = "COL")]
    drop: Vec<String>,
    /// Read a column as number, category, text, date or id
    #[arg(long, value_name = "COL=KIND", value_parser = column_kind)]
    kind: Vec<(String, Kind)>,
    /// The character between cells, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The encoding of a file that is not Unicode, such as windows-1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The first line holds data; columns are called column_1, column_2, ...
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// The first line holds the columns' names
    #[arg(long)]
    header: bool,
    /// The sheet of a workbook, by name or by number from 1
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// One more text that stands for a gap, such as -999
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The decimal mark, where numbers such as 1,234 leave it open
    #[arg(long, value_name = "MARK", value_parser = one_of(Decimal::ALL, Decimal::name))]
    decimal: Option<Decimal>,
    /// The order of day, month and year, where dates such as 03/04/2024 leave it open
    #[arg(long, value_name = "ORDER", value_parser = one_of(DateOrder::ALL, DateOrder::name))]
    date_order: Option<DateOrder>,
    /// The memory to keep within, such as 512MiB; a larger table waits on disk [default: two thirds of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Memory>,
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            delimiter: self.delimiter,
            encoding: self.encoding.clone(),
            header: (self.header || self.no_header).then_some(self.header),
            sheet: self.sheet.clone(),
            missing: self.missing.clone(),
            kinds: self.kind.clone(),
            drop: self.drop.clone(),
            target: None,
            decimal: self.decimal,
            date_order: self.date_order,
            live: false,
            memory: self.memory,
        }
    }
}

fn column_kind(typed: &str) -> Result<(String, Kind), String> {
    let (column, kind) = typed.rsplit_once('=').ok_or("expected COL=KIND, such as zip=category")?;
    let kind = Kind::ALL
        .into_iter()
        .find(|known| known.name() == kind)
        .ok_or("the kinds are number, category, text, date and id")?;
    Ok((column.to_owned(), kind))
}

fn delimiter(typed: &str) -> Result<u8, String> {
    match typed.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        [byte] => Ok(*byte),
        _ => Err("expected one ASCII character, \"tab\" or \"space\"".to_owned()),
    }
}
