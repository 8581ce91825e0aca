//! A link to a server that counts what the server sends, and can hold it up.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

pub struct Relay {
    pub port: u16,
    sent: Arc<AtomicU64>,
    limit: Arc<AtomicU64>,
}

impl Relay {
    pub fn to(server: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (sent, limit) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(u64::MAX)));
        let relay = Self { port: listener.local_addr().unwrap().port(), sent: sent.clone(), limit: limit.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server)) else { continue };
                let (up, down) = ((client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client));
                let (sent, limit) = (sent.clone(), limit.clone());
                thread::spawn(move || pass(up.0, up.1, |_| {}));
                thread::spawn(move || {
                    pass(down.0, down.1, |bytes| {
                        sent.fetch_add(bytes, SeqCst);
                        while sent.load(SeqCst) > limit.load(SeqCst) {
                            thread::sleep(Duration::from_millis(5));
                        }
                    })
                });
            }
        });
        relay
    }

    /// The result of `work`, and the bytes that the server sent for it.
    pub fn count<T>(&self, work: impl FnOnce() -> T) -> (T, u64) {
        self.sent.store(0, SeqCst);
        (work(), self.sent.load(SeqCst))
    }

    /// Does `work`, holds it up once the server has sent so many `bytes`, does `meanwhile`, and lets it go on.
    pub fn interrupt<T: Send>(&self, bytes: u64, work: impl FnOnce() -> T + Send, meanwhile: impl FnOnce()) -> T {
        self.sent.store(0, SeqCst);
        self.limit.store(bytes, SeqCst);
        thread::scope(|scope| {
            let working = scope.spawn(work);
            while self.sent.load(SeqCst) <= bytes {
                assert!(!working.is_finished(), "the work ended before it could be held up");
                thread::sleep(Duration::from_millis(5));
            }
            let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
            self.limit.store(u64::MAX, SeqCst);
            done.and(working.join()).unwrap()
        })
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream, note: impl Fn(u64)) {
    to.set_nodelay(true).unwrap();
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        note(length as u64);
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}
