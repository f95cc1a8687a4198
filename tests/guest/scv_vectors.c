// SPDX-License-Identifier: GPL-2.0
// lab: all kernels=lts,tuned
// lab: quick skips=scv_keeps_keys
// lab: full flavor=power8 machine=powernv cpu=power9 hash skips=scv_is_not_filtered
/*
 * Only scv 0 is a system call. Any other vector enters the kernel the same way,
 * but must act as an illegal instruction does. Linux 6.12 runs this too.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/mman.h>

#include "ktap.h"
#include "filter.h"
#include "raw_call.h"

static sig_atomic_t illegal;

static void on_sigill(int number)
{
	illegal++;
}

static void other_vector(void)
{
	asm volatile(SCV_VECTOR(1) : : : "r3", CALL_CLOBBERS);
}

static void is_illegal(void)
{
	signal(SIGILL, on_sigill);
	other_vector();
	CHECK(illegal == 1);
}

/* As a list of allowed calls would, the filter refuses a number that no call has. */
static void is_not_filtered(void)
{
	filter_call(-1, SECCOMP_RET_KILL_PROCESS);
	is_illegal();
}

/*
 * The rights are in the AMR, which a task changes without entering the kernel.
 * A write to a page with that key shows whether the change has lasted.
 */
static void keeps_keys(void)
{
	int size = getpagesize(), key = pkey_alloc(0, 0);
	void *page = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (key < 0 && (errno == ENOSYS || errno == ENOSPC))
		exit(SKIPPED);
	CHECK(key >= 0 && !pkey_mprotect(page, size, PROT_READ | PROT_WRITE, key));
	signal(SIGILL, on_sigill);
	/* An interrupt between the change and the scv would hide a loss, so repeat them. */
	for (int round = 1; round <= 100; round++) {
		CHECK(!pkey_set(key, 0));
		getppid();
		CHECK(!pkey_set(key, PKEY_DISABLE_WRITE));
		other_vector();
		CHECK(illegal == round);
		CHECK(!getcwd(page, size) && errno == EFAULT);
	}
	/* This comes last, because QEMU remembers that a page was writable. */
	CHECK(!pkey_set(key, 0) && getcwd(page, size));
}

int main(void)
{
	static const struct test tests[] = {
		{ "scv_is_illegal", is_illegal },
		{ "scv_is_not_filtered", is_not_filtered, "CONFIG_SECCOMP" },
		{ "scv_keeps_keys", keeps_keys, "memory keys" },
		{ }
	};

	return run_tests(tests);
}
