/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes auditd's place, to read the kernel's records. Include it after ktap.h.
 */
#include <linux/audit.h>
#include <linux/netlink.h>
#include <sys/socket.h>

static int audit_fd;

static struct {
	struct nlmsghdr header;
	char data[9000];
} message;

static inline void audit_send(int type, const void *data, size_t size)
{
	message.header = (struct nlmsghdr){ NLMSG_LENGTH(size), type, NLM_F_REQUEST };
	memcpy(message.data, data, size);
	CHECK(send(audit_fd, &message, message.header.nlmsg_len, 0) > 0);
}

/* Reads the next message, and returns its type. */
static inline int audit_next(void)
{
	memset(&message, 0, sizeof(message));
	CHECK(recv(audit_fd, &message, sizeof(message) - 1, 0) > 0);
	CHECK(message.header.nlmsg_type != NLMSG_ERROR);
	return message.header.nlmsg_type;
}

static inline void *audit_receive(int type)
{
	while (audit_next() != type)
		;
	return message.data;
}

static inline void become_auditd(void)
{
	struct audit_status status = {
		.mask = AUDIT_STATUS_ENABLED | AUDIT_STATUS_PID,
		.enabled = 1,
		.pid = getpid(),
	};
	struct timeval limit = { .tv_sec = 60 };

	audit_fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT);
	CHECK(!setsockopt(audit_fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
	audit_send(AUDIT_SET, &status, sizeof(status));
}
