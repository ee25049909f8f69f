//! Turns the Rust snippets of each page into a function. A snippet sees the names of those above it.

use std::fs;
use std::path::{Path, PathBuf};

fn main() -> std::io::Result<()> {
    let docs = fs::read_dir("../docs").into_iter().flatten().flatten().map(|entry| entry.path());
    let mut pages: Vec<PathBuf> = docs.chain(["../README.md".into()]).filter(|path| path.is_file()).collect();
    pages.retain(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.sort();
    let mut functions = String::new();
    for page in pages {
        let text = fs::read_to_string(&page)?;
        let snippets = Vec::from_iter(text.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()));
        let nested = snippets.iter().rfold(String::new(), |later, snippet| {
            let call = if snippet.contains("fn main()") { "main()?;" } else { "" };
            format!("{{\n{snippet}{call}\n{later}}}")
        });
        if !nested.is_empty() {
            functions += &format!("({page:?}, || {{ {nested} Ok(()) }}),\n");
        }
    }
    println!("cargo::rerun-if-changed=../docs\ncargo::rerun-if-changed=../README.md");
    fs::write(Path::new(&std::env::var_os("OUT_DIR").unwrap_or_default()).join("pages.rs"), format!("&[{functions}]"))
}
