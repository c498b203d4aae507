/*
 * --record. The producer encodes, and a thread of its own writes, so a slow disk holds up nothing.
 * A replay can wait, so it writes for itself.
 */
#pragma once

#include "capture/ring.h"
#include "cluster/cluster.h"
#include "record/format/encoder.h"
#include "record/write/folder.h"
#include "util/moment.h"

/* All of it is borrowed. */
struct recorder_config {
	int fd;
	struct folder *folder; /* instead of the fd; or NULL */
	struct keep keep;
	const char *name;
	struct recording_header header;
	struct cluster *cluster;       /* that each frame has just passed through */
	const struct command *command; /* or NULL */
	bool batches;		       /* frames come too often to write each at once */
	bool compresses;	       /* what goes to the fd */
	bool with_bursts;	       /* a live run asks for them */
	bool replays;
	bool keeps_lead_in;		/* write a replay's lead-in even if no sample follows it */
	int64_t from_wall_ns;		/* of a replay: what is long before this is left out */
	struct ring *ring;		/* to end if the writing does; or NULL */
	bool (*give_up)(void);		/* as for buffer_write */
	void (*warn)(const char *text); /* of a folder that cannot be written for a while */
};

struct recorder;

/* Returns 0 or -errno. */
int recorder_open(struct recorder **recorder, const struct recorder_config *config);

/*
 * As a pipeline's record. While the file is blocked, routine frames are the first to be lost.
 * Returns false once a replay's recording has failed, which the close explains.
 */
bool recorder_add(void *recorder, const struct frame *frame, bool routine);

/* Any thread, before the last frame. */
void recorder_end_command(struct recorder *recorder, struct command_result result);

/*
 * After the last frame: write what is left. Returns 0 or -errno. -EBUSY means that the file is
 * blocked and give_up said so: the thread lives on, so nothing that it borrowed may be freed.
 */
int recorder_close(struct recorder *recorder, struct error *error);
