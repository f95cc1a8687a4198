// SPDX-License-Identifier: GPL-2.0
// lab: quick kernels=tuned skips=access_bpf_map
// lab: full kernels=stock skips=access_bpf_map
// lab: extra kernels=tuned flavor=distro
// lab: full kernels=tuned flavor=debug
/*
 * The series shortens the checks of read(), write() and path walks, and must
 * lose no denial and no audit record. Each is asked for twice, since the second
 * answer comes from a cache. Run this only in a guest: it takes auditd's place.
 */
#define _GNU_SOURCE
#include <limits.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "ktap.h"
#include "auditd.h"
#include "levels.h"

#define DIRECTORY	"labelled"

static char byte;

static void relabel(int fd, const char *level)
{
	set_enforcing(false);
	CHECK(!fsetxattr(fd, "security.selinux", level, strlen(level) + 1, 0));
	set_enforcing(true);
}

static void log_grants(bool on)
{
	put("/sys/fs/selinux/booleans/audit_grants", on ? "1" : "0");
	put("/sys/fs/selinux/commit_pending_bools", "1");
}

/* Reads on until SELinux records @decision, for this process and about @fd's inode. */
static void recorded(const char *decision, int fd)
{
	char pid[32], inode[32];
	struct stat status;

	set_enforcing(false);
	CHECK(!fstat(fd, &status));
	set_enforcing(true);
	snprintf(pid, sizeof(pid), "pid=%d ", getpid());
	snprintf(inode, sizeof(inode), " ino=%lu ", status.st_ino);
	/* Records stay in order, so one that has not come before this is lost. */
	audit_send(AUDIT_USER, "end", sizeof("end"));
	for (;;) {
		int type = audit_next();

		if (!strstr(message.data, pid))
			continue;
		CHECK(type != AUDIT_USER);
		if (strstr(message.data, decision) && strstr(message.data, inode))
			return;
	}
}

static bool denied(long result)
{
	return result == -1 && errno == EACCES;
}

/* A pipe that holds more than the test reads. */
static void filled_pipe(int ends[2])
{
	CHECK(!pipe(ends));
	CHECK(write(ends[1], "12345678", 8) == 8);
	CHECK(read(ends[0], &byte, 1) == 1);
}

static void pipe_relabelled(void)
{
	int ends[2];

	become_auditd();
	filled_pipe(ends);
	relabel(ends[0], HIGH_LEVEL);
	for (int i = 0; i < 2; i++)
		CHECK(denied(read(ends[0], &byte, 1)));
	for (int i = 0; i < 2; i++)
		CHECK(denied(write(ends[1], &byte, 1)));
	for (int i = 0; i < 4; i++)
		recorded(i < 2 ? "denied  { read }" : "denied  { write }", ends[0]);

	relabel(ends[0], LOW_LEVEL);
	CHECK(read(ends[0], &byte, 1) == 1 && byte == '2');
}

/* The inode is within reach, but the descriptor is of a higher level. */
static void foreign_descriptor(void)
{
	int ends[2];

	become_auditd();
	take_level(HIGH_LEVEL);
	filled_pipe(ends);
	relabel(ends[0], LOW_LEVEL);
	take_level(LOW_LEVEL);
	for (int i = 0; i < 2; i++)
		CHECK(denied(read(ends[0], &byte, 1)));
	for (int i = 0; i < 2; i++)
		recorded("denied  { use }", ends[0]);
}

static void pipe_audited(void)
{
	int ends[2];

	become_auditd();
	filled_pipe(ends);
	log_grants(true);
	for (int i = 0; i < 2; i++)
		CHECK(read(ends[0], &byte, 1) == 1);
	log_grants(false);
	for (int i = 0; i < 2; i++)
		recorded("granted  { read }", ends[0]);
}

static int bpf(int command, union bpf_attr attr)
{
	return syscall(SYS_bpf, command, &attr, sizeof(attr));
}

/* The descriptor is the caller's own and the inode is private, so only the map can deny. */
static void bpf_map(void)
{
	struct bpf_map_info info = { };
	union bpf_attr attr = { };
	int fd;

	take_level(HIGH_LEVEL);
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = attr.value_size = attr.max_entries = 4;
	fd = bpf(BPF_MAP_CREATE, attr);
	if (fd < 0 && errno == ENOSYS)
		exit(SKIPPED);
	CHECK(read(fd, &byte, 1) == -1 && errno == EINVAL);

	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (unsigned long)&info;
	CHECK(!bpf(BPF_OBJ_GET_INFO_BY_FD, attr));

	take_level(LOW_LEVEL);
	memset(&attr, 0, sizeof(attr));
	attr.map_id = info.id;
	set_enforcing(false);
	fd = bpf(BPF_MAP_GET_FD_BY_ID, attr);
	set_enforcing(true);
	for (int i = 0; i < 2; i++)
		CHECK(denied(read(fd, &byte, 1)));
}

/* Looks in @directory for a name that is not there, and returns the errno. */
static int search(int directory)
{
	CHECK(faccessat(directory, "absent", F_OK, 0));
	return errno;
}

/* A new directory at the low level, which the task's cache knows. */
static int searched_directory(void)
{
	char name[] = DIRECTORY "/XXXXXX";
	int fd = open(mkdtemp(name), O_RDONLY);

	for (int i = 0; i < 2; i++)
		CHECK(search(fd) == ENOENT);
	return fd;
}

static void directory_relabelled(void)
{
	int directory = searched_directory();

	become_auditd();
	relabel(directory, HIGH_LEVEL);
	for (int i = 0; i < 2; i++)
		CHECK(search(directory) == EACCES);
	for (int i = 0; i < 2; i++)
		recorded("denied  { search }", directory);
}

/* What the task cached at one level says nothing of the next. */
static void directory_after_descent(void)
{
	int directory = searched_directory();

	relabel(directory, HIGH_LEVEL);
	take_level(HIGH_LEVEL);
	for (int i = 0; i < 2; i++)
		CHECK(search(directory) == ENOENT);
	put("/proc/self/attr/current", LOW_LEVEL);
	for (int i = 0; i < 2; i++)
		CHECK(search(directory) == EACCES);
}

/* Nor does what it cached before the policy changed. */
static void directory_audited(void)
{
	int directory = searched_directory();

	become_auditd();
	log_grants(true);
	for (int i = 0; i < 2; i++)
		CHECK(search(directory) == ENOENT);
	log_grants(false);
	for (int i = 0; i < 2; i++)
		recorded("granted  { search }", directory);
}

static void offset_wraps(void)
{
	int fd = memfd_create("file", 0);
	char two[2] = { };

	CHECK(pread(fd, two, 2, LLONG_MAX - 2) == 0);
	CHECK(pread(fd, two, 2, LLONG_MAX - 1) == -1 && errno == EINVAL);
	CHECK(pwrite(fd, two, 2, LLONG_MAX - 1) == -1 && errno == EINVAL);
}

static const struct test tests[] = {
	{ "access_pipe_relabelled", pipe_relabelled },
	{ "access_foreign_descriptor", foreign_descriptor },
	{ "access_pipe_audited", pipe_audited },
	{ "access_bpf_map", bpf_map, "CONFIG_BPF_SYSCALL" },
	{ "access_directory_relabelled", directory_relabelled },
	{ "access_directory_after_descent", directory_after_descent },
	{ "access_directory_audited", directory_audited },
	{ "access_offset_wraps", offset_wraps },
	{ }
};

int main(void)
{
	CHECK(!mkdir(DIRECTORY, 0700) && !mount("none", DIRECTORY, "tmpfs", 0, NULL));
	return run_tests(tests);
}
