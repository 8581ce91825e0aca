//! Servers on 127.0.0.1 that misbehave as a test tells them to. They last as long as the process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

/// Handles each connection to a new port on a thread of its own, and gives the port.
pub fn listen(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(stream));
        }
    });
    port
}

/// Answers each HTTP request with the bytes that `answer` makes of its head, and hangs up.
pub fn http(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> u16 {
    listen(move |mut stream| {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n");
        let _ = stream.write_all(&answer(&head));
    })
}

/// Passes connections on to the port `to`. `pass` may alter each piece that comes back, or say `false` to hang up.
pub fn proxy(to: u16, pass: impl Fn(&mut [u8]) -> bool + Send + Sync + 'static) -> u16 {
    listen(move |client| {
        let server = TcpStream::connect(("127.0.0.1", to)).unwrap();
        let hang_up = || [&client, &server].map(|stream| stream.shutdown(Shutdown::Both).is_ok());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _ = std::io::copy(&mut &client, &mut &server);
                hang_up();
            });
            let mut piece = vec![0; 1 << 16];
            while let Ok(length @ 1..) = (&server).read(&mut piece)
                && pass(&mut piece[..length])
                && (&client).write_all(&piece[..length]).is_ok()
            {}
            hang_up();
        });
    })
}

/// The start of a shell script under which every store's client has dummy credentials, and asks no one but `port`.
pub fn only(port: u16) -> String {
    let (host, url) = (format!("127.0.0.1:{port}"), format!("http://127.0.0.1:{port}"));
    let google = format!(
        r#"{{"private_key":"","private_key_id":"","client_email":"","gcs_base_url":"{url}","disable_oauth":true}}"#
    );
    format!(
        "unset $(env | grep -oiE '^(AWS_|AZURE_|GOOGLE_|HADOOP_|HTTPS?_PROXY|ALL_PROXY)[A-Z_0-9]*') HOME; \
         export HOME=$PWD AWS_ENDPOINT_URL={url} AWS_METADATA_ENDPOINT={url} \
         AWS_ACCESS_KEY_ID=tieout-test AWS_SECRET_ACCESS_KEY=tieout-test-secret \
         GOOGLE_SERVICE_ACCOUNT_KEY='{google}' GOOGLE_ALLOW_HTTP=true GCE_METADATA_HOST={host} GCE_METADATA_IP={host} \
         AZURE_STORAGE_CONNECTION_STRING='AccountName=dummy;AccountKey=ZHVtbXk=;BlobEndpoint={url}/dummy' \
         AZURE_MSI_ENDPOINT={url};"
    )
}

/// A CSV file that takes three requests to fetch. Its rows are long, so that it is quick to compare.
pub fn large_csv() -> Vec<u8> {
    let rows = (0..1200).map(|id| format!("{id},{}\n", format!("{id:08}").repeat(500)));
    rows.fold("id,v\n".to_owned(), |text, row| text + &row).into_bytes()
}
