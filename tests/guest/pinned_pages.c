// SPDX-License-Identifier: GPL-2.0
// lab: quick kernels=tuned skips=pinned_huge_pages
// lab: full kernels=stock skips=pinned_huge_pages
// lab: full kernels=tuned cpu=power9 hash skips=pinned_huge_pages
// lab: full kernels=tuned flavor=distro
/*
 * vmsplice() finds its pages by the fast walk of the page tables. It must get
 * the right ones across the end of a table at any level, and stop at a hole.
 */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <sys/uio.h>

#include "ktap.h"

#define THP		"/sys/kernel/mm/transparent_hugepage/"
#define PAGE		65536L
#define HUGE_PAGE	(2L << 20)
/* On each side of a boundary. A pipe holds 16. */
#define SIDE		(4 * PAGE)

/* Each page begins with its own address. */
static void map_at(long address, long size, int advice)
{
	char *pages = mmap((void *)address, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	CHECK((long)pages == address && !madvise(pages, size, advice));
	for (long at = address; at < address + size; at += PAGE)
		*(long *)at = at;
}

static void splice_gives(long address, long size, long expected)
{
	struct iovec range = { (void *)address, size };
	static long page[PAGE / sizeof(long)];
	int ends[2];

	CHECK(!pipe(ends));
	CHECK(vmsplice(ends[1], &range, 1, 0) == expected);
	for (long at = address; at < address + expected; at += PAGE)
		CHECK(read(ends[0], page, PAGE) == PAGE && page[0] == at);
	close(ends[0]);
	close(ends[1]);
}

/* A walk that overran the lower table would meet the one made after it, not the upper one. */
static void across_tables(void)
{
	for (int shift = 21; shift <= 44; shift++) {
		long boundary = (1L << 45) + (1L << shift);

		map_at(boundary, SIDE, MADV_NORMAL);
		map_at(boundary - SIDE, SIDE, MADV_NORMAL);
		map_at(boundary - (1L << 45) + (1L << 46), SIDE, MADV_NORMAL);
		splice_gives(boundary - SIDE, 2 * SIDE, 2 * SIDE);
		splice_gives(boundary - PAGE, PAGE, PAGE);
		splice_gives(boundary, PAGE, PAGE);

		CHECK(!munmap((void *)boundary, SIDE));
		splice_gives(boundary - SIDE, 2 * SIDE, SIDE);
	}
}

static long huge_pages(void)
{
	FILE *file = fopen(THP "hugepages-2048kB/stats/nr_anon", "r");
	char count[32];

	CHECK(file && fgets(count, sizeof(count), file));
	return atol(count);
}

/* Small pages, four huge ones with the end of a table amid them, and small pages again. */
static void across_huge_pages(void)
{
	long first = (1L << 45) - 2 * HUGE_PAGE, end = first + 4 * HUGE_PAGE;

	if (access(THP, F_OK))
		exit(SKIPPED);
	/* They start off in a guest this small. */
	put(THP "enabled", "madvise");
	map_at(first - SIDE, SIDE, MADV_NOHUGEPAGE);
	map_at(first, end - first, MADV_HUGEPAGE);
	map_at(end, SIDE, MADV_NOHUGEPAGE);
	CHECK(huge_pages() == 4);

	for (long boundary = first; boundary <= end; boundary += HUGE_PAGE)
		splice_gives(boundary - SIDE, 2 * SIDE, 2 * SIDE);
	CHECK(!mprotect((void *)(first + HUGE_PAGE), HUGE_PAGE, PROT_NONE));
	splice_gives(first + HUGE_PAGE - SIDE, 2 * SIDE, SIDE);
}

int main(void)
{
	static const struct test tests[] = {
		{ "pinned_across_tables", across_tables },
		{ "pinned_huge_pages", across_huge_pages, "transparent huge pages" },
		{ }
	};

	return run_tests(tests);
}
