// SPDX-License-Identifier: GPL-2.0

//! Which entries of the cache are in use.
//!
//! A lab locks one byte of one file for each entry that it uses, until it ends in any way. So
//! any number of entries take one descriptor, and nothing stale is left behind.

use std::{fs::File, io, os::fd::AsRawFd, path::Path};

use super::Key;

/// An open file whose locks are apart from those of any other, in this process too.
pub struct Usage(File);

impl Usage {
    pub fn open(cache: &Path) -> io::Result<Self> {
        let mut options = File::options();
        let options = options.read(true).append(true).create(true);
        options.open(cache.join("in-use")).map(Self)
    }

    /// Marks an entry as in use. Waits if it is being removed.
    pub fn share(&self, entry: &Path) -> io::Result<()> {
        self.lock(entry, libc::F_OFD_SETLKW, libc::F_RDLCK)
    }

    pub fn release(&self, entry: &Path) -> io::Result<()> {
        self.lock(entry, libc::F_OFD_SETLK, libc::F_UNLCK)
    }

    /// Keeps others from an entry, or fails if one of them uses it.
    pub fn claim(&self, entry: &Path) -> io::Result<()> {
        self.lock(entry, libc::F_OFD_SETLK, libc::F_WRLCK)
    }

    fn lock(&self, entry: &Path, command: libc::c_int, kind: libc::c_int) -> io::Result<()> {
        // The cache may have another path in another container.
        let key = Key::new().add(entry.file_name().unwrap_or_default().as_encoded_bytes());
        let range = libc::flock {
            l_type: kind as libc::c_short,
            l_whence: libc::SEEK_SET as libc::c_short,
            l_start: libc::off_t::from_str_radix(&key.finish()[1..], 16).unwrap_or(0),
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the descriptor is open, and both commands only read `range`.
        match unsafe { libc::fcntl(self.0.as_raw_fd(), command, &range) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
