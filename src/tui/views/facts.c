#include "tui/views/views.h"

#include <string.h>

struct facts facts_begin(const struct theme *theme, struct area area)
{
	area.x += 2;
	area.width -= 2;
	return (struct facts){ pen_at(theme, area, 0), area };
}

void facts_add(struct facts *facts, const char *label, const char *value)
{
	if (!value)
		return;
	if ((int)strlen(label) + 1 + draw_width(facts->pen.theme, value) > pen_room(&facts->pen))
		facts->pen = pen_at(facts->pen.theme, facts->area, ++facts->line);
	pen_printf(&facts->pen, STYLE_DIM, "%s ", label);
	pen_text(&facts->pen, STYLE_PLAIN, value);
	facts->pen.x += 3;
}
