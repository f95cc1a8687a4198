// SPDX-License-Identifier: GPL-2.0
// lab: all kernels=tuned flavor=debug
// lab: full args=sc
// lab: full args=scv
// lab: extra args=sc kernels=lts flavor=distro
/*
 * raw_syscalls:sys_exit must show a failure as a negative errno, although sc
 * returns a positive one. Linux 6.12 runs this too. The argument names the
 * instruction that makes the call.
 */
#define _GNU_SOURCE
#include <sys/mount.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "ktap.h"
#include "raw_call.h"

#define TRACING	"/sys/kernel/tracing/"
#define EVENT	TRACING "events/raw_syscalls/sys_exit/"

static bool use_scv;

static void start_trace(int number)
{
	char filter[64];

	snprintf(filter, sizeof(filter), "common_pid == %d && id == %d", getpid(), number);
	put(EVENT "filter", filter);
	put(EVENT "enable", "1");
}

/* Returns the result of the first call that was traced. */
static long end_trace(void)
{
	char text[4096] = "", *event;
	long result;
	int number;

	put(EVENT "enable", "0");
	CHECK(read(open(TRACING "trace_pipe", O_RDONLY | O_NONBLOCK), text, sizeof(text) - 1) > 0);
	event = strstr(text, "sys_exit: ");
	CHECK(event && sscanf(event, "sys_exit: NR %d = %ld", &number, &result) == 2);
	return result;
}

static long traced_dup(int fd)
{
	start_trace(SYS_dup);
	raw_call(use_scv, SYS_dup, fd);
	return end_trace();
}

static void error_is_negative(void)
{
	CHECK(traced_dup(-1) == -EBADF);
}

static void result_is_kept(void)
{
	int lowest_free = dup(STDOUT_FILENO);

	close(lowest_free);
	CHECK(traced_dup(STDOUT_FILENO) == lowest_free);
}

static void mimic_failure(int number, siginfo_t *info, void *context)
{
	unsigned long *registers = ((ucontext_t *)context)->uc_mcontext.gp_regs;

	registers[PT_R0] = -1;
	registers[PT_R3] = EDOM;
	registers[PT_CCR] |= CR0_SO;
}

/* The registers that sigreturn restores are no result. The event takes its number from them. */
static void sigreturn_succeeds(void)
{
	handle_with_context(SIGUSR1, mimic_failure);
	start_trace(-1);
	raw_call3(use_scv, SYS_kill, getpid(), SIGUSR1, 0);
	CHECK(end_trace() == 0);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		{ "event_error_is_negative", error_is_negative },
		{ "event_result_is_kept", result_is_kept },
		{ "event_sigreturn_succeeds", sigreturn_succeeds },
		{ }
	};

	use_scv = wants_scv(argc, argv);
	CHECK(!mount("tracing", TRACING, "tracefs", 0, NULL) || errno == EBUSY);
	return run_tests(tests);
}
