#include "drivers.h"
#include "check.h"
#include "counters/counters.h"

#include <stdio.h>

#define LIST_PATH "tests/lab/counter-names.tsv"

const struct port_spec mlx5_ib = { .variant = "mlx5-ib",
				   .layer = "InfiniBand",
				   .driver = "mlx5_core",
				   .board = "MT_0000000838",
				   .pma = PMA_EXTENDED };
const struct port_spec mlx5_roce = { .variant = "mlx5-roce",
				     .layer = "Ethernet",
				     .driver = "mlx5_core",
				     .board = "MT_0000000838",
				     .pma = PMA_EXTENDED };
const struct port_spec efa = { .variant = "efa", .layer = "Unknown" };
const struct port_spec bnxt_re = { .variant = "bnxt_re", .layer = "Ethernet" };
const struct port_spec irdma_iwarp = { .variant = "irdma", .layer = "Ethernet", .protocol = "iw" };

static const char *const basic_files[] = { "port_xmit_data",
					   "port_rcv_data",
					   "port_xmit_packets",
					   "port_rcv_packets",
					   "symbol_error",
					   "port_rcv_errors",
					   "port_rcv_remote_physical_errors",
					   "port_rcv_switch_relay_errors",
					   "port_xmit_discards",
					   "VL15_dropped",
					   "link_error_recovery",
					   "link_downed",
					   "port_xmit_constraint_errors",
					   "port_rcv_constraint_errors",
					   "local_link_integrity_errors",
					   "excessive_buffer_overrun_errors",
					   "port_xmit_wait",
					   NULL };

static const char *const extended_files[] = { "unicast_xmit_packets", "unicast_rcv_packets",
					      "multicast_xmit_packets", "multicast_rcv_packets",
					      NULL };

static bool parse_row(const char *line, struct driver_row *row)
{
	char scope[16], optional[2], kind[16];

	if (sscanf(line, "%31[^\t]\t%15[^\t]\t%*[0-9]\t%63[^\t]\t%1[01]\t%15[^\t]", row->variant,
		   scope, row->name, optional, kind) != 5)
		return false;
	row->origin = strcmp(scope, "device") ? ORIGIN_HW : ORIGIN_DEVICE;
	row->optional = *optional == '1';
	row->gauge = !strcmp(kind, "gauge");
	return true;
}

const struct driver_row *driver_rows(size_t *count)
{
	static struct driver_row rows[2048];
	static size_t loaded;

	if (!loaded) {
		FILE *file = fopen(LIST_PATH, "r");
		char line[256];

		check(file && fgets(line, sizeof(line), file), LIST_PATH);
		for (; fgets(line, sizeof(line), file); loaded++)
			check(loaded < ARRAY_SIZE(rows) && parse_row(line, &rows[loaded]), "%s",
			      line);
		fclose(file);
	}
	*count = loaded;
	return rows;
}

static void add_names(struct entity *entity, enum origin origin, const char *const *names)
{
	for (; names && *names; names++)
		entity_add(entity, origin, *names);
}

struct entity *spec_describe(const struct port_spec *spec, uint32_t device_id, const char *device)
{
	struct entity *entity = entity_new(device_id, device, MAX(spec->number, 1));
	size_t count;
	const struct driver_row *rows = driver_rows(&count);

	check(entity, "%s", device);
	entity->kind = spec->kind;
	entity->flags = spec->flags;
	entity_set(entity, PORT_LINK_LAYER, spec->layer);
	entity_set(entity, PORT_PROTOCOL, spec->protocol);
	entity_set(entity, PORT_DRIVER, spec->driver);
	entity_set(entity, PORT_BOARD, spec->board);
	entity_set(entity, PORT_PARENT, spec->parent);
	add_names(entity, ORIGIN_PMA, spec->pma >= PMA_BASIC ? basic_files : NULL);
	add_names(entity, ORIGIN_PMA, spec->pma == PMA_EXTENDED ? extended_files : NULL);
	add_names(entity, ORIGIN_PMA_EXT, spec->pma_ext);
	add_names(entity, ORIGIN_HW, spec->hw);
	for (const struct driver_row *row = rows; spec->variant && row < rows + count; row++)
		if (!strcmp(row->variant, spec->variant) && (spec->optional || !row->optional) &&
		    !(spec->without && strstr(row->name, spec->without)))
			entity_add(entity, row->origin, row->name);
	add_names(entity, ORIGIN_NETDEV, spec->netdev);
	add_names(entity, ORIGIN_ETHTOOL, spec->ethtool);
	entity = entity_seal(entity);
	check(entity, "%s", device);
	return entity;
}

uint32_t counter_index(const struct entity *entity, const char *key)
{
	uint32_t index = 0;

	while (index < entity->counters.count &&
	       strcmp(entity->counters.items[index].key, key) != 0)
		index++;
	check(index < entity->counters.count, "%s on %s", key, entity->label);
	return index;
}
