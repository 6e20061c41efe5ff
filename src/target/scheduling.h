/// How hotseat's own threads are scheduled beside a busy program.
#pragma once

/// Asks for short time slices for the calling thread, with which Linux 6.12 and later run it soon
/// after it wakes, however many threads are runnable. It needs no privilege, and gives the thread
/// no more CPU time. Children inherit it.
void scheduling_ask_for_quick_wakeups(void);
