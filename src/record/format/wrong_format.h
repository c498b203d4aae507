/* Recognising files that are mistaken for a recording, to say what they are and what to do. */
#pragma once

#include "util/base.h"

#define WRONG_FORMAT_BYTES 8

/* True if a file that starts so is a recording, a piece of one, or compressed and so may be one. */
bool wrong_format_recording(const char *bytes, size_t length);

/* Both return true, with the advice in *error, for something that cannot be a login banner. */
bool wrong_format_start(const char *bytes, size_t length, struct error *error);
bool wrong_format_line(const char *line, size_t length, struct error *error);
