/* Holds each frame against the cabling plan, wherever the frame comes from. */
#pragma once

#include "capture/editor.h"
#include "data/filter.h"

struct cabling;

/* name_map is a path or NULL. Returns 0 or -errno. */
int cabling_open(struct cabling **cabling, const char *path, const char *name_map,
		 struct error *error);
void cabling_close(struct cabling *cabling);

struct frame_editor *cabling_editor(struct cabling *cabling);

/*
 * Once the frames have ended: add sentences on the rows that should have been judged and were not,
 * or one if the plan had none of the ports. Rows that the filter may have left out are not named.
 */
void cabling_conclude(const struct cabling *cabling, const struct filter *filter, strings *unseen);
