/* From a file to a cabling plan, by the parser that fits it. */
#include "cable/cabling_plan.h"
#include "fabric/text_file.h"

int cabling_plan_parse(struct cabling_plan *plan, const char *text, const name_map *names,
		       struct error *error)
{
	int err = cabling_is_topology(text) ? cabling_parse_topology(plan, text, names, error)
					    : cabling_parse_csv(plan, text, error);

	return err ? err : cabling_plan_finish(plan, error);
}

int cabling_plan_read(struct cabling_plan *plan, const char *path, const name_map *names,
		      struct error *error)
{
	struct buffer text = { 0 };
	struct error why;
	int err = text_file_read(path, &text, error);

	if (!err && cabling_plan_parse(plan, buffer_string(&text), names, &why))
		err = error_set(error, -EINVAL, "%s: %s", path, why.text);
	buffer_free(&text);
	return err;
}
