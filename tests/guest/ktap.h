/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs each test of a guest program in a process of its own, and prints KTAP.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The exit status of a test that the kernel lacks an option for. */
#define SKIPPED		77

#define CHECK(condition) check(condition, #condition, __FILE_NAME__, __LINE__)

struct test {
	const char *name;
	void (*run)(void);
	/* What it lacks when it is skipped. */
	const char *needs;
};

static inline void check(bool holds, const char *condition, const char *file, int line)
{
	if (holds)
		return;
	printf("# %s:%d: %s is false (errno %d)\n", file, line, condition, errno);
	exit(EXIT_FAILURE);
}

static inline void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	CHECK(write(fd, text, strlen(text)) > 0);
	close(fd);
}

static inline void handle_with_context(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };

	CHECK(!sigaction(number, &action, NULL));
}

static inline int status_of(pid_t pid)
{
	int status;

	CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* @tests ends with an empty entry. Returns the program's exit status. */
static inline int run_tests(const struct test *tests)
{
	int count, failed = 0;

	setbuf(stdout, NULL);
	printf("KTAP version 1\n");
	for (count = 0; tests[count].run; count++) {
		const struct test *test = &tests[count];
		pid_t pid = fork();
		int status;

		if (!pid) {
			test->run();
			exit(0);
		}
		CHECK(waitpid(pid, &status, 0) == pid);
		if (WIFSIGNALED(status))
			printf("# ended by signal %d\n", WTERMSIG(status));
		else
			status = WEXITSTATUS(status);
		if (status == SKIPPED && test->needs) {
			printf("ok %d %s # SKIP needs %s\n", count + 1, test->name, test->needs);
			continue;
		}
		printf("%sok %d %s\n", status ? "not " : "", count + 1, test->name);
		failed |= status;
	}
	printf("1..%d\n", count);
	return !!failed;
}
