// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupts a victim on the first CPU at random instants, a few thousand
 * instructions apart, and fails if a timer, a signal or an IPI is lost.
 *
 *	storm [-f] [-r] ROUNDS SETTLE_MS path NAME
 *	storm [-f] [-r] ROUNDS SETTLE_MS run COMMAND...
 *
 * The victim is a path of paths.c, or a command that runs until it is killed. It
 * gets SETTLE_MS to start. In each round a timer preempts it. Meanwhile the timers
 * of ./bystanders.ko only interrupt it, and any second CPU sends it IPIs.
 *
 *   -f	The IPIs come from the last CPU, which is in another core if there is one.
 *   -r	Time is real, not counted in instructions. The gaps stretch to suit the
 *	machine, ROUNDS is in milliseconds, and no module is loaded.
 *
 * This program notices only an event that is a second late. The lab's plugin,
 * which watches between the markers, notices a delay of a few instructions.
 */
#define _GNU_SOURCE
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../../scripts/guest/marker.h"
#include "storm.h"
#include "../guest/cpus.h"

/* For spread(), in nanoseconds. */
#define TIMER_SCALE	20000
#define IPI_SCALE	4000

#define TRIAL_SLEEPS	200

struct storm *storm;
static sem_t *wake, *woken;
static int victim_cpu, source_cpu;
static bool real_time;

static void place(int cpu, int priority)
{
	move_to_cpu(cpu);
	CHECK(!sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER,
				  &(struct sched_param){ priority }));
}

static void preempt_victim(void)
{
	struct timespec until = expect_soon(&storm->timer, TIMER_SCALE);

	CHECK(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
	arrived(&storm->timer);
}

static void answer_wake_ups(void)
{
	place(victim_cpu, 2);
	while (!sem_wait(wake))
		sem_post(woken);
}

/* A function call, a reschedule and a signal each reach a running task by an IPI. */
static void send_ipis(void)
{
	place(source_cpu, 0);
	for (;;) {
		expect_soon(&storm->ipi, IPI_SCALE);
		while (now() < storm->ipi.due)
			;
		switch (lrand48() % (storm->victim ? 3 : 2)) {
		case 0:
			membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED);
			break;
		case 1:
			CHECK(!sem_post(wake) && !sem_wait(woken));
			break;
		default:
			CHECK(!kill(storm->victim, SIGUSR1));
		}
		arrived(&storm->ipi);
	}
}

static char **victim_words;

static void be_victim(void)
{
	place(victim_cpu, 0);
	if (!strcmp(victim_words[0], "path"))
		run_path(victim_words[1]);
	execvp(victim_words[1], victim_words + 1);
	perror(victim_words[1]);
}

static pid_t children[3];
static int nr_children;

/*
 * Each child leads a process group, so that its own children are killed with it.
 * That also hides it from Ctrl-C.
 */
static void spawn(void (*body)(void))
{
	pid_t parent = getpid(), pid = fork();

	CHECK(pid >= 0);
	if (!pid) {
		CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent);
		setpgid(0, 0);
		body();
		exit(EXIT_FAILURE);
	}
	children[nr_children++] = pid;
}

static bool is_on_time(const struct source *source, const char *name)
{
	long due = __atomic_load_n(&source->due, __ATOMIC_RELAXED), late = due ? now() - due : 0;

	if (late < source->latest)
		late = source->latest;
	if (late > SECOND)
		printf("# %s was %.1f seconds late\n", name, (double)late / SECOND);
	return late <= SECOND;
}

static void *shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static sem_t *semaphore(void)
{
	sem_t *semaphore = shared(sizeof(*semaphore));

	CHECK(!sem_init(semaphore, 1, 0));
	return semaphore;
}

static bool all_are_on_time(void)
{
	return is_on_time(&storm->timer, "a timer") && is_on_time(&storm->ipi, "an IPI") &&
	       is_on_time(&storm->signals[0], "a signal") &&
	       is_on_time(&storm->signals[1], "a signal");
}

/* Leaves the victim most of its CPU, however long this machine takes to wake a task. */
static unsigned int measure_stretch(void)
{
	long start = now();

	for (int i = 0; i < TRIAL_SLEEPS; i++)
		usleep(1);
	return 1 + 2 * (now() - start) / (TRIAL_SLEEPS * TIMER_SCALE);
}

static bool blow(long rounds)
{
	long end = now() + rounds * (SECOND / 1000);
	bool on_time;

	/* The start of the other sources is not what is being swept. */
	for (int i = 0; i < 50; i++)
		preempt_victim();
	arm_plugin();
	preempt_victim();

	start_window();
	while ((on_time = all_are_on_time()) && (real_time ? now() < end : rounds--))
		preempt_victim();
	stop_window();
	if (real_time)
		printf("# %ld timers and %ld IPIs\n",
		       storm->timer.rounds + storm->signals[0].rounds + storm->signals[1].rounds,
		       storm->ipi.rounds);
	return on_time;
}

/* Returns the arguments that follow the options. */
static char **read_options(int argc, char **argv)
{
	static int cpus[MOST_CPUS];
	int option, count = allowed_cpus(cpus);

	victim_cpu = cpus[0];
	source_cpu = cpus[count > 1];
	while ((option = getopt(argc, argv, "+fr")) != -1) {
		CHECK(option != '?');
		if (option == 'f')
			source_cpu = cpus[count - 1];
		else
			real_time = true;
	}
	CHECK(argc - optind >= 4);
	return argv + optind;
}

int main(int argc, char **argv)
{
	char **words = read_options(argc, argv);
	bool passed;

	setbuf(stdout, NULL);
	victim_words = words + 2;
	storm = shared(sizeof(*storm));
	*storm = (struct storm){
		.timer.seed = { 1 }, .ipi.seed = { 2 }, .signals = { { .seed = { 3 } }, { .seed = { 4 } } }
	};
	wake = semaphore();
	woken = semaphore();

	place(victim_cpu, 3);
	storm->stretch = real_time ? measure_stretch() : 1;
	membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
	spawn(be_victim);
	usleep(1000 * atol(words[1]));
	if (source_cpu != victim_cpu) {
		spawn(answer_wake_ups);
		spawn(send_ipis);
	}
	CHECK(real_time || !syscall(SYS_finit_module, open("bystanders.ko", O_RDONLY), "", 0));
	passed = blow(atol(words[0]));
	if (waitpid(-1, NULL, WNOHANG)) {
		printf("# the victim or a source of IPIs ended early\n");
		passed = false;
	}

	/* The sources go first, so that none finds its victim gone. */
	while (nr_children--) {
		kill(-children[nr_children], SIGKILL);
		waitpid(children[nr_children], NULL, 0);
	}
	/* This waits for RCU, whose threads a real-time victim could starve. */
	CHECK(real_time || !syscall(SYS_delete_module, "bystanders", 0));
	return !passed;
}
