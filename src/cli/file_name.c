#include "cli/file_name.h"

#include <ctype.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Outside text must not choose the folder. */
static void add_part(struct buffer *path, const char *text)
{
	for (const char *c = text; *c; c++)
		buffer_add(path, *c == '/' || (*c == '.' && c == text) ? "_" : c, 1);
}

/* Returns false if the letter stands for nothing. */
static bool add_field(struct buffer *path, char letter, const struct launch *launch)
{
	struct utsname names;

	switch (letter) {
	case 'h':
		add_part(path, uname(&names) ? "localhost" : names.nodename);
		return true;
	case 'p':
		buffer_printf(path, "%d", getpid());
		return true;
	case 'r':
		buffer_number_text(path, units_integer(MAX(launch->rank, 0)));
		return true;
	case 'j':
		add_part(path, *launch->job ? launch->job : "nojob");
		return true;
	case '%':
		buffer_text(path, "%");
		return true;
	default:
		return false;
	}
}

char file_name_expand(struct buffer *path, const char *pattern, const struct launch *launch)
{
	char unknown = 0;

	for (; *pattern; pattern++) {
		if (*pattern == '%' && add_field(path, pattern[1], launch)) {
			pattern++;
			continue;
		}
		if (*pattern == '%' && !unknown && isalpha((unsigned char)pattern[1]))
			unknown = pattern[1];
		buffer_add(path, pattern, 1);
	}
	return unknown;
}

/* The last dot of a name that ends here; or that end. */
static const char *find_extension(const char *name, const char *end)
{
	const char *dot = memrchr(name, '.', end - name);

	return dot && dot != name ? dot : end;
}

void file_name_number(struct buffer *numbered, const char *path, unsigned int number)
{
	const char *name = basename(path), *extension = find_extension(name, strchr(name, '\0'));

	if (!strcmp(extension, ".gz"))
		extension = find_extension(name, extension);
	buffer_printf(numbered, "%.*s-%u%s", (int)(extension - path), path, number, extension);
}
