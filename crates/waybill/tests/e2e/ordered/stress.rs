//! Many keys under seeded failures, operators and crashes. A message may be repeated, but never after a later one.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::*;

const KEYS: usize = 30;
const ROUNDS: usize = 25;
const SETTINGS: &str =
    "ordered: { key: M.Key }, retry: { first_tries: 2, tries: 1, delays: [20ms] }";

type Name = (String, usize);

/// The destination's side: it decides each attempt's fate, and notes any that comes out of turn.
struct Books {
    random: Rng,
    /// Accepted by the destination, or terminated.
    settled: HashSet<Name>,
    latest: HashMap<String, usize>,
    faults: Vec<String>,
}

#[derive(PartialEq)]
enum Verdict {
    Accept,
    FailForNow,
    FailForGood,
}

impl Books {
    fn new(seed: u64) -> Arc<Mutex<Self>> {
        let (settled, latest, faults) = Default::default();
        Arc::new(Mutex::new(Books { random: Rng::with_seed(seed), settled, latest, faults }))
    }

    fn attempt(&mut self, body: &str) -> Verdict {
        let (key, number) = key_and_number(body);
        if let Some(passed) = (0..number).find(|&n| !self.settled.contains(&(key.clone(), n))) {
            self.faults.push(format!("{key}: {number} passed {passed}"));
        }
        if let Some(later) = self.latest.insert(key.clone(), number).filter(|&last| last > number) {
            self.faults.push(format!("{key}: {number} came after {later}"));
        }
        match self.random.u8(..100) {
            ..4 => Verdict::FailForGood,
            4..20 => Verdict::FailForNow,
            _ => {
                self.settled.insert((key, number));
                Verdict::Accept
            }
        }
    }
}

/// Publishes, crashes and operates, with a call of `consume` between any two of these.
fn run(seed: u64, config: Config, books: &Mutex<Books>, mut consume: impl FnMut(&Broker)) {
    let (mut random, mut sent) = (Rng::with_seed(seed), [0; KEYS]);
    let mut broker = Project::new(config).with("count.js", COUNT).start();
    for round in 0..ROUNDS {
        let next = |key: usize| {
            sent[key] += 1;
            line(&key.to_string(), sent[key] - 1)
        };
        let keys: Vec<_> = (0..random.usize(1..60)).map(|_| random.usize(..KEYS)).collect();
        broker.post("/in", keys.into_iter().map(next).collect::<String>());
        consume(&broker);
        match round % 8 {
            3 => broker.restart(),
            5 => drop(broker.ok(&["reload"])),
            _ => operate(&broker, books, &mut random),
        }
    }
    let total: usize = sent.iter().sum();
    let mut left = usize::MAX;
    while left > 0 {
        left = eventually("some message to get further", || {
            consume(&broker);
            operate(&broker, books, &mut random);
            let queue = &api(&broker, "GET", "status", Value::Null)["queues"]["out"];
            let closed =
                ["delivered", "terminated"].map(|state| queue[state].as_u64().unwrap_or(0));
            Some(total - closed.iter().sum::<u64>() as usize).filter(|&now| now < left)
        });
    }
    assert!(broker.list(&[]).is_empty());
    let books = books.lock().unwrap();
    assert_eq!((books.faults.as_slice(), books.settled.len()), (&[][..], total), "seed {seed}");
}

fn api(broker: &Broker, method: &str, path: &str, body: Value) -> Value {
    let call = request(method, &format!("{}/api/v1/{path}", broker.admin));
    Answer::to(call.bearer_auth(&broker.token).json(&body)).expect(200)
}

/// Resumes or terminates each suspended message.
fn operate(broker: &Broker, books: &Mutex<Books>, random: &mut Rng) {
    for item in api(broker, "GET", "items?state=suspended", Value::Null).as_array().unwrap() {
        let verb = if random.bool() { "resume" } else { "terminate" };
        if verb == "terminate" {
            let body =
                api(broker, "GET", &format!("items/{}/body", text(&item["id"])), Value::Null);
            books.lock().unwrap().settled.insert(key_and_number(&body.to_string()));
        }
        api(broker, "POST", verb, json!({"ids": [item["id"]]}));
    }
}

const COUNT: &str =
    "export default (ctx) => { ctx.state.set('n', (ctx.state.get('n') ?? 0) + 1); }";

fn pushing(seed: u64, settings: &str) {
    let books = Books::new(seed);
    let judge = books.clone();
    let destination = Destination::scripted(move |request| {
        Reply::Status(match judge.lock().unwrap().attempt(request.text()) {
            Verdict::Accept => 200,
            Verdict::FailForNow => 500,
            Verdict::FailForGood => 400,
        })
    });
    let config = Config::web(KEYED).push("out", &destination, &format!("{SETTINGS}, {settings}"));
    run(seed, config, &books, |_| ());
}

fn pulling(seed: u64, settings: &str) {
    let (books, mut random) = (Books::new(seed), Rng::with_seed(seed));
    let config =
        Config::web(KEYED).port("out", ALL, "pull: {}", &format!("{SETTINGS}, {settings}"));
    run(seed, config, &books, |broker| {
        // The last answer is left to a crash, or to its lease.
        let mut request = json!({});
        for _ in 0..6 {
            (request["max"], request["lease"]) = (json!(random.u8(1..20)), json!("500ms"));
            let (mut ack, mut fail) = (Vec::new(), Vec::new());
            for message in broker.pull("out", request) {
                match books.lock().unwrap().attempt(text(&message["body"])) {
                    Verdict::Accept => ack.push(message["receipt"].clone()),
                    verdict => fail.push(json!({
                        "receipt": message["receipt"],
                        "permanent": verdict == Verdict::FailForGood,
                    })),
                }
            }
            request = json!({"ack": ack, "fail": fail});
        }
        if random.u8(..5) > 0 {
            request["max"] = json!(0);
            broker.pull("out", request);
        }
    });
}

#[test]
fn pushed_keys_keep_their_order() {
    pushing(1, "concurrency: 8");
}

#[test]
fn pushed_keys_keep_their_order_through_a_send_pipeline_with_state() {
    pushing(2, "concurrency: 64, pipeline: [{ script: count.js }]");
}

#[test]
fn pulled_keys_keep_their_order() {
    pulling(3, "");
}

#[test]
fn pulled_keys_keep_their_order_through_a_send_pipeline_with_state() {
    pulling(4, "pipeline: [{ script: count.js }]");
}
