//! Asking Linux whether a file is open for writing. An upload may stall for longer than a file takes to settle.
#![expect(unsafe_code, reason = "no crate that we use offers leases")]

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::Path;

/// NFS and the three kinds of SMB, which refuse a lease whenever their server has not given them one.
const NETWORK_FILE_SYSTEMS: [u32; 4] = [0x6969, 0x517B, 0xFF53_4D42, 0xFE53_4D42];
const F_SETSIG: libc::c_int = 10;

/// False if there is no telling, as for another user's file without `CAP_LEASE`.
pub(super) fn is_being_written(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let is_remote = |kind| NETWORK_FILE_SYSTEMS.iter().any(|&own| i128::from(own) == i128::from(kind));
    if rustix::fs::fstatfs(&file).map_or(true, |system| is_remote(system.f_type)) {
        return false;
    }
    // SAFETY: the descriptor is open, and these commands take an integer.
    let control = |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) } == 0;
    // A writer who comes before the file is closed causes a signal. SIGURG is ignored, where SIGIO would kill us.
    control(F_SETSIG, libc::SIGURG)
        && !control(libc::F_SETLEASE, libc::F_RDLCK)
        && io::Error::last_os_error().kind() == ErrorKind::WouldBlock
}
