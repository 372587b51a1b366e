/* The output formats.
 *
 * Each format is one file, which takes a profile or the result of an analysis, and only formats it. For people
 * there are table.c (`top`), traces.c, tree.c, changes.c (`diff`), summary.c (`info`), explanation.c, slow.c,
 * the event*.c files and the html*.c files; for programs, the JSON forms in those files, and collapsed.c,
 * pprof.c, otlp.c and jfr_rewrite.c. Several formats share headline.c, notes.c, deadlocks.c, marks.c, pauses.c,
 * memory.c, retainers.c, causes.c and own_code.c, and pprof and OTLP share protobuf.c. format.c picks a format
 * by a file's name, and report.c runs it for the agent and for the command alike. Titles, units and type names
 * come from the table of kinds.
 *
 * Running out of memory fails the output's buffer. */
#pragma once

#include "analysis/difference.h"
#include "analysis/requests.h"
#include "analysis/retainers.h"
#include "analysis/view.h"
#include "base/json.h"
#include "base/sink.h"
#include "profile/ownership.h"

/* What a profile must keep for the format. */
Detail report_detail(Format format, const Options *options);

/* Writes any format but JFR. The series is the one to show, or in HTML the one to show first. */
bool report_write(const Profile *profile, const Series *series, Format format, Sink *out, Error *error);

typedef struct {
    uint64_t rows; /* 0 for all */
    bool colour;
} TableStyle;

void table_write(const View *view, TableStyle style, Buffer *out);
void table_write_json(const View *view, uint64_t rows, Buffer *out);
void traces_write(const View *view, uint64_t rows, Sink *out);
void collapsed_write(const View *view, Sink *out);
void tree_write(const View *view, Sink *out);
void pprof_write(const Profile *profile, const Series *series, Sink *out);
void otlp_write(const Profile *profile, const Series *series, Sink *out);
Detail html_detail(void);
void html_write(const Profile *profile, const Series *series, Sink *out);
void html_write_difference(const Difference *difference, Sink *out);
void changes_write(const Difference *difference, TableStyle style, Buffer *out);
void changes_write_json(const Difference *difference, uint64_t rows, Buffer *out);
void changes_write_json_object(const Difference *difference, uint64_t rows, const char *key, JsonWriter *json);
void summary_write(const Profile *profile, Buffer *out);
void summary_write_json(const Profile *profile, Buffer *out);

typedef struct {
    uint64_t rows; /* of findings; 0 for all */
    bool colour;
    bool is_brief;       /* the problems and the first hints, without their evidence */
    bool omits_headline; /* of the CPU samples */
} ExplanationStyle;

/* The profile must have explain_detail. The JSON is more members for the object that is open. */
void explanation_write(const Profile *profile, ExplanationStyle style, Buffer *out);
void explanation_write_json(const Profile *profile, JsonWriter *json);

/* `rows` is how many names of requests to show, or 0 for all. The JSON is an array. */
void slow_write(const Profile *profile, uint64_t rows, Buffer *out);
void slow_write_lengths(const Profile *profile, uint64_t rows, Buffer *out);
void slow_write_json(const Profile *profile, uint64_t rows, bool explained, const char *key, JsonWriter *json);

/* Members for the object that is open: those of one name, but for its slowest requests, or of one request. */
void slow_write_group_json(const Profile *profile, const RequestGroup *group, JsonWriter *json);
void slow_write_request_json(const Profile *profile, const Request *request, JsonWriter *json);

/* The next pairs write parts of other outputs, or nothing if there is nothing to say. Their JSON is more
 * members for the object that is open. */
void marks_write(const Series *series, Buffer *out);
void marks_write_json(const Series *series, JsonWriter *json);

void pauses_write(const Profile *profile, Buffer *out);
void pauses_write_json(const Profile *profile, JsonWriter *json);

void own_code_write(const Profile *profile, Buffer *out);
void own_code_write_json(const Profile *profile, JsonWriter *json);

void memory_ledger_write(const Profile *profile, Buffer *out);
void memory_ledger_write_json(const Profile *profile, JsonWriter *json);

void retainers_write(const Profile *profile, const Series *series, const Retainers *retainers, Buffer *out);
void retainers_write_json(const Profile *profile, const Retainers *retainers, JsonWriter *json);

/* `edges` is what deadlocks_find gave. */
void deadlocks_write(const Profile *profile, const Buffer *edges, Buffer *out);
void deadlocks_write_json(const Profile *profile, const Buffer *edges, JsonWriter *json);

/* `hides_idle`: the table has left idle threads out without being asked. */
void notes_write(const View *view, bool hides_idle, Buffer *out);
void notes_write_json(const Profile *profile, const Series *series, JsonWriter *json);

/* Appends "Shop.buy, in java.lang.Thread.sleep". */
void blame_write(const Profile *profile, Blame blame, Buffer *out);

/* Appends "byte[] from Shop.buy, in java.util.Arrays.copyOf", or the members `class`, `method` and `callee`. */
void allocation_site_write(const Profile *profile, AllocationSite site, Buffer *out);
void allocation_site_write_json(const Profile *profile, AllocationSite site, JsonWriter *json);

/* The words for a JvmPause's `reason`. */
Text pause_reason(const Profile *profile, uint32_t reason);

/* A weight for people: its total where the series has totals, else the count. */
QuantityText report_amount(const Series *series, Weight weight);

/* Appends a line such as "CPU: 120 samples, 1.20 s, from jdk.ExecutionSample". */
void report_headline(const Profile *profile, const Series *series, Buffer *out);
