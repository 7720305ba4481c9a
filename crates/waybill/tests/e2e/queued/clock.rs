//! A broker in this process, on a clock that the test moves.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use waybill_core::{State, Time};
use waybill_engine::{Clock, ItemView};

use super::*;
use crate::support::{Answer, eventually, request, until};

const START: Time = Time(1_800_000_000_000);
const TICK: Duration = Duration::from_millis(1);

struct HandClock(Mutex<(Time, Duration)>);

impl Clock for HandClock {
    fn now(&self) -> Time {
        self.0.lock().unwrap().0
    }

    fn elapsed(&self) -> Duration {
        self.0.lock().unwrap().1
    }
}

struct Clocked {
    broker: waybill::Broker,
    clock: Arc<HandClock>,
    project: Project,
}

impl Clocked {
    fn start(application: &str) -> Self {
        let project = project(&config(application, PROBE));
        let clock = Arc::new(HandClock(Mutex::new((START, Duration::ZERO))));
        let broker = waybill::Broker::start(&project.path("waybill.yaml"), clock.clone()).unwrap();
        Clocked { broker, clock, project }
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let post = request("POST", &format!("http://{}{path}", self.broker.presence().listen));
        Answer::to(post.bearer_auth(self.project.read("data/token").trim()).json(&body)).json
    }

    fn record(&self, component: &str, method: &str) -> String {
        let answer =
            self.post(&format!("/apps/App/{component}"), json!({"calls": [{"method": method}]}));
        text(&answer["id"]).to_owned()
    }

    fn pass(&self, time: Duration) {
        self.clock.0.lock().unwrap().1 += time;
        self.jump(time);
    }

    /// Moves the wall clock alone, and wakes the dispatcher.
    fn jump(&self, by: Duration) {
        let now = self.clock.now();
        self.clock.0.lock().unwrap().0 = now + by;
        self.broker.engine().status().unwrap();
    }

    fn item(&self, id: &str) -> Option<ItemView> {
        self.broker
            .engine()
            .show(id, &waybill_engine::Sight::Everything)
            .ok()
            .map(|detail| detail.item)
    }

    /// Follows a failing message to the dead queue, and gives the queue and the wait in minutes of each retry.
    fn climb(&self) -> Vec<(String, u64)> {
        let (id, mut retries) = (self.record("Probe", "fail"), Vec::new());
        loop {
            let attempts = 3 + retries.len() as u32;
            let at_rest = |item: &ItemView| matches!(item.state, State::Waiting | State::Dead);
            let item = eventually("an attempt to fail", || {
                self.item(&id).filter(|item| item.attempts == attempts && at_rest(item))
            });
            let Some(due) = item.due else {
                assert_eq!(item.queue, "App_DeadQueue");
                return retries;
            };
            let wait = self.clock.now().until(due);
            self.pass(wait - TICK);
            assert_eq!(self.item(&id).unwrap().attempts, attempts, "it was tried early");
            self.pass(TICK);
            retries.push((item.queue.to_string(), wait.as_secs() / 60));
        }
    }
}

fn three_each(rungs: &[(&str, u64)]) -> Vec<(String, u64)> {
    rungs.iter().flat_map(|&(queue, minutes)| vec![(queue.to_owned(), minutes); 3]).collect()
}

// QC-4, QC-5, AMB-19, AMB-20
#[test]
fn by_default_a_failing_message_makes_eighteen_attempts_over_ninety_three_minutes() {
    let bank = Clocked::start("");
    let rungs = [("App_0", 1), ("App_1", 2), ("App_2", 4), ("App_3", 8), ("App_4", 16)];
    assert_eq!(bank.climb(), three_each(&rungs));
    assert_eq!(START.until(bank.clock.now()), Duration::from_mins(93));

    // QC-6: neither a listener nor retention touches it.
    bank.pass(Duration::from_hours(24 * 365));
    let dead = bank.project.json(&["list", "--queue", "App_DeadQueue"]);
    assert_eq!(dead[0]["attempts"], 18);
}

// QC-11
#[test]
fn a_retry_queues_delay_goes_by_its_position() {
    let bank = Clocked::start("retry: { queues: [0, 4] }");
    assert_eq!(bank.climb(), three_each(&[("App_0", 1), ("App_4", 2)]));
}

#[test]
fn a_jump_of_the_wall_clock_purges_no_history_and_expires_no_lease() {
    let month = Duration::from_hours(24 * 30);
    let bank = Clocked::start("");
    let [closed, leased] = ["first", "second"].map(|method| bank.record("Worker", method));
    let lease = || {
        let answer =
            bank.post("/pull/App.Worker", json!({"max": 1, "wait": "20s", "lease": "10m"}));
        answer["messages"][0]["receipt"].clone()
    };
    let ack = |receipt| bank.post("/pull/App.Worker", json!({"max": 0, "ack": [receipt]}));
    ack(lease());
    let receipt = lease();

    bank.jump(month);
    // Retention gets a few rounds while this waits in vain.
    assert_eq!(bank.post("/pull/App.Worker", json!({"wait": "1s"}))["messages"], json!([]));
    ack(receipt);
    for id in [&closed, &leased] {
        let item = bank.item(id).unwrap();
        assert_eq!((item.state, item.attempts), (State::Delivered, 1));
    }

    bank.pass(month);
    until("a month that really passed to purge it", || bank.item(&closed).is_none());
}
