/* Holds each frame against the cabling plan, wherever the frame comes from. */
#pragma once

#include "capture/editor.h"

struct cabling;

/* name_map is a path or NULL. Returns 0 or -errno. */
int cabling_open(struct cabling **cabling, const char *path, const char *name_map,
		 struct error *error);
void cabling_close(struct cabling *cabling);

struct frame_editor *cabling_editor(struct cabling *cabling);

/* Once the frames have ended: add a sentence if the plan had none of their ports. */
void cabling_conclude(const struct cabling *cabling, strings *unseen);
