// When a sandbox had any process of a command. `serve` tells the supervisor, which keeps the file. So the
// record is whole even if the host is stopped or killed. `Recorder.activityFile` describes the lines.
#pragma once

#include <stdbool.h>

// For `serve`. It sends only changes.
void activity_tell(bool is_busy);

// For `serve`, in reply to ASK_IF_ALIVE.
void activity_answer(void);

// For the supervisor. Without an open file it keeps no record.
void activity_open(const char* path);

// Notes all that `serve` has sent. Returns false once `serve` is gone.
bool activity_hear(int init);

// How many answers have been heard so far.
unsigned activity_answers(void);

// Notes that no process is left.
void activity_finish(void);
