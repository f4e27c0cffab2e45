//! The language server for `.rules` files.
//!
//! Each edit compiles the whole document again, which takes milliseconds. Inline tests and proofs
//! run on another thread. What they find is sent with the errors if it is ready soon, and else after.

mod analysis;
mod complete;
mod navigate;
mod protocol;
mod review;
mod verdicts;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use analysis::Analysis;
use review::Reviewer;

/// How long diagnostics wait for tests and proofs.
const PATIENCE: Duration = Duration::from_millis(40);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Protocol(#[from] lsp_server::ProtocolError),
    #[error("the editor left without asking to shut down")]
    Abandoned,
}

/// Answers an editor until it asks to shut down.
pub fn serve(connection: &Connection) -> Result<(), Error> {
    let (id, _) = connection.initialize_start()?;
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentFormattingProvider": true,
        "completionProvider": { "triggerCharacters": ["(", "$", ":", "\"", "."] },
    });
    let about = json!({ "name": "satcomb", "version": env!("CARGO_PKG_VERSION") });
    connection
        .initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": about }))?;
    let sender = connection.sender.clone();
    // If the editor has gone, the loop below ends too.
    let send = move |message| drop(sender.send(message));
    let mut server = Server {
        documents: BTreeMap::new(),
        reviewer: Reviewer::start(send),
        library: navigate::LibraryCopy::default(),
    };
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(()),
            Message::Request(request) => server.reviewer.send(server.answer(request).into()),
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) => drop(server.observe(&notification)),
            Message::Response(_) => {}
        }
    }
    Err(Error::Abandoned)
}

struct Server {
    /// The open documents, by URI.
    documents: BTreeMap<String, Arc<Analysis>>,
    reviewer: Reviewer,
    library: navigate::LibraryCopy,
}

impl Server {
    /// A notification that lacks a parameter is ignored, as the protocol has no reply to one.
    fn observe(&mut self, Notification { method, params }: &Notification) -> Option<()> {
        let document = &params["textDocument"];
        let (uri, version) = (document["uri"].as_str()?, document["version"].as_i64());
        match method.strip_prefix("textDocument/")? {
            "didOpen" => self.update(uri, document["text"].as_str()?.to_owned(), version),
            "didChange" => {
                let changes = params["contentChanges"].as_array()?;
                let text = changes
                    .iter()
                    .try_fold(self.documents.get(uri)?.text().to_owned(), protocol::apply_change)?;
                self.update(uri, text, version);
            }
            "didSave" => {
                let others: Vec<_> =
                    self.documents.values().filter(|other| other.uri != uri).cloned().collect();
                others.iter().for_each(|other| {
                    self.update(&other.uri, other.text().to_owned(), other.version)
                });
            }
            "didClose" => self.reviewer.withdraw(&*self.documents.remove(uri)?),
            _ => {}
        }
        Some(())
    }

    fn update(&mut self, uri: &str, text: String, version: Option<i64>) {
        let analysis = Arc::new(Analysis::new(uri, text, version, &self.documents));
        if let Some(old) = self.documents.insert(uri.to_owned(), Arc::clone(&analysis)) {
            self.reviewer.cancel(&old);
        }
        self.reviewer.publish(analysis, PATIENCE);
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let handler: fn(&Server, &Analysis, usize) -> Option<Value> = match method.as_str() {
            "textDocument/hover" => |_, document, at| navigate::hover(document, at),
            "textDocument/definition" => {
                |server, document, at| navigate::definition(document, at, &server.library)
            }
            "textDocument/references" => {
                |server, document, at| navigate::references(document, at, &server.library)
            }
            "textDocument/completion" => |_, document, at| Some(complete::complete(document, at)),
            "textDocument/formatting" => |_, document, _| document.formatting(),
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("unknown method `{method}`"),
                );
            }
        };
        let Some(document) =
            params["textDocument"]["uri"].as_str().and_then(|uri| self.documents.get(uri))
        else {
            return Response::new_err(
                id,
                ErrorCode::InvalidParams as i32,
                "that document is not open".into(),
            );
        };
        let at = protocol::offset(document.text(), &params["position"]).unwrap_or(0);
        Response::new_ok(id, handler(self, document, at))
    }
}
