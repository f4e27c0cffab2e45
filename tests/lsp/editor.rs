//! A client that talks to `satcomb lsp` over pipes, as an editor does.

use std::io::BufReader;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

pub struct Editor {
    server: Child,
    input: ChildStdin,
    output: Receiver<Message>,
    uri: String,
    text: String,
    version: i64,
}

impl Editor {
    pub fn start() -> Editor {
        let mut command = Command::new(env!("CARGO_BIN_EXE_satcomb"));
        let mut server =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut stdout) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut stdout).ok()?)
                .try_for_each(|it| sender.send(it).ok())
        });
        let mut editor =
            Editor { server, input, output, uri: String::new(), text: String::new(), version: 0 };
        let reply = editor.request("initialize", json!({ "capabilities": {} }));
        assert_eq!(reply["result"]["capabilities"]["hoverProvider"], true);
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    fn receive(&self) -> Value {
        serde_json::to_value(
            self.output.recv_timeout(Duration::from_secs(120)).expect("the server answers"),
        )
        .unwrap()
    }

    /// The whole response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(&mut self.input)
            .unwrap();
        std::iter::repeat_with(|| self.receive()).find(|message| message["id"] == 1).unwrap()
    }

    pub fn open(&mut self, uri: &str, text: &str) {
        (self.uri, self.text, self.version) = (uri.into(), text.into(), self.version + 1);
        let document =
            json!({ "uri": uri, "languageId": "satcomb", "version": self.version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn edit(&mut self, text: &str) {
        (self.text, self.version) = (text.into(), self.version + 1);
        let document = json!({ "uri": self.uri, "version": self.version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
    }

    /// The next diagnostics for the text as it is now, as `line:column first line of the message`.
    pub fn diagnostics(&self) -> Vec<String> {
        let is_current = |message: &Value| message["params"]["version"] == self.version;
        let message = std::iter::repeat_with(|| self.receive()).find(is_current).unwrap();
        let describe = |it: &Value| {
            let (start, text) = (&it["range"]["start"], it["message"].as_str().unwrap());
            format!("{}:{} {}", start["line"], start["character"], text.lines().next().unwrap())
        };
        message["params"]["diagnostics"].as_array().unwrap().iter().map(describe).collect()
    }

    /// The first diagnostics that are not empty. Those of tests and proofs may come second.
    pub fn findings(&self) -> Vec<String> {
        std::iter::repeat_with(|| self.diagnostics()).find(|found| !found.is_empty()).unwrap()
    }

    /// The result of a request with the cursor after the first `before` in the text.
    pub fn ask(&mut self, what: &str, before: &str) -> Value {
        let above = &self.text[..self.text.find(before).unwrap() + before.len()];
        let column = above.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({ "line": above.matches('\n').count(), "character": column });
        let params = json!({ "textDocument": { "uri": self.uri }, "position": position });
        self.request(&format!("textDocument/{what}"), params)["result"].take()
    }

    pub fn quit(mut self, politely: bool) -> ExitStatus {
        if politely {
            self.request("shutdown", Value::Null);
        }
        self.notify("exit", Value::Null);
        self.server.wait().unwrap()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
