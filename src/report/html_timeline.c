/* Writes what one request did when, and on which thread. viewer/request_data.js describes the lists. */
#include "analysis/request_time.h"
#include "base/min_max.h"
#include "report/html_page.h"

/* The threads' time is cut into so many slices, and each source gives a step for each at most.
 */
enum { MOST_PARTS = 100, SLICES = 300 };

typedef struct {
    Page *page;
    const Request *request;
    Buffer parts; /* RequestPart */
    uint64_t slice;
    size_t exact_steps;
    uint64_t paused_until;
} Timeline;

typedef enum { STEP_WALL, STEP_CPU, STEP_EXACT } StepSource;

typedef struct {
    size_t part; /* from 1; 0 for the request as a whole */
    TimeRange range;
    StepSource source;
    SampledState state;
    uint32_t stack, reason;
} Step;

static void pack_range(const Timeline *timeline, TimeRange range) {
    uint64_t start = timeline->request->first.range.start;
    range.start = MIN(MAX(range.start, start), timeline->request->end);
    range.end = MIN(MAX(range.end, range.start), timeline->request->end);
    page_pack(timeline->page, (range.start - start) / MICROSECOND);
    page_pack(timeline->page, (range.end - range.start) / MICROSECOND);
}

static void pack_step(const Timeline *timeline, Step step) {
    Page *page = timeline->page;
    Blame blame = step.stack ? ownership_blame(page->profile, step.stack) : (Blame){0};
    page_pack(page, step.part);
    pack_range(timeline, step.range);
    page_pack(page, step.source);
    page_pack(page, step.state);
    page_pack_string(page, blame.method);
    page_pack_string(page, blame.callee);
    page_pack_text(page, step.reason == LATE_THREAD ? text_of("a thread was late for a safepoint")
                                                    : profile_string(page->profile, step.reason));
}

/* A CPU sample stands for the interval before it. Wall-clock samples come at uneven times, and stand for the
 * time around them, and up to an end of the part that is near. */
static TimeRange time_stood_for(const TimedSample *sample, TimeRange part) {
    double start = (double)(int64_t)(sample->range.start - part.start),
           length = (double)(part.end - part.start);
    double end = start + (double)(sample->range.end - sample->range.start), each = (double)sample->each;
    if (sample->source == SOURCE_WALL) {
        double margin = MAX((double)sample->count * each - (end - start), each) / 2;
        start = start - margin < each / 2 ? 0 : start - margin;
        end = end + margin + each > length ? length : end + margin;
    } else if (sample->source == SOURCE_CPU) {
        start -= each;
    }
    return (TimeRange){part.start + (uint64_t)MIN(MAX(start, 0), length),
                       part.start + (uint64_t)MIN(MAX(end, 0), length)};
}

/* One that ends within a slice of the last is left out, and the next takes its time. */
static void pack_samples(Timeline *timeline, size_t number, TimedSource source) {
    static const StepSource sources[] = {
        [SOURCE_CPU] = STEP_CPU, [SOURCE_WALL] = STEP_WALL, [SOURCE_WAITS] = STEP_EXACT};
    static const LoggedState states[] = {[TIMED_RUNNABLE] = LOGGED_RUNNING,
                                         [TIMED_ASLEEP] = LOGGED_ASLEEP,
                                         [TIMED_AT_LOCK] = LOGGED_AT_LOCK,
                                         [TIMED_AT_SOCKET] = LOGGED_AT_SOCKET,
                                         [TIMED_AT_FILE] = LOGGED_AT_FILE};
    Page *page = timeline->page;
    RequestPart part = BUFFER_ITEMS(&timeline->parts, RequestPart)[number - 1];
    TimedSampleRange rest = timed_samples_from(
        &page->profile->requests, (TimedSample){part.thread, {0, part.range.start}, .source = source});
    bool has_left_out = false;
    for (uint64_t least_end = 0; rest.next != rest.end && rest.next->range.start <= part.range.end;
         rest.next++) {
        const TimedSample *sample = rest.next;
        TimeRange range = time_stood_for(sample, part.range);
        SampledState state = thread_state_of(&page->states, sample->stack, states[sample->state]);
        if (range.end >= least_end && state != THREAD_IDLE) {
            range.start = has_left_out && range.start < least_end
                              ? MIN(range.start, least_end - timeline->slice)
                              : range.start;
            has_left_out = false;
            pack_step(timeline, (Step){number, range, sources[source], state, sample->stack, 0});
            least_end = range.end + timeline->slice;
        } else {
            has_left_out = range.end < least_end;
        }
    }
}

static bool is_on_a_thread(const Timeline *timeline, TimeRange range) {
    for (size_t i = 0; i < BUFFER_COUNT(&timeline->parts, RequestPart); i++) {
        TimeRange part = BUFFER_ITEMS(&timeline->parts, RequestPart)[i].range;
        if (part.start < range.end && range.start < part.end) {
            return true;
        }
    }
    return false;
}

/* What no thread's samples show: the pauses that held the request up, and its waits between threads. */
static void take_charge(void *state, const Charge *charge) {
    Timeline *timeline = state;
    bool is_pause = charge->activity == ACTIVITY_PAUSED;
    if (charge->time > 0 && (is_pause || !is_on_a_thread(timeline, charge->range)) &&
        timeline->exact_steps++ < SLICES) {
        /* The wait for a late thread comes first, and then the pause with the range of both. */
        TimeRange range = {MAX(charge->range.start, is_pause ? timeline->paused_until : 0), charge->range.end};
        timeline->paused_until = charge->reason == LATE_THREAD ? range.end : 0;
        pack_step(timeline, (Step){0, range, STEP_EXACT, thread_state_of_activity(charge->activity),
                                   charge->stack, charge->reason});
    }
}

void page_write_timeline(Page *page, const Request *request, const Table *threads) {
    Timeline timeline = {page, request, .slice = 1};
    RequestPartRange visits = requests_visits_of(&page->profile->requests, request);
    TimeRange shown = {request->first.range.start, request->end};
    buffer_append(&timeline.parts, &request->first, sizeof request->first);
    for (size_t count = 1; visits.next != visits.end && count < MOST_PARTS; count++) {
        buffer_append(&timeline.parts, visits.next++, sizeof(RequestPart));
    }
    shown.end = visits.next != visits.end ? visits.next->range.start : shown.end;
    json_uint(page->json, "partsLeftOut", visits.next != visits.end ? (uint64_t)(visits.end - visits.next) : 0);
    page_begin_list(page, "parts");
    for (size_t i = 0; i < BUFFER_COUNT(&timeline.parts, RequestPart); i++) {
        RequestPart part = BUFFER_ITEMS(&timeline.parts, RequestPart)[i];
        page_pack_thread(page, part.thread == request->first.thread
                                   ? request->thread
                                   : (uint32_t)table_get(threads, part.thread));
        pack_range(&timeline, part.range);
        timeline.slice += (part.range.end - part.range.start) / SLICES;
    }
    page_end_list(page);
    page_begin_list(page, "steps");
    for (size_t number = 1; number <= BUFFER_COUNT(&timeline.parts, RequestPart); number++) {
        for (TimedSource source = SOURCE_CPU; source <= SOURCE_WAITS; source++) {
            pack_samples(&timeline, number, source);
        }
    }
    RequestTimer timer = {page->profile, take_charge, .state = &timeline};
    request_time_charge(&timer, request, shown);
    page_end_list(page);
    page->out->text.failed |= !request_timer_free(&timer) || timeline.parts.failed;
    buffer_free(&timeline.parts);
}
