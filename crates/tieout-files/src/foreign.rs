//! Files that hold no table that tieout reads. Taken for text, they would give one odd column.

use encoding_rs::Encoding;
use tieout_base::{Error, ReadOptions, Result};

const UNPACK: &str = "unpack it first; tieout reads gzip, zstd, bzip2 and xz";
const HADOOP: &str = "pipe it through `hadoop fs -text`, or have the job write gzip, zstd or bzip2";
const EXPORT: &str = "export its data as CSV or Parquet";
const AGAIN: &str = "check that it is the file you meant; a failed download often leaves such a page";

/// Where a file has which bytes, what that makes it, and what to try.
const CONTENTS: &[(usize, &[u8], &str, &str)] = &[
    (0, b"PK\x03\x04", "a zip archive", UNPACK),
    (0, b"PK\x05\x06", "an empty zip archive", UNPACK),
    (257, b"ustar\0", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive", UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (0, b"\x1f\x9d", "compressed with Unix compress", UNPACK),
    (0, b"\x04\x22\x4d\x18", "compressed with LZ4", UNPACK),
    (0, b"\x89LZO\0", "compressed with LZO", UNPACK),
    (0, b"\xff\x06\0\0sNaPpY", "compressed with Snappy", UNPACK),
    (0, b"\x82SNAPPY\0", "compressed with Snappy", UNPACK),
    (0, b"SEQ\x06", "a Hadoop SequenceFile", HADOOP),
    (0, b"RCF\x01", "a Hive RCFile", EXPORT),
    (0, b"crc\0", "a Hadoop checksum file", "name the data file beside it"),
    (0, b"SQLite format 3\0", "an SQLite database", "name one of its tables, as in shop.db#orders"),
    (8, b"DUCK\x40\0", "a DuckDB database", EXPORT),
    (0, b"PGDMP\x01", "a PostgreSQL dump", "restore it, and name a table of the database"),
    (0, b"\x89HDF\r\n", "an HDF5 file", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"\x80\x04\x95", "a Python pickle", EXPORT),
    (0, b"\x80\x05\x95", "a Python pickle", EXPORT),
    (0, b"\xd0\xcf\x11\xe0", "a Microsoft Office document", EXPORT),
    (0, b"%PDF-", "a PDF document", EXPORT),
    (0, b"{\\rtf1", "an RTF document", "save it as plain text"),
    (0, b"\x89PNG", "a PNG image", EXPORT),
    (0, b"\xff\xd8\xff", "a JPEG image", EXPORT),
    (0, b"GIF87a", "a GIF image", EXPORT),
    (0, b"GIF89a", "a GIF image", EXPORT),
    (0, b"\x7fELF", "a program", "check that it is the file you meant"),
    (0, b"-----BEGIN PGP MESSAGE", "encrypted with PGP", "decrypt it first"),
    (0, b"version https://git-lfs.", "a Git LFS pointer", "fetch its data with `git lfs pull`"),
];

/// The extensions of files whose content has no mark to know them by.
const EXTENSIONS: &[(&str, &str, &str)] = &[
    ("snappy", "compressed with Hadoop's Snappy", HADOOP),
    ("deflate", "compressed with Hadoop's Deflate", HADOOP),
    ("lz4", "compressed with Hadoop's LZ4", HADOOP),
    ("lzo_deflate", "compressed with Hadoop's LZO", HADOOP),
    ("br", "compressed with Brotli", UNPACK),
    ("lzma", "compressed with LZMA", UNPACK),
    ("gpg", "encrypted with PGP", "decrypt it first"),
    ("pgp", "encrypted with PGP", "decrypt it first"),
    ("sas7bdat", "a SAS data set", EXPORT),
    ("dbf", "a dBASE table", EXPORT),
];

/// An error unless a file with this `extension`, which starts with `head`, may be text.
pub fn refuse(head: &[u8], extension: &str, options: &ReadOptions) -> Result<()> {
    let refused = |what: &str, help: &str| {
        Err(Error::new(format!("the file is {what}, not a table that tieout reads")).help(help))
    };
    let has = |offset: usize, mark: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(mark));
    if let Some((_, _, what, help)) = CONTENTS.iter().find(|(offset, mark, ..)| has(*offset, mark)) {
        return refused(what, help);
    }
    if let Some((_, what, help)) = EXTENSIONS.iter().find(|(known, ..)| *known == extension) {
        return refused(what, help);
    }
    let start = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start().to_ascii_lowercase();
    let is_page = [&b"<!doctype html"[..], b"<html>", b"<html "].iter().any(|mark| start.starts_with(mark));
    if is_page && options.format.is_none() {
        return refused("an HTML page", AGAIN);
    }
    let named = options.encoding.as_ref().and_then(|label| Encoding::for_label(label.as_bytes()));
    let wide = Encoding::for_bom(head).map(|marked| marked.0).or(named).is_some_and(|it| !it.is_ascii_compatible());
    let zeros = if wide { 0 } else { head.iter().filter(|&&byte| byte == 0).count() };
    // Text has few control characters but for separators, line ends and a terminal's colours. Noise has 7%.
    let controls = head.iter().filter(|byte| matches!(byte, 0x0e..=0x19 | 4..=8)).count();
    let is_noise = !wide && controls * 32 > head.len() && simdutf8::compat::from_utf8(head).is_err_and(is_invalid);
    if zeros * 20 > head.len() || is_noise || head.starts_with(b"\xff\xfe\0\0") {
        return Err(Error::new("the file is not text, nor of a format that tieout reads")
            .help("unpack or convert it; UTF-16 without a byte order mark needs --read encoding=utf-16le"));
    }
    Ok(())
}

/// Whether text is invalid, and not just cut within its last character.
fn is_invalid(error: simdutf8::compat::Utf8Error) -> bool {
    error.error_len().is_some()
}
