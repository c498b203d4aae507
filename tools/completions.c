#include "completions.h"
#include "cli/options.h"

#define NOTICE "# Printed from the option table by `make generate`.\n"

/* An option's help up to its first aside, without what a shell would read as syntax. */
static void print_summary(const struct option_spec *spec)
{
	for (const char *c = spec->help; *c && !strchr(":;", *c) && strncmp(c, ". ", 2) != 0; c++)
		if (!strchr("'[]\\", *c))
			putchar(*c);
}

static void print_bash_case(const struct option_spec *spec)
{
	static const char *const replies[] = {
		[COMPLETE_NOTHING] = "",
		[COMPLETE_DEVICE] = "_rdmatop_devices \"$cur\"; ",
		[COMPLETE_FILE] = "compopt -o default 2>/dev/null; ",
		[COMPLETE_FOLDER] = "compopt -o dirnames 2>/dev/null; ",
		[COMPLETE_HOST] = "mapfile -t COMPREPLY < <(compgen -A hostname -- \"$cur\"); ",
	};

	printf(spec->letter ? "  -%c | " : "  ", spec->letter);
	printf("--%s%s) ", spec->name, spec->optional ? "=" : "");
	if (spec->completion == COMPLETE_WORDS)
		printf("mapfile -t COMPREPLY < <(compgen -W '%s' -- \"$cur\"); ", spec->words);
	else
		fputs(replies[spec->completion], stdout);
	puts("return ;;");
}

void completions_print_bash(void)
{
	puts(NOTICE
	     "\n"
	     "# Names are compared and never expanded, since a device may be called anything.\n"
	     "_rdmatop_devices() {\n"
	     "  local path last=${1##*,}\n"
	     "  for path in \"${RDMATOP_COMPLETION_SYSFS:-/sys}\"/class/infiniband/*; do\n"
	     "    [[ -e $path && ${path##*/} == \"$last\"* ]] &&\n"
	     "      COMPREPLY+=(\"${1%\"$last\"}$(printf %q \"${path##*/}\")\")\n"
	     "  done\n"
	     "}\n\n"
	     "_rdmatop() {\n"
	     "  local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]} i\n"
	     "  COMPREPLY=()\n"
	     "  for ((i = 1; i < COMP_CWORD; i++)); do\n"
	     "    [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
	     "    declare -F _command_offset >/dev/null && _command_offset $((i + 1))\n"
	     "    return\n"
	     "  done\n"
	     "  if [[ $cur == = || $prev == = ]]; then\n"
	     "    [[ $cur == = ]] && cur= || prev=${COMP_WORDS[COMP_CWORD - 2]}\n"
	     "    [[ $prev == --check ]] && prev+==\n"
	     "  fi\n"
	     "  case $prev in");
	array_each (spec, option_specs)
		if (spec->argument)
			print_bash_case(spec);
	fputs("  esac\n  mapfile -t COMPREPLY < <(compgen -W '", stdout);
	array_each (spec, option_specs)
		printf("%s--%s",
		       spec == option_specs ? ""
		       : spec->section	    ? "\n    "
					    : " ",
		       spec->name);
	puts("' -- \"$cur\")\n}\n\ncomplete -F _rdmatop rdmatop");
}

static void print_zsh_option(const struct option_spec *spec)
{
	static const char *const actions[] = {
		[COMPLETE_NOTHING] = " ",
		[COMPLETE_DEVICE] = "_sequence _rdmatop_devices",
		[COMPLETE_FILE] = "_files",
		[COMPLETE_FOLDER] = "_files -/",
		[COMPLETE_HOST] = "_sequence _hosts",
	};
	const char *joiner = spec->optional ? "=-" : spec->argument ? "=" : "";

	fputs(spec->completion == COMPLETE_DEVICE ? "  '*'" : "  ", stdout);
	if (spec->letter)
		printf("{-%c%s,--%s%s}'[", spec->letter, spec->argument ? "+" : "", spec->name,
		       joiner);
	else
		printf("'--%s%s[", spec->name, joiner);
	print_summary(spec);
	putchar(']');
	if (spec->completion == COMPLETE_WORDS)
		printf(":%s%s:(%s)", spec->optional ? ":" : "", spec->name, spec->words);
	else if (spec->argument)
		printf(":%s:%s", spec->name, actions[spec->completion]);
	puts("' \\");
}

void completions_print_zsh(void)
{
	puts("#compdef rdmatop\n" NOTICE "\n"
	     "_rdmatop_devices() {\n"
	     "  local -a devices\n"
	     "  devices=(${RDMATOP_COMPLETION_SYSFS:-/sys}/class/infiniband/*(N:t))\n"
	     "  compadd \"$@\" -a devices\n"
	     "}\n\n"
	     "_arguments -s -S \\");
	array_each (spec, option_specs)
		print_zsh_option(spec);
	puts("  '*::command:_normal'");
}

void completions_print_fish(void)
{
	static const char *const arguments[] = {
		[COMPLETE_NOTHING] = " -x",
		[COMPLETE_DEVICE] = " -x -a '(__fish_complete_list , __rdmatop_devices)'",
		[COMPLETE_FILE] = " -r -F",
		[COMPLETE_FOLDER] = " -x -a '(__fish_complete_directories)'",
		[COMPLETE_HOST] = " -x -a '(__fish_complete_list , __fish_print_hostnames)'",
	};

	puts(NOTICE "\n"
		    "function __rdmatop_devices\n"
		    "    set -l root $RDMATOP_COMPLETION_SYSFS /sys\n"
		    "    for path in $root[1]/class/infiniband/*\n"
		    "        string replace -r '.*/' '' -- $path\n"
		    "    end\n"
		    "end\n\n"
		    "complete -c rdmatop -n 'not contains -- -- (commandline -opc)' -f");
	array_each (spec, option_specs) {
		printf(spec->letter ? "complete -c rdmatop -s %c" : "complete -c rdmatop",
		       spec->letter);
		printf(" -l %s", spec->name);
		if (spec->completion == COMPLETE_WORDS)
			printf(" %s -a '%s'", spec->optional ? "-f" : "-x", spec->words);
		else if (spec->argument)
			fputs(arguments[spec->completion], stdout);
		fputs(" -d '", stdout);
		print_summary(spec);
		puts("'");
	}
}
