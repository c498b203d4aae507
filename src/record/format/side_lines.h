/* The lines that go with the next frame of their host: its saved state, and a command. */
#pragma once

#include "data/command.h"
#include "data/saved_values.h"
#include "util/buffer.h"

#include <jansson.h>

/* A command whose words are its own. Zero it to start. */
struct recorded_command {
	struct command command;
	strings words;
};

/* Each puts its keys into a line that is open. */
void state_line_put(struct buffer *out, const struct saved_state *saved);
void command_line_put(struct buffer *out, const struct command *command);

/* Each replaces what its first argument held. They return 0, -EBADMSG or -ENOMEM. */
int state_line_read(struct saved_state *saved, const json_t *line);
int command_line_read(struct recorded_command *recorded, const json_t *line);

void recorded_command_free(struct recorded_command *recorded);
