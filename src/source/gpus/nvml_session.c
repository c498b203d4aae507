#include "source/gpus/nvml_session.h"
#include "source/gpus/nvidia.h"
#include "source/gpus/nvml.h"

static void run(struct task *task, void *unused)
{
	struct nvml_session *session = container_of(task, struct nvml_session, task);
	int err;

	vec_each (sample, &session->samples)
		nvml.gpm_free(*sample);
	vec_each (set, &session->event_sets)
		nvml.events_free(*set);
	session->samples.count = session->event_sets.count = 0;
	if (session->closes)
		nvml_close();
	err = session->opens ? nvml_open(&session->why) : 0;
	session->is_open = session->opens && !err;
	session->has_failed = err == -EIO;
	if (session->is_open && session->lists)
		nvidia_list(&session->addresses);
}

static void free_session(struct task *task)
{
	struct nvml_session *session = container_of(task, struct nvml_session, task);

	vec_free(&session->samples);
	vec_free(&session->event_sets);
	strings_free(&session->addresses);
	free(session);
}

struct nvml_session *nvml_session_new(void)
{
	struct nvml_session *session = calloc(1, sizeof(*session));

	if (session) {
		session->task.run = run;
		session->task.free = free_session;
	}
	return session;
}
