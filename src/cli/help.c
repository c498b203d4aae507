/* --help and --version. */
#include "cli/exporter.h"
#include "cli/options.h"
#include "record/format/line.h"

#ifdef RDMATOP_STATIC
#define LINKING "static, with descriptions of common terminals and without NVML"
#else
#define LINKING "dynamically linked"
#endif

#define HELP_COLUMN 26
#define LINE_WIDTH 79

static void print_wrapped(FILE *out, const char *text, int column)
{
	for (; *text; text += strspn(text, " ")) {
		int length = (int)strcspn(text, " ");

		if (column > HELP_COLUMN && column + 1 + length > LINE_WIDTH)
			column = fprintf(out, "\n") - 1;
		column += fprintf(out, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, text);
		text += length;
	}
	fputc('\n', out);
}

static void print_usage(FILE *out)
{
	fputs("rdmatop: top for RDMA. It needs no root, and never resets a counter.\n\n"
	      "  rdmatop [OPTION...]                the live screen; a table when piped\n"
	      "  rdmatop --once [OPTION...]         the rates over one interval\n"
	      "  rdmatop [OPTION...] -- COMMAND...  run it, then report what the ports did\n",
	      out);
}

static void print_option(FILE *out, const struct option_spec *spec, const char *help)
{
	int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");

	column += fprintf(out, "--%s", spec->name);
	if (spec->argument)
		column += fprintf(out, spec->optional ? "[=%s]" : " %s", spec->argument);
	if (column + 2 > HELP_COLUMN)
		column = fprintf(out, "\n") - 1;
	print_wrapped(out, help, column);
}

void help_print_brief(FILE *out)
{
	print_usage(out);
	fputc('\n', out);
	array_each (spec, option_specs)
		if (spec->brief)
			print_option(out, spec, spec->brief);
	fputs("\nOn the screen, ? lists the keys. --help has every option; see also man rdmatop.\n",
	      out);
}

void help_print(FILE *out)
{
	print_usage(out);
	array_each (spec, option_specs) {
		if (spec->section)
			fprintf(out, "\n%s:\n", spec->section);
		print_option(out, spec, spec->help);
	}
	fputs("\nExit status: 0; 1 if it cannot do the job; 2 for wrong usage; 3 from --check.\n"
	      "An unknown value is '-', null or empty, and never 0. See rdmatop(1).\n",
	      out);
}

void help_print_version(FILE *out)
{
	fprintf(out, "rdmatop " RDMATOP_RELEASE "\nrecording format %d; %s --listen; %s\n",
		RECORDING_VERSION, exporter_is_built_in() ? "with" : "without", LINKING);
}
