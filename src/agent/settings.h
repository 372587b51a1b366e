/* The jdk.ActiveSetting events that begin each chunk, and tell a reader how it was recorded. */
#pragma once

#include "agent/writer/writer.h"

void settings_write(Buffer *out, uint64_t ticks, const Options *options, const RecordingConfig *config,
                    const JvmFacts *jvm);
