#include "options/kind_set.h"

#include "base/min_max.h"

static uint64_t interval_of_event(const Options *options, EventOption event, uint64_t usual) {
    return options_event(options) != event ? 0 : OPTION_GIVEN(options, interval) ? options->interval : usual;
}

void kind_set_from_options(const Options *options, KindSet *kinds) {
    static const KindSet all = {USUAL_CPU_INTERVAL, USUAL_WALL_INTERVAL, 2 * MEGABYTE, MILLISECOND,
                                .live = true};
    bool names_cpu = OPTION_GIVEN(options, event) || OPTION_GIVEN(options, interval) || options->rate;
    /* An interval of 0 asks for everything. */
    *kinds = (KindSet){
        .cpu = names_cpu && options_event(options) < EVENT_WALL ? options->interval : 0,
        .wall = options->wall ? options->wall : interval_of_event(options, EVENT_WALL, USUAL_WALL_INTERVAL),
        .alloc = OPTION_GIVEN(options, alloc) ? MAX(options->alloc, 1)
                                              : interval_of_event(options, EVENT_ALLOC, USUAL_ALLOC_INTERVAL),
        .lock = OPTION_GIVEN(options, lock) ? MAX(options->lock, 1)
                                            : interval_of_event(options, EVENT_LOCK, USUAL_LOCK_INTERVAL),
        .live = options->live,
        .timers_only = options_event(options) == EVENT_CTIMER || options_event(options) == EVENT_ITIMER,
    };
    if (options->all) {
        kind_set_add(kinds, &all);
    }
    kinds->alloc = kinds->live && !kinds->alloc ? USUAL_ALLOC_INTERVAL : kinds->alloc;
    memcpy(kinds->filter, options->filter, sizeof kinds->filter);
    memcpy(kinds->trace, options->trace, sizeof kinds->trace);
    if (options_event(options) >= EVENT_METHOD) {
        memcpy(kinds->counted, options->event, sizeof kinds->counted);
        kinds->counts_method = options_event(options) == EVENT_METHOD;
        kinds->every = interval_of_event(options, options_event(options), 0);
    }
}

static bool add(uint64_t *interval, uint64_t more) {
    bool lacking = !*interval && more;
    *interval = lacking ? more : *interval;
    return lacking;
}

static bool add_text(char text[PATH_MAX], const char more[PATH_MAX]) {
    bool lacking = !*text && *more;
    memcpy(text, more, lacking ? PATH_MAX : 0);
    return lacking;
}

bool kind_set_add(KindSet *kinds, const KindSet *more) {
    bool cpu = add(&kinds->cpu, more->cpu), wall = add(&kinds->wall, more->wall);
    bool alloc = add(&kinds->alloc, more->alloc), lock = add(&kinds->lock, more->lock);
    bool live = !kinds->live && more->live;
    kinds->live |= live;
    kinds->timers_only = cpu ? more->timers_only : kinds->timers_only;
    if (wall) {
        memcpy(kinds->filter, more->filter, sizeof kinds->filter);
    }
    bool trace = add_text(kinds->trace, more->trace), counted = add_text(kinds->counted, more->counted);
    if (counted) {
        kinds->counts_method = more->counts_method;
        kinds->every = more->every;
    }
    return cpu || wall || alloc || lock || live || trace || counted;
}
