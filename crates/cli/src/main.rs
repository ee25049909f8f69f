//! The `schuss` program. The Python package runs the same command.

#[global_allocator]
static ALLOCATOR: schuss::HugePages = schuss::HugePages;

fn main() -> std::process::ExitCode {
    schuss_cli::run(std::env::args_os().skip(1).collect()).into()
}
