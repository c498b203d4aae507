#include "source/qps/qp_race.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The fix brought this function. A name holds across backports and vendors' own modules. */
#define FIX_SYMBOL " rdma_restrack_begin_del"

/* Every kernel that lists QPs has functions of this family. Without one, the list is not whole. */
#define FAMILY_SYMBOL " rdma_restrack_"

static void run(struct task *task, void *reader)
{
	struct qp_race_check *check = container_of(task, struct qp_race_check, task);
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024];

	check->has_run = true;
	check->result = QP_RISK_NO_SYMBOLS;
	if (!symbols)
		return;
	while (check->result != QP_RISK_NONE && fgets(line, sizeof(line), symbols))
		if (strstr(line, FAMILY_SYMBOL))
			check->result = strstr(line, FIX_SYMBOL) ? QP_RISK_NONE : QP_RISK_UNFIXED;
	fclose(symbols);
}

static void free_check(struct task *task)
{
	free(container_of(task, struct qp_race_check, task));
}

struct qp_race_check *qp_race_check_new(void)
{
	struct qp_race_check *check = calloc(1, sizeof(*check));

	if (check) {
		check->task.run = run;
		check->task.free = free_check;
	}
	return check;
}
