// SPDX-License-Identifier: GPL-2.0
/*
 * The ways into and out of the kernel, as victims for storm.c. Unlike a workload,
 * each also takes timer signals, and checks its own results.
 */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "storm.h"
#include "../guest/raw_call.h"
#include "../guest/rseq_section.h"
#include "../guest/tracer.h"

/* For spread(). With much less, a path would do little but take signals. */
#define SIGNAL_SCALE	50000

static char *page;
static pid_t parent;
static int zero, udp;
static timer_t timers[2];

static void by_sc(void)
{
	CHECK(raw_call(false, SYS_getppid, 0) == parent);
}

static void by_scv(void)
{
	CHECK(raw_call(has_scv(), SYS_getppid, 0) == parent);
}

static void unmap_page(void)
{
	CHECK(!madvise(page, 1, MADV_DONTNEED));
}

static void user_fault(void)
{
	unmap_page();
	CHECK(!__atomic_load_n(page, __ATOMIC_RELAXED));
}

/* An empty set of signals, which the kernel faults in. */
static void kernel_fault(void)
{
	unmap_page();
	CHECK(!syscall(SYS_rt_sigprocmask, SIG_BLOCK, page, NULL, 8));
}

/* This fault ends in the exception table. */
static void bad_address(void)
{
	CHECK(raw_call(false, SYS_getcpu, 8) == -EFAULT);
}

/* Nothing in this copy unmasks interrupts or looks for a reschedule. */
static void long_call(void)
{
	static char buffer[32 << 10];

	CHECK(read(zero, buffer, sizeof(buffer)) > 0);
}

/* Loopback delivers from a softirq. */
static void softirq(void)
{
	static long sent;
	long received;

	sent++;
	CHECK(write(udp, &sent, sizeof(sent)) == sizeof(sent));
	CHECK(read(udp, &received, sizeof(received)) == sizeof(received) && received == sent);
}

static void idle(void)
{
	pause();
}

static long make_calls(void)
{
	for (;;)
		raw_call(false, SYS_getppid, 0);
	return 0;
}

/* The tracee stops on its way into and out of a call, and after single steps. */
static void traced_call(void)
{
	static pid_t tracee;

	if (!tracee) {
		tracee = trace(make_calls);
		CHECK(!ptrace(PTRACE_SETOPTIONS, tracee, 0, PTRACE_O_EXITKILL));
	}
	run_to_stop(tracee, lrand48() % 4 ? PTRACE_SINGLESTEP : PTRACE_SYSCALL);
}

static void critical_section(struct rseq *area)
{
	unmap_page();
	CHECK(section_is_aborted(area, page, &storm->timer.rounds, storm->timer.rounds));
}

static void rseq(void)
{
	critical_section(rseq_area());
}

/* With an area of more than the original 32 bytes, Linux 7.3 skips more of its fix-ups. */
static void extended_rseq(void)
{
	static _Alignas(256) struct rseq area[8];
	static bool registered;

	if (!registered) {
		CHECK(!syscall(SYS_rseq, rseq_area(), 32, RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
		CHECK(!syscall(SYS_rseq, area, sizeof(area), 0, RSEQ_SIG));
		registered = true;
	}
	critical_section(area);
}

static const struct path {
	const char *name;
	void (*take)(void);
} paths[] = {
	{ "sc", by_sc },
	{ "scv", by_scv },
	{ "user-fault", user_fault },
	{ "kernel-fault", kernel_fault },
	{ "bad-address", bad_address },
	{ "long-call", long_call },
	{ "softirq", softirq },
	{ "idle", idle },
	{ "ptrace", traced_call },
	{ "rseq", rseq },
	{ "extended-rseq", extended_rseq },
	{ }
};

static void arm_signal(int index)
{
	struct itimerspec once = { .it_value = expect_soon(&storm->signals[index], SIGNAL_SCALE) };

	CHECK(!timer_settime(timers[index], TIMER_ABSTIME, &once, NULL));
}

static void take_timer(int number)
{
	arrived(&storm->signals[number - SIGRTMIN]);
	arm_signal(number - SIGRTMIN);
}

static void take_kick(int number)
{
}

static void start_timer(int index)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN + index };

	CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timers[index]));
	signal(SIGRTMIN + index, take_timer);
	arm_signal(index);
}

static int socket_to_itself(void)
{
	struct sockaddr_in at = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	socklen_t size = sizeof(at);

	CHECK(!bind(fd, &at, size) && !getsockname(fd, &at, &size) && !connect(fd, &at, size));
	return fd;
}

void run_path(const char *name)
{
	const struct path *path = paths;

	while (path->name && strcmp(path->name, name))
		path++;
	CHECK(path->name);

	parent = getppid();
	page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	zero = open("/dev/zero", O_RDONLY);
	udp = socket_to_itself();
	CHECK(page != MAP_FAILED && zero >= 0);
	membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);

	signal(SIGUSR1, take_kick);
	storm->victim = getpid();
	start_timer(0);
	start_timer(1);
	for (;;)
		path->take();
}
