fn main() -> std::process::ExitCode {
    wavelens::capture::tool::guard::install();
    wavelens::cli::main()
}
