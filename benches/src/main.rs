//! The program behind `cargo xtask bench`.

fn main() -> std::process::ExitCode {
    iss_benches::cli::main()
}
