//! A TCP relay in front of the server, which holds one request back.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc::{Receiver, Sender, channel},
    thread,
    time::Duration,
};

use super::Site;

/// What becomes of a request that was held back.
pub(crate) enum Then {
    Deliver,
    /// The server gets it, and the caller's connection is cut.
    LoseReply,
}

pub(crate) struct Relay {
    pub(crate) url: String,
    pauses: Receiver<Sender<Then>>,
}

impl Relay {
    /// Holds back each request for `operation`.
    pub(crate) fn pausing_at(site: &Site, operation: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (server, (pause, pauses)) = (site.server.address(), channel());
        thread::spawn(move || {
            for near in listener.incoming().map_while(Result::ok) {
                let (far, pause) = (TcpStream::connect(server).unwrap(), pause.clone());
                thread::spawn(move || relay(near, far, operation, &pause));
            }
        });
        Self { url, pauses }
    }

    /// Waits for such a request, and returns the way to let it go.
    pub(crate) fn paused(&self) -> Sender<Then> {
        self.pauses.recv_timeout(Duration::from_secs(60)).unwrap()
    }
}

fn relay(
    mut near: TcpStream,
    mut far: TcpStream,
    operation: &str,
    pause: &Sender<Sender<Then>>,
) -> io::Result<()> {
    let (mut from, mut to) = (far.try_clone()?, near.try_clone()?);
    let replies = thread::spawn(move || io::copy(&mut from, &mut to));
    let mut buffer = [0; 16_384];
    while let length @ 1.. = near.read(&mut buffer)? {
        let mut then = Then::Deliver;
        if String::from_utf8_lossy(&buffer[..length]).contains(operation) {
            let (resume, resumed) = channel();
            pause.send(resume).unwrap();
            then = resumed.recv().unwrap();
        }
        if let Then::LoseReply = then {
            near.shutdown(Shutdown::Write)?;
            far.write_all(&buffer[..length])?;
            // The copy fails once the server has answered.
            return replies.join().unwrap().map(drop);
        }
        far.write_all(&buffer[..length])?;
    }
    far.shutdown(Shutdown::Both)
}
