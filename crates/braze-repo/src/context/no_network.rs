//! Keeps a program, and all that it starts, off the network. Unlike a namespace, this works in any container.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// How the kernel names this machine's system calls; `None` where braze does not know.
const ARCHITECTURE: Option<u32> = match () {
    () if cfg!(target_arch = "x86_64") => Some(0xC000_003E),
    () if cfg!(target_arch = "aarch64") => Some(0xC000_00B7),
    () => None,
};

/// Makes `socket` fail for IPv4 and IPv6, as if the network were unreachable.
#[expect(unsafe_code, reason = "a seccomp filter is installed between fork and exec")]
pub fn deny(command: &mut Command) {
    let Some(architecture) = ARCHITECTURE else { return };
    let plain = |code: u32, k| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let load = |offset| plain(BPF_LD | BPF_W | BPF_ABS, offset);
    let skip =
        |k, if_equal, otherwise| sock_filter { jt: if_equal, jf: otherwise, ..plain(BPF_JMP | BPF_JEQ | BPF_K, k) };
    // The offsets are those of `arch`, `nr` and the first argument in `seccomp_data`.
    let mut filter = [
        load(4),
        skip(architecture, 0, 5),
        load(0),
        skip(libc::SYS_socket as u32, 0, 3),
        load(16),
        skip(libc::AF_INET as u32, 2, 0),
        skip(libc::AF_INET6 as u32, 1, 0),
        plain(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW),
        plain(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENETUNREACH as u32),
    ];
    let install = move || -> io::Result<()> {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // A kernel without seccomp is no reason to fail the rule.
        if rustix::thread::set_no_new_privs(true).is_ok() {
            // SAFETY: `program` points to `filter`, which outlives the call, and the kernel copies it.
            unsafe {
                libc::prctl(libc::PR_SET_SECCOMP, libc::c_ulong::from(libc::SECCOMP_MODE_FILTER), &raw const program)
            };
        }
        Ok(())
    };
    // SAFETY: `install` makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(install) };
}
