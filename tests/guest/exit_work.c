// SPDX-License-Identifier: GPL-2.0
// lab: all icount
// lab: quick kernels=tuned
// lab: quick kernels=tuned mitigations=power9
// lab: full kernels=lts
// lab: full kernels=tuned args=8
// lab: full kernels=tuned args=8 mitigations=power9
// lab: full kernels=tuned flavor=debug args=1,8
// lab: full kernels=tuned cpu=power9 hash
/*
 * Has a timer expire at each instruction of each way into and out of the
 * kernel, and checks that the work which it makes is done before user mode
 * goes on. A nanosecond is an instruction here, but the timer is good only to
 * about two, so the first argument says how many times to go over each path.
 * The second lengthens every wait, for a kernel with lockdep.
 */
#define _GNU_SOURCE
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "ktap.h"
#include "clock.h"
#include "raw_call.h"
#include "rseq_section.h"

/* Enough to arm a timer, and for a thread to go to sleep on one. */
#define LEAD		(30000 * slowness)
/* Far more than any work takes, and far less than a tick. */
#define LATE		(200000 * slowness)
/* Entry and exit lie within this many instructions of a path's two ends. */
#define END		450
#define POISON		0x7fffffff

static long passes = 1, slowness = 1;
static char *page;
/* When the work was done, or 0. */
static long done;

/* One instruction for each nanosecond that is left. */
static void wait_until(long time)
{
	long left = time - now();

	if (left > 0)
		asm volatile("mtctr %0; 1: bdnz 1b" : : "r"(left) : "ctr");
}

/*
 * A tick can outlast LEAD, and so spoil a try; one just after it would hide late work.
 * Ticks fall on multiples of their period.
 */
static void avoid_tick(void)
{
	struct timespec period;
	long time = now(), tick;

	CHECK(!clock_getres(CLOCK_MONOTONIC_COARSE, &period));
	tick = (time + 2 * LATE) / period.tv_nsec * period.tv_nsec;
	wait_until(tick + LATE);
}

static long when_done(void)
{
	long time;

	while (!(time = __atomic_load_n(&done, __ATOMIC_RELAXED)))
		;
	return time;
}

static void note_done(int number)
{
	__atomic_store_n(&done, now(), __ATOMIC_RELAXED);
}

/* The paths. Each enters the kernel at @start, and then stays in user mode. */

#define GETPPID(instruction) ({								\
	asm volatile("li 0,%0;" instruction : : "i"(SYS_getppid) : "r3", CALL_CLOBBERS);	\
})

static void by_sc(long start)
{
	wait_until(start);
	GETPPID("sc");
}

static void by_scv(long start)
{
	wait_until(start);
	GETPPID(SCV);
}

static void by_fault(long start)
{
	wait_until(start);
	(void)__atomic_load_n(page, __ATOMIC_RELAXED);
}

static int first_timer;

/* Nobody waits for this timer, so its interrupt makes no work of its own. */
static void by_interrupt(long start)
{
	struct itimerspec once = { .it_value = timespec_of(start) };

	CHECK(!timerfd_settime(first_timer, TFD_TIMER_ABSTIME, &once, NULL));
	wait_until(start + 10);
}

static long return_at;

static void linger(int number)
{
	wait_until(return_at);
}

static void by_sigreturn(long start)
{
	return_at = start;
	raise(SIGUSR1);
}

static const struct path {
	const char *name;
	void (*enter)(long start);
} paths[] = {
	{ "sc", by_sc },
	{ "scv", by_scv },
	{ "fault", by_fault },
	{ "interrupt", by_interrupt },
	{ "sigreturn", by_sigreturn },
	{ }
};

static void unmap_page(void)
{
	CHECK(!madvise(page, 1, MADV_DONTNEED));
}

/* The shortest of a few, so as to leave out a tick. */
static long length_of(const struct path *path)
{
	long shortest = SECOND;

	for (int i = 0; i < 5; i++) {
		long start, took;

		unmap_page();
		start = now() + LEAD;
		path->enter(start);
		took = now() - start;
		if (took < shortest)
			shortest = took;
	}
	return shortest;
}

/*
 * @arm arranges for work and returns when it falls due. @was_done waits for it,
 * and tells whether it was done properly.
 */
static void sweep(long (*arm)(long lead), bool (*was_done)(long due))
{
	int bad = 0;

	for (const struct path *path = paths; path->name; path++) {
		long length = length_of(path), tries = 0, failures = 0;

		CHECK(length > 100 && length < LEAD);
		for (int pass = 0; pass < passes; pass++) {
			for (long at = -100; at < length + 100; at++) {
				long due;

				if (at == END && length > 2 * END)
					at = length - END;
				unmap_page();
				avoid_tick();
				done = 0;
				due = arm(LEAD + length);
				path->enter(due - at);
				failures += !was_done(due);
				tries++;
			}
		}
		printf("# %s, %ld instructions: %ld of %ld failed\n",
		       path->name, length, failures, tries);
		bad |= failures > 0;
	}
	CHECK(!bad);
}

static bool on_time(long due)
{
	return when_done() - due < LATE;
}

static void set_policy(int policy, int priority)
{
	CHECK(!sched_setscheduler(0, policy, &(struct sched_param){ priority }));
}

static timer_t timer;

static long arm_signal(long lead)
{
	long due = now() + lead;

	CHECK(!timer_settime(timer, TIMER_ABSTIME,
			     &(struct itimerspec){ .it_value = timespec_of(due) }, NULL));
	return due;
}

static void signal_is_prompt(void)
{
	set_policy(SCHED_FIFO, 1);
	signal(SIGALRM, note_done);
	CHECK(!timer_create(CLOCK_MONOTONIC, NULL, &timer));
	sweep(arm_signal, on_time);
}

/* perf sends its SIGTRAP from task work. Its timer starts a fixed way into the call. */
static int counter;
static long counter_delay;

static long arm_task_work(long lead)
{
	__u64 period = lead;
	long start;

	CHECK(!ioctl(counter, PERF_EVENT_IOC_PERIOD, &period));
	start = now();
	CHECK(!ioctl(counter, PERF_EVENT_IOC_ENABLE, 0));
	return start + counter_delay + lead;
}

/* The timer is periodic, and its next interrupt would run work that was left. */
static bool task_work_on_time(long due)
{
	bool prompt = when_done() - due < LEAD;

	CHECK(!ioctl(counter, PERF_EVENT_IOC_DISABLE, 0));
	return prompt;
}

static void note_first(int number)
{
	if (!done)
		note_done(number);
}

static void task_work_is_prompt(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = LEAD,
		.disabled = 1,
		.remove_on_exec = 1,
		.sigtrap = 1,
	};
	long earliest = SECOND;

	set_policy(SCHED_FIFO, 1);
	signal(SIGTRAP, note_first);
	counter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	CHECK(counter >= 0);
	for (int i = 0; i < 5; i++) {
		long due, last;

		done = 0;
		due = arm_task_work(LEAD);
		for (last = now(); !__atomic_load_n(&done, __ATOMIC_RELAXED);) {
			long time = now();

			if (time - last < 500)
				last = time;
		}
		CHECK(task_work_on_time(due));
		if (last - due < earliest)
			earliest = last - due;
	}
	counter_delay = earliest;
	sweep(arm_task_work, task_work_on_time);
}

/* A thread that is due to take the CPU at wake_at. */
static sem_t go;
static long wake_at;
static int rival_policy;
/* A call clears this, and the rival notes whether it had finished. */
static char buffer[256 << 10];
static bool found_cleared;

static void *rival(void *unused)
{
	set_policy(rival_policy, rival_policy == SCHED_FIFO ? 2 : 0);
	/* A fair task's timers have slack. */
	CHECK(!prctl(PR_SET_TIMERSLACK, 1));
	for (;;) {
		struct timespec until;

		sem_wait(&go);
		until = timespec_of(wake_at);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		found_cleared = !buffer[sizeof(buffer) - 1];
		note_done(0);
	}
	return NULL;
}

static void start_rival(int policy)
{
	pthread_t thread;

	rival_policy = policy;
	CHECK(!sem_init(&go, 0, 0) && !pthread_create(&thread, NULL, rival, NULL));
	usleep(1000);
}

static long arm_rival(long lead)
{
	wake_at = now() + lead;
	sem_post(&go);
	return wake_at;
}

static void realtime_wakeup_is_prompt(void)
{
	start_rival(SCHED_FIFO);
	set_policy(SCHED_FIFO, 1);
	sweep(arm_rival, on_time);
}

/* Reading /dev/zero unmasks nothing by itself, so what entry leaves waits for the exit. */
static void call_is_preempted(void)
{
	int zero = open("/dev/zero", O_RDONLY);
	long late = 0;

	start_rival(SCHED_FIFO);
	set_policy(SCHED_FIFO, 1);
	memset(buffer, 1, sizeof(buffer));
	for (int pass = 0; pass < 2 * passes; pass++) {
		for (long at = -100; at < END; at++) {
			buffer[sizeof(buffer) - 1] = 1;
			avoid_tick();
			done = 0;
			wait_until(arm_rival(LEAD + END) - at);
			CHECK(raw_call3(pass & 1, SYS_read, zero, (long)buffer, sizeof(buffer)) ==
			      sizeof(buffer));
			when_done();
			late += found_cleared;
		}
	}
	printf("# %ld wake-ups waited for the end of the call\n", late);
	CHECK(!late);
}

/* Any fair task preempts an idle one, but with lazy preemption only in user mode. */
static void lazy_wakeup_is_prompt(void)
{
	start_rival(SCHED_OTHER);
	set_policy(SCHED_IDLE, 0);
	sweep(arm_rival, on_time);
}

/* The kernel writes the CPU's number after every switch, so it corrects this. */
static long arm_rival_and_poison(long lead)
{
	long due = arm_rival(lead);

	rseq_area()->cpu_id_start = POISON;
	return due;
}

static bool rseq_is_fresh(long due)
{
	when_done();
	return __atomic_load_n(&rseq_area()->cpu_id_start, __ATOMIC_RELAXED) != POISON;
}

static void rseq_is_updated(void)
{
	start_rival(SCHED_FIFO);
	set_policy(SCHED_FIFO, 1);
	sweep(arm_rival_and_poison, rseq_is_fresh);
}

static void rseq_is_aborted(void)
{
	long length, missed = 0;

	start_rival(SCHED_FIFO);
	set_policy(SCHED_FIFO, 1);
	length = length_of(&(struct path){ .enter = by_fault });
	for (int pass = 0; pass < passes; pass++) {
		for (long at = length - 2 * END; at < length + 100; at++) {
			unmap_page();
			done = 0;
			wait_until(arm_rival(LEAD + length) - at);
			missed += !section_is_aborted(rseq_area(), page, &done, 0);
		}
	}
	printf("# %ld sections went on after a switch\n", missed);
	CHECK(!missed);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		{ "exit_signal", signal_is_prompt },
		{ "exit_task_work", task_work_is_prompt },
		{ "exit_realtime_wakeup", realtime_wakeup_is_prompt },
		{ "entry_realtime_wakeup", call_is_preempted },
		{ "exit_lazy_wakeup", lazy_wakeup_is_prompt },
		{ "exit_rseq_update", rseq_is_updated },
		{ "exit_rseq_abort", rseq_is_aborted },
		{ }
	};

	if (argc > 1)
		passes = atoi(argv[1]);
	if (argc > 2)
		slowness = atoi(argv[2]);
	page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	first_timer = timerfd_create(CLOCK_MONOTONIC, 0);
	CHECK(passes > 0 && slowness > 0 && page != MAP_FAILED && first_timer >= 0);
	signal(SIGUSR1, linger);
	/* The work of booting must end, and real-time tasks must not be throttled for it. */
	sleep(30);
	put("/proc/sys/kernel/sched_rt_runtime_us", "-1");
	/* In a run of over a second, the fair server would preempt them too. */
	if (passes * slowness > 1)
		put("/sys/kernel/debug/sched/fair_server/cpu0/runtime", "0");
	return run_tests(tests);
}
