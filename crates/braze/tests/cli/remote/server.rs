//! A real server of the Remote Execution API on loopback: `buildbox-casd`, which `.ci/install-buildbox` provides.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;

use crate::harness::Workspace;

/// Folders of the system, and where an action finds them. Each source must be a real folder, not a link.
const MOUNTS: [&str; 5] =
    ["/usr:/usr", "/usr/bin:/bin", "/usr/lib:/lib", "/usr/lib64:/lib64", "/etc/alternatives:/etc/alternatives"];

/// A process that listens on a port of its own, until it is dropped.
pub struct Listener {
    pub port: u16,
    process: Child,
}

impl Listener {
    pub fn start(command: impl FnOnce(u16) -> Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = command(port);
        let mut listener = Self { port, process: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap() };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(listener.process.try_wait().unwrap().is_none(), "{command:?} ended at once");
            std::thread::sleep(Duration::from_millis(20));
        }
        listener
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

pub struct Server {
    pub listener: Listener,
    pub storage: TempDir,
}

static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let installed = Command::new(top.join(".ci/install-buildbox")).stderr(Stdio::inherit()).output().unwrap();
    assert!(installed.status.success(), "buildbox-casd could not be installed");
    top.join(String::from_utf8(installed.stdout).unwrap().trim())
});

impl Server {
    pub fn start() -> Self {
        let (storage, programs) = (tempfile::tempdir().unwrap(), &*PROGRAMS);
        let mounts = MOUNTS.iter().filter(|mount| Path::new(mount.split(':').next().unwrap()).is_dir());
        let listener = Listener::start(|port| {
            let mut command = Command::new(programs.join("buildbox-casd"));
            command.env("BUILDBOX_STAGER", "copy-or-link").arg(format!("--bind=127.0.0.1:{port}"));
            command.arg(format!("--buildbox-run={}", programs.join("buildbox-run").display()));
            command.args(mounts.map(|mount| format!("--runner-arg=--ro-bind-mount={mount}")));
            command.args(["--jobs=2", "--cache-failures=false"]).arg(storage.path());
            command
        });
        Self { listener, storage }
    }

    pub fn flag(&self, name: &str) -> String {
        format!("--{name}=grpc://127.0.0.1:{}", self.listener.port)
    }
}

/// Puts TLS before `port`, and lets in only the client of `client.pem`. The workspace gets that, `server.pem` and
/// `other.pem`, with their keys.
pub fn behind_tls(workspace: &Workspace, port: u16) -> Listener {
    let script = "for name in server client other; do openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
                  -nodes -subj /CN=$name -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
                  -keyout $name.key -out $name.pem || exit; done";
    workspace.run(workspace.program("sh").args(["-c", script])).ok();
    Listener::start(|own| {
        let mut command = workspace.program("socat");
        let files = "cert=server.pem,key=server.key,cafile=client.pem";
        command.arg(format!("OPENSSL-LISTEN:{own},bind=127.0.0.1,fork,{files}")).arg(format!("TCP:127.0.0.1:{port}"));
        command
    })
}

pub fn certificates(authority: &str, client: &str) -> String {
    format!("--tls_certificate={authority}.pem --tls_client_certificate={client}.pem --tls_client_key={client}.key")
}
