// SPDX-License-Identifier: GPL-2.0
// lab: all cpus=4
// lab: quick kernels=tuned
// lab: full kernels=tuned icount
// lab: full kernels=stock
// lab: full kernels=tuned flavor=debug
/*
 * A UDP packet is queued at once by a lone producer, and staged for another to
 * queue when several meet. Loopback delivers on the sender's CPU, so senders on
 * different CPUs are different producers.
 */
#define _GNU_SOURCE
#include <limits.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>

#include "ktap.h"

#define SENDERS		3
#define PACKETS		5000
#define SMALL_BUFFER	16384
#define OVERFLOW	200

struct packet {
	unsigned int sender, number;
};

static struct sockaddr_in address;
static int receiver;

static void open_receiver(void)
{
	socklen_t size = sizeof(address);

	address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	receiver = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	CHECK(!bind(receiver, &address, size) && !getsockname(receiver, &address, &size));
}

static void set_buffer(int bytes)
{
	CHECK(!setsockopt(receiver, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)));
}

static unsigned int drops(void)
{
	unsigned int info[SK_MEMINFO_VARS];
	socklen_t size = sizeof(info);

	CHECK(!getsockopt(receiver, SOL_SOCKET, SO_MEMINFO, info, &size));
	return info[SK_MEMINFO_DROPS];
}

static void send_packets(unsigned int sender, unsigned int count)
{
	int sock = socket(AF_INET, SOCK_DGRAM, 0);
	struct packet packet = { sender };

	CHECK(!connect(sock, &address, sizeof(address)));
	for (; packet.number < count; packet.number++)
		CHECK(write(sock, &packet, sizeof(packet)) == sizeof(packet));
	close(sock);
}

/* Empties the queue, in which each sender's packets must be in order from 0. */
static unsigned int drain(void)
{
	unsigned int next[SENDERS] = { }, count = 0;
	struct packet packet;

	for (; read(receiver, &packet, sizeof(packet)) == sizeof(packet); count++) {
		CHECK(packet.sender < SENDERS);
		CHECK(packet.number == next[packet.sender]++);
	}
	CHECK(errno == EAGAIN);
	return count;
}

/* How many packets a small buffer holds. The rest must be counted as dropped. */
static unsigned int capacity(void)
{
	unsigned int dropped = drops(), held;

	set_buffer(SMALL_BUFFER);
	send_packets(0, OVERFLOW);
	held = drain();
	CHECK(held > 1 && held < OVERFLOW);
	CHECK(drops() - dropped == OVERFLOW - held);
	return held;
}

static void lone_producer(void)
{
	open_receiver();
	CHECK(capacity() == capacity());
}

static pid_t fork_on(int cpu)
{
	pid_t pid = fork();
	cpu_set_t set = { };

	CPU_SET(cpu, &set);
	CHECK(pid > 0 || !sched_setaffinity(0, sizeof(set), &set));
	return pid;
}

/* A peek past the end walks the whole queue under its lock, so that producers have to stage. */
static void hog_lock(void)
{
	int offset = INT_MAX;
	char byte;

	CHECK(!setsockopt(receiver, SOL_SOCKET, SO_PEEK_OFF, &offset, sizeof(offset)));
	for (;;)
		CHECK(recv(receiver, &byte, 1, MSG_PEEK) < 0);
}

static void many_producers(void)
{
	pid_t senders[SENDERS], hog;
	unsigned int before;

	open_receiver();
	before = capacity();
	set_buffer(SENDERS * PACKETS * 2048);
	hog = fork_on(SENDERS);
	if (!hog)
		hog_lock();
	for (int i = 0; i < SENDERS; i++) {
		senders[i] = fork_on(i);
		if (senders[i])
			continue;
		send_packets(i, PACKETS);
		exit(0);
	}
	for (int i = 0; i < SENDERS; i++)
		CHECK(!status_of(senders[i]));
	CHECK(!kill(hog, SIGKILL) && waitpid(hog, NULL, 0) == hog);
	CHECK(drain() == SENDERS * PACKETS);
	CHECK(capacity() == before);
}

int main(void)
{
	static const struct test tests[] = {
		{ "udp_lone_producer", lone_producer },
		{ "udp_many_producers", many_producers },
		{ }
	};

	/* The usual limit on all UDP memory is a fraction of the guest's. */
	put("/proc/sys/net/ipv4/udp_mem", "100000 100000 100000");
	return run_tests(tests);
}
