/* A check that has a record of its own should name the same place as the trap that it leads to. In javac on JDK
 * 8 about 75% do, and in a compilation whose nodes C2 has renumbered (JDK-8201516) at most 6%. Later JDKs lose
 * many of these records in other ways, so where renumbering is ruled out, failing takes stronger evidence. */
#include "audit/record_check.h"

/* A compilation that was under way when the agent was loaded looks like a later one, but has no records between
 * its safepoints. */
static bool lacks_records(const Listing *listing) {
    enum { TOO_SHORT_TO_TELL = 48 };
    bool lacks = listing_count(listing) > TOO_SHORT_TO_TELL;
    for (uint32_t number = 1; lacks && number <= listing_count(listing); number++) {
        lacks = listing_at(listing, number)->anchor == ANCHOR_CALL || !listing_has_own_record(listing, number);
    }
    return lacks;
}

Basis record_check_run(const Listing *listing) {
    if ((listing->basis == BASIS_NEAR_RECORD || listing->basis == BASIS_UNGUARDED) && lacks_records(listing)) {
        return BASIS_GAP;
    }
    uint32_t checks = 0, agreeing = 0;
    for (uint32_t number = 1; number <= listing_count(listing); number++) {
        const Instruction *instruction = listing_at(listing, number);
        if (instruction->anchor >= ANCHOR_TRAP && listing_has_own_record(listing, number)) {
            checks++;
            agreeing += listing_record(listing, instruction->record)->place == instruction->place;
        }
    }
    if (listing->basis == BASIS_UNGUARDED) {
        bool fails = checks >= 10 && 10 * agreeing < checks, passes = agreeing >= 2 && 4 * agreeing >= checks;
        return fails ? BASIS_SCRAMBLED : passes ? BASIS_NEAR_RECORD : BASIS_UNGUARDED;
    }
    bool fails = listing->basis == BASIS_NEAR_RECORD && listing->level == C2_LEVEL && checks >= 32 &&
                 25 * agreeing < checks;
    return fails ? BASIS_CONTRADICTED : listing->basis;
}
