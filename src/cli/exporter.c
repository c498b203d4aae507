#include "cli/exporter.h"

#ifdef HAVE_MICROHTTPD

#include "util/clock.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <signal.h>
#include <unistd.h>

#define LIBRARY "libmicrohttpd.so.12"
#define MOST_CONNECTIONS 64
#define IDLE_TIMEOUT_S 5
#define LONGEST_CONNECTION_NS (30 * NS_PER_S)

#if MHD_VERSION < 0x00097002
typedef int mhd_result;
#else
typedef enum MHD_Result mhd_result;
#endif

/* Loaded only for --listen, since with its TLS libraries it would double our memory and start-up.
 */
#define FUNCTIONS(X)                                                                               \
	X(start_daemon)                                                                            \
	X(stop_daemon)                                                                             \
	X(create_response_from_buffer)                                                             \
	X(add_response_header) X(queue_response) X(destroy_response) X(get_connection_info)
#define DECLARE(name) __typeof__(MHD_##name) *name;
#define LOAD(name) &&(*(void **)&exporter->mhd.name = dlsym(library, "MHD_" #name))

struct connection {
	int fd;
	int64_t deadline_ns; /* 0 for a free place */
};

struct exporter {
	struct {
		FUNCTIONS(DECLARE)
	} mhd;
	struct MHD_Daemon *daemon;

	pthread_mutex_t lock; /* for the rest */
	struct writer writer;
	struct MHD_Response *page; /* of the latest samples, once one scrape has asked for it */
	uint64_t page_frames;
	struct cluster *cluster;
	struct cluster_state state;
	struct connection connections[2 * MOST_CONNECTIONS];
};

bool exporter_is_built_in(void)
{
	return true;
}

static struct MHD_Response *respond_with(struct exporter *exporter, const char *text, size_t length)
{
	struct MHD_Response *response = exporter->mhd.create_response_from_buffer(
		length, (void *)text, MHD_RESPMEM_MUST_COPY);

	if (response) {
		exporter->mhd.add_response_header(response, "Content-Type",
						  "text/plain; version=0.0.4; charset=utf-8");
		exporter->mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
	}
	return response;
}

static mhd_result say(struct exporter *exporter, struct MHD_Connection *connection,
		      unsigned int status, const char *text)
{
	struct MHD_Response *response = respond_with(exporter, text, strlen(text));
	mhd_result result =
		response ? exporter->mhd.queue_response(connection, status, response) : MHD_NO;

	if (response)
		exporter->mhd.destroy_response(response);
	return result;
}

static void drop_page(struct exporter *exporter)
{
	if (exporter->page)
		exporter->mhd.destroy_response(exporter->page);
	exporter->page = NULL;
}

static void make_page(struct exporter *exporter)
{
	struct buffer *text = &exporter->writer.out;

	drop_page(exporter);
	buffer_clear(text);
	if (cluster_snapshot(exporter->cluster, &exporter->state, NO_HOST, WANT_COUNTERS))
		return;
	format_prometheus.snapshot(&exporter->writer, &exporter->state);
	if (!text->failed)
		exporter->page = respond_with(exporter, buffer_string(text), text->bytes.count);
}

static mhd_result send_metrics(struct exporter *exporter, struct MHD_Connection *connection)
{
	uint64_t frames = cluster_frames(exporter->cluster);

	if (frames && (!exporter->page || frames != exporter->page_frames))
		make_page(exporter);
	exporter->page_frames = frames;
	if (exporter->page)
		return exporter->mhd.queue_response(connection, MHD_HTTP_OK, exporter->page);
	return say(exporter, connection, MHD_HTTP_SERVICE_UNAVAILABLE, "There is no sample yet.\n");
}

static mhd_result send_health(struct exporter *exporter, struct MHD_Connection *connection)
{
	struct buffer faults = { 0 };
	mhd_result result;

	if (!cluster_frames(exporter->cluster) ||
	    cluster_snapshot(exporter->cluster, &exporter->state, NO_HOST, 0))
		return say(exporter, connection, MHD_HTTP_SERVICE_UNAVAILABLE,
			   "There is no sample yet.\n");
	vec_each (host, &exporter->state.hosts) {
		if (host->sample.problem)
			buffer_printf(&faults, "%s node: unreachable: %s\n", host->sample.host.name,
				      host->sample.problem);
		vec_each (finding, &host->sample.findings)
			if ((finding->severity == SEVERITY_FAULT &&
			     finding_may_fail_node(finding)) ||
			    finding_is_unknown(finding))
				buffer_printf(&faults, "%s %s: %s: %s\n", host->sample.host.name,
					      finding_subject(finding), finding_name(finding),
					      finding_message(finding).text);
	}
	if (faults.bytes.count || faults.failed)
		result = say(exporter, connection, MHD_HTTP_SERVICE_UNAVAILABLE,
			     buffer_string(&faults));
	else
		result = say(exporter, connection, MHD_HTTP_OK, "ok\n");
	buffer_free(&faults);
	return result;
}

static mhd_result answer(void *context, struct MHD_Connection *connection, const char *url,
			 const char *method, const char *version, const char *upload,
			 size_t *upload_size, void **request)
{
	struct exporter *exporter = context;
	mhd_result result;

	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return say(exporter, connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
	/* An answer to the first call, before any body is read, would close the connection. */
	if (!*request || *upload_size) {
		*request = exporter;
		*upload_size = 0;
		return MHD_YES;
	}
	if (strcmp(url, "/metrics") != 0 && strcmp(url, "/healthz") != 0)
		return say(exporter, connection,
			   strcmp(url, "/") != 0 ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
			   "rdmatop's metrics are at /metrics, and its verdict at /healthz\n");
	pthread_mutex_lock(&exporter->lock);
	result = !strcmp(url, "/metrics") ? send_metrics(exporter, connection)
					  : send_health(exporter, connection);
	pthread_mutex_unlock(&exporter->lock);
	return result;
}

/* The library's timeout is for silence only, which a client that drips bytes never meets. */
static void track(void *context, struct MHD_Connection *connection, void **own,
		  enum MHD_ConnectionNotificationCode code)
{
	struct exporter *exporter = context;
	const union MHD_ConnectionInfo *info =
		exporter->mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);

	pthread_mutex_lock(&exporter->lock);
	if (code == MHD_CONNECTION_NOTIFY_CLOSED && *own)
		((struct connection *)*own)->deadline_ns = 0;
	array_each (place, exporter->connections) {
		if (code == MHD_CONNECTION_NOTIFY_STARTED && info && !place->deadline_ns) {
			*place = (struct connection){ info->connect_fd,
						      clock_now_ns() + LONGEST_CONNECTION_NS };
			*own = place;
			break;
		}
	}
	pthread_mutex_unlock(&exporter->lock);
}

void exporter_sweep(struct exporter *exporter)
{
	int64_t now_ns = clock_now_ns();

	pthread_mutex_lock(&exporter->lock);
	array_each (connection, exporter->connections)
		if (connection->deadline_ns && now_ns >= connection->deadline_ns)
			shutdown(connection->fd, SHUT_RDWR);
	pthread_mutex_unlock(&exporter->lock);
}

static int listen_on(const char *text, struct error *error)
{
	union endpoint endpoint;
	int fd = exporter_parse_endpoint(text, &endpoint, error), err;

	if (fd)
		return fd;
	fd = socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, &endpoint.any, sizeof(endpoint)) && !listen(fd, SOMAXCONN))
		return fd;
	err = error_system(error, -errno, "cannot listen on %s", text);
	if (fd >= 0)
		close(fd);
	return err;
}

static int serve(struct exporter *exporter, const char *endpoint, struct error *error)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
	sigset_t all, before;
	int fd;

	if (!(library FUNCTIONS(LOAD)))
		return error_set(error, -ELIBACC, "--listen needs libmicrohttpd: %s", dlerror());
	fd = listen_on(endpoint, error);
	if (fd < 0)
		return fd;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	exporter->daemon = exporter->mhd.start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, exporter,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
		(unsigned int)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		(unsigned int)IDLE_TIMEOUT_S, MHD_OPTION_NOTIFY_CONNECTION, track, exporter,
		MHD_OPTION_END);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return exporter->daemon ? 0
				: error_set(error, -EIO, "cannot start the server on %s", endpoint);
}

int exporter_open(struct exporter **out, const char *endpoint, struct cluster *cluster,
		  struct format_options options, struct error *error)
{
	struct exporter *exporter = allocated(calloc(1, sizeof(*exporter)));
	int err;

	pthread_mutex_init(&exporter->lock, NULL);
	exporter->cluster = cluster;
	exporter->writer = (struct writer){ .format = &format_prometheus, .options = options };
	err = serve(exporter, endpoint, error);
	if (err)
		exporter_close(exporter);
	else
		*out = exporter;
	return err;
}

void exporter_close(struct exporter *exporter)
{
	if (!exporter)
		return;
	if (exporter->daemon)
		exporter->mhd.stop_daemon(exporter->daemon);
	drop_page(exporter);
	writer_free(&exporter->writer);
	cluster_state_free(&exporter->state);
	pthread_mutex_destroy(&exporter->lock);
	free(exporter);
}

#else

bool exporter_is_built_in(void)
{
	return false;
}

int exporter_open(struct exporter **out, const char *endpoint, struct cluster *cluster,
		  struct format_options options, struct error *error)
{
	return error_set(error, -ENOTSUP,
			 "this build has no --listen: build with libmicrohttpd, or use -f "
			 "prometheus -o FILE");
}

/* With no exporter to be had, these are never given one. */
void exporter_sweep(struct exporter *exporter)
{
}

void exporter_close(struct exporter *exporter)
{
}

#endif
