// SPDX-License-Identifier: GPL-2.0
/*
 * A survey of the kernel beyond the paths of the geometric mean. It is linked in
 * place of workload_paths.c, so that it adds no page to what fork and exec map.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

#define FILE_PATH "/tmp/others.file"
#define NEW_PATH "/tmp/others.new"

/* Starts the body of one operation, and defines run_<name>() to repeat it. */
#define OPERATION(name)				\
	static void one_##name(void);		\
	static void run_##name(long n)		\
	{					\
		while (n--)			\
			one_##name();		\
	}					\
	static void one_##name(void)

static int fd, fds[2];
static char message[100];
static char *page;
static long page_size;
static struct sockaddr_in address;

/* Tasks and time */

OPERATION(getuid)
{
	getuid();
}

OPERATION(yield)
{
	sched_yield();
}

OPERATION(rusage)
{
	struct rusage usage;

	check(getrusage(RUSAGE_SELF, &usage), "getrusage");
}

OPERATION(cpu_clock)
{
	struct timespec now;

	check(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now), "clock_gettime");
}

OPERATION(sleep)
{
	check(usleep(100), "usleep");
}

static void setup_timer(void)
{
	fd = check(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
}

OPERATION(timer)
{
	struct itimerspec hour = { .it_value.tv_sec = 3600 };

	check(timerfd_settime(fd, 0, &hour, NULL), "timerfd_settime");
}

static void *no_work(void *unused)
{
	return NULL;
}

OPERATION(thread)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, no_work, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot create and join a thread");
}

OPERATION(futex_wake)
{
	check(syscall(SYS_futex, &fd, FUTEX_WAKE_PRIVATE, 1), "futex");
}

/* Signals */

OPERATION(sigmask)
{
	sigset_t set;

	sigfillset(&set);
	check(sigprocmask(SIG_BLOCK, &set, &set), "sigprocmask");
	check(sigprocmask(SIG_SETMASK, &set, NULL), "sigprocmask");
}

static pid_t self;

static void handler(int signal)
{
}

static void setup_signal(void)
{
	self = getpid();
	signal(SIGUSR1, handler);
}

OPERATION(signal)
{
	check(kill(self, SIGUSR1), "kill");
}

/* Files */

static void setup_file(void)
{
	fd = check(open(FILE_PATH, O_RDWR | O_CREAT, 0600), FILE_PATH);
	check(write(fd, message, sizeof(message)), FILE_PATH);
}

OPERATION(fstat)
{
	struct stat st;

	check(syscall(SYS_fstat, fd, &st), "fstat");
}

OPERATION(dup)
{
	close(check(dup(fd), "dup"));
}

OPERATION(pread)
{
	check(pread(fd, message, sizeof(message), 0), "pread");
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
}

/* A call takes a reference to its file only while another thread shares the table. */
static void setup_shared_file(void)
{
	setup_file();
	spawn_thread(sleep_for_ever);
}

OPERATION(pwrite)
{
	check(pwrite(fd, message, sizeof(message), 0), "pwrite");
}

OPERATION(file_lock)
{
	check(lockf(fd, F_LOCK, 0), "lockf");
	check(lockf(fd, F_ULOCK, 0), "lockf");
}

OPERATION(create)
{
	close(check(creat(NEW_PATH, 0600), NEW_PATH));
	check(unlink(NEW_PATH), NEW_PATH);
}

OPERATION(mkdir)
{
	check(mkdir(NEW_PATH, 0700), NEW_PATH);
	check(rmdir(NEW_PATH), NEW_PATH);
}

OPERATION(rename)
{
	check(rename(FILE_PATH, NEW_PATH), "rename");
	check(rename(NEW_PATH, FILE_PATH), "rename");
}

OPERATION(no_file)
{
	if (!access(NEW_PATH, F_OK) || errno != ENOENT)
		errx(1, "%s should not exist", NEW_PATH);
}

static void setup_readdir(void)
{
	fd = check(open("/etc/lab", O_RDONLY | O_DIRECTORY), "/etc/lab");
}

OPERATION(readdir)
{
	static char entries[4096];

	check(lseek(fd, 0, SEEK_SET), "lseek");
	check(syscall(SYS_getdents64, fd, entries, sizeof(entries)), "getdents64");
}

OPERATION(proc)
{
	int file = check(open("/proc/self/statm", O_RDONLY), "/proc/self/statm");

	check(read(file, message, sizeof(message)), "read");
	close(file);
}

static void setup_device(void)
{
	fds[0] = check(open("/dev/zero", O_RDONLY), "/dev/zero");
	fds[1] = check(open("/dev/null", O_WRONLY), "/dev/null");
}

OPERATION(message)
{
	check(write(fds[1], message, sizeof(message)), "write");
	check(read(fds[0], message, sizeof(message)), "read");
}

/* Memory */

static char *map(long size)
{
	char *at = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (at == MAP_FAILED)
		err(1, "mmap");
	return at;
}

/* The page has neighbours in its area, so that a change splits and merges it. */
static void setup_page(void)
{
	page_size = sysconf(_SC_PAGESIZE);
	page = map(3 * page_size) + page_size;
	*page = 1;
}

OPERATION(mmap)
{
	check(munmap(map(page_size), page_size), "munmap");
}

OPERATION(mprotect)
{
	check(mprotect(page, page_size, PROT_READ), "mprotect");
	check(mprotect(page, page_size, PROT_READ | PROT_WRITE), "mprotect");
}

OPERATION(anon_fault)
{
	check(madvise(page, page_size, MADV_DONTNEED), "madvise");
	__atomic_store_n(page, 1, __ATOMIC_RELAXED);
}

/* Events and System V IPC */

static void setup_ready(void)
{
	struct epoll_event event = { EPOLLIN };

	check(pipe(fds), "pipe");
	check(write(fds[1], message, 1), "write");
	fd = check(epoll_create1(0), "epoll_create1");
	check(epoll_ctl(fd, EPOLL_CTL_ADD, fds[0], &event), "epoll_ctl");
}

static void check_ready(int found, const char *call)
{
	if (check(found, call) != 1)
		errx(1, "%s found %d descriptors ready", call, found);
}

OPERATION(poll)
{
	struct pollfd pipe = { fds[0], POLLIN };

	check_ready(poll(&pipe, 1, -1), "poll");
}

OPERATION(select)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fds[0], &set);
	check_ready(select(fds[0] + 1, &set, NULL, NULL, NULL), "select");
}

OPERATION(epoll)
{
	struct epoll_event event;

	check_ready(epoll_wait(fd, &event, 1, -1), "epoll_wait");
}

static void setup_eventfd(void)
{
	fd = check(eventfd(0, 0), "eventfd");
}

OPERATION(eventfd)
{
	eventfd_t count;

	check(eventfd_write(fd, 1), "eventfd_write");
	check(eventfd_read(fd, &count), "eventfd_read");
}

OPERATION(new_pipe)
{
	check(pipe(fds), "pipe");
	close(fds[0]);
	close(fds[1]);
}

static void setup_semaphore(void)
{
	fd = check(semget(IPC_PRIVATE, 1, 0600), "semget");
}

OPERATION(semaphore)
{
	struct sembuf up = { 0, 1 }, down = { 0, -1 };

	check(semop(fd, &up, 1), "semop");
	check(semop(fd, &down, 1), "semop");
}

static void setup_queue(void)
{
	fd = check(msgget(IPC_PRIVATE, 0600), "msgget");
}

OPERATION(queue)
{
	static struct {
		long type;
		char text[sizeof(message)];
	} note = { 1 };

	check(msgsnd(fd, &note, sizeof(note.text), 0), "msgsnd");
	check(msgrcv(fd, &note, sizeof(note.text), 0, 0), "msgrcv");
}

/* Sockets */

static void setup_datagram(void)
{
	check(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds), "socketpair");
}

/* Returns a socket that is bound to a port of its own, which it puts in address. */
static int bound(int type)
{
	int sock = check(socket(AF_INET, type, 0), "socket");
	socklen_t size = sizeof(address);

	address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	check(bind(sock, &address, size), "bind");
	check(getsockname(sock, &address, &size), "getsockname");
	return sock;
}

static int connected(int type)
{
	int sock = check(socket(AF_INET, type, 0), "socket");

	check(connect(sock, &address, sizeof(address)), "connect");
	return sock;
}

static void setup_udp(void)
{
	fds[0] = bound(SOCK_DGRAM);
	fds[1] = connected(SOCK_DGRAM);
}

static void setup_connect(void)
{
	fd = bound(SOCK_STREAM);
	check(listen(fd, 1), "listen");
}

OPERATION(connect)
{
	int client = connected(SOCK_STREAM);

	close(check(accept(fd, NULL, NULL), "accept"));
	close(client);
}

const struct workload workloads[] = {
	{ "getuid", NULL, run_getuid },
	{ "yield", NULL, run_yield },
	{ "rusage", NULL, run_rusage },
	{ "cpu-clock", NULL, run_cpu_clock },
	{ "sleep", NULL, run_sleep },
	{ "timer", setup_timer, run_timer },
	{ "thread", NULL, run_thread, .defers = true },
	{ "futex-wake", NULL, run_futex_wake },
	{ "sigmask", NULL, run_sigmask },
	{ "signal", setup_signal, run_signal },
	{ "fstat", setup_file, run_fstat },
	{ "dup", setup_file, run_dup },
	{ "pread", setup_file, run_pread },
	{ "pread-threaded", setup_shared_file, run_pread },
	{ "pwrite", setup_file, run_pwrite },
	{ "file-lock", setup_file, run_file_lock },
	{ "create", NULL, run_create, .defers = true },
	{ "mkdir", NULL, run_mkdir, .defers = true },
	{ "rename", setup_file, run_rename, .defers = true },
	{ "no-file", NULL, run_no_file, .defers = true },
	{ "readdir", setup_readdir, run_readdir },
	{ "proc", NULL, run_proc },
	{ "device", setup_device, run_message },
	{ "mmap", setup_page, run_mmap, .defers = true },
	{ "mprotect", setup_page, run_mprotect, .defers = true },
	{ "anon-fault", setup_page, run_anon_fault },
	{ "poll", setup_ready, run_poll },
	{ "select", setup_ready, run_select },
	{ "epoll", setup_ready, run_epoll },
	{ "eventfd", setup_eventfd, run_eventfd },
	{ "new-pipe", NULL, run_new_pipe, .defers = true },
	{ "semaphore", setup_semaphore, run_semaphore },
	{ "message-queue", setup_queue, run_queue },
	{ "unix-datagram", setup_datagram, run_message },
	{ "udp", setup_udp, run_message },
	{ "connect", setup_connect, run_connect, .defers = true },
	{ }
};
