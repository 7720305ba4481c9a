//! A loopback HTTP server that records requests and answers as it is told.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::eventually;

#[derive(Clone)]
pub enum Reply {
    Status(u16),
    /// A status and a body.
    Text(u16, String),
    /// A status and one header line.
    Header(u16, &'static str),
    /// Never answers, and waits for the sender to give up.
    Hang,
    /// Closes the connection with no answer.
    Close,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and query.
    pub target: String,
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

type Script = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Clone)]
pub struct Destination {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    script: Arc<Mutex<Script>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Destination {
    pub fn answering(status: u16) -> Self {
        Destination::scripted(move |_| Reply::Status(status))
    }

    /// Gives the replies in turn, and the last one from then on.
    pub fn replying(replies: &[Reply]) -> Self {
        let last = replies.last().unwrap().clone();
        let replies = Mutex::new(Vec::from(replies).into_iter());
        Destination::scripted(move |_| replies.lock().unwrap().next().unwrap_or(last.clone()))
    }

    /// The script runs after the request is recorded, on the connection's own thread, and may block.
    pub fn scripted(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let destination = Destination {
            url: format!("http://{}", listener.local_addr().unwrap()),
            script: Arc::new(Mutex::new(Arc::new(script))),
            requests: Arc::default(),
        };
        let server = destination.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.serve(&stream));
            }
        });
        destination
    }

    /// What goes between the braces of a `to`.
    pub fn transport(&self) -> String {
        format!("http: {{ url: '{}/' }}", self.url)
    }

    /// Answers every later request with this status.
    pub fn answer(&self, status: u16) {
        *self.script.lock().unwrap() = Arc::new(move |_| Reply::Status(status));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The text of each request so far.
    pub fn bodies(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.text().to_owned()).collect()
    }

    /// One header, named in lower case, of each request so far.
    pub fn headers(&self, name: &str) -> Vec<String> {
        self.requests().iter().map(|request| request.headers[name].clone()).collect()
    }

    /// Waits for at least `count` requests, and returns all so far.
    #[track_caller]
    pub fn await_requests(&self, count: usize) -> Vec<Request> {
        eventually(&format!("{count} requests"), || {
            let requests = self.requests.lock().unwrap();
            (requests.len() >= count).then(|| requests.clone())
        })
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        while let Some(request) = Request::read(&mut reader)? {
            let script = self.script.lock().unwrap().clone();
            self.requests.lock().unwrap().push(request.clone());
            let (status, header, body) = match script(&request) {
                Reply::Status(status) => (status, String::new(), String::new()),
                Reply::Text(status, body) => (status, String::new(), body),
                Reply::Header(status, line) => (status, format!("{line}\r\n"), String::new()),
                Reply::Hang => return io::copy(&mut reader, &mut io::sink()).map(drop),
                Reply::Close => break,
            };
            let length = body.len();
            let answer =
                format!("HTTP/1.1 {status} Told\r\n{header}Content-Length: {length}\r\n\r\n{body}");
            stream.write_all(answer.as_bytes())?;
        }
        Ok(())
    }
}

impl Request {
    fn read(reader: &mut BufReader<&TcpStream>) -> io::Result<Option<Self>> {
        let head: Vec<String> = reader
            .by_ref()
            .lines()
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<io::Result<_>>()?;
        let Some((first, lines)) = head.split_first() else { return Ok(None) };
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = (words.next().unwrap(), words.next().unwrap());
        let headers: HashMap<_, _> = lines
            .iter()
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.to_ascii_lowercase(), value.trim().to_owned()))
            .collect();
        assert!(!headers.contains_key("transfer-encoding"), "a body must state its length");
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        reader.read_exact(&mut body)?;
        Ok(Some(Request { method, target, headers, body }))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}
