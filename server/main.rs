fn main() -> std::process::ExitCode {
    wavelens::cli::main()
}
