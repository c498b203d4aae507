/* A host that was renamed while it recorded is one host: its folder is read under its last name. */
#pragma once

#include "record/format/decoder.h"
#include "record/read/catalog.h"

/* Zero it to start. */
struct renaming {
	char name[HOST_NAME_SIZE]; /* in the folder's last segment, when the reading began */
	VEC(bool) is_same_host;	   /* for each segment; found only once another name is met */
};

/* Before a segment is decoded: have the decoder replace a former name of the folder's host. */
void renaming_apply(struct renaming *renaming, const struct recording *folder, size_t segment,
		    struct decoder *decoder);

void renaming_free(struct renaming *renaming);
