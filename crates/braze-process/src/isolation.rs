//! The namespaces of a sandbox: a read-only machine with a few writable folders, and its own processes.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};

use crate::mounts::{self, Mount, PreparedMount};
use crate::supervisor::{self, Step, StepError, Terms};
use crate::{c_string, checked};

/// The user and the group called `nobody`.
const NOBODY: u32 = 65534;

/// The kinds of namespace that this machine lets us make, beside the mount namespace.
#[derive(Clone, Copy, Debug)]
pub struct Namespaces {
    user: bool,
    process: bool,
}

/// What a command is to find of the machine. All that no mount makes writable is read-only.
#[derive(Default)]
pub struct View {
    /// Made in this order.
    pub mounts: Vec<Mount>,
    /// A mount point that then becomes `/`.
    pub root: Option<PathBuf>,
    pub network: Network,
    pub user: User,
    /// Calls the machine `localhost`.
    pub hides_hostname: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Shared,
    OwnLoopback,
    None,
}

/// Who the command takes itself to be. Its files belong to the real user in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum User {
    #[default]
    Real,
    Root,
    Nobody,
}

/// A [`View`], prepared so that entering it allocates nothing.
pub struct Isolation {
    namespaces: Namespaces,
    network: Network,
    hides_hostname: bool,
    uid_map: String,
    gid_map: String,
    mounts: Vec<PreparedMount>,
    root: Option<CString>,
}

impl Namespaces {
    /// The best that work here, found by trying once. Most containers and clusters allow none.
    pub fn available() -> Option<Self> {
        static BEST: LazyLock<Option<Namespaces>> = LazyLock::new(|| {
            // Root needs no user namespace, and in one it would lose access to other users' files.
            let choices = [
                Namespaces { user: false, process: true },
                Namespaces { user: true, process: true },
                Namespaces { user: false, process: false },
                Namespaces { user: true, process: false },
            ];
            choices.into_iter().find(|choice| choice.try_out().is_ok())
        });
        *BEST
    }

    fn try_out(self) -> io::Result<()> {
        let view = View { mounts: vec![Mount::read_only("/dev")], ..View::default() };
        let isolation = Isolation::new(self, &view)?;
        let nothing = std::fs::File::open("/dev/null")?;
        let terms = Terms { isolation: Some(&isolation), ..Terms::default() };
        supervisor::run(None, c"/", [nothing.as_fd(); 3], &terms).map(drop)
    }
}

impl Isolation {
    pub fn new(mut namespaces: Namespaces, view: &View) -> io::Result<Self> {
        mounts::list_once();
        let uid = rustix::process::geteuid().as_raw();
        let gid = rustix::process::getegid().as_raw();
        let (inner_uid, inner_gid) = match view.user {
            User::Real => (uid, gid),
            User::Root => (0, 0),
            User::Nobody => (NOBODY, NOBODY),
        };
        namespaces.user |= inner_uid != uid;
        Ok(Self {
            namespaces,
            network: view.network,
            hides_hostname: view.hides_hostname,
            uid_map: format!("{inner_uid} {uid} 1"),
            gid_map: format!("{inner_gid} {gid} 1"),
            mounts: view.mounts.iter().map(PreparedMount::of).collect::<io::Result<_>>()?,
            root: view.root.as_ref().map(c_string).transpose()?,
        })
    }

    pub(crate) fn clone_flags(&self) -> i32 {
        let flag = |wanted: bool, flag| if wanted { flag } else { 0 };
        libc::CLONE_NEWNS
            | libc::CLONE_NEWIPC
            | flag(self.namespaces.user, libc::CLONE_NEWUSER)
            | flag(self.namespaces.process, libc::CLONE_NEWPID)
            | flag(self.network != Network::Shared, libc::CLONE_NEWNET)
            | flag(self.hides_hostname, libc::CLONE_NEWUTS)
    }

    /// Runs in the supervisor, inside the fresh namespaces.
    pub(crate) fn enter(&self) -> Result<(), StepError> {
        if self.namespaces.user {
            write_file(c"/proc/self/setgroups", "deny").step("map the user")?;
            write_file(c"/proc/self/uid_map", &self.uid_map).step("map the user")?;
            write_file(c"/proc/self/gid_map", &self.gid_map).step("map the user")?;
        }
        mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).step("detach mounts")?;
        mounts::protect_everything();
        for mount in &self.mounts {
            mount.make().step("mount a path in the sandbox")?;
        }
        if let Some(root) = &self.root {
            change_root(root).step("enter the hermetic sandbox")?;
        }
        if self.namespaces.process {
            let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            mount::mount(c"proc", c"/proc", c"proc", flags, None).step("mount /proc")?;
        }
        if self.network == Network::OwnLoopback {
            raise_loopback().step("bring up the loopback interface")?;
        }
        if self.hides_hostname {
            rustix::system::sethostname(b"localhost").step("set the host's name")?;
        }
        Ok(())
    }
}

pub(crate) fn write_file(path: &CStr, text: &str) -> rustix::io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes()).map(drop)
}

/// Unlike after `chroot`, the command can still make namespaces of its own.
fn change_root(root: &CStr) -> rustix::io::Result<()> {
    rustix::process::chdir(root)?;
    // This stacks the old root on the new one, from where it can be taken off.
    rustix::process::pivot_root(c".", c".")?;
    mount::unmount(c".", UnmountFlags::DETACH)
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
