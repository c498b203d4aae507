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
	struct folder *folder; /* If this is set, it is written in place of the fd. */
	struct keep keep;
	const char *name;
	struct recording_header header;
	struct cluster *cluster;       /* Each frame has just passed through this. */
	const struct command *command; /* Or NULL. */
	bool batches;		       /* Frames come too often to write each at once. */
	bool compresses;	       /* Write gzip to the fd. */
	bool with_bursts;	       /* Mark the frames as those of a run that asks for bursts. */
	bool replays;		       /* The frames come from a replay. */
	bool keeps_lead_in;	       /* Write a replay's lead-in even if no sample follows it. */
	int64_t from_wall_ns;	       /* A replay's frames from long before this are left out. */
	struct ring *ring;	       /* Ended when the writing fails; or NULL. */
	bool (*give_up)(void);	       /* As for buffer_write. */
	void (*warn)(const char *text); /* Told when a folder fails, and when it recovers. */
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
