// SPDX-License-Identifier: GPL-2.0
// lab: quick kernels=tuned
// lab: full kernels=stock
/*
 * A wake must find the waiter that has its key, and no other, whether the key
 * is private, shared or names a node. A bad address or node must be refused.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "ktap.h"

/* The C library's headers may lack these. All but the first are futex2's. */
#define ROBUST_UNLOCK	512
#define WAKE		454
#define WAIT		455
#define SIZE_U32	0x02
#define NUMA		0x04
#define MPOL		0x08
#define PRIVATE		0x80
#define ANY_BIT		0xffffffffUL
#define NO_NODE		(-1)

struct futex {
	uint32_t word;
	int32_t node;
};

struct waiter {
	struct futex *futex;
	int flags;
};

static long wake(void *address, int flags)
{
	return syscall(WAKE, address, ANY_BIT, 1, SIZE_U32 | flags);
}

static void *wait_once(void *argument)
{
	struct waiter *waiter = argument;

	CHECK(!syscall(WAIT, waiter->futex, 0UL, ANY_BIT, SIZE_U32 | waiter->flags, NULL, 0));
	return NULL;
}

static struct futex *new_futexes(void)
{
	struct futex *pair = mmap(NULL, 2 * sizeof(*pair), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(pair != MAP_FAILED);
	pair[0].node = NO_NODE;
	pair[1].node = NO_NODE;
	return pair;
}

/* Until the waiter sleeps, a wake finds nobody. The alarm ends a test whose waiter is lost. */
static void wake_only_by_its_key(const struct waiter *waiter)
{
	alarm(60);
	do {
		usleep(10000);
		CHECK(wake(waiter->futex + 1, waiter->flags) == 0);
		CHECK(wake(waiter->futex, waiter->flags ^ PRIVATE) == 0);
	} while (wake(waiter->futex, waiter->flags) != 1);
}

static void between_threads(void)
{
	static const int kinds[] = { 0, NUMA, MPOL, NUMA | MPOL };

	for (size_t i = 0; i < 2 * sizeof(kinds) / sizeof(*kinds); i++) {
		struct waiter waiter = { new_futexes(), kinds[i / 2] | (i % 2 ? PRIVATE : 0) };
		pthread_t thread;

		CHECK(!pthread_create(&thread, NULL, wait_once, &waiter));
		wake_only_by_its_key(&waiter);
		CHECK(!pthread_join(thread, NULL));
	}
}

static void between_processes(void)
{
	struct waiter waiter = { new_futexes(), 0 };
	pid_t pid = fork();

	if (!pid) {
		wait_once(&waiter);
		exit(0);
	}
	wake_only_by_its_key(&waiter);
	CHECK(status_of(pid) == 0);
}

static void node_is_chosen_and_checked(void)
{
	struct futex *futex = new_futexes();

	CHECK(wake(futex, PRIVATE) == 0 && futex->node == NO_NODE);
	CHECK(wake(futex, PRIVATE | NUMA) == 0 && futex->node == 0);
	futex->node = INT32_MAX;
	CHECK(wake(futex, PRIVATE | NUMA) == -1 && errno == EINVAL);
}

static void bad_address_is_refused(void)
{
	char *futex = (char *)new_futexes();

	CHECK(wake(futex + 1, PRIVATE) == -1 && errno == EINVAL);
	CHECK(wake(futex + 4, PRIVATE | NUMA) == -1 && errno == EINVAL);
	CHECK(wake((void *)0xc000000000000000, PRIVATE) == -1 && errno == EFAULT);
	CHECK(!munmap(futex, 1));
	CHECK(wake(futex, 0) == -1 && errno == EFAULT);
	CHECK(wake(futex, PRIVATE | NUMA) == -1 && errno == EFAULT);
}

static void unlocks_only_if_asked(void)
{
	uint32_t word = 1;
	void *pending = &word;

	CHECK(!syscall(SYS_futex, &word, FUTEX_WAKE, 1, NULL, &pending));
	CHECK(word == 1 && pending == &word);
	CHECK(!syscall(SYS_futex, &word, FUTEX_WAKE | ROBUST_UNLOCK, 1, NULL, &pending));
	CHECK(word == 0 && pending == NULL);
}

int main(void)
{
	static const struct test tests[] = {
		{ "futex_threads", between_threads },
		{ "futex_processes", between_processes },
		{ "futex_node", node_is_chosen_and_checked },
		{ "futex_bad_address", bad_address_is_refused },
		{ "futex_robust_unlock", unlocks_only_if_asked },
		{ }
	};

	return run_tests(tests);
}
