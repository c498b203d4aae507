/* The inputs in tests/fuzz/corpus, through their fuzzers. It runs from the top of the tree. */
#include "check.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

typedef int fuzzer(const uint8_t *data, size_t size);

fuzzer fuzz_cable, fuzz_fabric, fuzz_netlink, fuzz_options, fuzz_proc, fuzz_recording, fuzz_sysfs;

static void replay_file(const char *path, fuzzer *fuzz)
{
	FILE *file = fopen(path, "re");
	struct stat status;
	uint8_t *data;

	check(file && !fstat(fileno(file), &status), "%s", path);
	data = malloc(MAX(status.st_size, 1));
	check(data && fread(data, 1, status.st_size, file) == (size_t)status.st_size, "%s", path);
	fclose(file);
	/* A fuzzer fails by aborting, and this then names the input. */
	print_message("%s\n", path);
	fuzz(data, status.st_size);
	free(data);
}

static void replay(const char *pattern, fuzzer *fuzz)
{
	glob_t found;

	check(!glob(pattern, 0, NULL, &found), "%s", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay_file(found.gl_pathv[i], fuzz);
	globfree(&found);
}

static void no_input_of_the_corpus_breaks_its_parser(void **state)
{
	replay("tests/fuzz/corpus/cable/*", fuzz_cable);
	replay("tests/fuzz/corpus/fabric/*", fuzz_fabric);
	replay("tests/fuzz/corpus/netlink/*", fuzz_netlink);
	replay("tests/fuzz/corpus/options/*", fuzz_options);
	replay("tests/fuzz/corpus/proc/*", fuzz_proc);
	replay("tests/fuzz/corpus/recording/*", fuzz_recording);
	replay("tests/fuzz/corpus/sysfs/*", fuzz_sysfs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_input_of_the_corpus_breaks_its_parser),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
