//! A loopback proxy that makes the network between a server and its database fail on cue.

use std::{
    collections::VecDeque,
    io::{self, BufReader, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use parking_lot::Mutex;

use super::Database;

/// Where a connection is cut. Either way the server cannot know whether it has committed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// The database gets the writes, and never the `COMMIT`.
    BeforeCommit,
    /// The database commits, and its answer is lost.
    AfterCommit,
}

/// Stands before one database, and stops taking connections when dropped.
#[derive(Debug)]
pub struct Proxy {
    url: String,
    address: SocketAddr,
    state: Arc<State>,
}

#[derive(Debug, Default)]
struct State {
    planned: Mutex<VecDeque<Cut>>,
    cuts: AtomicUsize,
    lines: Mutex<Vec<Arc<Line>>>,
    is_frozen: AtomicBool,
    is_closed: AtomicBool,
}

/// One connection through the proxy.
#[derive(Debug, Default)]
struct Line {
    listens: AtomicBool,
    /// Bytes vanish in both directions.
    is_dead: AtomicBool,
    /// Answers vanish, and the one to `COMMIT` ends the connection.
    is_doomed: AtomicBool,
}

impl Proxy {
    /// Starts a proxy that passes everything on.
    pub fn start(database: &Database) -> io::Result<Self> {
        let parts = database.url().split_once('@').and_then(|(login, rest)| {
            let (target, name) = rest.split_once('/')?;
            Some((login, target.parse::<SocketAddr>().ok()?, name))
        });
        let (login, target, name) = parts.ok_or_else(|| io::Error::other("an unexpected URL"))?;
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, state) = (socket.local_addr()?, Arc::<State>::default());
        let shared = state.clone();
        thread::spawn(move || {
            for client in socket.incoming().flatten().take_while(|_| !shared.is_closed.load(SeqCst))
            {
                // While the database is down, the client sees its connection close.
                let _ = relay(client, target, shared.clone());
            }
        });
        Ok(Self { url: format!("{login}@{address}/{name}?sslmode=disable"), address, state })
    }

    /// The database's URL by way of the proxy.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Cuts the connection of the next commit for which no cut is planned yet.
    pub fn cut(&self, cut: Cut) {
        self.state.planned.lock().push_back(cut);
    }

    /// How many cuts still wait for a commit.
    pub fn planned_cuts(&self) -> usize {
        self.state.planned.lock().len()
    }

    /// How many connections it has cut.
    pub fn cuts(&self) -> usize {
        self.state.cuts.load(SeqCst)
    }

    /// How many connections have sent `LISTEN`.
    pub fn listeners(&self) -> usize {
        self.state.lines.lock().iter().filter(|line| line.listens.load(SeqCst)).count()
    }

    /// Silences for good the connections that listen now, without closing them.
    pub fn silence_listeners(&self) {
        let lines = self.state.lines.lock();
        let listening = lines.iter().filter(|line| line.listens.load(SeqCst));
        listening.for_each(|line| line.is_dead.store(true, SeqCst));
    }

    /// Silences for good every connection there is, and each new one until [`thaw`](Self::thaw).
    pub fn freeze(&self) {
        self.state.is_frozen.store(true, SeqCst);
        self.state.lines.lock().iter().for_each(|line| line.is_dead.store(true, SeqCst));
    }

    /// Lets new connections work again.
    pub fn thaw(&self) {
        self.state.is_frozen.store(false, SeqCst);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.is_closed.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

fn relay(client: TcpStream, target: SocketAddr, state: Arc<State>) -> io::Result<()> {
    let database = TcpStream::connect(target)?;
    client.set_nodelay(true)?;
    database.set_nodelay(true)?;
    let line = Arc::<Line>::default();
    state.lines.lock().push(line.clone());
    line.is_dead.fetch_or(state.is_frozen.load(SeqCst), SeqCst);
    let shared = Arc::new((client, database, line, state));
    for direction in [pass_requests, pass_answers] {
        let shared = shared.clone();
        thread::spawn(move || {
            let (client, database, line, state) = &*shared;
            if direction(client, database, line, state).is_ok() {
                state.cuts.fetch_add(1, SeqCst);
            }
            let _ = database.shutdown(Shutdown::Both);
            if !line.is_dead.load(SeqCst) {
                let _ = client.shutdown(Shutdown::Both);
            }
        });
    }
    Ok(())
}

/// Reads a message whose header, of this many bytes, ends in a length that counts itself.
fn read_message(from: &mut impl Read, header: usize) -> io::Result<Vec<u8>> {
    let mut message = vec![0; header];
    from.read_exact(&mut message)?;
    let length = message.last_chunk().map_or(0, |length| u32::from_be_bytes(*length));
    message.resize(header + (length as usize).saturating_sub(4), 0);
    from.read_exact(&mut message[header..])?;
    Ok(message)
}

/// Returns `Ok` for a cut.
fn pass_requests(
    client: &TcpStream,
    mut database: &TcpStream,
    line: &Line,
    state: &State,
) -> io::Result<()> {
    let mut client = BufReader::new(client);
    database.write_all(&read_message(&mut client, 4)?)?;
    let mut commit = None;
    loop {
        let message = read_message(&mut client, 5)?;
        if line.is_dead.load(SeqCst) {
            continue;
        }
        let mut fields = message[5..].split(|byte| *byte == 0);
        match (message[0], fields.next().unwrap_or_default(), fields.next()) {
            (b'P', name, Some(b"COMMIT")) => commit = Some(name.to_vec()),
            (b'B', _, name) if name == commit.as_deref() => {
                match state.planned.lock().pop_front() {
                    Some(Cut::BeforeCommit) => return Ok(()),
                    Some(Cut::AfterCommit) => line.is_doomed.store(true, SeqCst),
                    None => {}
                }
            }
            _ => {}
        }
        database.write_all(&message)?;
    }
}

/// Returns `Ok` for a cut.
fn pass_answers(
    mut client: &TcpStream,
    database: &TcpStream,
    line: &Line,
    _: &State,
) -> io::Result<()> {
    let mut database = BufReader::new(database);
    loop {
        let message = read_message(&mut database, 5)?;
        let is_doomed = line.is_doomed.load(SeqCst);
        if !is_doomed && !line.is_dead.load(SeqCst) {
            client.write_all(&message)?;
        }
        match (message[0], &message[5..]) {
            (b'C', b"COMMIT\0") if is_doomed => return Ok(()),
            (b'C', b"LISTEN\0") => line.listens.store(true, SeqCst),
            _ => {}
        }
    }
}
