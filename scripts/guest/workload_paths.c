// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel paths that the lab counts, one operation each.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>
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
static int futex_flags;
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

/* libc chooses one of these two ways in, by what the kernel offers. */
#define RUN_GETPPID(entry, n)						\
	while (n--) {							\
		register long r0 asm("r0") = SYS_getppid;		\
									\
		asm volatile(entry : "+r"(r0) :				\
			     : "r3", "r4", "r5", "r6", "r7", "r8", "r9",\
			       "r10", "r11", "r12", "cr0", "cr1", "cr5",\
			       "cr6", "cr7", "ctr", "lr", "xer", "memory");\
	}

static void run_sc(long n)
{
	RUN_GETPPID("sc", n);
}

static void setup_scv(void)
{
	if (!(getauxval(AT_HWCAP2) & PPC_FEATURE2_SCV))
		errx(2, "this kernel does not offer scv");
}

static void run_scv(long n)
{
	RUN_GETPPID(".machine push; .machine power9; scv 0; .machine pop", n);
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

static void send_message(int from, int to)
{
	check(write(from, message, sizeof(message)), "write");
	check(read(to, message, sizeof(message)), "read");
}

static void run_message(long n)
{
	while (n--)
		send_message(fds[1], fds[0]);
}

static void setup_tcp(void)
{
	struct sockaddr_in at = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = check(socket(AF_INET, SOCK_STREAM, 0), "socket");
	socklen_t size = sizeof(at);
	int on = 1;

	check(bind(listener, &at, size), "bind");
	check(getsockname(listener, &at, &size), "getsockname");
	check(listen(listener, 1), "listen");
	fds[0] = check(socket(AF_INET, SOCK_STREAM, 0), "socket");
	check(connect(fds[0], &at, size), "connect");
	fds[1] = check(accept(listener, NULL, NULL), "accept");
	for (int i = 0; i < 2; i++)
		check(setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "TCP_NODELAY");
}

/* Each message carries the acknowledgment of the one before it. */
static void run_tcp(long n)
{
	while (n--) {
		send_message(fds[0], fds[1]);
		send_message(fds[1], fds[0]);
	}
}

/* Gives the turn to the other task, and sleeps until it comes back. */
static void pass_turn(int mine)
{
	__atomic_store_n(turn, !mine, __ATOMIC_SEQ_CST);
	check(syscall(SYS_futex, turn, FUTEX_WAKE | futex_flags, 1), "futex");
	while (__atomic_load_n(turn, __ATOMIC_SEQ_CST) != mine)
		syscall(SYS_futex, turn, FUTEX_WAIT | futex_flags, !mine, NULL);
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

static void *futex_thread(void *unused)
{
	futex_partner();
	return NULL;
}

static void setup_private_futex(void)
{
	static int word;

	turn = &word;
	futex_flags = FUTEX_PRIVATE_FLAG;
	become_fifo();
	spawn_thread(futex_thread);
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

/* The one fork is set-up, which cancels. */
static void run_exec(long n)
{
	pid_t child = check(fork(), "fork");

	if (!child)
		exec_again(n);
	if (wait_for(child))
		errx(1, "an exec failed");
}

static int replies[2];
static bool with_fp;

static void maybe_use_fp(void)
{
	if (with_fp)
		asm volatile("fmr 0,0; vor 0,0,0");
}

static void echo_partner(void)
{
	char token;

	for (;;) {
		check(read(fds[0], &token, 1), "read");
		maybe_use_fp();
		check(write(replies[1], &token, 1), "write");
	}
}

static void run_switch(long n)
{
	char token = 0;

	while (n--) {
		check(write(fds[1], &token, 1), "write");
		check(read(replies[0], &token, 1), "read");
		maybe_use_fp();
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

static void setup_fp_switch(void)
{
	with_fp = true;
	setup_switch();
}

/* The partner stays where it was forked, so each write wakes an idle CPU. */
static void setup_wakeup(void)
{
	pin(1);
	setup_switch();
	pin(0);
}

const struct workload workloads[] = {
	{ "loop", NULL, run_loop },
	{ "kill", setup_kill, run_kill },
	{ "kill-all", NULL, run_kill_all },
	{ "syscall", NULL, run_syscall },
	{ "syscall-sc", NULL, run_sc },
	{ "syscall-scv", setup_scv, run_scv },
	{ "open", setup_file, run_open },
	{ "stat", setup_file, run_stat },
	{ "pipe", setup_pipe, run_message },
	{ "unix-socket", setup_socket, run_message },
	{ "futex", setup_futex, run_futex },
	{ "page-fault", setup_fault, run_fault },
	{ "fork", NULL, run_fork, .defers = true },
	{ "context-switch", setup_switch, run_switch },
	{ "tcp", setup_tcp, run_tcp },
	{ "futex-private", setup_private_futex, run_futex },
	{ "exec", NULL, run_exec, .defers = true },
	{ "wakeup", setup_wakeup, run_switch },
	{ "context-switch-fp", setup_fp_switch, run_switch },
	{ }
};
