#include "cli/closing.h"

#include "analysis/choice.h"
#include "cli/output.h"
#include "explain/explain.h"
#include "report/report.h"

static bool asks_for_table(const Options *options, const Profile *profile) {
    const Series *series;
    return OPTION_GIVEN(options, rows) || options->by_line || options->by_thread || *options->include ||
           *options->exclude || !profile_choose(profile, &series, &(Error){""}) ||
           series->key.kind != KIND_CPU || !interner_count(&profile->ownership.packages);
}

bool closing_write(Inputs *inputs, const Options *options, ClosingStyle style, Buffer *out, Error *error) {
    enum { SHORT_TABLE = 10 };
    Options unfiltered = *options, for_table = *options;
    *unfiltered.include = *unfiltered.exclude = '\0';
    for_table.rows = style.table == TABLE_ALWAYS || OPTION_GIVEN(options, rows) ? options->rows : SHORT_TABLE;
    Profile profile;
    bool is_written = profile_init(&profile, &unfiltered, explain_detail(), error) &&
                      inputs_load_into(inputs, &profile, error);
    bool has_table = style.table == TABLE_ALWAYS ||
                     (is_written && style.table == TABLE_IF_ASKED && asks_for_table(options, &profile));
    if (has_table) {
        is_written = is_written && output_top(inputs, &for_table, style.colour, out, error);
        buffer_printf(out, "\n");
    } else if (!style.omits_warnings) {
        print_warnings(&profile.warnings);
    }
    if (is_written) {
        explanation_write(
            &profile, (ExplanationStyle){.colour = style.colour, .is_brief = true, .omits_headline = has_table},
            out);
    }
    profile_free(&profile);
    return is_written;
}
