//! `schuss export`.

use std::path::PathBuf;

use clap::Args;
use schuss::report::printable;
use schuss::{Archive, Result, StagedFile};

use crate::console::Console;
use crate::paths;

#[derive(Args)]
pub struct Export {
    /// The model file
    model: PathBuf,
    /// Where to write the graph [default: MODEL's stem with .onnx, in this folder]
    #[arg(long, short, value_name = "FILE.onnx")]
    out: Option<PathBuf>,
}

pub fn run(args: &Export, console: &Console) -> Result<()> {
    let usual = || PathBuf::from(args.model.file_stem().unwrap_or("model".as_ref())).with_added_extension("onnx");
    let out = args.out.clone().unwrap_or_else(usual);
    paths::check_output(&out, [&args.model])?;
    let file = schuss::to_onnx(&Archive::read(&args.model)?).map_err(|error| error.within(args.model.display()))?;
    StagedFile::holding(&out, &file)?.commit()?;
    let saved = serde_json::json!({"out": out.to_string_lossy(), "bytes": file.len()});
    console.announce(&saved, || format!("Saved    {}", printable(&out.to_string_lossy())))
}
