/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Seccomp filters, which hold here and in children. Include it after ktap.h.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

/* Returns the listener, if @action needs one. Skips the test without seccomp. */
static inline int install_filter(struct sock_filter *code, size_t size, unsigned int action)
{
	struct sock_fprog program = { size / sizeof(*code), code };
	int flags = action == SECCOMP_RET_USER_NOTIF ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
	int result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);

	if (result < 0 && errno == ENOSYS)
		exit(SKIPPED);
	CHECK(result >= 0);
	return result;
}

/* Has call @number meet @action. */
static inline void filter_call(int number, unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	install_filter(code, sizeof(code), action);
}
