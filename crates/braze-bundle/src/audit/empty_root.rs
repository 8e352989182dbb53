//! A file system that holds only what is put in it, made with user and mount namespaces.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::mount::{MountPropagationFlags, mount_bind_recursive, mount_change};
use rustix::process::{chdir, chroot, getgid, getuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};
use tempfile::TempDir;

/// On disk it is only empty mount points: the mounts exist in the child's namespace and end with it.
pub(super) struct EmptyRoot {
    directory: TempDir,
    mounts: Vec<(CString, CString)>,
}

impl EmptyRoot {
    /// A root with the kernel's own file systems, through which a GPU is reached, and an empty `/tmp`.
    pub fn new() -> io::Result<EmptyRoot> {
        let mut root =
            EmptyRoot { directory: tempfile::Builder::new().prefix("braze-root").tempdir()?, mounts: Vec::new() };
        fs::create_dir(root.directory.path().join("tmp"))?;
        for path in ["/dev", "/proc", "/sys"].map(Path::new).into_iter().filter(|path| path.is_dir()) {
            root.add(path, path)?;
        }
        Ok(root)
    }

    /// Shows `source` at the absolute path `inside`, unless something is there already.
    pub fn add(&mut self, source: &Path, inside: &Path) -> io::Result<()> {
        if inside.iter().any(|name| name == "..") {
            return Err(io::Error::other(format!("{} leads out of the root", inside.display())));
        }
        let target = self.directory.path().join(inside.strip_prefix("/").unwrap_or(inside));
        if target.exists() {
            return Ok(());
        }
        if source.is_dir() {
            fs::create_dir_all(&target)?;
        } else {
            target.parent().map(fs::create_dir_all).transpose()?;
            File::create(&target)?;
        }
        self.mounts.push((c_path(source)?, c_path(&target)?));
        Ok(())
    }

    /// Makes `command` start in this root, in `directory`.
    #[allow(unsafe_code)]
    pub fn confine(&self, command: &mut Command, directory: &Path) -> io::Result<()> {
        let (root, directory, mounts) = (c_path(self.directory.path())?, c_path(directory)?, self.mounts.clone());
        let [users, groups] = [getuid().as_raw(), getgid().as_raw()].map(|id| format!("{id} {id} 1"));
        let enter = move || {
            // SAFETY: only unsharing the table of file descriptors could break another thread, and there is none.
            unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)? };
            write_setting(c"/proc/self/setgroups", "deny")?;
            write_setting(c"/proc/self/uid_map", &users)?;
            write_setting(c"/proc/self/gid_map", &groups)?;
            mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
            mounts.iter().try_for_each(|(source, target)| mount_bind_recursive(&**source, &**target))?;
            chroot(&*root)?;
            Ok(chdir(&*directory)?)
        };
        // SAFETY: `enter` runs between fork and exec, and only makes system calls on what was allocated before.
        unsafe { command.pre_exec(enter) };
        Ok(())
    }
}

fn write_setting(path: &CStr, value: &str) -> io::Result<()> {
    rustix::io::write(rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, value.as_bytes())?;
    Ok(())
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
