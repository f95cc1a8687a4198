// SPDX-License-Identifier: GPL-2.0
// lab: all kernels=tuned
// lab: quick args=sc
// lab: quick args=scv
/*
 * A step over a system call must stop at the next instruction, and only once.
 * The CPU does not trace the call, so the kernel has to report it. The argument
 * names the instruction that makes the call.
 */
#define _GNU_SOURCE
#include <sys/syscall.h>

#include "ktap.h"
#include "filter.h"
#include "raw_call.h"
#include "tracer.h"

#define MARK	42

/* The tracee stops at the trap, and the tracer moves it on to the call. */
#define TRAP_THEN(call)	"li 0,%1; tweqi 0,%1; " call "; nop; nop; mr %0,9"

static bool use_scv;

static long r9_after_call(void)
{
	long value;

	if (use_scv)
		asm volatile(TRAP_THEN(SCV) : "=r"(value) : "i"(SYS_getppid) : "r3", CALL_CLOBBERS);
	else
		asm volatile(TRAP_THEN("sc") : "=r"(value) : "i"(SYS_getppid) : "r3", CALL_CLOBBERS);
	/* A report of this call would stop the tracee, which the tracer takes for a failure. */
	getpid();
	return value;
}

static void stops_after_call(void)
{
	pid_t pid = trace(r9_after_call);
	long call;

	run_to_stop(pid, PTRACE_CONT);
	call = address_of(pid) + 4;
	set_register(pid, PT_NIP, call);
	run_to_stop(pid, PTRACE_SINGLESTEP);
	CHECK(address_of(pid) == call + 4);
	set_register(pid, 9, MARK);
	run_to_stop(pid, PTRACE_SINGLESTEP);
	CHECK(address_of(pid) == call + 8);
	CHECK(run_to_end(pid) == MARK);
}

static void stops_under_filter(void)
{
	filter_call(SYS_getppid, SECCOMP_RET_ALLOW);
	stops_after_call();
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		{ "step_stops_after_call", stops_after_call },
		{ "step_stops_under_filter", stops_under_filter },
		{ }
	};

	use_scv = wants_scv(argc, argv);
	return run_tests(tests);
}
