#include "remote/ssh.h"
#include "util/text.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./,:="

/*
 * No prompt, no terminal, and no long wait for a host that is gone. What the user's configuration
 * sets up for a login, from the agent to a RemoteCommand, is not for every host of a cluster.
 */
static const char *const options[] = { "-T",
				       "-a",
				       "-x",
				       "-oBatchMode=yes",
				       "-oConnectTimeout=10",
				       "-oClearAllForwardings=yes",
				       "-oRemoteCommand=none" };

bool route_names_job(const struct route *route)
{
	vec_each (word, &route->words)
		if (route->is_template && strstr(*word, TEMPLATE_JOB))
			return true;
	return false;
}

void route_free(struct route *route)
{
	strings_free(&route->words);
	strings_free(&route->jobs);
}

int ssh_split(const char *command, strings *words, struct error *error)
{
	struct buffer word = { 0 };
	char quote = 0;

	while (*(command += strspn(command, " \t"))) {
		buffer_clear(&word);
		for (; *command && (quote || !strchr(" \t", *command)); command++) {
			if (*command == quote || (!quote && strchr("'\"", *command))) {
				quote = (char)(quote ? 0 : *command);
				continue;
			}
			command += *command == '\\' && quote != '\'' && command[1];
			buffer_add(&word, command, 1);
		}
		strings_add(words, buffer_string(&word));
	}
	buffer_free(&word);
	if (quote || !words->count)
		return error_set(error, -EINVAL,
				 quote ? "a quote is not closed" : "it names no program");
	return 0;
}

void ssh_quote(struct buffer *command, const char *word)
{
	bool plain = *word && !word[strspn(word, PLAIN)];

	buffer_text(command, plain ? "" : "'");
	for (; *word; word++) {
		/* fish reads a backslash even inside single quotes, and csh an exclamation mark. */
		if (strchr("'\\!", *word))
			buffer_printf(command, "'\\%c'", *word);
		else
			buffer_add(command, word, 1);
	}
	buffer_text(command, plain ? "" : "'");
}

/* Cut the port off [USER@]HOST[:PORT], and the brackets off an IPv6 address. Returns it or NULL. */
static const char *split_port(char *name)
{
	char *host = strrchr(name, '@') ? strrchr(name, '@') + 1 : name;
	char *colon = strrchr(host, ':');

	if (!colon || (*host != '[' && colon != strchr(host, ':')))
		return NULL;
	*colon = '\0';
	if (*host == '[') {
		colon[-1] = '\0';
		memmove(host, host + 1, strlen(host));
	}
	return colon + 1;
}

/* A path that starts with ~/ is left for the remote shell to complete. */
static void spell(struct buffer *line, const strings *command)
{
	vec_each (word, command) {
		const char *in_home = word == command->items ? text_after(*word, "~/") : NULL;

		buffer_text(line, in_home ? "~/" : word == command->items ? "" : " ");
		ssh_quote(line, in_home ? in_home : *word);
	}
}

static void add_words(strings *argv, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		strings_add(argv, words[i]);
}

static void add_ssh(strings *argv, const strings *words, const char *host, const strings *command)
{
	char login[HOST_NAME_SIZE];
	const char *port[] = { "-p", NULL };
	struct buffer line = { 0 };

	text_copy(login, sizeof(login), host);
	port[1] = split_port(login);
	spell(&line, command);
	add_words(argv, (const char **)words->items, words->count);
	add_words(argv, port, port[1] ? ARRAY_SIZE(port) : 0);
	add_words(argv, options, ARRAY_SIZE(options));
	strings_add(argv, login);
	strings_add(argv, buffer_string(&line));
	buffer_free(&line);
}

static void fill_in(struct buffer *filled, const char *word, const char *host, const char *job)
{
	buffer_clear(filled);
	while (*word) {
		const char *after_host = text_after(word, TEMPLATE_HOST);
		const char *after_job = job ? text_after(word, TEMPLATE_JOB) : NULL;

		if (after_host)
			buffer_text(filled, host);
		else if (after_job)
			buffer_add(filled, job, strcspn(job, "+"));
		else
			buffer_add(filled, word, 1);
		word = after_host ? after_host : after_job ? after_job : word + 1;
	}
}

static bool gives_job_to_srun(const strings *words, char *const *word)
{
	return !strcmp(*word, "--jobid=" TEMPLATE_JOB) ||
	       (word > words->items && !strcmp(word[-1], "--jobid") &&
		!strcmp(*word, TEMPLATE_JOB));
}

static void add_template(strings *argv, const struct route *route, const struct host *host,
			 const strings *command)
{
	const char *job = host->index < route->jobs.count ? route->jobs.items[host->index] : NULL;
	const char *component = job ? strchr(job, '+') : NULL;
	struct buffer filled = { 0 };

	vec_each (word, &route->words) {
		fill_in(&filled, *word, host->name, job);
		strings_add(argv, buffer_string(&filled));
		/* srun refuses a component's id, and refuses --het-group for any other job. */
		if (!component || !gives_job_to_srun(&route->words, word))
			continue;
		buffer_clear(&filled);
		buffer_printf(&filled, "--het-group=%s", component + 1);
		strings_add(argv, buffer_string(&filled));
	}
	buffer_free(&filled);
	add_words(argv, (const char **)command->items, command->count);
}

int ssh_start(struct child *child, const struct route *route, const struct host *host,
	      const strings *command)
{
	strings argv = { 0 };
	int err;

	if (route->is_template)
		add_template(&argv, route, host, command);
	else
		add_ssh(&argv, &route->words, host->name, command);
	vec_push(&argv, NULL);
	err = child_start(child, (const char **)argv.items,
			  CHILD_WITH_INPUT | (route->is_template ? CHILD_CLEANS_UP : 0));
	strings_free(&argv);
	return err;
}
