/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drives a child with ptrace. Include it after ktap.h.
 */
#include <signal.h>
#include <sys/ptrace.h>

static inline void wait_for_stop(pid_t pid)
{
	int status;

	CHECK(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
}

/* Forks a tracee that runs @body and exits with its result. It is stopped before that. */
static inline pid_t trace(long (*body)(void))
{
	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		kill(getpid(), SIGSTOP);
		_exit(body());
	}
	wait_for_stop(pid);
	CHECK(!ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP));
	return pid;
}

static inline void run_to_stop(pid_t pid, enum __ptrace_request how)
{
	CHECK(!ptrace(how, pid, 0, 0));
	wait_for_stop(pid);
}

static inline long address_of(pid_t pid)
{
	return ptrace(PTRACE_PEEKUSER, pid, PT_NIP * sizeof(long), 0);
}

/* @number is a GPR's, or one of the PT_ constants. */
static inline void set_register(pid_t pid, int number, long value)
{
	CHECK(!ptrace(PTRACE_POKEUSER, pid, number * sizeof(long), value));
}

/* Returns the tracee's exit status. */
static inline int run_to_end(pid_t pid)
{
	CHECK(!ptrace(PTRACE_CONT, pid, 0, 0));
	return status_of(pid);
}
