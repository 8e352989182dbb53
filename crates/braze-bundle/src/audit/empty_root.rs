//! A file system that holds only what is put in it.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;

use braze_process::{Command, Isolation, Mount, Namespaces, Status, View};
use tempfile::TempDir;

/// On disk it is only empty mount points: the mounts exist in the child's namespace and end with it.
pub(super) struct EmptyRoot {
    directory: TempDir,
    mounts: Vec<Mount>,
}

impl EmptyRoot {
    /// A root with the kernel's own file systems, through which a GPU is reached, and an empty `/tmp`.
    pub fn new() -> io::Result<EmptyRoot> {
        let directory = tempfile::Builder::new().prefix("braze-root").tempdir()?;
        fs::create_dir(directory.path().join("tmp"))?;
        let mut root = EmptyRoot { mounts: vec![Mount::writable(directory.path())], directory };
        for path in ["/dev", "/proc", "/sys"].map(Path::new).into_iter().filter(|path| path.is_dir()) {
            root.add(path, path)?;
        }
        Ok(root)
    }

    /// Shows `source` at the absolute path `inside`, unless something is there already. Only directories are writable.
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
            self.mounts.push(Mount::writable(source).at(target));
        } else {
            fs::create_dir_all(target.parent().unwrap_or(&target))?;
            File::create(&target)?;
            self.mounts.push(Mount::read_only(source).at(target));
        }
        Ok(())
    }

    /// What makes a command start in this root.
    pub fn isolation(&self) -> io::Result<Isolation> {
        let refused = || io::Error::other("--load needs user namespaces, which this system refuses");
        let view =
            View { mounts: self.mounts.clone(), root: Some(self.directory.path().to_owned()), ..View::default() };
        Isolation::new(Namespaces::available().ok_or_else(refused)?, &view)
    }
}

/// How a command ends, and what it prints on both streams.
pub(super) fn run(command: &Command) -> io::Result<(Status, String)> {
    let mut file = tempfile::tempfile()?;
    let status = command.run(file.as_fd(), file.as_fd())?.status;
    let mut output = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut output)?;
    Ok((status, String::from_utf8_lossy(&output).into_owned()))
}
