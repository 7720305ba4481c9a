//! What only Linux offers, and what other systems do without it.

#[cfg(not(target_os = "linux"))]
pub(super) use elsewhere::*;
#[cfg(target_os = "linux")]
pub(super) use linux::*;

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux {
    use std::fs::{self, File};
    use std::io;
    use std::os::fd::AsRawFd;

    /// The libc crate lacks it.
    const F_SETSIG: libc::c_int = 10;
    /// NFS and SMB refuse a lease whenever the server has not delegated the file, writer or none.
    const NETWORK: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];
    /// ext4, XFS and Btrfs, where `syncfs` is as good as an `fsync` of each file.
    const LOCAL: [u32; 3] = [0xEF53, 0x5846_5342, 0x9123_683E];
    const FEWEST_TO_SHARE_A_SYNC: usize = 4;
    const MOST_DIRTY_KIB: u64 = 64 << 10;

    /// A read lease is refused while anyone has the file open for writing. False where the system cannot tell: a
    /// lease needs the file's owner, or `CAP_LEASE`.
    pub fn has_writer(file: &File) -> bool {
        // A writer that arrives during the lease raises a signal. The default, SIGIO, would end the process.
        let lease = fcntl(file, F_SETSIG, libc::SIGURG)
            .and_then(|()| fcntl(file, libc::F_SETLEASE, libc::F_RDLCK))
            .and_then(|()| fcntl(file, libc::F_SETLEASE, libc::F_UNLCK));
        lease.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) && !is_on(file, NETWORK)
    }

    /// Makes files of one folder durable, with one result for each.
    pub fn sync_together(files: &[&File]) -> Vec<io::Result<()>> {
        // `syncfs` is several times faster than an `fsync` each, but also waits for everyone else's writes.
        if files.len() >= FEWEST_TO_SHARE_A_SYNC
            && is_on(files[0], LOCAL)
            && dirty_kib().is_some_and(|dirty| dirty <= MOST_DIRTY_KIB)
            && rustix::fs::syncfs(files[0]).is_ok()
        {
            // Nothing is left to wait for, but this reports a file's write error, which `syncfs` may not.
            return files
                .iter()
                .map(|file| write_back(file, libc::SYNC_FILE_RANGE_WAIT_AFTER))
                .collect();
        }
        for file in files.iter().skip(1) {
            // Only a head start: the sync reports any error.
            let _ = write_back(file, libc::SYNC_FILE_RANGE_WRITE);
        }
        files.iter().map(|file| file.sync_all()).collect()
    }

    fn dirty_kib() -> Option<u64> {
        let memory = fs::read_to_string("/proc/meminfo").ok()?;
        memory.split_once("\nDirty:")?.1.split_whitespace().next()?.parse().ok()
    }

    fn is_on(file: &File, kinds: [u32; 3]) -> bool {
        rustix::fs::fstatfs(file).is_ok_and(|system| kinds.contains(&(system.f_type as u32)))
    }

    fn fcntl(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<()> {
        // SAFETY: the descriptor is open, and every command used here takes an integer, not a pointer.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), command, argument) })
    }

    fn write_back(file: &File, flags: libc::c_uint) -> io::Result<()> {
        // SAFETY: the descriptor is open, and the call takes no pointer.
        checked(unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, flags) })
    }

    fn checked(result: libc::c_int) -> io::Result<()> {
        if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use std::fs::File;
    use std::io;

    pub fn has_writer(_: &File) -> bool {
        false
    }

    pub fn sync_together(files: &[&File]) -> Vec<io::Result<()>> {
        files.iter().map(|file| file.sync_all()).collect()
    }
}
