#include "tui/views/views.h"

const struct view *const views[VIEW_COUNT] = {
	[VIEW_PORTS] = &view_ports,
	[VIEW_HEALTH] = &view_health,
	[VIEW_DETAIL] = &view_detail,
	[VIEW_EVENTS] = &view_events,
	[VIEW_HELP] = &view_help,
	[VIEW_HOSTS] = &view_hosts,
	[VIEW_PROCESSES] = &view_processes,
	[VIEW_QPS] = &view_qps,
	[VIEW_PEERS] = &view_peers,
	[VIEW_GPUS] = &view_gpus,
	[VIEW_GPU] = &view_gpu,
	[VIEW_COLUMNS] = &view_columns,
	[VIEW_SORT] = &view_sort,
};
