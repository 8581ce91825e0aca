//! The checksums of a file's bytes.

use crc_fast::CrcAlgorithm;
use md5::Md5;
use sha2::{Digest, Sha256};
use tieout_dataset::Context;
use tieout_files::Source;
use tieout_model::{Checksum, Result};

/// So many bytes stay in a core's own cache between being read and being summed.
const BLOCK: u64 = 256 << 10;

enum Running {
    Crc(Box<crc_fast::Digest>),
    Md5(Md5),
    Sha256(Sha256),
}

impl Running {
    fn new(checksum: Checksum) -> Self {
        let crc = |algorithm| Self::Crc(Box::new(crc_fast::Digest::new(algorithm)));
        match checksum {
            Checksum::Crc32 => crc(CrcAlgorithm::Crc32IsoHdlc),
            Checksum::Crc32c => crc(CrcAlgorithm::Crc32Iscsi),
            Checksum::Md5 => Self::Md5(Md5::new()),
            _ => Self::Sha256(Sha256::new()),
        }
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Crc(crc) => crc.update(bytes),
            Self::Md5(md5) => md5.update(bytes),
            Self::Sha256(sha) => sha.update(bytes),
        }
    }

    fn finish(self) -> String {
        match self {
            Self::Crc(crc) => format!("{:08x}", crc.finalize()),
            Self::Md5(md5) => hex(&md5.finalize()),
            Self::Sha256(sha) => hex(&sha.finalize()),
        }
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|half| char::from(b"0123456789abcdef"[usize::from(half)]))
        .collect()
}

/// Each of `checksums` of `source`, in lower-case hexadecimal, from one reading.
pub fn digests(source: &Source, checksums: &[Checksum], context: &Context) -> Result<Vec<(Checksum, String)>> {
    let mut running: Vec<Running> = checksums.iter().map(|&checksum| Running::new(checksum)).collect();
    for start in (0..source.len()).step_by(BLOCK as usize) {
        context.check()?;
        let block = source.read(start..source.len().min(start + BLOCK))?;
        running.iter_mut().for_each(|running| running.update(&block));
    }
    source.check_unchanged()?;
    Ok(checksums.iter().copied().zip(running.into_iter().map(Running::finish)).collect())
}
