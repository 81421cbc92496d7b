//! The live page in headless Chromium, driven over its debugging pipe.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use iss_manager::{Config, Manager};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::control::{TOKEN, listen};
use crate::support::PATIENCE;

/// Chromium wants its pipe on descriptors 3 and 4, and will not start as root inside its sandbox.
const LAUNCH: &str = r#"
    [ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox
    exec "${CHROMIUM:-chromium}" --headless --remote-debugging-pipe --disable-gpu --disable-quic \
        --no-first-run --disable-background-networking --disable-component-update --disable-sync \
        --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
        "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    _profile: TempDir,
}

impl Browser {
    fn open(url: &str) -> Browser {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args([
            "-c",
            LAUNCH,
            "sh",
            &format!("--user-data-dir={}", profile.path().display()),
        ]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Browser { child, replies, session: None, _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": url }))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(attached["sessionId"].take());
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        const MISSING: &str = "Chromium has gone, or is neither on PATH nor in $CHROMIUM";
        let mut message = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{message}\0").expect(MISSING);
        let mut messages = self
            .replies
            .by_ref()
            .split(0)
            .map(|bytes| serde_json::from_slice::<Value>(&bytes.unwrap()).unwrap());
        messages.find(|message| message["id"] == 1).expect(MISSING)["result"].take()
    }

    fn evaluate(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": script }))["result"]["value"].take()
    }

    #[track_caller]
    fn wait_for(&mut self, text: &str) {
        let began = Instant::now();
        loop {
            let shown =
                self.evaluate("document.readyState == 'complete' ? document.body.innerText : ''");
            if shown.as_str().is_some_and(|shown| shown.contains(text)) {
                return;
            }
            assert!(began.elapsed() < PATIENCE, "{text:?} is not in {shown}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn enter(&mut self, token: &str) {
        self.evaluate("document.querySelector('input').focus()");
        self.call("Input.insertText", json!({ "text": token }));
        self.evaluate("document.querySelector('button').click()");
    }
}

impl Drop for Browser {
    /// Chromium exits when its pipe closes, which waiting does first.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_asks_for_the_token_then_follows_each_instance() {
    let name = "<img src=x onerror=alert(1)>";
    let manager = Manager::new();
    let iss = manager.get_with(name, Config::fixed(7)).unwrap();
    manager.group("<b>mail</b>").unwrap();
    iss.call(|| ()).unwrap();
    let control = listen(&manager);
    let mut browser = Browser::open(&format!("http://{}/", control.address()));

    browser.wait_for("Enter the control listener's token");
    browser.enter("a-wrong-token");
    browser.wait_for("refused");
    browser.enter(TOKEN);
    for text in [name, "<b>mail</b>", "threshold 7", "1 succeeded"] {
        browser.wait_for(text);
    }
    iss.pin(3).unwrap();
    browser.wait_for("7 → 3: pinned");
    assert_eq!(browser.evaluate("document.querySelectorAll('img, b').length"), 0);
    let drawn =
        "[...document.querySelectorAll('g path')].filter(it => it.getTotalLength() > 0).length";
    assert_eq!(browser.evaluate(drawn), 5);
    assert_eq!(
        browser.evaluate("location.search + localStorage.length + sessionStorage.length"),
        "00"
    );

    drop(control);
    browser.wait_for("does not answer");
}
