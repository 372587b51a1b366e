#include "options/kind_set.h"

#include "base/min_max.h"
#include "options/method_pattern.h"

/* The interval that the kind's own option gives it, or else `event` and `interval`; 0 if none names it. */
static uint64_t named_interval(const Options *options, KindId id) {
    const KindOption *record = &kind_table[id].record;
    if (options_name_kind(options, id)) {
        return record->values ? MAX(options->record[id], 1) : options->record[id];
    }
    bool names_event = OPTION_GIVEN(options, event) || OPTION_GIVEN(options, interval) || options->rate;
    if (!names_event || options_event(options) != id) {
        return 0;
    }
    if (record->help && !record->values) {
        return 1;
    }
    return OPTION_GIVEN(options, interval) || id == KIND_CPU ? options->interval : record->usual;
}

void kind_set_from_options(const Options *options, KindSet *kinds) {
    *kinds = (KindSet){.timers_only = options_timers_only(options)};
    FOR_EACH_KIND(id) {
        uint64_t named = named_interval(options, id);
        kinds->interval[id] = !named && options->all ? kind_table[id].record.in_all : named;
    }
    FOR_EACH_KIND(id) {
        KindId needed = kind_table[id].record.needs;
        if (kinds->interval[id] && needed && !kinds->interval[needed]) {
            kinds->interval[needed] = kind_table[needed].record.usual;
        }
        FOR_EACH_KIND(implied) {
            if (kinds->interval[id] && !kinds->interval[implied]) {
                kinds->interval[implied] = kind_table[id].record.implies[implied];
            }
        }
    }
    memcpy(kinds->filter, options->filter, sizeof kinds->filter);
    memcpy(kinds->trace, options->trace, sizeof kinds->trace);
    kinds->interval[KIND_TRACE] = *kinds->trace != '\0';
    if (options_event(options) == KIND_COUNTED) {
        memcpy(kinds->counted, options->event, sizeof kinds->counted);
        kinds->counts_method = method_pattern_is_meant(kinds->counted);
        kinds->every = kinds->interval[KIND_COUNTED];
        kinds->interval[KIND_COUNTED] = 1;
    }
}

static void copy_settings(KindSet *kinds, const KindSet *more, KindId id) {
    switch (id) {
    case KIND_CPU: kinds->timers_only = more->timers_only; break;
    case KIND_WALL: memcpy(kinds->filter, more->filter, sizeof kinds->filter); break;
    case KIND_TRACE: memcpy(kinds->trace, more->trace, sizeof kinds->trace); break;
    case KIND_COUNTED:
        memcpy(kinds->counted, more->counted, sizeof kinds->counted);
        kinds->counts_method = more->counts_method;
        kinds->every = more->every;
        break;
    default: break;
    }
}

bool kind_set_add(KindSet *kinds, const KindSet *more) {
    bool added = false;
    FOR_EACH_KIND(id) {
        if (!kinds->interval[id] && more->interval[id]) {
            kinds->interval[id] = more->interval[id];
            copy_settings(kinds, more, id);
            added = true;
        }
    }
    return added;
}

void kind_set_remove(KindSet *kinds, KindId id) {
    static const KindSet none;
    kinds->interval[id] = 0;
    copy_settings(kinds, &none, id);
}

bool kind_is_named(const Options *options, KindId id) {
    bool is_named = options_event(options) == id || (id == KIND_TRACE && *options->trace);
    FOR_EACH_KIND(each) {
        is_named |= kind_is_or_needs(each, id) && options_name_kind(options, each) &&
                    (options->record[each] || kind_table[each].record.values);
    }
    return is_named;
}

bool kind_set_is_empty(const KindSet *kinds) {
    FOR_EACH_KIND(id) {
        if (kinds->interval[id]) {
            return false;
        }
    }
    return true;
}

/* Both are written as jdk.ExecutionSample. */
bool kind_set_check(const KindSet *kinds, Error *error) {
    return !kinds->interval[KIND_CPU] || !kinds->interval[KIND_COUNTED] ||
           fail(error, "CPU samples can't be in one recording with those of '%s'", kinds->counted);
}
