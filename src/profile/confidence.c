#include "profile/confidence.h"

#include <stddef.h>

const char *const mark_names[MARK_COUNT] = {"exact", "recorded", "inferred", "coarse", "suspect"};

#define ANNOTATE "The command 'jplumb annotate' shows its instructions."
#define PREVENT "Start the JVM with the agent, and leave 'prevent' and the node limits as they are."

/* clang-format off */
const BasisFacts basis_facts[BASIS_COUNT] = {
    [BASIS_EXACT] = {MARK_EXACT, "exact", "that is interpreted, or is stopped at a call", NULL},
    [BASIS_NEAR_RECORD] = {MARK_RECORDED, "near_record", "that has the compiler's debug records", NULL},
    [BASIS_STUB_CALL] = {MARK_INFERRED, "stub_call", "that calls a stub", NULL},
    [BASIS_LOOP] = {MARK_INFERRED, "loop", "whose loop was matched to one in the bytecode", NULL},
    [BASIS_CHECKED_ACCESS] = {MARK_INFERRED, "checked_access", "whose memory access was matched to its null or range check", NULL},
    [BASIS_SILENT_CALLEE] = {MARK_INFERRED, "silent_callee", "that was matched to an inlined call without debug records", NULL},
    [BASIS_EARLY_CODE] = {MARK_COARSE, "early_code", "that was compiled before jplumb came",
                          "Record with --recompile, or start the JVM with the agent."},
    [BASIS_RECORDS_OFF] = {MARK_COARSE, "records_off",
                           "that was compiled with -XX:-DebugNonSafepoints, or while the code cache was short of room",
                           "Remove that flag, or raise -XX:ReservedCodeCacheSize."},
    [BASIS_GAP] = {MARK_COARSE, "gap", "for which the compiler left no records", ANNOTATE},
    [BASIS_UNGUARDED] = {MARK_SUSPECT, "unguarded", "that this JVM may have mislabelled (JDK-8201516)", PREVENT},
    [BASIS_SCRAMBLED] = {MARK_SUSPECT, "scrambled", "that the compiler has mislabelled (JDK-8201516)", PREVENT},
    [BASIS_CONTRADICTED] = {MARK_SUSPECT, "contradicted", "whose debug records contradict its machine code", ANNOTATE},
};
/* clang-format on */
