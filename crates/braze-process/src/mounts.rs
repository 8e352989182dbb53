//! The mounts of a sandbox, and making the machine's own read-only.

use std::ffi::{CStr, CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::StatVfsMountFlags;
use rustix::io::Errno;
use rustix::mount::{self, MountFlags};

use crate::c_string;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub target: PathBuf,
    pub is_writable: bool,
    /// What is seen at `target`; `None` for an empty folder in memory.
    pub source: Option<PathBuf>,
}

impl Mount {
    pub fn read_only(path: impl Into<PathBuf>) -> Self {
        let target = path.into();
        Self { source: Some(target.clone()), target, is_writable: false }
    }

    pub fn writable(path: impl Into<PathBuf>) -> Self {
        Self { is_writable: true, ..Self::read_only(path) }
    }

    #[must_use]
    pub fn at(self, target: impl Into<PathBuf>) -> Self {
        Self { target: target.into(), ..self }
    }
}

pub(crate) struct PreparedMount {
    target: CString,
    is_writable: bool,
    source: Option<CString>,
}

impl PreparedMount {
    pub fn of(mount: &Mount) -> io::Result<Self> {
        let source = mount.source.as_ref().map(c_string).transpose()?;
        Ok(Self { target: c_string(&mount.target)?, is_writable: mount.is_writable, source })
    }

    pub fn make(&self) -> rustix::io::Result<()> {
        let access = if self.is_writable { MountFlags::empty() } else { MountFlags::RDONLY };
        let target = self.target.as_c_str();
        let Some(source) = &self.source else { return mount::mount(c"tmpfs", target, c"tmpfs", access, None) };
        mount::mount_bind_recursive(source.as_c_str(), target)?;
        match remount(target, access) {
            // The machine itself keeps this folder read-only, so the command would fare no better outside.
            Err(Errno::PERM | Errno::ROFS) if self.is_writable => Ok(()),
            result => result,
        }
    }
}

fn remount(target: &CStr, access: MountFlags) -> rustix::io::Result<()> {
    // A user namespace may not drop the restrictions that a mount came with.
    let present = rustix::fs::statvfs(target)?.f_flag;
    let mut flags = MountFlags::BIND | access;
    flags.set(MountFlags::NOSUID, present.contains(StatVfsMountFlags::NOSUID));
    flags.set(MountFlags::NODEV, present.contains(StatVfsMountFlags::NODEV));
    flags.set(MountFlags::NOEXEC, present.contains(StatVfsMountFlags::NOEXEC));
    mount::mount_remount(target, flags, c"")
}

/// A writable mount of the machine.
struct MachineMount {
    path: CString,
    /// Read from the table, since asking a network file system may take long.
    restrictions: MountFlags,
    has_stayed_writable: AtomicBool,
}

static MACHINE: OnceLock<Vec<MachineMount>> = OnceLock::new();

/// To be called before a supervisor needs the list, since it may not allocate.
pub(crate) fn list_once() {
    MACHINE.get_or_init(|| {
        let table = std::fs::read("/proc/self/mounts").unwrap_or_else(|_| b"unknown / unknown rw".to_vec());
        table.split(|&byte| byte == b'\n').filter_map(parse_line).collect()
    });
}

/// The fields are the device, the path, the type and the options.
fn parse_line(line: &[u8]) -> Option<MachineMount> {
    let mut fields = line.split(|&byte| byte == b' ');
    let path = CString::new(unescape(fields.nth(1)?)).ok()?;
    let mut restrictions = MountFlags::empty();
    for option in fields.nth(1)?.split(|&byte| byte == b',') {
        match option {
            b"ro" => return None,
            b"nosuid" => restrictions |= MountFlags::NOSUID,
            b"nodev" => restrictions |= MountFlags::NODEV,
            b"noexec" => restrictions |= MountFlags::NOEXEC,
            _ => {}
        }
    }
    Some(MachineMount { path, restrictions, has_stayed_writable: AtomicBool::new(false) })
}

/// The kernel writes white space and backslashes as a backslash and three octal digits.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at(piece.len().min(3));
        path.extend(str::from_utf8(digits).ok().and_then(|digits| u8::from_str_radix(digits, 8).ok()));
        path.extend(rest);
    }
    path
}

/// Makes every mount read-only: at a stroke, or one by one before Linux 5.12. Runs in the supervisor.
#[expect(unsafe_code, reason = "libc has no wrapper for mount_setattr")]
pub(crate) fn protect_everything() {
    const READ_ONLY: u64 = 1;
    // The fields of `struct mount_attr`: set, clear, propagation, user namespace.
    let attributes = [READ_ONLY, 0, 0, 0];
    let size = size_of_val(&attributes);
    // SAFETY: both pointers are valid for the call, and the size is that of the array.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, c"/".as_ptr(), libc::AT_RECURSIVE, &attributes, size)
    };
    if result == 0 {
        return;
    }
    for mount in MACHINE.get().into_iter().flatten() {
        let flags = MountFlags::BIND | MountFlags::RDONLY | mount.restrictions;
        match mount::mount_remount(mount.path.as_c_str(), flags, c"") {
            // What is hidden under another mount or out of our reach is out of the command's too.
            Ok(()) | Err(Errno::INVAL | Errno::NOENT | Errno::ACCESS | Errno::STALE) => {}
            Err(_) => mount.has_stayed_writable.store(true, Ordering::Relaxed),
        }
    }
}

/// The mounts that a sandbox has failed to make read-only, as far as has been seen.
pub fn unprotected_mounts() -> Vec<&'static Path> {
    let failed = MACHINE.get().into_iter().flatten().filter(|mount| mount.has_stayed_writable.load(Ordering::Relaxed));
    failed.map(|mount| Path::new(OsStr::from_bytes(mount.path.as_bytes()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_of_mounts_is_read_with_its_escapes_and_restrictions() {
        let mount = parse_line(br"server:/a /mnt/my\040disk\134x nfs rw,nosuid,noexec,relatime 0 0").unwrap();
        assert_eq!(mount.path.as_c_str(), c"/mnt/my disk\\x");
        assert_eq!(mount.restrictions, MountFlags::NOSUID | MountFlags::NOEXEC);
        assert!(parse_line(b"/dev/sr0 /media iso9660 ro 0 0").is_none());
    }
}
