#include "remote/wants.h"
#include "data/frame.h"
#include "util/clock.h"
#include "util/text.h"

#include <poll.h>
#include <unistd.h>

#define MARK "rdmatop-wants"
#define LONGEST_LINE 255
#define LONGEST_BLOCK_NS (10 * NS_PER_S)

static const struct {
	enum want want;
	const char *word;
} words[] = {
	{ WANT_ALL_COUNTERS, "counters" },
	{ WANT_PROCESSES, "processes" },
	{ WANT_PROCESSES_IF_SAFE, "processes-if-safe" },
	{ WANT_OWNERS, "owners" },
	{ WANT_RANKS, "ranks" },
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

static void take_line(struct viewer *viewer)
{
	char *rest;

	viewer->line[viewer->length] = '\0';
	viewer->length = 0;
	if (!text_after(viewer->line, MARK))
		return;
	viewer->was_heard = true;
	viewer->wants = 0;
	for (char *word = strtok_r(viewer->line, " \r", &rest); word;
	     word = strtok_r(NULL, " \r", &rest))
		array_each (row, words)
			if (!strcmp(word, row->word))
				viewer->wants |= row->want;
}

static void read_input(struct viewer *viewer)
{
	char bytes[sizeof(viewer->line)];
	ssize_t length = read(viewer->input, bytes, sizeof(bytes));

	if (!length || (length < 0 && errno != EINTR && errno != EAGAIN)) {
		viewer->input = -1;
		viewer->has_gone = viewer->was_heard;
	}
	for (ssize_t i = 0; i < length; i++) {
		if (bytes[i] == '\n')
			take_line(viewer);
		else if (viewer->length + 1 < sizeof(viewer->line))
			viewer->line[viewer->length++] = bytes[i];
	}
}

bool viewer_listen(struct viewer *viewer)
{
	struct pollfd fds[] = { { viewer->input, POLLIN, 0 }, { viewer->output, POLLOUT, 0 } };
	unsigned int before = viewer->wants;

	if (poll(fds, ARRAY_SIZE(fds), 0) < 0)
		return false;
	if (fds[0].revents)
		read_input(viewer);
	if (viewer->was_heard || fds[1].revents)
		viewer->blocked_since_ns = 0;
	else if (!viewer->blocked_since_ns)
		viewer->blocked_since_ns = clock_now_ns();
	else
		viewer->has_gone = clock_now_ns() - viewer->blocked_since_ns >= LONGEST_BLOCK_NS;
	return viewer->wants != before;
}
