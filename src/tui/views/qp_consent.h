/* On a kernel that may crash when a QP is read, the Processes view asks before it reads any. */
#pragma once

#include "tui/ui.h"

/* True if the chosen host's QPs are not read because of that risk, and the user can allow it. */
bool qp_consent_is_needed(const struct ui *ui);

void qp_consent_ask(struct ui *ui, int unused);

/* Take the key that follows the question. Only y is a yes. */
void qp_consent_answer(struct ui *ui, int key);

void qp_consent_draw_question(const struct ui *ui, struct area area);

/* If the chosen host has such a risk, take the area's last lines to name it. */
void qp_consent_draw_risk(const struct ui *ui, struct area *area);
