/* Measuring instructions, of both kinds, and finding loops. */
#include "unit.h"

#include "agent/hotspot/stub_names.h"
#include "audit/flow.h"
#include "base/bytecode.h"
#include "base/memory.h"

#define BYTES(literal) ((Text){literal, sizeof(literal) - 1})

TEST(bytecodes_have_the_lengths_in_the_specification) {
    assert_int_equal(bytecode_length(BYTES("\x84\1\1"), 0), 3);           /* iinc */
    assert_int_equal(bytecode_length(BYTES("\xc4\x84\0\1\0\1"), 0), 6);   /* wide iinc */
    assert_int_equal(bytecode_length(BYTES("\xc4\x15\0\1"), 0), 4);       /* wide iload */
    assert_int_equal(bytecode_length(BYTES("\xb9\0\1\1\0"), 0), 5);       /* invokeinterface */
    assert_int_equal(bytecode_length(BYTES("\xb9\0\1\1"), 0), 0);         /* the same, cut short */
    assert_int_equal(bytecode_target(BYTES("\0\0\0\xa7\xff\xfe"), 3), 1); /* goto */
    Text table = BYTES("\0\xaa\0\0....\xff\xff\xff\xff\0\0\0\0........");
    assert_int_equal(bytecode_length(table, 1), table.size - 1);
    Text lookup = BYTES("\0\0\0\xab....\0\0\0\1........");
    assert_int_equal(bytecode_length(lookup, 3), lookup.size - 3);
}

/* The lengths are objdump's. */
TEST(vector_instructions_that_capstone_lacks_are_measured) {
    const Text instructions[] = {
        BYTES("\xc5\xf8\x77"),                                 /* vzeroupper */
        BYTES("\x62\xf3\x75\x48\x25\xc2\x96"),                 /* vpternlogd zmm0, zmm1, zmm2, 0x96 */
        BYTES("\x62\xf2\x7d\x48\x55\x44\x88\x01"),             /* vpopcntd zmm0, [rax + rcx*4 + 0x40] */
        BYTES("\x62\xf2\x75\x48\xdc\x05\x01\x00\x00\x00"),     /* vaesenc zmm0, zmm1, [rip + 1] */
        BYTES("\x62\xf1\x7d\x48\x72\x88\x01\x02\x00\x00\x05"), /* vprold zmm0, [rax + 0x201], 5 */
        BYTES("\xc4\xe1\xfb\x92\xc8"),                         /* kmovq k1, rax */
    };
    Decoder *decoder = decoder_open();
    for (size_t i = 0; i < COUNT_OF(instructions); i++) {
        DecodedInstruction decoded =
            decoder_decode(decoder, decoder_find_processor(text_of("x86_64")), instructions[i], 0, NULL);
        assert_int_equal(decoded.size, instructions[i].size);
        assert_int_equal(decoded.flow, FLOW_NEXT);
    }
    decoder_close(decoder);
}

/* The instructions are as GNU as assembles them. */
TEST(arm64_instructions_have_their_flow_and_targets) {
    const struct {
        uint32_t bits;
        FlowKind flow;
        int64_t target;
        bool is_array_access;
    } program[] = {
        {0x8b2fca0b, FLOW_NEXT, -1, false},   /* add x11, x16, w15, sxtw #2 */
        {0xb940116a, FLOW_NEXT, -1, true},    /* ldr w10, [x11, #16] */
        {0xb9400e0a, FLOW_NEXT, -1, false},   /* ldr w10, [x16, #12] */
        {0x34ffffaa, FLOW_BRANCH, 0, false},  /* cbz w10, .-12 */
        {0x37f80041, FLOW_BRANCH, 24, false}, /* tbnz w1, #31, .+8 */
        {0x94000010, FLOW_CALL, -1, false},   /* bl */
        {0x17fffffb, FLOW_JUMP, 4, false},    /* b .-20 */
        {0xd61f0100, FLOW_JUMP, -1, false},   /* br x8 */
        {0xa540a000, FLOW_NEXT, -1, false},   /* ld1w {z0.s}, p0/z, [x0], which Capstone 4 lacks */
        {0xd4207ce0, FLOW_STOP, -1, false},   /* brk */
        {0xd65f03c0, FLOW_STOP, -1, false},   /* ret */
    };
    uint32_t words[COUNT_OF(program)];
    Decoder *decoder = decoder_open();
    for (size_t i = 0; i < COUNT_OF(program); i++) {
        words[i] = program[i].bits;
        DecodedInstruction decoded = decoder_decode(decoder, decoder_find_processor(text_of("aarch64")),
                                                    (Text){(char *)words, 4 * (i + 1)}, 4 * i, NULL);
        assert_int_equal(decoded.flow, program[i].flow);
        assert_int_equal(decoded.target, program[i].target);
        assert_int_equal(decoded.is_array_access, program[i].is_array_access);
    }
    assert_int_equal(decoder_find_processor(text_of("riscv64")), UNKNOWN_PROCESSOR);
    decoder_close(decoder);
}

TEST(a_stub_has_one_name_on_every_jdk) {
    const char *const rows[][5] = {
        {"jbyte_arraycopy", "Stub Generator jbyte_arraycopy_stub", "jbyte_arraycopy_stub (stub gen)"},
        {"call_stub", "Stub Generator call_stub_stub", "call_stub_stub (stub gen)"},
        {"libmPow", "pow", "dpow", "dpow_stub (stub gen)"},
        {"new_instance", "new_instance Runtime1 stub", "_new_instance_Java", "C2 Runtime new_instance",
         "new_instance_blob (C1 runtime)"},
        {"ic_miss", "ic_miss_stub", "Shared Runtime ic_miss_blob", "ic_miss_blob (shared runtime)"},
        {"SafepointBlob", "polling_page_return_handler_blob (shared runtime)"},
    };
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        for (size_t i = 0; i < COUNT_OF(*rows) && rows[row][i]; i++) {
            assert_true(text_is(stub_plain_name(text_of(rows[row][i])), rows[row][0]));
        }
    }
}

enum { MOST_NODES = 24 };

static bool reaches(const Listing *listing, uint32_t from, uint32_t to, uint32_t loop, uint32_t *seen) {
    const Instruction *at = listing_at(listing, from);
    if (!from || (*seen >> from & 1) || (loop && !listing_loop_contains(listing, loop, from))) {
        return false;
    }
    *seen |= 1U << from;
    return at->next == to || at->target == to || reaches(listing, at->next, to, loop, seen) ||
           reaches(listing, at->target, to, loop, seen);
}

/* In any graph, an edge that goes back closes a loop that holds both its ends, and every member leads to the
 * head. */
TEST(loops_agree_with_a_plain_search) {
    for (int round = 0; round < 5000; round++) {
        Catalog catalog = {0};
        Listing listing = {.tree.catalog = &catalog};
        uint32_t count = 1 + (uint32_t)random_below(MOST_NODES);
        buffer_extend(&listing.instructions, (count + 2) * sizeof(Instruction));
        for (uint32_t i = 1; i <= count + 1; i++) {
            *listing_at(&listing, i) =
                (Instruction){.offset = i - 1,
                              .next = i < count && random_below(5) ? i + 1 : 0,
                              .target = random_below(3) ? 0 : 1 + (uint32_t)random_below(count)};
        }
        assert_true(flow_find(&listing));
        for (uint32_t i = 1; i <= count; i++) {
            const Instruction *from = listing_at(&listing, i), *to = listing_at(&listing, from->target);
            if (from->target && to->rank <= from->rank) {
                assert_int_equal(listing_loop(&listing, to->loop)->head, from->target);
                assert_true(listing_loop_contains(&listing, to->loop, i));
            }
            uint32_t head = listing_loop(&listing, from->loop)->head;
            assert_true(!from->loop || (reaches(&listing, i, head, from->loop, &(uint32_t){0}) &&
                                        reaches(&listing, head, i, 0, &(uint32_t){0})));
        }
        listing_free(&listing);
    }
    assert_int_equal(memory_used(), 0);
}

/* Only Capstone gives the text, so asking for that compares the two decoders. */
TEST(common_x86_instructions_are_decoded_as_capstone_does) {
    Decoder *decoder = decoder_open();
    Processor x86 = decoder_find_processor(text_of("x86_64"));
    Buffer text = {0};
    for (unsigned start = 0; start < 2 * 256 * 256 * 3; start++) {
        uint8_t bytes[20], *at = bytes + 1;
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] = (uint8_t)random_below(256);
        }
        if (start >> 17) {
            *at++ = (uint8_t)(0x40 + random_below(16));
        }
        if (start >> 16 & 1) {
            *at++ = 0x0f;
        }
        *at++ = (uint8_t)(start >> 8);
        *at++ = (uint8_t)start;
        *at = random_below(4) ? *at : 0x24;
        Text code = {(const char *)bytes, sizeof bytes};
        buffer_clear(&text);
        DecodedInstruction ours = decoder_decode(decoder, x86, code, 1, NULL),
                           theirs = decoder_decode(decoder, x86, code, 1, &text);
        assert_int_equal(ours.size, theirs.size);
        assert_int_equal(ours.flow, theirs.flow);
        assert_int_equal(ours.target, theirs.target);
        assert_int_equal(ours.is_array_access, theirs.is_array_access);
    }
    buffer_free(&text);
    decoder_close(decoder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_x86_instructions_are_decoded_as_capstone_does),
        cmocka_unit_test(bytecodes_have_the_lengths_in_the_specification),
        cmocka_unit_test(vector_instructions_that_capstone_lacks_are_measured),
        cmocka_unit_test(arm64_instructions_have_their_flow_and_targets),
        cmocka_unit_test(a_stub_has_one_name_on_every_jdk),
        cmocka_unit_test(loops_agree_with_a_plain_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
