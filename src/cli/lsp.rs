//! `satcomb lsp`

use lsp_server::Connection;

use super::{Outcome, Status, report};

/// Serve an editor over standard input and output, by the Language Server Protocol
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example, in Neovim:\n  vim.lsp.config('satcomb', { cmd = { 'satcomb', 'lsp' }, filetypes = { 'satcomb' } })"
)]
pub struct Args {
    /// Accepted because some editors pass it; there is no other transport
    #[arg(long = "stdio", hide = true)]
    _stdio: bool,
}

pub fn run(_: &Args) -> Outcome {
    let (connection, threads) = Connection::stdio();
    let served = crate::lsp::serve(&connection);
    drop(connection);
    match served
        .map_err(|error| error.to_string())
        .and_then(|()| threads.join().map_err(|error| error.to_string()))
    {
        Ok(()) => Ok(Status::Clean),
        // The protocol asks for exit status 1 here.
        Err(error) => {
            report::remark(format_args!("satcomb: error: {error}\n"));
            Ok(Status::Finding)
        }
    }
}
