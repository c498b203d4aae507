/* A cell for each rail of each host, lined up by name. */
#pragma once

#include "tui/views/host_rows.h"

/* Fill ui->rails, which stays empty if the hosts have too little in common. */
void rail_map_gather(struct ui *ui);

/* The cells of one host, or the worst of a group's. */
void rail_map_draw_row(const struct ui *ui, struct pen *pen, const void *host_row, int unused);

/* The map of the hosts in ui->side_rows. It takes what it can use of `most` rows, and one band at
 * least. */
int rail_map_height(const struct ui *ui, int width, int most);
void rail_map_draw(const struct ui *ui, struct area area);
