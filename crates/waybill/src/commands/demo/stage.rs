//! How the demo acts on its broker, sees what happened, and tells of it.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use waybill_core::{Event, EventKind, MessageId, State};
use waybill_engine::ItemView;
use waybill_server::api::Recorded;

use crate::client::Client;
use crate::output::{Table, say};

const PATIENCE: Duration = Duration::from_secs(20);
const BEAT: Duration = Duration::from_millis(150);

pub struct Stage<'a> {
    pub client: Client,
    pub listen: String,
    pub folder: &'a Path,
    pub aloud: bool,
    /// Leaves a person time to follow.
    pub paced: bool,
    pub scenes: Vec<Scene>,
}

#[derive(Serialize)]
pub struct Scene {
    title: &'static str,
    steps: Vec<Value>,
}

impl Stage<'_> {
    pub fn scene(&mut self, title: &'static str) -> Result<()> {
        self.scenes.push(Scene { title, steps: Vec::new() });
        self.speak(3, &format!("\n{}. {title}", self.scenes.len()))
    }

    pub fn tell(&mut self, what: &str, detail: impl AsRef<str>) -> Result<()> {
        if let Some(scene) = self.scenes.last_mut() {
            scene.steps.push(json!({ "what": what, "detail": detail.as_ref() }));
        }
        let mut line = Table::plain();
        line.row([&format!("   {what:15}"), detail.as_ref()]);
        self.speak(1, &line.to_string())
    }

    fn speak(&self, beats: u32, text: &str) -> Result<()> {
        if self.aloud && self.paced {
            thread::sleep(BEAT * beats);
        }
        if self.aloud { say(text) } else { Ok(()) }
    }

    pub fn sample(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.folder.join("samples").join(name))?.trim_end().into())
    }

    /// As a sender would, so that it is not on record as an operator's action.
    pub fn post<T: DeserializeOwned>(&self, path: &str, body: String) -> Result<T> {
        self.client.answer(self.client.as_sender(&format!("{}/{path}", self.listen)).body(body))
    }

    pub fn record(&self, component: &str, method: &str, args: &[u32]) -> Result<MessageId> {
        let calls = json!({ "calls": [{ "method": method, "args": args }] });
        let Recorded { id } = self.post(&format!("apps/Bank/{component}"), calls.to_string())?;
        Ok(id)
    }

    pub fn call(&mut self, component: &str, method: &str, args: &[u32]) -> Result<MessageId> {
        let id = self.record(component, method, args)?;
        let args: Vec<String> = args.iter().map(u32::to_string).collect();
        self.tell("recorded", format!("Bank.{component}.{method}({})", args.join(", ")))?;
        Ok(id)
    }

    /// The message's item, once it is in this state.
    pub fn reaches(&self, id: MessageId, state: State) -> Result<ItemView> {
        until(&format!("a message to be {}", state.as_str()), || {
            let item: ItemView = self.client.get(&["items", &id.to_string()], &())?;
            Ok(Some(item).filter(|item| item.state == state))
        })
    }

    /// The path and text of the file that a port writes.
    pub fn delivery(&self, port: &str, extension: &str) -> Result<(String, String)> {
        let item: ItemView = until(&format!("a delivery to {port}"), || {
            let delivered = [("queue", port), ("state", "delivered")];
            Ok(self.client.get::<Vec<ItemView>>(&["items"], &delivered)?.pop())
        })?;
        let path = format!("out/{port}/{}.{extension}", item.message_id);
        let text = fs::read_to_string(self.folder.join(&path));
        Ok((path, text.with_context(|| format!("{port} delivered no file"))?.trim_end().into()))
    }

    pub fn events(&self) -> Result<Vec<Event>> {
        let lines = self.client.send(self.client.request(Method::GET, &["events"]))?.text()?;
        Ok(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    pub fn event(&self, kind: EventKind) -> Result<Event> {
        let found = || Ok(self.events()?.into_iter().find(|event| event.kind == kind));
        until(&format!("a `{}` event", kind.as_str()), found)
    }
}

fn until<T>(what: &str, look: impl Fn() -> Result<Option<T>>) -> Result<T> {
    let began = Instant::now();
    loop {
        if let Some(found) = look()? {
            return Ok(found);
        }
        ensure!(began.elapsed() < PATIENCE, "the demo waited in vain for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
