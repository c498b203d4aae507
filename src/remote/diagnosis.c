#include "remote/diagnosis.h"
#include "core/text.h"

#include <string.h>

static const struct {
	int status;
	bool from_rdmatop;
	const char *said, *advice;
} causes[] = {
	{ 127, false, "", "rdmatop is not found there: install it, or give --remote-path" },
	{ 126, false, "", "rdmatop cannot be run there: check --remote-path" },
	{ 2, true, "", "another version of rdmatop refuses our options: upgrade it" },
	{ 255, false, "Permission denied",
	  "ssh wants a password, or refuses the key: set up a key" },
	{ 255, false, "Host key verification",
	  "its host key is not accepted: connect once with ssh" },
};

static void end_line(struct diagnosis *diagnosis)
{
	const char *own;

	diagnosis->line[diagnosis->length] = '\0';
	own = text_after(diagnosis->line, "rdmatop: ");
	/* rdmatop's first line gives the cause; of anything else, the last does. */
	if (diagnosis->length && !diagnosis->from_rdmatop) {
		text_copy(diagnosis->said, sizeof(diagnosis->said), own ? own : diagnosis->line);
		diagnosis->from_rdmatop = own;
	}
	diagnosis->length = 0;
}

void diagnosis_hear(struct diagnosis *diagnosis, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == '\n' || bytes[i] == '\r')
			end_line(diagnosis);
		else if (diagnosis->length + 1 < sizeof(diagnosis->line))
			diagnosis->line[diagnosis->length++] = bytes[i];
	}
}

void diagnosis_explain(struct diagnosis *diagnosis, int status, struct error *reason)
{
	end_line(diagnosis);
	array_each (cause, causes) {
		if (cause->status == status && strstr(diagnosis->said, cause->said) &&
		    (diagnosis->from_rdmatop || !cause->from_rdmatop)) {
			error_set(reason, 0, *diagnosis->said ? "%s (%s)" : "%s%s", cause->advice,
				  diagnosis->said);
			return;
		}
	}
	if (!status && !diagnosis->had_recording)
		error_set(reason, 0,
			  "it sent no recording: check --remote-path and the login shell%s%s",
			  *diagnosis->said ? "; it said: " : "", diagnosis->said);
	else if (*diagnosis->said)
		error_set(reason, 0, "%s", diagnosis->said);
	else if (status > 0)
		error_set(reason, 0, "ssh ended with status %d", status);
	else
		error_set(reason, 0, "the connection closed");
}
