#include "tui/views/views.h"

#include <string.h>

struct labels labels_begin(const struct theme *theme, struct area area)
{
	area.x += 2;
	area.width -= 2;
	return (struct labels){ pen_at(theme, area, 0), area };
}

void labels_add(struct labels *labels, const char *label, const char *value)
{
	if (!value)
		return;
	if ((int)strlen(label) + 1 + draw_width(labels->pen.theme, value) > pen_room(&labels->pen))
		labels->pen = pen_at(labels->pen.theme, labels->area, ++labels->line);
	pen_printf(&labels->pen, STYLE_DIM, "%s ", label);
	pen_text(&labels->pen, STYLE_PLAIN, value);
	labels->pen.x += 3;
}

void labels_add_facts(struct labels *labels, const struct entity_sample *entity, enum fact first)
{
	for (enum fact fact = first; fact_table[fact].of == fact_table[first].of; fact++) {
		struct number_text room;

		if (fact_table[fact].test != ODD_IF_FAR_ABOVE)
			labels_add(labels, fact_table[fact].name,
				   fact_spell(fact, fact_get(fact, entity), &room));
	}
}
