//! The command line. With `lsp`, the only code that touches files, clocks or the terminal.
