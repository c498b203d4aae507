/* A host that was renamed while it recorded is one host: its folder is read under its last name. */
#include "record/read/private.h"

static struct segment_origin origin_of(const struct recording *folder, size_t segment, char *name)
{
	return origin_read(recording_open(folder, segment, NULL), name);
}

static void trace_names(struct renaming *renaming, const struct recording *folder)
{
	struct lineage lineage = { .foreign_run = 0 };
	size_t count = folder->segments.count;

	for (size_t at = count; at--;) {
		struct segment_origin origin = origin_of(folder, at, NULL);

		if (!lineage.hosts.count)
			lineage_add(&lineage, origin.host);
		*vec_at(&renaming->is_same_host, at) = lineage_owns(&lineage, &origin);
	}
	vec_free(&lineage.hosts);
}

void renaming_apply(struct renaming *renaming, const struct recording *folder, size_t segment,
		    struct decoder *decoder)
{
	char name[HOST_NAME_SIZE] = "";

	if (origin_of(folder, segment, name).is_remote || !*name)
		return;
	for (size_t at = folder->segments.count; !*renaming->name && at-- > segment;)
		origin_of(folder, at, renaming->name);
	if (!*renaming->name || !strcmp(name, renaming->name))
		return;
	if (segment >= renaming->is_same_host.count)
		trace_names(renaming, folder);
	if (segment < renaming->is_same_host.count && renaming->is_same_host.items[segment])
		decoder_rename(decoder, name, renaming->name);
}
