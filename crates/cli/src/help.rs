//! `schuss completions` and `schuss man`, which come from the same declaration as `--help`.

use std::path::{Path, PathBuf};

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use schuss::report::printable;
use schuss::{Result, StagedFile, make_folder};
use serde_json::json;

use crate::args::Cli;
use crate::console::Console;

#[derive(Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

#[derive(Args)]
pub struct Pages {
    /// Write a page for each command into this folder, instead of printing the main one
    #[arg(long, short, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

pub fn completions(args: &Completions, console: &Console) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "schuss", &mut script);
    print(&String::from_utf8_lossy(&script), console)
}

pub fn man(args: &Pages, console: &Console) -> Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let Some(folder) = &args.out else { return print(&page(&command), console) };
    make_folder(folder)?;
    write_pages(&command, folder)?;
    let saved = json!({"out": folder.to_string_lossy()});
    console.announce(&saved, || format!("Saved    the pages in {}", printable(&folder.to_string_lossy())))
}

fn print(text: &str, console: &Console) -> Result<()> {
    console.answer(&json!({"text": text}), || text.to_owned())
}

fn page(command: &Command) -> String {
    let mut page = Vec::new();
    Man::new(command.clone()).render(&mut page).expect("memory takes any bytes");
    String::from_utf8_lossy(&page).into_owned()
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    StagedFile::holding(&folder.join(Man::new(command.clone()).get_filename()), page(command).as_bytes())?.commit()?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}
