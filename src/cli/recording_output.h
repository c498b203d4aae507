/* --record and --keep: the file or the folder, and the recorder that writes to it. */
#pragma once

#include "cli/destination.h"
#include "cli/plan.h"
#include "record/write/recorder.h"

/* Zero it to start. */
struct recording_output {
	struct recorder *recorder;
	struct destination file;
	struct folder *folder;
	bool is_kept; /* set it once the run has begun; until then a new file is removed again */
};

/* config has only what the options do not tell. Returns 0 or -errno; close it either way. */
int recording_output_open(struct recording_output *output, const struct plan *plan,
			  struct recorder_config config, struct error *error);

/* As recorder_close. */
int recording_output_close(struct recording_output *output, struct error *error);
