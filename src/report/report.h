/* Writes a profile in any format but JFR. The agent and the command both come through here. */
#pragma once

#include "analysis/difference.h"
#include "analysis/view.h"
#include "base/sink.h"

/* What a profile must keep apart for the format. */
Detail report_detail(Format format, const Options *options);

/* The series is the one to show, or in HTML the one to show first. */
bool report_write(const Profile *profile, const Series *series, Format format, Sink *out, Error *error);

/* One file for each of the rest. Running out of memory fails the output. */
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
void html_write(const Profile *profile, const Series *series, Sink *out);
void html_write_difference(const Difference *difference, Sink *out);
void changes_write(const Difference *difference, TableStyle style, Buffer *out);
void changes_write_json(const Difference *difference, uint64_t rows, Buffer *out);
void summary_write(const Profile *profile, Buffer *out);
void summary_write_json(const Profile *profile, Buffer *out);

/* For so many names of requests, or with 0 for all. The JSON is an array. */
void slow_write(const Profile *profile, uint64_t rows, Buffer *out);
void slow_write_lengths(const Profile *profile, uint64_t rows, Buffer *out);
void slow_write_json(const Profile *profile, uint64_t rows, bool explained, Buffer *out);

/* These write nothing unless the samples have marks. The JSON is further members for an object. */
void marks_write(const Series *series, Buffer *out);
void marks_write_json(const Series *series, Buffer *out);

/* Likewise, unless threads are deadlocked. */
void deadlocks_write(const Profile *profile, Buffer *out);
void deadlocks_write_json(const Profile *profile, Buffer *out);

/* What the kind has to say beyond its stacks, if anything: as lines, or as further members for a JSON object.
 */
void findings_write(const Profile *profile, const Series *series, bool json, Buffer *out);

/* A weight for people: its total where the series has totals, else the count. */
QuantityText report_amount(const Series *series, Weight weight);

/* Appends a line such as "CPU: 120 samples, 1.20 s, from jdk.ExecutionSample". */
void report_headline(const Profile *profile, const Series *series, Buffer *out);
