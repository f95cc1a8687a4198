// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel paths that the lab counts, one operation each.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define FILE_PATH "/tmp/workload.file"

/*
 * The kernel goes on switching a task's floating-point and vector registers
 * for 256 context switches after it last used them, as libc's start-up does.
 */
#define ROUNDS_TO_DROP_FP 300

static pid_t self;
static int fds[2];
static char message[100];
static int *turn;
static long page_size;

/* Five instructions an operation, none of them in the kernel. */
static void run_loop(long n)
{
	asm volatile("mtctr %0\n1: nop; nop; nop; nop; bdnz 1b" : : "r"(n) : "ctr");
}

static void setup_kill(void)
{
	self = getpid();
}

static void run_kill(long n)
{
	while (n--)
		check(kill(self, 0), "kill");
}

static void run_kill_all(long n)
{
	while (n--)
		check(kill(-1, 0), "kill");
}

static void run_syscall(long n)
{
	while (n--)
		getppid();
}

static void setup_file(void)
{
	close(check(creat(FILE_PATH, 0600), FILE_PATH));
}

static void run_open(long n)
{
	while (n--)
		close(check(open(FILE_PATH, O_RDONLY), FILE_PATH));
}

static void run_stat(long n)
{
	struct stat st;

	while (n--)
		check(stat(FILE_PATH, &st), FILE_PATH);
}

static void setup_pipe(void)
{
	check(pipe(fds), "pipe");
}

static void setup_socket(void)
{
	check(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), "socketpair");
}

static void run_message(long n)
{
	while (n--) {
		check(write(fds[1], message, sizeof(message)), "write");
		check(read(fds[0], message, sizeof(message)), "read");
	}
}

/* Gives the turn to the other process, and sleeps until it comes back. */
static void pass_turn(int mine)
{
	__atomic_store_n(turn, !mine, __ATOMIC_SEQ_CST);
	check(syscall(SYS_futex, turn, FUTEX_WAKE, 1), "futex");
	while (__atomic_load_n(turn, __ATOMIC_SEQ_CST) != mine)
		syscall(SYS_futex, turn, FUTEX_WAIT, !mine, NULL);
}

static void futex_partner(void)
{
	for (;;)
		pass_turn(1);
}

/*
 * Two FIFO tasks of one priority never preempt each other, so every operation
 * takes the same path whatever the preemption model.
 */
static void become_fifo(void)
{
	struct sched_param param = { .sched_priority = 1 };

	check(sched_setscheduler(0, SCHED_FIFO, &param), "sched_setscheduler");
}

static void run_futex(long n)
{
	while (n--)
		pass_turn(0);
}

static void setup_futex(void)
{
	turn = mmap(NULL, sizeof(*turn), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (turn == MAP_FAILED)
		err(1, "mmap");
	become_fifo();
	spawn_helper(futex_partner);
	run_futex(ROUNDS_TO_DROP_FP);
}

static void setup_fault(void)
{
	page_size = sysconf(_SC_PAGESIZE);
	fds[0] = check(open(FILE_PATH, O_RDWR | O_CREAT, 0600), FILE_PATH);
	check(ftruncate(fds[0], page_size), FILE_PATH);
}

/* The page stays in the page cache, so that clearing it is not what is counted. */
static void run_fault(long n)
{
	char *page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fds[0], 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	while (n--) {
		__atomic_store_n(page, 1, __ATOMIC_RELAXED);
		check(madvise(page, page_size, MADV_DONTNEED), "madvise");
	}
	munmap(page, page_size);
}

static void run_fork(long n)
{
	while (n--) {
		pid_t child = check(fork(), "fork");

		if (!child)
			_exit(0);
		check(waitpid(child, NULL, 0), "waitpid");
	}
}

static int replies[2];

static void echo_partner(void)
{
	char token;

	for (;;) {
		check(read(fds[0], &token, 1), "read");
		check(write(replies[1], &token, 1), "write");
	}
}

static void run_switch(long n)
{
	char token = 0;

	while (n--) {
		check(write(fds[1], &token, 1), "write");
		check(read(replies[0], &token, 1), "read");
	}
}

/* A batch task is in the fair class, but does not preempt its waker. */
static void setup_switch(void)
{
	struct sched_param param = { 0 };

	check(pipe(fds), "pipe");
	check(pipe(replies), "pipe");
	check(sched_setscheduler(0, SCHED_BATCH, &param), "sched_setscheduler");
	spawn_helper(echo_partner);
	run_switch(ROUNDS_TO_DROP_FP);
}

const struct workload workloads[] = {
	{ "loop", NULL, run_loop },
	{ "kill", setup_kill, run_kill },
	{ "kill-all", NULL, run_kill_all },
	{ "syscall", NULL, run_syscall },
	{ "open", setup_file, run_open },
	{ "stat", setup_file, run_stat },
	{ "pipe", setup_pipe, run_message },
	{ "unix-socket", setup_socket, run_message },
	{ "futex", setup_futex, run_futex },
	{ "page-fault", setup_fault, run_fault },
	{ "fork", NULL, run_fork, .defers = true },
	{ "context-switch", setup_switch, run_switch },
	{ }
};
