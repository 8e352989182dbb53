//! The namespaces of a sandbox: a read-only machine with a few writable folders, and its own processes.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags, StatVfsMountFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags};

use crate::supervisor::{self, Step, StepError, Terms};
use crate::{c_string, checked};

/// The kinds of namespace that this machine lets us make, beside the mount namespace.
#[derive(Clone, Copy, Debug)]
pub struct Namespaces {
    user: bool,
    process: bool,
}

impl Namespaces {
    /// The best that work here, found by trying once. Most containers and clusters allow none.
    pub fn available() -> Option<Self> {
        static BEST: LazyLock<Option<Namespaces>> = LazyLock::new(|| {
            // Root needs no user namespace, and in one it would lose access to other users' files.
            let choices = [(false, true), (true, true), (false, false), (true, false)];
            choices
                .into_iter()
                .map(|(user, process)| Namespaces { user, process })
                .find(|choice| choice.try_out().is_ok())
        });
        *BEST
    }

    fn try_out(self) -> io::Result<()> {
        let isolation = Isolation::new(self, vec![(Path::new("/dev"), Mount::ReadOnly(c"/dev".into()))], false)?;
        let nothing = std::fs::File::open("/dev/null")?;
        let terms = Terms { isolation: Some(&isolation), ..Terms::default() };
        supervisor::run(None, c"/", [nothing.as_fd(); 3], &terms).map(drop)
    }
}

/// Everything that entering a sandbox needs, prepared so that it allocates nothing.
pub struct Isolation {
    namespaces: Namespaces,
    block_network: bool,
    uid_map: String,
    gid_map: String,
    /// Outer paths first.
    mounts: Vec<(CString, Mount)>,
}

/// What a sandbox has at one path. At the same path, later kinds win.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mount {
    /// This path of the machine, read-only even inside a writable folder and on kernels too old to protect everything.
    ReadOnly(CString),
    Writable,
    EmptyFolder {
        is_writable: bool,
    },
}

impl Mount {
    /// No path from the command line or the file system holds a NUL.
    pub fn read_only(source: &Path) -> Self {
        Self::ReadOnly(c_string(source).unwrap_or_default())
    }
}

impl Isolation {
    pub fn new(namespaces: Namespaces, mut mounts: Vec<(&Path, Mount)>, block_network: bool) -> io::Result<Self> {
        mounts.sort_unstable();
        mounts.dedup();
        let mounts = mounts.into_iter().map(|(path, mount)| Ok((c_string(path)?, mount)));
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        Ok(Self {
            namespaces,
            block_network,
            uid_map: format!("{uid} {uid} 1"),
            gid_map: format!("{gid} {gid} 1"),
            mounts: mounts.collect::<io::Result<_>>()?,
        })
    }

    pub(super) fn clone_flags(&self) -> i32 {
        let flag = |wanted: bool, flag| if wanted { flag } else { 0 };
        libc::CLONE_NEWNS
            | flag(self.namespaces.user, libc::CLONE_NEWUSER)
            | flag(self.namespaces.process, libc::CLONE_NEWPID)
            | flag(self.block_network, libc::CLONE_NEWNET)
    }

    /// Runs in the supervisor, inside the fresh namespaces.
    pub(super) fn enter(&self) -> Result<(), StepError> {
        if self.namespaces.user {
            write_file(c"/proc/self/setgroups", "deny").step("map the user")?;
            write_file(c"/proc/self/uid_map", &self.uid_map).step("map the user")?;
            write_file(c"/proc/self/gid_map", &self.gid_map).step("map the user")?;
        }
        mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).step("detach mounts")?;
        protect_everything();
        for (path, wanted) in &self.mounts {
            let mounted = match wanted {
                Mount::ReadOnly(source) => bind(source, path, false),
                Mount::Writable => match bind(path, path, true) {
                    // The machine itself keeps this folder read-only, so the command would fare no better outside.
                    Err(rustix::io::Errno::PERM | rustix::io::Errno::ROFS) => Ok(()),
                    result => result,
                },
                Mount::EmptyFolder { is_writable } => {
                    let flags = if *is_writable { MountFlags::empty() } else { MountFlags::RDONLY };
                    mount::mount(c"tmpfs", path.as_c_str(), c"tmpfs", flags, None)
                }
            };
            mounted.step("mount a path in the sandbox")?;
        }
        if self.namespaces.process {
            let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            mount::mount(c"proc", c"/proc", c"proc", flags, None).step("mount /proc")?;
        }
        if self.block_network {
            raise_loopback().step("bring up the loopback interface")?;
        }
        Ok(())
    }
}

pub(super) fn write_file(path: &CStr, text: &str) -> rustix::io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes()).map(drop)
}

/// Does nothing before Linux 5.12.
fn protect_everything() {
    const READ_ONLY: u64 = 1;
    // The fields of `struct mount_attr`: set, clear, propagation, user namespace.
    let attributes = [READ_ONLY, 0, 0, 0];
    let size = size_of_val(&attributes);
    // SAFETY: both pointers are valid for the call, and the size is that of the array.
    unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, c"/".as_ptr(), libc::AT_RECURSIVE, &attributes, size)
    };
}

fn bind(source: &CStr, folder: &CStr, writable: bool) -> rustix::io::Result<()> {
    mount::mount_bind_recursive(source, folder)?;
    // A user namespace may not drop the restrictions that a mount came with.
    let present = rustix::fs::statvfs(folder)?.f_flag;
    let mut flags = MountFlags::BIND;
    flags.set(MountFlags::NOSUID, present.contains(StatVfsMountFlags::NOSUID));
    flags.set(MountFlags::NODEV, present.contains(StatVfsMountFlags::NODEV));
    flags.set(MountFlags::NOEXEC, present.contains(StatVfsMountFlags::NOEXEC));
    flags.set(MountFlags::RDONLY, !writable);
    mount::mount_remount(folder, flags, c"")
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: an all-zero `ifreq` is valid, and the request lives until the call returns.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        let socket = checked(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
        checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}
