/* What passes between a viewer and a host beside the recording: words, wants and ssh's errors. */
#include "check.h"
#include "data/frame.h"
#include "remote/hostlist.h"
#include "remote/ssh.h"
#include "remote/ssh_errors.h"
#include "remote/wants.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static void check_words(const strings *words, const char *const *expected)
{
	vec_each (word, words) {
		check(*expected, "%s is one too many", *word);
		assert_string_equal(*word, *expected++);
	}
	assert_null(*expected);
}

static void host_lists_expand_without_repeats(void **state)
{
	struct host_notes notes = { 0 };
	strings hosts = { 0 };

	assert_int_equal(hostlist_add(&hosts, &notes, "gpu[08-10,12],me@login,gpu09", NULL), 0);
	check_words(&hosts, NAMES("gpu08", "gpu09", "gpu10", "gpu12", "me@login"));
	assert_int_equal(hostlist_add(&hosts, &notes, "-oProxyCommand=x", NULL), -EINVAL);
	strings_free(&hosts);
	host_notes_free(&notes);
}

static void a_quoted_word_splits_back_into_itself(void **state)
{
	const char *const *words = NAMES("plain", "two words", "it's", "$(x);`y`", "a\\b\"c", "*");
	struct buffer command = { 0 };
	strings split = { 0 };

	for (const char *const *word = words; *word; word++) {
		buffer_text(&command, " ");
		ssh_quote(&command, *word);
	}
	assert_int_equal(ssh_split(buffer_string(&command), &split, NULL), 0);
	check_words(&split, words);
	strings_free(&split);
	buffer_free(&command);
}

static void the_last_wants_count_and_other_input_is_skipped(void **state)
{
	static const char later[] = "rdmatop-wants switches processes\r\nnode2\n";
	struct viewer viewer = { .output = -1 };
	int fds[2];

	assert_false(pipe(fds));
	viewer.input = fds[0];
	assert_false(wants_send(fds[1], WANT_PROCESSES | WANT_ALL_COUNTERS));
	assert_true(viewer_listen(&viewer));
	assert_int_equal(viewer.wants, WANT_PROCESSES | WANT_ALL_COUNTERS);
	assert_false(wants_send(fds[1], 0));
	assert_int_equal(write(fds[1], later, strlen(later)), strlen(later));
	assert_true(viewer_listen(&viewer));
	assert_int_equal(viewer.wants, WANT_PROCESSES);
	close(fds[1]);
	assert_false(viewer_listen(&viewer));
	assert_true(viewer.has_gone);
	close(fds[0]);
}

static void a_failure_is_explained_by_its_most_telling_line(void **state)
{
	static const struct {
		const char *said;
		int status;
		enum ssh_failure failure;
		const char *reason;
	} cases[] = {
		{ "Welcome!\nbash: line 1: rdmatop: command not found\n", 127, SSH_NO_PROGRAM,
		  "--remote-path" },
		{ "me@gpu1: Permission denied (publickey).\r\n", 255, SSH_FAILED, "set up a key" },
		{ "kex_exchange_identification: read: Connection reset by peer\n", 255,
		  SSH_TURNED_AWAY, "MaxStartups" },
		{ "channel 0: open failed: connect failed: No route to host\n"
		  "Connection closed by UNKNOWN port 65535\n",
		  255, SSH_FAILED, "No route to host" },
		{ "rdmatop: warning: slow\nrdmatop: no RDMA devices\nlogout", 1, SSH_FAILED,
		  "no RDMA devices" },
		{ "", 0, SSH_FAILED, "sent no recording" },
	};

	array_each (c, cases) {
		struct ssh_errors heard = { 0 };
		struct error reason;

		for (const char *at = c->said; *at; at++)
			ssh_errors_hear(&heard, at, 1);
		check(ssh_errors_explain(&heard, c->status, &reason) == c->failure, "%s", c->said);
		check(strstr(reason.text, c->reason), "%s", reason.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(host_lists_expand_without_repeats),
		cmocka_unit_test(a_quoted_word_splits_back_into_itself),
		cmocka_unit_test(the_last_wants_count_and_other_input_is_skipped),
		cmocka_unit_test(a_failure_is_explained_by_its_most_telling_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
