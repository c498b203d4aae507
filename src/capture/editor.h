/* Changes frames on their way into the stage, whether they are live or replayed. */
#pragma once

#include "data/frame.h"

struct frame_editor {
	/* The result may borrow from the frame, and is valid until the next call. */
	const struct frame *(*edit)(struct frame_editor *editor, const struct frame *frame);
};

/* editor may be NULL. */
static inline const struct frame *frame_edited(struct frame_editor *editor,
					       const struct frame *frame)
{
	return editor ? editor->edit(editor, frame) : frame;
}
