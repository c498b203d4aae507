/*
 * Each query is one run of curl. All that curl is told comes on its stdin: first the user's own
 * options, and then ours. So neither a secret nor a query shows in the list of processes.
 */
#include "prometheus/server.h"
#include "remote/child.h"
#include "util/clock.h"
#include "util/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <strings.h>
#include <unistd.h>

#define MOST_CONFIG_BYTES (1 << 20)
#define MOST_REPLY_BYTES (256 << 20)
#define MOST_COMPLAINT_BYTES (1 << 20)
#define READ_BYTES (1 << 20)
#define LEAST_SECRET_LENGTH 6
#define BASE64_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

/* A busy server is asked this often, after pauses that double unless it names one. */
#define MOST_TRIES 6
#define FIRST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_S 600

/* A longer pause is not waited for. Each query fails unasked during it, for at most this long. */
#define LONGEST_REFUSAL_S 3600

/* The user's options come after these, and can change them. */
#define DEFAULT_OPTIONS                                                                            \
	"connect-timeout = 10\nmax-time = 60\nuser-agent = rdmatop/" RDMATOP_RELEASE "\n"

/* A redirect could lead a secret elsewhere, and a second try would repeat a part of the output. */
#define FIXED_OPTIONS                                                                              \
	"\nsilent\nshow-error\ngloboff\ninclude\nno-location\nno-fail\nretry = 0\n"                \
	"proto = \"=http,https\"\nheader = \"Expect:\"\n"

/* The last two ask Thanos and VictoriaMetrics for an error in place of a partial answer. */
#define FIXED_FIELDS "&timeout=30s&partial_response=false&deny_partial_response=1"

enum {
	CURL_BAD_OPTION = 2,
	CURL_CUT_SHORT = 18,
	CURL_UNREADABLE_OPTIONS = 26,
	CURL_TIMED_OUT = 28,
	CURL_NO_REPLY = 52,
};

struct response {
	uint64_t status, retry_after_s; /* each is 0 where there is none */
	char *body;
};

int prom_check_url(const char *url, struct error *error)
{
	const char *rest = strstr(url, "://") ? strstr(url, "://") + 3 : url;

	if (strpbrk(url, "@?#"))
		return error_set(
			error, -EINVAL,
			"--prometheus takes no user, password or parameter in its URL, where "
			"all users could see it: put curl's user or header into --curl-config");
	for (const char *c = url; *c; c++)
		if (!isgraph((unsigned char)*c) || *c == '"' || *c == '\\')
			rest = "";
	if (!*rest || *rest == '/' ||
	    (rest != url && strncasecmp(url, "http://", 7) != 0 &&
	     strncasecmp(url, "https://", 8) != 0))
		return error_set(error, -EINVAL,
				 "--prometheus takes a server's URL, such as http://prom:9090");
	return 0;
}

/* Returns what read() does, or -EFBIG. */
static ssize_t read_more(struct buffer *buffer, int fd, size_t most)
{
	ssize_t length;

	vec_reserve(&buffer->bytes, buffer->bytes.count + READ_BYTES);
	length = read(fd, buffer->bytes.items + buffer->bytes.count, READ_BYTES);
	if (length < 0)
		return -errno;
	buffer->bytes.count += length;
	return buffer->bytes.count > most ? -EFBIG : length;
}

int prom_server_read_curl_config(struct prom_server *server, const char *path, struct error *error)
{
	struct buffer *config = &server->curl_config;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -errno : 1;

	while (length > 0)
		length = read_more(config, fd, MOST_CONFIG_BYTES);
	if (fd >= 0)
		close(fd);
	if (length)
		return error_system(error, (int)length, "cannot read --curl-config %s", path);
	if (strlen(buffer_string(config)) != config->bytes.count)
		return error_set(error, -EINVAL,
				 "--curl-config %s is no plain text: save it as UTF-8", path);
	if (text_after(buffer_string(config), "\xef\xbb\xbf"))
		buffer_consume(config, 3);
	return 0;
}

/* The text may have been cut short within the secret, so the secret's beginning is enough. */
static void hide_secret(const char *secret, char *text)
{
	for (; *text; text++) {
		size_t length = 0;

		while (text[length] && text[length] == secret[length])
			length++;
		if (length >= LEAST_SECRET_LENGTH)
			memset(text, '*', length);
	}
}

/*
 * A proxy may repeat what it was sent. The last word of each line of the options may be a secret,
 * and curl sends a user's password in base64 after the word Basic.
 */
static void hide_secrets(struct prom_server *server, char *text)
{
	char *copy = allocated(strdup(buffer_string(&server->curl_config))), *lines = copy, *line;

	for (char *found = text; *copy && (found = strstr(found, "Basic "));) {
		found += strlen("Basic ");
		memset(found, '*', strspn(found, BASE64_LETTERS));
	}
	while ((line = strsep(&lines, "\r\n"))) {
		const char *last = "", *word;
		bool is_comment = line[strspn(line, " \t")] == '#';

		while (!is_comment && (word = strsep(&line, " \t\":=")))
			last = *word ? word : last;
		hide_secret(last, text);
	}
	free(copy);
}

static void write_request(struct prom_server *server, const char *query, int64_t wall_ns,
			  struct buffer *out)
{
	size_t length = strlen(server->url);

	while (server->url[length - 1] == '/')
		length--;
	buffer_printf(out, DEFAULT_OPTIONS "%s" FIXED_OPTIONS "url = \"%s%.*s/api/v1/query\"\n",
		      buffer_string(&server->curl_config),
		      strstr(server->url, "://") ? "" : "http://", (int)length, server->url);
	buffer_text(out, "data = \"query=");
	for (const unsigned char *c = (const unsigned char *)query; *c; c++)
		if (*c < 0x80 && (isalnum(*c) || strchr("_.-", *c)))
			buffer_add(out, (const char *)c, 1);
		else
			buffer_printf(out, "%%%02X", *c);
	buffer_printf(out, "&time=%s" FIXED_FIELDS "\"\n", units_fixed(seconds(wall_ns), 3).text);
}

/* Feed curl and hear it out. Returns 0, -EINTR or -EFBIG. */
static int converse(struct prom_server *server, struct child *curl, struct buffer *request,
		    struct buffer *complaints)
{
	struct pollfd fds[] = { { curl->out, POLLIN, 0 },
				{ curl->err, POLLIN, 0 },
				{ curl->in, POLLOUT, 0 },
				{ server->stop_fd, POLLIN, 0 } };

	fcntl(curl->out, F_SETPIPE_SZ, READ_BYTES);
	while (fds[0].fd >= 0 || fds[1].fd >= 0 || !child_has_exited(curl)) {
		if (poll(fds, ARRAY_SIZE(fds), fds[0].fd >= 0 || fds[1].fd >= 0 ? -1 : 1) <= 0)
			continue;
		if (fds[3].revents)
			return -EINTR;
		for (int i = 0; i < 2; i++) {
			ssize_t length =
				!fds[i].revents ? -EAGAIN
				: i ? read_more(complaints, fds[i].fd, MOST_COMPLAINT_BYTES)
				    : read_more(&server->reply, fds[i].fd, MOST_REPLY_BYTES);

			if (length == -EFBIG)
				return -EFBIG;
			if (length <= 0 && length != -EAGAIN && length != -EINTR)
				fds[i].fd = -1;
		}
		if (fds[2].revents) {
			ssize_t length =
				write(curl->in, request->bytes.items, request->bytes.count);

			buffer_consume(request, length >= 0	  ? (size_t)length
						: errno == EAGAIN ? 0
								  : request->bytes.count);
			if (!request->bytes.count)
				child_close_input(curl);
			fds[2].fd = curl->in;
		}
	}
	return 0;
}

/* Only curl's last word is shown, since its warnings and traces quote its options. */
static int explain_exit(int status, const char *complaints, struct error *error)
{
	const char *said = strstr(complaints, "curl: (");
	bool may_shrink = status == CURL_CUT_SHORT || status == CURL_NO_REPLY ||
			  (status == CURL_TIMED_OUT && strstr(complaints, "received"));

	if (status == CURL_BAD_OPTION || status == CURL_UNREADABLE_OPTIONS)
		return error_set(error, -EIO,
				 "curl refuses its options: try the file of --curl-config with "
				 "curl --config");
	if (!said)
		said = text_after(complaints, "cannot run ") ? complaints : "curl failed";
	return error_set(error, may_shrink ? -E2BIG : -EIO, "%.*s", (int)strcspn(said, "\n"), said);
}

static int run_curl(struct prom_server *server, const char *query, int64_t wall_ns,
		    struct error *error)
{
	/* -q keeps ~/.curlrc out. */
	static const char *const words[] = { "curl", "-q", "--config", "-", NULL };
	struct buffer request = { 0 }, complaints = { 0 };
	struct child curl;
	int status, err = child_start(&curl, words, CHILD_WITH_INPUT);

	if (error_system(error, err, "cannot start curl"))
		return -EIO;
	buffer_clear(&server->reply);
	write_request(server, query, wall_ns, &request);
	err = converse(server, &curl, &request, &complaints);
	status = child_stop(&curl);
	if (err == -EFBIG)
		err = error_set(error, -E2BIG, "the answer is over the limit of %d MB",
				MOST_REPLY_BYTES >> 20);
	else if (err)
		error_set(error, err, "interrupted");
	else if (status)
		err = explain_exit(status, buffer_string(&complaints), error);
	buffer_free(&request);
	buffer_free(&complaints);
	return err;
}

/* A proxy's headers may come before the server's. */
static struct response split_response(char *text)
{
	struct response response = { .body = text };
	char *end;

	while (text_after(response.body, "HTTP/") && (end = strstr(response.body, "\r\n\r\n"))) {
		const char *pause;

		*end = '\0';
		pause = strcasestr(response.body, "\nRetry-After:");
		response.body += strcspn(response.body, " ");
		response.status = strtoull(response.body, NULL, 10);
		response.retry_after_s = pause ? strtoull(strchr(pause, ':') + 1, NULL, 10) : 0;
		response.body = end + strlen("\r\n\r\n");
	}
	return response;
}

static const char *advice_for(uint64_t status)
{
	if (status == 401 || status == 403)
		return "; --curl-config can give a token, a certificate or a tenant";
	if (status / 100 == 3)
		return "; no redirect is followed, so give the URL that it leads to";
	return status == 200 || status == 404 || status == 405
		       ? "; give the URL that /api/v1/query lies under"
		       : "";
}

/* Returns as prom_server_ask does, or -EBUSY. */
static int read_response(struct prom_server *server, struct response response, prom_series_fn *take,
			 void *context, struct error *error)
{
	uint64_t status = response.status;
	struct error said;
	int err;

	error_set(&said, 0, "%.*s", (int)MIN(strcspn(response.body, "\r\n"), 200), response.body);
	err = prom_read_reply(response.body, &server->series, take, context, &said);
	if (!err && status == 200)
		return 0;
	if (err == -EREMOTE && status == 200)
		return error_set(error, -E2BIG, "%s", said.text);
	error_set(error, 0, "%s %s%s%s%s",
		  status == 200 ? "the reply is not from the Prometheus API, though it has status"
				: "status",
		  units_integer(status).text, *said.text ? ": " : "", said.text,
		  advice_for(status));
	/* Prometheus gives 503 for a query that took too long, too. */
	if (status == 429 ||
	    (status == 503 && (response.retry_after_s || !strstr(said.text, "time"))))
		return -EBUSY;
	return status == 413 || status == 422 || status >= 500 ||
			       (status == 400 && strstr(said.text, "limit"))
		       ? -E2BIG
		       : -EIO;
}

int prom_server_pause(const struct prom_server *server, int64_t pause_ns)
{
	int64_t until_ns = clock_now_ns() + pause_ns;
	struct pollfd stop = { server->stop_fd, POLLIN, 0 };

	while (clock_now_ns() < until_ns)
		if (poll(&stop, 1, clock_timeout_ms(until_ns)) > 0)
			return -EINTR;
	return 0;
}

static int back_off(struct prom_server *server, int64_t pause_ns, const char *why)
{
	struct error text;
	int err;

	error_set(&text, 0, "the server is busy, so it is asked again in %s: %s",
		  units_duration(seconds(pause_ns)).text, why);
	if (server->tell)
		server->tell(server->context, text.text);
	err = prom_server_pause(server, pause_ns);
	if (server->tell)
		server->tell(server->context, "");
	return err;
}

int prom_server_ask(struct prom_server *server, const char *query, int64_t wall_ns,
		    prom_series_fn *take, void *context, struct error *error)
{
	if (clock_now_ns() < server->refuses_until_ns)
		return error_set(error, -EIO, "%s", server->refusal.text);
	for (int tries = 1;; tries++) {
		struct response response = { 0 };
		struct error why;
		int err = run_curl(server, query, wall_ns, &why);

		if (!err) {
			response = split_response((char *)buffer_string(&server->reply));
			err = read_response(server, response, take, context, &why);
		}
		if (!err)
			return 0;
		hide_secrets(server, why.text);
		text_clean(why.text);
		error_set(&server->refusal, 0, "%.200s: %s", server->url, why.text);
		if (err != -EBUSY)
			return error_set(error, err, "%s", server->refusal.text);
		if (tries == MOST_TRIES || response.retry_after_s > LONGEST_PAUSE_S) {
			server->refuses_until_ns =
				clock_now_ns() +
				(int64_t)MIN(response.retry_after_s, LONGEST_REFUSAL_S) * NS_PER_S;
			return error_set(error, -EIO, "%s", server->refusal.text);
		}
		if (back_off(server,
			     response.retry_after_s ? (int64_t)response.retry_after_s * NS_PER_S
						    : FIRST_PAUSE_NS << (tries - 1),
			     why.text))
			return error_set(error, -EINTR, "interrupted");
	}
}

void prom_server_free(struct prom_server *server)
{
	buffer_free(&server->curl_config);
	buffer_free(&server->reply);
	vec_free(&server->series.labels);
	vec_free(&server->series.times_ns);
	vec_free(&server->series.values);
}
