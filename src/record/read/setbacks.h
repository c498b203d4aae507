/*
 * Times such as -10m and +20m count along a recording, whatever its clock said. If that clock was
 * set back, the frames before the step carry times that are too late. No frame can be later than
 * the recording's end less all that was recorded after that frame, so a stretch that claims to be
 * gets a setback, which moves it there.
 *
 * For example, 30 s stamped 16:00 are followed by an hour from 08:00. The end is 09:00, and the
 * first stretch counts as 07:59:30 to 08:00. The times that are shown stay as they were recorded.
 */
#pragma once

#include "record/read/catalog.h"

/*
 * Give the recordings of a probed catalog their setbacks, and return in *span the time from the
 * first frame to the last. Steps of under five minutes are looked for only within depth_ns of a
 * folder's end. Returns 0 or -ENOMEM.
 */
int setbacks_find(struct catalog *catalog, int64_t depth_ns, struct period *span);

/* That of a folder's segment, or of the line that ends at this offset in a file. Mostly 0. */
int64_t setbacks_at(const struct recording *recording, size_t segment, uint64_t offset);
