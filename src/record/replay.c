#include "record/replay.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

struct replay {
	struct feed feed;
	struct decoder_config config;
	struct decoder *decoder;
	const char *name;
	off_t start;
	unsigned int wants;
};

static int read_sample(struct feed *feed, struct sample *out, struct error *error)
{
	struct replay *replay = container_of(feed, struct replay, feed);
	struct error why;
	int err;

	while ((err = decoder_next(replay->decoder, replay->wants, out, &why)) == -EAGAIN) {
		if (poll(&(struct pollfd){ feed->fd, POLLIN, 0 }, 1, 0) <= 0)
			return -EAGAIN;
		err = decoder_fill(replay->decoder, feed->fd);
		if (err)
			return error_system(error, err, "cannot read %s", replay->name);
	}
	return err && err != -ENODATA ? error_set(error, err, "%s: %s", replay->name, why.text)
				      : err;
}

static int rewind_replay(struct feed *feed)
{
	struct replay *replay = container_of(feed, struct replay, feed);
	struct decoder *decoder = decoder_new(&replay->config);

	if (!decoder || lseek(feed->fd, replay->start, SEEK_SET) < 0) {
		decoder_free(decoder);
		return -ESPIPE;
	}
	decoder_free(replay->decoder);
	replay->decoder = decoder;
	return 0;
}

int replay_open(struct feed **feed, const char *path, const struct decoder_config *config,
		unsigned int wants, struct error *error)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct replay *replay;

	if (fd < 0)
		return error_system(error, -errno, "cannot open %s", path);
	replay = calloc(1, sizeof(*replay));
	if (replay)
		replay->decoder = decoder_new(config);
	if (!replay || !replay->decoder) {
		free(replay);
		close(fd);
		return error_system(error, -ENOMEM, "cannot open %s", path);
	}
	replay->config = *config;
	replay->name = is_stdin ? "stdin" : path;
	replay->start = lseek(fd, 0, SEEK_CUR);
	replay->wants = wants;
	replay->feed = (struct feed){ .read = read_sample,
				      .fd = fd,
				      .recorded = true,
				      .rewind = replay->start < 0 ? NULL : rewind_replay };
	*feed = &replay->feed;
	return 0;
}

void replay_close(struct feed *feed)
{
	struct replay *replay = feed ? container_of(feed, struct replay, feed) : NULL;

	if (!replay)
		return;
	close(feed->fd);
	decoder_free(replay->decoder);
	free(replay);
}
