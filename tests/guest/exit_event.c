// SPDX-License-Identifier: GPL-2.0
// lab: all kernels=lts,tuned flavor=distro
// lab: full args=sc
// lab: full args=scv
/*
 * raw_syscalls:sys_exit must show a failure as a negative errno, although sc
 * returns a positive one. Linux 6.12 runs this too. The argument names the
 * instruction that makes the call.
 */
#define _GNU_SOURCE
#include <sys/mount.h>
#include <sys/syscall.h>

#include "ktap.h"
#include "raw_call.h"

#define TRACING	"/sys/kernel/tracing/"
#define EVENT	TRACING "events/raw_syscalls/sys_exit/"

static bool use_scv;

/* Returns the result that the trace shows for dup(@fd). */
static long traced_dup(int fd)
{
	char text[4096] = "", *event;
	long result;
	int number;

	snprintf(text, sizeof(text), "common_pid == %d && id == %d", getpid(), SYS_dup);
	put(EVENT "filter", text);
	put(EVENT "enable", "1");
	raw_call(use_scv, SYS_dup, fd);
	put(EVENT "enable", "0");

	memset(text, 0, sizeof(text));
	CHECK(read(open(TRACING "trace_pipe", O_RDONLY | O_NONBLOCK), text, sizeof(text) - 1) > 0);
	event = strstr(text, "sys_exit: ");
	CHECK(event && sscanf(event, "sys_exit: NR %d = %ld", &number, &result) == 2);
	return result;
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

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		{ "event_error_is_negative", error_is_negative },
		{ "event_result_is_kept", result_is_kept },
		{ }
	};

	use_scv = wants_scv(argc, argv);
	CHECK(!mount("tracing", TRACING, "tracefs", 0, NULL) || errno == EBUSY);
	return run_tests(tests);
}
