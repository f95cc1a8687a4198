// SPDX-License-Identifier: GPL-2.0
// lab: quick kernels=tuned
// lab: full kernels=tuned flavor=small skips=exit_seccomp_errno
/*
 * What a tracer or a filter does at a stop must reach the task, and only that
 * task. The small flavour does not sanitise registers, and so does not restore
 * the non-volatile ones unless it is asked to.
 */
#define _GNU_SOURCE
#include <sys/syscall.h>

#include "ktap.h"
#include "filter.h"
#include "raw_call.h"
#include "tracer.h"

#define SET_SYSCALL_INFO	0x4212
#define MARK			42

static void run_to_syscall_exit(pid_t pid)
{
	run_to_stop(pid, PTRACE_SYSCALL);
	run_to_stop(pid, PTRACE_SYSCALL);
}

static void mark_register(pid_t pid, int number)
{
	set_register(pid, number, MARK);
	CHECK(run_to_end(pid) == MARK);
}

static long r9_after_sc(void)
{
	long value;

	asm volatile("li 0,%1; sc; mr %0,9" : "=r"(value) : "i"(SYS_getppid) : "r3", CALL_CLOBBERS);
	return value;
}

static void volatile_register_after_syscall(void)
{
	pid_t pid = trace(r9_after_sc);

	run_to_syscall_exit(pid);
	mark_register(pid, 9);
}

/* The tracer steps over the trap, which is an interrupt and not a system call. */
static long r20_after_trap(void)
{
	long value;

	asm volatile("li 20,0; tweqi 20,0; mr %0,20" : "=r"(value) : : "r20");
	return value;
}

static void nonvolatile_register_after_interrupt(void)
{
	pid_t pid = trace(r20_after_trap);

	run_to_stop(pid, PTRACE_CONT);
	mark_register(pid, 20);
}

static long call_getppid(void)
{
	return syscall(SYS_getppid);
}

static void tracer_keeps_its_own_calls(void)
{
	pid_t pid = trace(call_getppid), parent = getppid();
	struct __ptrace_syscall_info info;

	run_to_syscall_exit(pid);
	CHECK(ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) > 0);
	CHECK(info.op == PTRACE_SYSCALL_INFO_EXIT);
	info.exit.rval = MARK;
	info.exit.is_error = 0;
	CHECK(!ptrace(SET_SYSCALL_INFO, pid, sizeof(info), &info));
	CHECK(call_getppid() == parent);
	CHECK(run_to_end(pid) == MARK);
}

static void filter_still_refuses(void)
{
	pid_t self = getpid();

	filter_call(SYS_getppid, SECCOMP_RET_ERRNO | EDOM);
	CHECK(call_getppid() == -1 && errno == EDOM);
	CHECK(syscall(SYS_getpid) == self);
	CHECK(syscall(-1) == -1 && errno == ENOSYS);
}

int main(void)
{
	static const struct test tests[] = {
		{ "exit_volatile_register", volatile_register_after_syscall },
		{ "exit_nonvolatile_register", nonvolatile_register_after_interrupt },
		{ "exit_tracer_own_call", tracer_keeps_its_own_calls },
		{ "exit_seccomp_errno", filter_still_refuses, "CONFIG_SECCOMP" },
		{ }
	};

	return run_tests(tests);
}
