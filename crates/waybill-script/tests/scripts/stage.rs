//! A loaded script with a fake transaction around it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use waybill_core::{
    Call, Failure, FinalRetry, Message, Playback, Player, Publication, Scope, Script,
};
use waybill_script::{Limits, LoadError};

pub const ROOMY: Limits = Limits { timeout: Duration::from_secs(60), memory: 8 << 20 };
pub const BRIEF: Limits = Limits { timeout: Duration::from_millis(250), memory: 1 << 30 };

#[derive(Default)]
pub struct FakeScope {
    pub state: BTreeMap<String, Bytes>,
    pub published: Vec<Publication>,
    pub recorded: Vec<(String, Vec<Call>)>,
    pub reports: BTreeMap<String, Value>,
}

impl Scope for FakeScope {
    fn state(&mut self, key: &str) -> Result<Option<Bytes>, String> {
        Ok(self.state.get(key).cloned())
    }

    fn set_state(&mut self, key: &str, value: Option<Bytes>) -> Result<(), String> {
        match value {
            Some(value) => self.state.insert(key.into(), value),
            None => self.state.remove(key),
        };
        Ok(())
    }

    fn publish(&mut self, publication: Publication) -> Result<(), String> {
        self.published.push(publication);
        Ok(())
    }

    fn recorder(&mut self, target: &str) -> Result<usize, String> {
        if !target.starts_with("Bank.") {
            return Err(format!("there is no component {target}"));
        }
        self.recorded.push((target.into(), Vec::new()));
        Ok(self.recorded.len() - 1)
    }

    fn record(&mut self, recorder: usize, call: Call) -> Result<(), String> {
        self.recorded[recorder].1.push(call);
        Ok(())
    }

    fn report(&mut self, id: &str) -> Result<Option<Value>, String> {
        Ok(self.reports.get(id).cloned())
    }

    fn terminate_report(&mut self, id: &str) -> Result<bool, String> {
        Ok(self.reports.remove(id).is_some())
    }
}

/// Loads the first file, and then deletes them all.
pub fn load(
    files: &[(&str, impl AsRef<[u8]>)],
    limits: Limits,
) -> Result<Arc<dyn Script>, LoadError> {
    let folder = tempfile::tempdir().expect("a folder is made");
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a folder is made");
        fs::write(path, text).expect("a file is written");
    }
    waybill_script::load(&folder.path().join(files[0].0), limits)
}

pub struct Stage {
    player: Box<dyn Player>,
    pub scope: Rc<RefCell<FakeScope>>,
    pub message: Message,
    pub final_retry: Option<FinalRetry>,
}

impl Stage {
    pub fn of_files(files: &[(&str, impl AsRef<[u8]>)], limits: Limits) -> Stage {
        let player =
            load(files, limits).expect("the script loads").player().expect("a player is made");
        Stage { player, scope: Rc::default(), message: Message::default(), final_retry: None }
    }

    pub fn new(source: &str) -> Stage {
        Stage::of_files(&[("account.js", source)], ROOMY)
    }

    /// A class whose `run` has this body, on line 2, and whose `ping` sets the state `pong`.
    pub fn running(body: &str, limits: Limits) -> Stage {
        let source = format!(
            "export default class {{ constructor(ctx) {{ this.ctx = ctx; }}
               async run() {{ const ctx = this.ctx; {body} }}
               ping() {{ this.ctx.state.set('pong', true); }} }}"
        );
        Stage::of_files(&[("account.js", source)], limits)
    }

    pub fn play(&mut self, calls: Value) -> Result<(), Failure> {
        let calls: Vec<Call> =
            serde_json::from_str(&calls.to_string()).expect("the calls are well formed");
        let playback = Playback {
            message: &self.message,
            component: "Account",
            caller: Some("teller"),
            attempt: 2,
            calls: &calls,
            final_server_retry: self.final_retry.take(),
        };
        self.player.play(&playback, self.scope.clone())
    }

    pub fn call(&mut self, method: &str) -> Result<(), Failure> {
        self.play(json!([{ "method": method }]))
    }

    /// Null if there is none.
    pub fn state(&self, key: &str) -> Value {
        let json = self.scope.borrow().state.get(key).cloned();
        json.map_or(Value::Null, |json| serde_json::from_slice(&json).expect("state is JSON"))
    }
}
