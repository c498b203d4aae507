#include "output/topology.h"
#include "cli/destination.h"
#include "cli/runs.h"
#include "source/demo/gpus.h"
#include "source/gpus/topology_scan.h"
#include "source/linux/sysfs.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

static int scan(struct topology *topology, const char *root, struct error *error)
{
	int folder = sysfs_open_folder(AT_FDCWD, root);
	bool is_sysfs = sysfs_exists(folder, "class") || sysfs_exists(folder, "bus");

	if (folder < 0)
		return error_system(error, folder, "cannot open %s", root);
	close(folder);
	if (!is_sysfs)
		return error_set(
			error, -ENOENT,
			"%s has no bus/ or class/: --sysfs takes the folder that holds them", root);
	if (topology_scan_gpus(topology, root) || topology_scan_adapters(topology, root))
		return error_system(error, -ENOMEM, "cannot read %s", root);
	return 0;
}

static int print(const struct plan *plan, struct buffer *text, struct error *error)
{
	struct destination_config config = { plan->output, STDOUT_FILENO, DESTINATION_REPLACE,
					     &plan->host_notes.files, .recording_fd = -1 };
	struct destination destination;
	int late, err = destination_open(&destination, &config, error);

	if (!err)
		err = destination_commit(&destination, error);
	if (!err)
		err = destination_write(&destination, text, error);
	late = destination_close(&destination, err ? NULL : error);
	return err ? err : late;
}

int topology_run(const struct plan *plan, struct error *error)
{
	const char *root = plan->sysfs;
	struct host host = { "demo", .demo = plan->input == INPUT_DEMO };
	struct topology topology = { .peer_memory = NULL };
	struct buffer text = { 0 };
	struct utsname names;
	int err = host.demo ? error_system(error, demo_topology(&topology), "cannot start")
			    : scan(&topology, root ? root : "/sys", error);

	if (!host.demo)
		text_copy(host.name, sizeof(host.name),
			  uname(&names) ? "localhost" : names.nodename);
	if (plan->format == &format_json)
		topology_write_json(&topology, &host, clock_wall_ns(), &text);
	else
		topology_write_text(&topology, &host, &text);
	if (!err)
		err = print(plan, &text, error);
	buffer_free(&text);
	topology_free(&topology);
	return err;
}
