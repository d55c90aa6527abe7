"""Confines this process, for good. Call it before any thread starts."""

import ctypes
import errno
import fcntl
import mmap
import os
import resource
import signal
import socket
import termios
from typing import Any

import pyseccomp as seccomp
from py_landlock import AccessFs, Landlock

READ = AccessFs.READ_FILE | AccessFs.READ_DIR
WRITE = AccessFs.WRITE_FILE | AccessFs.TRUNCATE
# No links, devices, pipes or sockets, and nothing can be executed.
CREATE_AND_REMOVE = (
    AccessFs.MAKE_REG
    | AccessFs.MAKE_DIR
    | AccessFs.REMOVE_FILE
    | AccessFs.REMOVE_DIR
    | AccessFs.REFER
)

# Any call that is not named here, or in `_conditional_calls`, fails.
ALLOWED_CALLS = """
read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 pipe pipe2 fsync fdatasync
ftruncate stat lstat fstat newfstatat statx fstatfs access faccessat faccessat2 readlink readlinkat
getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat umask
brk munmap mremap mprotect madvise futex set_robust_list rseq set_tid_address sched_yield
sched_getaffinity getcpu rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
sendto recvfrom getsockname getpeername getsockopt
clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times alarm setitimer pause
getpid getppid gettid getuid geteuid getgid getegid getrlimit getrusage getrandom uname sysinfo
exit exit_group
"""
REFUSED_CALLS = (
    "socket fork vfork execve execveat ptrace link linkat symlink symlinkat mknod mknodat"
)
# Copying a file makes these calls, so they succeed. They change nothing.
IGNORED_CALLS = "chmod fchmod fchmodat utimensat listxattr llistxattr flistxattr"
CLONE_THREAD = 0x10000
PR_SET_PDEATHSIG = 1
CAPABILITIES_V3 = 0x20080522


def enter(setup: dict[str, Any]) -> None:
    """Confines this process by the `setup` that `Sandbox` sent."""
    _drop_privileges()
    os.nice(5)
    _limit_resources(setup["rlimits"])
    _confine_files(setup)
    _confine_calls()


def _drop_privileges() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    # Root keeps none of its powers, so limits bind it too.
    header = (ctypes.c_uint32 * 2)(CAPABILITIES_V3, 0)
    no_capabilities = (ctypes.c_uint32 * 6)()
    if libc.capset(header, no_capabilities) or libc.prctl(
        PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0
    ):
        raise OSError(ctypes.get_errno(), "Privileges cannot be dropped")


def _limit_resources(rlimits: dict[str, int]) -> None:
    for name, limit in rlimits.items():
        kind = getattr(resource, f"RLIMIT_{name}")
        _, hard_limit = resource.getrlimit(kind)
        # A negative limit is none.
        if hard_limit >= 0:
            limit = min(limit, hard_limit)
        resource.setrlimit(kind, (limit, limit))


def _confine_files(setup: dict[str, Any]) -> None:
    rules = Landlock(strict=False)
    for path in setup["readable"]:
        access = READ if os.path.isdir(path) else AccessFs.READ_FILE  # noqa: PTH112
        rules.add_path_rule(path, access=access)
    rules.add_path_rule(*setup["listable"], access=AccessFs.READ_DIR)
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | WRITE)
    rules.add_path_rule(setup["folder"], access=READ | WRITE | CREATE_AND_REMOVE)
    rules.apply()


def _confine_calls() -> None:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    actions = {
        ALLOWED_CALLS: seccomp.ALLOW,
        REFUSED_CALLS: seccomp.ERRNO(errno.EPERM),
        IGNORED_CALLS: seccomp.ERRNO(0),
    }
    for names, action in actions.items():
        for name in names.split():
            # An older libseccomp may not know the newest calls.
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
                rules.add_rule(action, name)
    for name, *conditions in _conditional_calls():
        rules.add_rule(seccomp.ALLOW, name, *conditions)
    rules.add_rule(
        actions[REFUSED_CALLS], "clone", seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_THREAD, 0)
    )
    rules.load()


def _conditional_calls() -> list[tuple[Any, ...]]:
    """The calls that are allowed only with certain arguments: each name, then its conditions."""

    def equal(argument: int, value: int, mask: int = 0xFFFFFFFF) -> Any:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
    open_flags = [(0, os.O_TRUNC), (os.O_WRONLY, os.O_ACCMODE), (os.O_RDWR, os.O_ACCMODE)]
    # F_SETOWN, which is not here, would have the kernel signal another process.
    commands = "DUPFD DUPFD_CLOEXEC GETFD SETFD GETFL SETFL GETLK SETLK SETLKW"
    return [
        # Threads, but no processes: so one limit on memory is the whole, and one kill ends all.
        ("clone", equal(0, CLONE_THREAD, CLONE_THREAD)),
        # Shared memory would escape that limit.
        ("mmap", equal(3, 0, mmap.MAP_SHARED)),
        ("kill", equal(0, os.getpid())),
        ("tgkill", equal(0, os.getpid())),
        ("prlimit64", equal(0, 0)),
        # Plain renaming only: one flag leaves a device node behind.
        ("renameat2", equal(4, 0)),
        # asyncio needs a pair of sockets, and those of this kind reach only each other.
        ("socketpair", equal(0, socket.AF_UNIX), equal(1, socket.SOCK_STREAM, 0xF)),
        *(("openat", equal(2, *flags)) for flags in open_flags),
        *(("open", equal(1, *flags)) for flags in open_flags),
        *(("fcntl", equal(1, getattr(fcntl, f"F_{command}"))) for command in commands.split()),
        *(
            ("ioctl", equal(1, code))
            for code in (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO)
        ),
    ]
