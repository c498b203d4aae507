#include "remote/wants.h"
#include "data/frame.h"
#include "util/text.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "rdmatop-wants"
#define LONGEST_LINE 255

static const struct {
	enum want want;
	const char *word;
} words[] = {
	{ WANT_ALL_COUNTERS, "counters" },
	{ WANT_PROCESSES, "processes" },
	{ WANT_PROCESSES_IF_SAFE, "processes-if-safe" },
	{ WANT_OWNERS, "owners" },
	{ WANT_BURSTS, "bursts" },
	{ WANT_GPUS, "gpus" },
	{ WANT_GPU_PLACES, "gpu-places" },
};

int wants_send(int fd, unsigned int wants)
{
	char line[LONGEST_LINE + 1], *end = stpcpy(line, MARK);

	array_each (row, words)
		if (wants & row->want)
			end = stpcpy(stpcpy(end, " "), row->word);
	end = stpcpy(end, "\n");
	return write(fd, line, end - line) < 0 ? -errno : 0;
}

bool wants_may_come_from(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

/* sshd gives a command either sockets or pipes. */
static ssize_t peek(int fd, char *bytes, size_t size)
{
	ssize_t length = recv(fd, bytes, size, MSG_PEEK | MSG_DONTWAIT);
	int copy[2];

	if (length >= 0 || errno != ENOTSOCK || pipe2(copy, O_CLOEXEC))
		return length;
	length = tee(fd, copy[1], size, SPLICE_F_NONBLOCK);
	if (length > 0)
		length = read(copy[0], bytes, length);
	close(copy[0]);
	close(copy[1]);
	return length;
}

int wants_receive(int fd, unsigned int *wants)
{
	char line[LONGEST_LINE + 1] = "", *rest;
	ssize_t length = peek(fd, line, LONGEST_LINE);
	const char *end = strchr(line, '\n');

	if (!length || (length < 0 && errno == ECONNRESET))
		return -EPIPE;
	if (!end || !text_after(line, MARK) || read(fd, line, end - line + 1) != end - line + 1)
		return -ENOMSG;
	line[end - line] = '\0';
	*wants = 0;
	for (char *word = strtok_r(line, " \r", &rest); word; word = strtok_r(NULL, " \r", &rest))
		array_each (row, words)
			if (!strcmp(word, row->word))
				*wants |= row->want;
	return 0;
}
