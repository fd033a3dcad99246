#include "formats/timeline.h"

bool timeline_shows(const struct timeline *timeline, const struct event *event)
{
    bool all = timeline->min_wait_ns <= 0;

    switch (event->type) {
    case EVENT_SWITCH:
        if (!all)
            return thread_is_selected(event->sw.next) &&
                   event->sw.next_queued_ns >= timeline->min_wait_ns;
        return thread_is_selected(event->thread) || thread_is_selected(event->sw.next);
    case EVENT_EXEC:
    case EVENT_CHANGE:
        return all && (thread_is_selected(event->thread) || event->next->selected);
    case EVENT_PRESENT:
    case EVENT_FORK:
    case EVENT_EXIT:
    case EVENT_WAKE:
    case EVENT_MIGRATE:
    case EVENT_STACK:
        return all && thread_is_selected(event->thread);
    default:
        return true;
    }
}
